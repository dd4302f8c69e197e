/* One solver's use of PETSc, kept apart from other solvers and from a program that embeds Curlew.
 *
 * Each worker's PETSc lives on MPI_COMM_SELF and sees only that worker's unknowns, and all traffic
 * goes through the Team. So no worker is ever inside an MPI collective when another dies, and
 * nothing has to be revoked. */
#pragma once

#include "kernels/base/error.h"

#include <petscksp.h>
#include <stdbool.h>

/* A Session of zeros may be closed. */
typedef struct Session {
    PetscOptions options;
    bool has_options;
    FILE *nowhere; /* where PETSc prints, if this worker is quiet */
    Error error;   /* the first that PETSc reported */
} Session;

/* Starts PETSc if need be. `options` may be NULL. */
Status session_open(Session *session, const char *options, bool quiet, Error *error);
void session_close(Session *session);

/* Calls `work` with PETSc's global settings as the session wants them. */
typedef PetscErrorCode SessionWork(void *context);
Status session_run(Session *session, SessionWork *work, void *context, Error *error);

/* Within session_run: the first option that nothing has read so far, without its dash; or "". */
PetscErrorCode session_unused_option(char *name, size_t size);

/* For AUTO, on a pointer from PetscMalloc1. */
static inline void free_petsc_memory(void *address)
{
    (void)PetscFree(*(void **)address);
}
