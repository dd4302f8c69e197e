/* The engine's entry point: runs a deck from start to end, on one rank of a job. */
#pragma once

#include "mpi/comm/team.h"
#include "src/config/config.h"
#include "src/output/record.h"
#include "src/output/reporter.h"

#include <signal.h>

typedef struct JobOptions {
    MPI_Comm comm; /* MPI_COMM_NULL to run alone, without MPI */
    /* The last rank coordinates, the parallel.standby before it stand by, and the others work.
     * Otherwise every rank works. Without job_can_protect(), a death ends the launch. */
    bool protect;
    bool no_folder; /* publish nothing, and leave output.dir alone */
    bool embedded;  /* a program may write to any word of PinnCell32, so all are kept */
    bool resume, force;
    const char *restart; /* a checkpoint, or NULL. With `resume`, used if the folder has none */
    const char *token;   /* tells this job from others that use the folder; equal on all ranks */
    int launch;          /* how often the job has been relaunched */
    /* A folder in this host's memory that outlives the launch, for a protected job's replicas; or
     * NULL. With `resume`, the job goes on from those that an earlier launch has left there. */
    const char *store;
    bool several_hosts;     /* what one of them has not flushed may be lost while the job goes on */
    const char *lost_hosts; /* the names of those that this launch recovers from, or NULL */
    double lost_at;         /* when they fell silent, in seconds since 1970 */
    void (*lose_host)(const char *store); /* for a drill; NULL unless the job has agents */
    Heartbeat *heartbeat;                 /* may be NULL */
    /* Set to 1 on any worker to end the run at a checkpoint, with STATUS_STOPPED. May be NULL. */
    const volatile sig_atomic_t *stop;
    Reporter reporter;
    /* For a run that ends some larger work: called before summary.json is written. May be NULL. */
    void (*amend)(void *context, Summary *summary);
    void *context;
} JobOptions;

/* Whether this build's MPI has ULFM; needs no MPI_Init. With a communicator: whether it is on. */
bool job_can_protect(MPI_Comm comm);

/* Collective. All surviving ranks return the same status. `*reports` is true on the one rank that
 * should show the error and tell the supervisor. */
Status job_run(const Config *config, const JobOptions *options, bool *reports, Error *error);
