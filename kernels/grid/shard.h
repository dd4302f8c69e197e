/* A shard of cells under a checksum, so that memory that has gone bad is noticed before it is used.
 *
 * The banks of its layout lie one after another. The checksum is a sum over chunks of each bank,
 * each hashed with its position. A change adds the difference that it makes to a chunk's hash, so
 * damage that was there before it stays detectable. */
#pragma once

#include "kernels/grid/arrays.h"
#include "kernels/grid/digest.h"

enum { SHARD_CHUNK = 512 };

typedef struct Shard {
    Box box;
    const CellLayout *layout;
    void *cells; /* NULL if there is no shard */
    uint64_t checksum;
} Shard;

/* The cells are zeros, and the checksum is not yet set. `layout` must outlive it. */
Status shard_create(Shard *shard, Box box, const CellLayout *layout, Error *error);
void shard_destroy(Shard *shard);

static inline size_t shard_bytes(const Shard *shard)
{
    return (size_t)box_count(shard->box) * (size_t)cells_bytes(shard->layout);
}

/* The cell at position `at` of a bank, and one of the layout's values in that of its own bank. */
static inline char *shard_cell(const Shard *shard, int bank, int64_t at)
{
    return (char *)shard->cells + box_count(shard->box) * bank * BANK_BYTES +
           at * cells_width(shard->layout, bank);
}

static inline char *shard_value(const Shard *shard, int value, int64_t at)
{
    const int byte = value * cells_real_bytes(shard->layout);
    return shard_cell(shard, byte / BANK_BYTES, at) + byte % BANK_BYTES;
}

/* The bytes from that value in one cell to the same in the next. */
static inline int shard_value_stride(const Shard *shard, int value)
{
    return cells_width(shard->layout, value * cells_real_bytes(shard->layout) / BANK_BYTES);
}

/* Cells of one bank, from position `first`, a multiple of SHARD_CHUNK. */
typedef struct BankPiece {
    int bank;
    int64_t first, count;
} BankPiece;

/* The part of a checksum that comes from a piece. `cells` points at its first cell. */
uint64_t shard_hash_piece(const CellLayout *layout, BankPiece piece, const void *cells);

/* The checksum of the cells as they are now. */
uint64_t shard_hash(const Shard *shard);

static inline void shard_set_checksum(Shard *shard)
{
    shard->checksum = shard_hash(shard);
}

static inline bool shard_is_intact(const Shard *shard)
{
    return shard->checksum == shard_hash(shard);
}

/* Copy the cells into the field arrays, and back. Both return whether the cells were intact. */
bool shard_check_out(const Shard *shard, const FieldArrays *arrays, int threads);
bool shard_commit(Shard *shard, const FieldArrays *arrays, int threads);

/* Gives in `cells` what a commit would make of a piece, and leaves the shard alone. Returns the
 * hash of that piece as it is now. */
uint64_t shard_preview(const Shard *shard, const FieldArrays *arrays, BankPiece piece, void *cells);
