/* Runs a time block, a series of passes over a shard, in tiles that stay in cache for all of them.
 *
 * Seen with the passes stacked upwards, along an axis with a neighbour on each side:
 *
 *          |      /   /   /   /   /      |
 *         /|  B  / \   \   \   \   \  B  |\
 *        / |    /   \ interior  \   \    | \
 *     halo |            shard            | halo
 *
 * The interior needs no halo, and is updated during the halo exchange. The boundary region, B, is
 * the rest, with the part of the halo that later passes read. Tiles lean back by each pass's lag.
 *
 * Threads divide either region into slabs that narrow upwards, then fill the wedges between them.
 * No cell of the shard is computed twice, and the result has the same bits in any order. */
#pragma once

#include "kernels/stencil/time_block.h"

#include <stdatomic.h>

typedef struct Tiler {
    const FieldArrays *arrays;
    CurlewIsa isa;
    int threads;
    int64_t tile[3];
    const char **stray; /* as for call_begin */
    /* Called every few tens of microseconds of work, by any thread. May be NULL. */
    void (*tick)(void *context, bool main_thread);
    void *context;
    /* `tick` may set this to skip all further work, which leaves the field arrays invalid. */
    atomic_bool abandoned;
    bool wraps; /* as tiles_wrap says */
} Tiler;

/* Whether tiles take whole rows of a periodic x, and copy the halo at each end from the other end
 * just before a pass reads it. That halo then needs no exchange and no boundary region, whose very
 * short rows would be slow. */
static inline bool tiles_wrap(const Setup *setup, Box shard)
{
    return setup->grid.dims == 3 && axis_is_periodic(setup, 0) &&
           box_length(shard, 0) == setup->grid.cells[0];
}

/* Chooses the tile size from this processor's caches. The result is ready for use, with no tick. */
Tiler tiler_for(const FieldArrays *arrays, CurlewIsa isa, int threads, const char **stray);

void tiles_update_interior(const Tiler *tiler, const TimeBlock *time_block, double dt);
void tiles_update_boundary(const Tiler *tiler, const TimeBlock *time_block, double dt);
