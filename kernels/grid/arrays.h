/* A shard's working state: a padded array of reals for each slot (a field, input or temporary). */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/reals.h"
#include "kernels/plan/plan.h"

#include <curlew/launch2.h>

/* A shard's place in the grid. */
typedef struct Patch {
    Box box;
    bool joined[3][2]; /* [axis][low, high]: a shard lies beyond this face, not a wall */
} Patch;

/* The parameters that depend on time alone, at one time. */
typedef struct SignalValues {
    CurlewConstants constants;    /* the plan's, with each CURLEW_SIGNAL in its place */
    Slots uniform;                /* inputs that are the same in all cells, and are not loaded */
    double input[MAX_PARAMETERS]; /* the values of those */
} SignalValues;

typedef struct FieldArrays {
    const Setup *setup;
    const Plan *plan;
    Patch patch;
    int depth;           /* cells of halo beyond a joined face; a wall has the plan's radius */
    ptrdiff_t stride[3]; /* the same for all arrays; stride[0] is 1 */
    /* Each points at the shard's first cell, or is NULL for an integer field that is not in use. A
     * slot that a stage both writes and reads at neighbours has a back buffer to swap with. */
    void *array[MAX_SLOTS], *back[MAX_SLOTS];
    bool wide;                        /* they hold doubles */
    double time;                      /* of their state when it was last observed */
    const SignalValues *signals;      /* at that time; NULL if there are none */
    const struct VaryingWalls *walls; /* as in ghosts.h; likewise */
    /* The CurlewMetric table of a stretched axis, from the cell `metric_first` on; else NULL. */
    void *metric;
    int64_t metric_first, metric_stride;
    void *memory;
    size_t bytes;
} FieldArrays;

/* The arrays start as zeros. `setup` and `plan` must outlive them. */
Status arrays_create(FieldArrays *arrays, const Setup *setup, const Plan *plan, Patch patch,
                     int depth, Error *error);
void arrays_destroy(FieldArrays *arrays);

/* Has each thread touch the slab that it will update, which places those pages near it. */
void arrays_place(const FieldArrays *arrays, int threads);

/* How many arrays the plan needs, with back buffers, and the memory that arrays_create takes. */
int arrays_needed(const Plan *plan);
size_t arrays_bytes(const Setup *setup, const Plan *plan, Patch patch, int depth);

/* From an array's pointer to the cell with global indices (i, j, k), which may be in the halo. */
static inline ptrdiff_t arrays_offset(const FieldArrays *arrays, int64_t i, int64_t j, int64_t k)
{
    const int64_t *lo = arrays->patch.box.lo;
    return (i - lo[0]) + (j - lo[1]) * arrays->stride[1] + (k - lo[2]) * arrays->stride[2];
}

/* A slot's back buffer if it is in `in_back`, which may be NULL, and else its array. */
static inline void *arrays_pick(const FieldArrays *arrays, const Slots *in_back, int slot)
{
    return in_back && slots_have(*in_back, slot) ? arrays->back[slot] : arrays->array[slot];
}

/* The address of the first cell of `box` in a slot's array. */
static inline void *arrays_corner(const FieldArrays *arrays, int slot, Box box)
{
    return real_at(arrays->array[slot], arrays->wide,
                   arrays_offset(arrays, box.lo[0], box.lo[1], box.lo[2]));
}

/* `box` with the faces on the low walls of `axes` added, where it touches those walls. */
static inline Box arrays_with_low_walls(const FieldArrays *arrays, Box box, AxisSet axes)
{
    for (int axis = 0; axes >> axis; axis++)
        box.lo[axis] -= axes >> axis & 1 && !arrays->patch.joined[axis][0] &&
                        box.lo[axis] == arrays->patch.box.lo[axis];
    return box;
}

/* Multiplies the reals of one row of cells by the cells' volumes, as shares of the mean volume. */
void arrays_weigh(const FieldArrays *arrays, Box run, void *values);

/* Copies `depth` cells from each end of the whole rows in `rows` into the halo at the other end. */
void arrays_wrap(const FieldArrays *arrays, void *array, Box rows, int depth);

/* Copy a box of one slot to and from a dense array. */
void arrays_read(const FieldArrays *arrays, int slot, Box box, void *values);
void arrays_write(const FieldArrays *arrays, int slot, Box box, const void *values);
