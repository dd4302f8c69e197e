/* The grids of a multigrid hierarchy, and one shard's part of the matrices on each.
 *
 * A coarser grid keeps every second node along an axis; with an odd count, its last interval takes
 * in the rest. An axis is not coarsened while its spacing is well above the other's. Every level
 * has one more unknown for each island, and the unknowns of solid nodes stay 0.
 *
 * A shard works on all the nodes that its cells touch, so neighbours overlap. Its matrix covers its
 * own cells alone, and the whole operator is the sum of those matrices. The coarse operators
 * P' A P are therefore products of local matrices. Interpolation runs linearly up to the edge of a
 * solid, wherever that cuts a grid line, so convergence does not slow as the grid is refined. */
#pragma once

#include "src/solvers/poisson.h"

#include <petscmat.h>

typedef struct Level {
    const PoissonProblem *problem;
    int shift[2];     /* its spacing is 2^shift cells */
    int64_t cells[2]; /* of the whole level */
    Box box;          /* this shard's nodes; its unknowns are these and then the islands */
    Box owned;        /* those that count here in a sum; the islands count on shard 0 */
    PetscInt nodes, unknowns;
} Level;

Level level_finest(const PoissonProblem *problem);

/* Returns false if `fine` is small enough to solve directly. */
bool level_coarsen(const Level *fine, Level *coarse);

/* Any shard's `box`; a ShardBox. */
Box level_box(const void *level, int shard);

/* The unknown that holds a node's value, or -1 on the main body. */
PetscInt level_unknown(const Level *level, int64_t i, int64_t j);

/* The place of a local unknown among all of the level's, and how many those are. */
int64_t level_global(const Level *level, PetscInt unknown);
int64_t level_global_count(const Level *level);

bool level_owns(const Level *level, PetscInt unknown);

PetscErrorCode level_laplacian(const Level *finest, Mat *matrix);
PetscErrorCode level_interpolation(const Level *fine, const Level *coarse, Mat *matrix);

/* For AUTO, on a pointer from PetscMalloc1. */
static inline void free_petsc_variable(void *address)
{
    (void)PetscFree(*(void **)address);
}
