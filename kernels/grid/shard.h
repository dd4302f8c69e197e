/* A shard of cells under a checksum, so that memory that has gone bad is noticed before it is used.
 *
 * The checksum is a sum over chunks, each hashed with its position. A change adds the difference
 * that it makes to a chunk's hash, so damage that was there before it stays detectable. */
#pragma once

#include "kernels/grid/arrays.h"
#include "kernels/grid/digest.h"

enum { SHARD_CHUNK = 512 };

typedef struct Shard {
    Box box;
    PinnCell32 *cells; /* NULL if there is no shard */
    uint64_t checksum;
} Shard;

/* The cells are zeros, and the checksum is not yet set. */
Status shard_create(Shard *shard, Box box, Error *error);
void shard_destroy(Shard *shard);

static inline size_t shard_bytes(const Shard *shard)
{
    return (size_t)box_count(shard->box) * sizeof(PinnCell32);
}

/* Sets each cell's coordinate_id. */
void shard_number(Shard *shard, const CurlewGrid *grid);

/* The part of a checksum that comes from `count` cells at position `first`, a multiple of
 * SHARD_CHUNK. `cells` points at the first of them. */
uint64_t shard_hash(const PinnCell32 *cells, int64_t first, int64_t count);

void shard_set_checksum(Shard *shard);
bool shard_is_intact(const Shard *shard);

/* Copy the cells into the field arrays, and back. Both return whether the cells were intact. */
bool shard_check_out(const Shard *shard, const FieldArrays *arrays, int threads);
bool shard_commit(Shard *shard, const FieldArrays *arrays, int threads);

/* Gives in `cells` what a commit would make of part of the shard, and leaves the shard alone.
 * Returns shard_hash of that part as it is now. */
uint64_t shard_preview(const Shard *shard, const FieldArrays *arrays, int64_t first, int64_t count,
                       PinnCell32 *cells);
