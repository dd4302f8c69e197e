/* A level's operator, which is a network of conductances, and its smoother.
 *
 * Row i of the operator is the flow out of a cell or body:
 *
 *     anchor[i] x[i] + sum over faces g (x[i] - x[neighbour]) - sum over links g x[other end]
 *
 * It is symmetric. Every sum is taken in an order that the decomposition does not change. A row of
 * zeros belongs to a cell that is left out, or that nothing touches. All of these are collective.
 */
#pragma once

#include "src/solvers/multigrid/level.h"

/* y = the operator times x, with `anchor` in the place of the level's. If `b` is given, y = b -
 * that. */
void network_apply(const Level *level, const double *anchor, const double *b, const double *x,
                   double *y);

/* These two are local. The second gives 1 in ghost cells and for a row of zeros. */
double network_diagonal_at(const Level *level, ptrdiff_t at);
void network_diagonal(const Level *level, double *diagonal);

/* Red-black Gauss-Seidel, with colours by global index. The order (bodies, red, then black and red
 * `steps` times, bodies) reads the same backwards, which keeps a cycle symmetric. */
void network_smooth(const Level *level, const double *b, double *x, int steps, bool from_zero);

/* Sets level->body_flow to each body's sum of g x over its links and bridges; of g if x is NULL. */
void network_sum_links(const Level *level, const double *x);
