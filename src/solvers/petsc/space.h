/* PETSc vectors, operators and preconditioners that span the workers, yet live on MPI_COMM_SELF.
 *
 * Each worker's PETSc sees only that worker's unknowns, and all traffic goes through the Team. So
 * no worker is ever inside an MPI collective when another dies, and nothing has to be revoked.
 * Once the team has broken up, nothing more is sent and every inner product is NaN, which makes a
 * KSP return in the ordinary way, with its objects fit to be destroyed. */
#pragma once

#include "mpi/comm/transpose.h"
#include "src/solvers/petsc/levels.h"

#include <petscksp.h>

/* One multigrid level's vector space and operators, shared among the workers. A Space of zeros may
 * be destroyed. */
typedef struct Space {
    Level level;
    Error *fault; /* the first failure of the team; its status is STATUS_OK until then */
    Transpose overlap;
    Mat local;                      /* this shard's term of the operator */
    Mat whole;                      /* the operator */
    Mat interpolation, restriction; /* from and to the next coarser level */
    Mat local_restriction;
    PC gathered; /* works on the whole level at once, on every worker */
    Vec gathered_in, gathered_out;
} Space;

/* Takes over `local`. `space` must not move afterwards. */
PetscErrorCode space_create(Space *space, const Level *level, Mat local, Error *fault);

/* Makes `coarse`, and the transfers to it. */
PetscErrorCode space_coarsen(Space *fine, const Level *level, Space *coarse);
void space_destroy(Space *space);

/* Makes each shared entry of `x` the sum of its copies. */
PetscErrorCode space_assemble(const Space *space, Vec x);

/* Gives `shell` the action of space->gathered, a new PC that holds the level's whole matrix. */
PetscErrorCode space_gather(Space *space, PC shell);
