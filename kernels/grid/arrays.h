/* A shard's working state: a padded f32 array for each slot (a field, input or temporary). */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/error.h"
#include "kernels/grid/plan.h"

/* A shard's place in the grid. */
typedef struct Patch {
    Box box;
    bool joined[3][2]; /* [axis][low, high]: a shard lies beyond this face, not a wall */
} Patch;

typedef struct FieldArrays {
    const CurlewSetup *setup;
    const CurlewPlan *plan;
    Patch patch;
    int depth;           /* cells of halo beyond a joined face; a wall has plan_radius of them */
    ptrdiff_t stride[3]; /* the same for all arrays; stride[0] is 1 */
    /* Each points at the shard's first cell, or is NULL for an integer field that is not in use. A
     * slot that a stage both writes and reads at neighbours has a back buffer to swap with. */
    float *array[CURLEW_MAX_SLOTS], *back[CURLEW_MAX_SLOTS];
    void *memory;
    size_t bytes;
} FieldArrays;

/* The arrays start as zeros. `setup` and `plan` must outlive them. */
Status arrays_create(FieldArrays *arrays, const CurlewSetup *setup, const CurlewPlan *plan,
                     Patch patch, int depth, Error *error);
void arrays_destroy(FieldArrays *arrays);

/* Has each thread touch the slab that it will update, which places those pages near it. */
void arrays_place(const FieldArrays *arrays, int threads);

/* How many arrays the plan needs, with back buffers, and the memory that arrays_create takes. */
int arrays_needed(const CurlewPlan *plan);
size_t arrays_bytes(const CurlewSetup *setup, const CurlewPlan *plan, Patch patch, int depth);

/* From an array's pointer to the cell with global indices (i, j, k), which may be in the halo. */
static inline ptrdiff_t arrays_offset(const FieldArrays *arrays, int64_t i, int64_t j, int64_t k)
{
    const int64_t *lo = arrays->patch.box.lo;
    return (i - lo[0]) + (j - lo[1]) * arrays->stride[1] + (k - lo[2]) * arrays->stride[2];
}

static inline float *arrays_pick(const FieldArrays *arrays, Slots in_back, int slot)
{
    return slots_have(in_back, slot) ? arrays->back[slot] : arrays->array[slot];
}

/* A kernel's argument for `box`, with the stage's input ports. The caller sets the outputs. */
CurlewBlock arrays_block(const FieldArrays *arrays, const CurlewStage *stage, Box box);

/* Copy a box of one slot to and from a dense array. */
void arrays_read(const FieldArrays *arrays, int slot, Box box, float *values);
void arrays_write(const FieldArrays *arrays, int slot, Box box, const float *values);

/* Copy the slots that have a cell word from and into `count` cells, starting at position `first`
 * of the shard. `cells` points at the first of them; its other words are left alone. */
void arrays_from_cells(const FieldArrays *arrays, int64_t first, int64_t count,
                       const PinnCell32 *cells);
void arrays_to_cells(const FieldArrays *arrays, int64_t first, int64_t count, PinnCell32 *cells);
