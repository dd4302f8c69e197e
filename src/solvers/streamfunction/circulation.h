/* Exact sums over the nodes of a flow, which give the same bits on any number of workers.
 *
 * The state of an island's nodes adds up to the circulation around it, over the cell area. The low
 * wall of a channel is an island too, and what holds on it follows from moments across the channel.
 */
#pragma once

#include "src/solvers/streamfunction/solid_mask.h"

typedef struct Circulation {
    const SolidMask *mask;
    const FieldArrays *arrays;
    void *exact, *row;
    /* The results. */
    double *island_sum;
    double *moment; /* of the state and of the forcing */
} Circulation;

/* Local. The mask and the arrays must outlive it. A Circulation of zeros may be destroyed. */
Status circulation_create(Circulation *sums, const SolidMask *mask, const FieldArrays *arrays,
                          Error *error);
void circulation_destroy(Circulation *sums);

/* Collective. Sums `state` over each island. Unless they are NULL, it also takes the moments of the
 * values on the nodes and in the cells: the mean along the channel of the sum across it of each
 * value times its distance from the high wall, in cells. */
Status circulation_sum(Circulation *sums, Team *team, const void *state, const void *on_nodes,
                       const void *in_cells, Error *error);
