/* How this process was started (by mpirun, by srun or directly), as its environment variables tell
 * before MPI_Init. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>

typedef struct Environment {
    bool in_mpi_job; /* a launcher is waiting for this process to call MPI_Init */
    bool by_mpirun;  /* and that launcher is not the batch system's own */
    int srun_tasks;  /* how many copies srun started, if it did and they are several; else 0 */
    int rank;        /* 0 unless a launcher says otherwise */
} Environment;

Environment environment_read(void);

/* Whether this process is to call MPI_Init as a rank. `workers` is what -n gave, or 0. An error in
 * how it was started goes into `status`: a rank must still join the others before one shows it. */
bool environment_is_rank(Environment environment, int workers, Status *status, Error *error);

/* The error for srun tasks that MPI does not join into one job. Only the first gets a message. */
Status environment_refuse_copies(Environment environment, Error *error);

/* For a command that starts processes of its own: refuses to be one of a launcher's ranks, and
 * shows `why` on the first of them. It may start and end MPI. */
Status environment_refuse_launcher(const char *why, Error *error);

/* The whole number that a variable starts with, or `otherwise`. */
int environment_number(const char *variable, int otherwise);

/* How many processors this process was allowed when it started. */
int environment_processors(void);

/* How many of this host's processors share a core, and a package. */
int environment_processors_per_core(void);
int environment_processors_per_package(void);
