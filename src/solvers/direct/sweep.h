/* Solves (shift + c A) u = f along lines, for c > 0 and no negative shift. Between walls that is
 * Gaussian elimination, which then needs no pivoting. */
#pragma once

#include "src/solvers/direct/line.h"

enum { SWEEP_LINES = 64 }; /* the most that are taken at once */

typedef struct Sweep {
    Line line;
    double *w, *g; /* as in line.h */
} Sweep;

/* A Sweep of zeros may be destroyed. */
Status sweep_create(Sweep *sweep, const Line *line, Error *error);
void sweep_destroy(Sweep *sweep);

/* Cell j of line i is values[j * stride + i], and each line has its own shift. A singular line has
 * its mean removed. `work` has room for as many values as the lines have. */
void sweep_solve(const Sweep *sweep, double c, const double *shift, int lines, double *values,
                 ptrdiff_t stride, double *work);
