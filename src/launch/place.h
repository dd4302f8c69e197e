/* Where this process finds itself, as its environment tells before MPI has started. */
#ifndef CURLEW_PLACE_H
#define CURLEW_PLACE_H

#include "kernels/base/error.h"

#include <stdbool.h>

typedef struct Place {
    bool in_mpi_job; /* a launcher is waiting for this process to call MPI_Init */
    bool by_mpirun;  /* and that launcher is not the batch system's own */
    int srun_tasks;  /* how many copies srun started, if it did and they are several; else 0 */
    int rank;        /* 0 unless a launcher says otherwise */
} Place;

Place place_find(void);

/* Whether this process is to call MPI_Init as a rank. `workers` is what -n gave, or 0. A fault in
 * how it was started goes into `status`: a rank must still join the others before one shows it. */
bool place_is_rank(Place place, int workers, Status *status, Error *error);

/* The error for copies that srun started and MPI does not join. Only the first gets a message. */
Status place_refuse_copies(Place place, Error *error);

/* For a command that starts processes of its own: refuses to be one of a launcher's ranks, and
 * shows `why` on the first of them. It may start and end MPI. */
Status place_refuse_launcher(const char *why, Error *error);

/* The whole number that a variable starts with, or `otherwise`. */
int place_number(const char *variable, int otherwise);

/* How many processors this process may run on. */
int place_processors(void);

#endif
