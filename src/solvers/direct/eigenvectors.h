/* The eigenvectors of a line between walls, for the cases in which they are not sines. */
#pragma once

#include "src/solvers/direct/line.h"

/* Gives the `count` eigenvalues, and the eigenvectors as the rows of a square matrix that was zero
 * before. They are orthonormal with the weights w. It takes a time of the order count^3. */
Status line_eigenvectors(const Line *line, Heartbeat *heartbeat, double *values, double *vectors,
                         Error *error);
