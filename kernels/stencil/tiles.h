/* Sweeps a trip over a shard, in place, in tiles that stay in cache for all of its passes.
 *
 * Seen with the passes stacked upwards, along an axis with a neighbour on each side:
 *
 *          |      /   /   /   /   /      |           The core needs no halo, and is swept while
 *         /| rim / \   \   \   \   \ rim |\          the halos travel. The rim is the rest, with
 *        / |    /   \   \ core  \   \    | \         the part of the halo that later passes read.
 *     halo |            shard            | halo      Tiles lean back by each pass's lag.
 *
 * Threads cut either region into slabs that narrow upwards, then fill the wedges between them. No
 * cell of the shard is computed twice, and no order changes a bit. */
#ifndef CURLEW_TILES_H
#define CURLEW_TILES_H

#include "kernels/stencil/time_block.h"

#include <stdatomic.h>

typedef struct Tiler {
    const FieldArrays *arrays;
    CurlewIsa isa;
    int threads;
    int64_t tile[3];
    int radius;    /* of the ghost cells */
    Slots ghosted; /* the slots that have them */
    Slots on_faces;
    /* Called every few tens of microseconds of sweeping, by any thread. May be NULL. */
    void (*tick)(void *context, bool main_thread);
    void *context;
    /* `tick` may set this to cut all further sweeps short, which leaves the planes useless. */
    atomic_bool abandoned;
} Tiler;

/* Chooses the tile from this processor's caches. */
Tiler tiler_for(const FieldArrays *arrays, CurlewIsa isa, int threads);

void tiles_update_interior(const Tiler *tiler, const TimeBlock *time_block, float dt);
void tiles_update_boundary(const Tiler *tiler, const TimeBlock *time_block, float dt);

/* Fills the ghosts of cells that something other than a sweep has written. */
void tiles_fill_ghosts(const Tiler *tiler, int slot, Box box);

#endif
