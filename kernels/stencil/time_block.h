/* A time block: consecutive kernel stages, of one step or many, that share one halo exchange and
 * one traversal of memory. Each is a pass, and how passes may overlap follows from their ports.
 *
 * Each pass has a lag. If every earlier pass has been done on a set of cells, this one may be done
 * on that set less `lag` minus the earlier pass's lag at each edge: what it reads is ready, and
 * what it overwrites has been read. Each pass also has an extent, the depth to which it is repeated
 * in the halo for the sake of later passes. */
#pragma once

#include "kernels/grid/arrays.h"

enum { MAX_PASSES = 100 };

typedef struct Pass {
    const Stage *stage;
    int lag, extent;
    /* The caller sets these: the time of its stage, and the length of the step before, or 0. */
    double time, previous_dt;
    Slots reads_back, writes_back; /* the slots for which it uses the back buffer */
    /* The caller may set these: its signals, and by output the conditions on the walls. */
    const SignalValues *signals;
    const struct Conditions *const *conditions;
    /* And these, for injection.h: a list of what it takes in, and by source the impulse. */
    const struct Intake *intake;
    const double *impulse;
    /* The caller sets these if its stage is that of sampling.h. */
    const struct PointSampler *sampler;
    int64_t step;
} Pass;

typedef struct TimeBlock {
    int count;
    Pass pass[MAX_PASSES];
    int halo[MAX_SLOTS]; /* the depth of halo that each slot needs beforehand */
} TimeBlock;

/* Plans as many as it can of the next `most` stages, going round `list` from position `first`, with
 * lags up to `depth`. They must all be kernels. If they need several blocks, those
 * are of equal length. */
void time_block_plan(TimeBlock *time_block, const Plan *plan, const Stages *list, int first,
                     int64_t most, int depth);

/* Sets CurlewBlock2's `leap`. In the first step, the previous values are rates. */
static inline void pass_leap(const Pass *pass, double dt, double leap[3])
{
    const bool first = pass->previous_dt == 0;
    leap[0] = first ? 1 : 1 + dt / pass->previous_dt;
    leap[1] = first ? dt : 1 - leap[0];
    leap[2] = dt * (dt + pass->previous_dt) / 2;
}

static inline int time_block_lag(const TimeBlock *time_block)
{
    return time_block->pass[time_block->count - 1].lag;
}

/* Swaps field arrays and back buffers, so that the field arrays hold the block's results. */
void time_block_finish(const TimeBlock *time_block, FieldArrays *arrays);
