/* Builds the mpirun command that starts ranks of this program, for the MPI it was built with. */
#pragma once

#include "src/launch/keeper.h"

#include <limits.h>

typedef struct JobShape {
    int ranks, threads;
    int spares; /* of the ranks, the standbys and the coordinator */
    bool ulfm;
    /* These may be NULL. */
    const char *placement;     /* a host file with a line for each rank */
    const char *launch_folder; /* for MPI's files on each host, where an agent clears up */
} JobShape;

/* `program` points into the rest, so this must not be copied. */
typedef struct Mpirun {
    Program program;
    int local_ranks; /* all of them if the job has ULFM and stays on this host, else 0 */
    char launcher[2 * PATH_MAX], self[PATH_MAX], ranks[16], mapping[64];
} Mpirun;

/* The words end with this program's path, for the caller to add its arguments. */
Status mpirun_prepare(JobShape shape, Mpirun *mpirun, Error *error);

/* The same for one process on `host`, which is not an MPI rank. mpirun keeps its files in
 * `scratch`. */
Status mpirun_prepare_one(const char *host, const char *scratch, Mpirun *mpirun, Error *error);

/* Whether the ranks would all run on this host; and whether CURLEW_MPIRUN chooses their hosts. */
bool mpirun_is_local(void);
bool mpirun_chooses_hosts(void);

/* For a process that runs alone: if a library starts MPI in it, skip the search for networks. */
void mpirun_skip_networks(void);
