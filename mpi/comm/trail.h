/* A trail: the hashes, in order, of all that a shard passes on to others during some steps.
 *
 * An error spreads from shard to shard only through what they pass on. So if two runs of the same
 * steps differ, the shard whose trails part first is the one that erred. */
#pragma once

#include "kernels/grid/digest.h"

enum { TRAIL_MARKS = 1 << 15 };

typedef struct Trail {
    int64_t count;
    uint64_t mark[TRAIL_MARKS]; /* the last one also stands for all that do not fit */
} Trail;

/* Does nothing if `trail` is NULL. */
static inline void trail_add(Trail *trail, const void *data, size_t bytes)
{
    if (!trail)
        return;
    const bool full = trail->count == TRAIL_MARKS;
    trail->count += !full;
    uint64_t *mark = &trail->mark[trail->count - 1];
    *mark = checksum_bytes(data, bytes, full ? *mark : 0);
}

/* The first place at which they differ, or INT64_MAX. */
static inline int64_t trail_parting(const Trail *a, const Trail *b)
{
    int64_t at = 0;
    while (at < min64(a->count, b->count) && a->mark[at] == b->mark[at])
        at++;
    return at == max64(a->count, b->count) ? INT64_MAX : at;
}
