/* PETSc vectors and matrices over a level, which span the workers although PETSc sees one.
 *
 * Once the team has broken up every inner product is NaN, which makes a KSP return in the ordinary
 * way, with its objects fit to be destroyed. */
#pragma once

#include "src/solvers/multigrid/level.h"

#include <petscmat.h>

PetscErrorCode vector_create(const Level *level, Vec *x);
const Level *vector_level(Vec x);

/* The entries, which are always in the host's memory. After writing, call vector_changed. */
double *vector_values(Vec x);
PetscErrorCode vector_changed(Vec x);

/* Whether PETSc has just set it to 0. The answer is the same on all workers. */
bool vector_is_cleared(Vec x);

/* A matrix that `multiply` applies, which must be symmetric unless the levels differ. It makes
 * vectors of the right kind, and its diagonal is that of the level's network. */
typedef void Multiply(void *context, const double *x, double *y);
PetscErrorCode matrix_create(const Level *rows, const Level *columns, Multiply *multiply,
                             void *context, Mat *matrix);

/* Tells PETSc that what was derived from the matrix is out of date. */
PetscErrorCode matrix_changed(Mat matrix);

#define SET_MATRIX_OPERATION(matrix, which, function)                                              \
    MatShellSetOperation(matrix, which, (void (*)(void))(function))
