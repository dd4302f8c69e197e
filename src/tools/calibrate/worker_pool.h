/* Spreads the trial runs of a calibration over the workers. Rank 0 runs the optimiser and sends out
 * batches of trials. Each trial runs on one worker, so no result depends on how many there are. */
#pragma once

#include "mpi/recovery/roster.h"
#include "src/engine/job.h"
#include "src/tools/calibrate/problem.h"
#include "src/tools/calibrate/trial.h"

enum { MAX_TRIALS = 2 * MAX_UNKNOWNS };

typedef struct Batch {
    int64_t trials; /* 0 ends pool_serve */
    double value[MAX_TRIALS][MAX_UNKNOWNS];
    Pacing pacing;
} Batch;

typedef struct Outcome {
    Error error;
    double dt_excess; /* as in a Trial */
} Outcome;

typedef struct WorkerPool {
    const Problem *problem;
    const JobOptions *options;
    Team *team;
    double began, status_at;
    Identity *identity; /* by worker, on the leader */
    Trial trial;        /* the latest in this process */
    Outcome outcome[MAX_TRIALS];
    double *predicted; /* for each trial of a batch, a value for each observation */
} WorkerPool;

/* Collective. `problem`, `options` and `team` must outlive the pool. time.wall_minutes counts from
 * `began`, a reading of cpu_seconds. Destroy the pool even after a failure. */
Status pool_create(WorkerPool *pool, const Problem *problem, const JobOptions *options, Team *team,
                   double began, Error *error);
void pool_destroy(WorkerPool *pool);

/* For all but the leader: runs its share of each batch until an empty one comes. */
Status pool_serve(WorkerPool *pool, Error *error);

/* The rest are for the leader. This sets `outcome` and `predicted`, and fails only for a cause
 * other than the values tried. */
Status pool_run_batch(WorkerPool *pool, Batch *batch, Error *error);

/* Runs one trial in this process. `pacing` and `chosen` are as in a Trial. */
Status pool_try(WorkerPool *pool, const double *value, const Pacing *pacing, Pacing *chosen,
                double *predicted, Error *error);

/* Whether a trial's failure only says that its values are no good. */
static inline bool is_bad_point(Status status)
{
    return status == STATUS_UNSTABLE || status == STATUS_BAD_INPUT;
}
