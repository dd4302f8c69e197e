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
     * This needs job_can_protect(). Otherwise every rank works. */
    bool protect;
    bool no_folder; /* publish nothing, and leave output.dir alone */
    bool resume, force;
    const char *restart;  /* a checkpoint, or NULL. With `resume`, used if the folder has none */
    const char *token;    /* tells this job from others that use the folder; equal on all ranks */
    int launch;           /* how often the job has been relaunched */
    Heartbeat *heartbeat; /* may be NULL */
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

/* What a run on `workers` workers would do, found without running it or calling MPI. */
typedef struct Preview {
    int parts[3];
    int64_t largest_shard[3];
    int halo_depth;
    CurlewIsa isa;
    double dt;               /* the first time step; a run may find that it needs a shorter one */
    double stable_dt;        /* the model's limit for it */
    const FieldSpec *frames; /* as from inputs_frames */
    double worker_bytes;     /* of the largest worker */
    double step_seconds;     /* predicted by the cost model */
    FieldWarnings warnings;
} Preview;

/* Refuses whatever job_run would refuse in the deck and its input files. The initial fields are
 * read, and the kernels timed, only if `deep`. The two time steps are left 0 without it, and where
 * they depend on a solve or the grid is too large to read through. */
Status job_preview(const Config *config, int workers, bool deep, Preview *preview, Error *error);

/* Makes one solve on this process alone, and so refuses what only that can find, such as
 * a mask that leaves no fluid or a misspelt option. It may start MPI. `*checked` is false if the
 * grid is too large for that. */
Status job_try_solver(const Config *config, bool *checked, Error *error);
