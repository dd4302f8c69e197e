/* Which nodes of a 2-D grid are in the fluid, and which piece of land each of the others is on.
 *
 * Node (i, j) is the lower corner of cell (i, j), and i and j run up to the number of cells. A node
 * is land if it lies on a wall or touches a solid cell. One connected piece of land is the
 * mainland, where psi is 0: the one with the high walls or, if there are no walls, the first. All
 * others are islands, and that includes the low wall of a periodic channel.
 *
 * Land is kept as runs along rows, so every worker can hold all of it. */
#ifndef CURLEW_COAST_H
#define CURLEW_COAST_H

#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"

enum { FLUID = -2, MAINLAND = -1 }; /* islands count from 0 */

typedef struct LandRun {
    int64_t row, lo, hi; /* the nodes lo <= i < hi */
    int64_t land;
} LandRun;

typedef struct Island {
    int64_t node[2]; /* its first */
    int64_t nodes;
} Island;

typedef struct Coast {
    int64_t cells[2];
    bool periodic[2];
    LandRun *run;       /* in the order of the nodes */
    int64_t *first_run; /* of each row, and one more */
    Island *island;
    int64_t islands;
    int64_t fluid_nodes;
} Coast;

/* Collective. `solid` points at the first of this shard's cells, of which those above 0 are solid,
 * or is NULL on all shards. A Coast of zeros may be destroyed, and so may one that failed. */
Status coast_create(Coast *coast, Team *team, const Layout *layout, const float *solid,
                    ptrdiff_t stride, Error *error);
void coast_destroy(Coast *coast);

/* Brings an index that is at most one period out back into the grid. Beyond a wall it gives the
 * node on the wall. */
int64_t coast_fold(const Coast *coast, int axis, int64_t index);

/* FLUID, MAINLAND or an island. The indices are folded first. */
int64_t coast_land(const Coast *coast, int64_t i, int64_t j);

/* Whether psi is fixed only up to a constant. */
static inline bool coast_is_empty(const Coast *coast)
{
    return coast->first_run[coast->cells[1] + 1] == 0;
}

#endif
