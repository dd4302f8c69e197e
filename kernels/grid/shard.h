/* A shard of cells under a checksum, so that memory that has gone bad is noticed before it is used.
 *
 * The banks of its layout lie one after another. The checksum is a sum over chunks of each bank,
 * each hashed with its position. A change adds the difference that it makes to a chunk's hash, so
 * damage that was there before it stays detectable.
 *
 * The running sums of averages follow the banks, one dense array after another, under a checksum of
 * their own. Where axes are dropped, the shard at the low end of them holds the sums. */
#pragma once

#include "kernels/grid/arrays.h"
#include "kernels/grid/digest.h"

enum { SHARD_CHUNK = 512 };

typedef struct Shard {
    Box box;
    const CellLayout *layout;
    void *cells; /* NULL if there is no shard */
    uint64_t checksum, sums_checksum;
} Shard;

/* The cells are zeros, and the checksum is not yet set. `layout` must outlive it. */
Status shard_create(Shard *shard, Box box, const CellLayout *layout, Error *error);
void shard_destroy(Shard *shard);

static inline size_t shard_bytes(const Shard *shard)
{
    return (size_t)box_count(shard->box) * (size_t)cells_bytes(shard->layout);
}

static inline Box shard_sums_box(const Shard *shard)
{
    return box_collapsed(shard->box, shard->layout->dropped);
}

static inline size_t shard_sums_bytes(const Shard *shard)
{
    return (size_t)(box_count(shard_sums_box(shard)) * shard->layout->sums) * sizeof(double);
}

/* Of the banks, the sums, and the padding that aligns those. */
static inline size_t shard_all_bytes(const Shard *shard)
{
    return (shard_bytes(shard) + sizeof(double) - 1) / sizeof(double) * sizeof(double) +
           shard_sums_bytes(shard);
}

static inline double *shard_sums(const Shard *shard)
{
    return (double *)((char *)shard->cells + shard_all_bytes(shard) - shard_sums_bytes(shard));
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

/* The checksum of an array like the shard's sums; 0 if it has none. */
uint64_t shard_hash_sums(const Shard *shard, const double *sums);

/* Replaces the sums, or for NULL keeps them, and sets their checksum. */
void shard_set_sums(Shard *shard, const double *sums);

static inline bool shard_sums_are_intact(const Shard *shard)
{
    return shard->sums_checksum == shard_hash_sums(shard, shard_sums(shard));
}

/* Copy the cells into the field arrays, and back. Both return whether the cells were intact. */
bool shard_check_out(const Shard *shard, const FieldArrays *arrays, int threads);
bool shard_commit(Shard *shard, const FieldArrays *arrays, int threads);

/* Gives in `cells` what a commit would make of a piece, and leaves the shard alone. Returns the
 * hash of that piece as it is now. */
uint64_t shard_preview(const Shard *shard, const FieldArrays *arrays, BankPiece piece, void *cells);
