/* Fills the levels with conductances: the finest from a solve's data, each other from the one
 * before.
 *
 * Conductances side by side add up. One that ends in a cell which merges with the next along the
 * same axis gains half the resistance between those two, as its end moves to their common centre.
 * It never gains more than it would in a uniform medium, nor more than its own resistance. So a
 * coarse network overcorrects by a factor of 2 at most, which keeps a W-cycle positive definite.
 * All of these are collective, and fail through the levels'
 * `fault`.
 */
#pragma once

#include "src/solvers/multigrid/level.h"

/* What only the finest level has. Its arrays are vectors. */
typedef struct Cells {
    double *volume; /* 0 in a cell that is left out */
    double *absorption;
    bool is_finite, absorbs_negatively;
    double contrast;     /* the largest ratio of two values of k along the same axis, roughly */
    double largest_k;    /* of the geometric means along the axes, roughly */
    double typical_k[3]; /* by axis, as a power of 2 relative to the largest; or 0 */
} Cells;

/* Gives the level's vectors room for this many bodies, and clears its contacts. */
Status conductances_set_bodies(Level *level, int bodies);

/* The first is for the finest level, and the second for all the others. */
Status conductances_read(Level *level, Cells *cells, const LinearData *data);
Status conductances_coarsen(Level *finest, int levels, const Medium *medium);

/* Makes each level's operator the network's plus the shift that finest->anchor holds. */
void conductances_spread_shift(Level *finest, int levels);
