/* The solid mask of a 2-D grid: which nodes are in the fluid, and which body each other one is on.
 *
 * Node (i, j) is the lower corner of cell (i, j), and i and j run up to the number of cells. A node
 * is solid if it lies on a wall or touches a solid cell, and a body is a connected set of such
 * nodes. On the main body psi is 0: that is the one with the high walls or, if there are no walls,
 * the first. All other bodies are islands, and that includes the low wall of a periodic channel.
 *
 * Solid nodes are kept as runs along rows, so every worker can hold all of them. */
#pragma once

#include "kernels/grid/arrays.h"
#include "mpi/comm/team.h"

enum { FLUID = -2, MAIN_BODY = -1 }; /* islands count from 0 */

typedef struct SolidRun {
    int64_t row, lo, hi; /* the nodes lo <= i < hi */
    int64_t body;
} SolidRun;

typedef struct Island {
    int64_t node[2]; /* its first node */
    int64_t nodes;
} Island;

typedef struct SolidMask {
    int64_t cells[2];
    bool periodic[2];
    SolidRun *run;      /* in the order of the nodes */
    int64_t *first_run; /* of each row, and one more */
    Island *island;
    int64_t islands;
    int64_t fluid_nodes;
} SolidMask;

/* Collective. Cells are solid where the field array `solid` is above 0; it may be NULL on all
 * shards. A SolidMask of zeros may be destroyed, and so may one that failed. */
Status solid_mask_create(SolidMask *mask, Team *team, const FieldArrays *arrays, const void *solid,
                         Error *error);
void solid_mask_destroy(SolidMask *mask);

/* Brings an index that is at most one period out back into the grid. Beyond a wall it gives the
 * node on the wall. */
int64_t solid_mask_fold(const SolidMask *mask, int axis, int64_t index);

/* FLUID, MAIN_BODY or an island. The indices are folded first. */
int64_t solid_mask_body(const SolidMask *mask, int64_t i, int64_t j);

/* The part of a run that is on a shard, as a place in its field arrays. It may be empty. */
typedef struct SolidSpan {
    const SolidRun *run;
    ptrdiff_t at;
    int64_t count;
} SolidSpan;

/* Steps through the runs in the shard's rows; start with zeros. */
bool solid_mask_next_span(const SolidMask *mask, const FieldArrays *arrays, SolidSpan *span);

/* Gives the nodes of each island its value, and the main body 0. With no values, all get 0. */
void solid_mask_fill(const SolidMask *mask, const FieldArrays *arrays, const double *value,
                     void *array);

/* With no walls and no solids, psi is fixed only up to a constant. */
static inline bool solid_mask_is_empty(const SolidMask *mask)
{
    return mask->first_run[mask->cells[1] + 1] == 0;
}
