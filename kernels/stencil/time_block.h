/* A trip: consecutive kernel stages, of one step or many, that need one halo exchange and one
 * journey through memory. This works out, from the stages' ports alone, how they may overlap.
 *
 * Each pass has a lag. If every earlier pass has been done on a set of cells, this one may be done
 * on that set less `lag` minus the earlier pass's lag at each edge: what it reads is ready, and
 * what it overwrites has been read. Each pass also has an extent, the depth to which it is repeated
 * in the halo for the sake of later passes. */
#ifndef CURLEW_TIME_BLOCK_H
#define CURLEW_TIME_BLOCK_H

#include "kernels/grid/arrays.h"
#include "kernels/grid/models.h"

enum { MAX_PASSES = 100 };

typedef struct Pass {
    const CurlewStage *stage;
    int lag, extent;
    Slots reads_back, writes_back; /* the slots for which it uses the twin, not the plane */
} Pass;

typedef struct TimeBlock {
    int count;
    Pass pass[MAX_PASSES];
    int halo[CURLEW_MAX_SLOTS]; /* the depth of halo that each slot needs beforehand */
} TimeBlock;

/* Plans as many as it can of the next `most` stages, going round `list` from position `first`, with
 * lags up to `depth`. They must all be kernels. Trips that share those stages get equal parts. */
void time_block_plan(TimeBlock *time_block, const CurlewStages *list, int first, int64_t most,
                     int depth);

static inline int time_block_lag(const TimeBlock *time_block)
{
    return time_block->pass[time_block->count - 1].lag;
}

/* Swaps planes and twins, so that the planes hold what the trip has left. */
void time_block_finish(const TimeBlock *time_block, FieldArrays *arrays);

#endif
