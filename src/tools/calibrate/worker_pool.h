/* Spreads trials over the workers. The leader gives the orders and does all the thinking, and each
 * trial runs on one worker, so no result depends on how many there are. */
#ifndef CURLEW_WORKER_POOL_H
#define CURLEW_WORKER_POOL_H

#include "mpi/recovery/roster.h"
#include "src/engine/job.h"
#include "src/tools/calibrate/problem.h"
#include "src/tools/calibrate/trial.h"

enum { MAX_TRIALS = 2 * MAX_UNKNOWNS };

typedef struct Order {
    int64_t trials; /* 0 sends the workers home */
    double value[MAX_TRIALS][MAX_UNKNOWNS];
    Pacing pacing;
} Order;

typedef struct Outcome {
    Error error;
    double haste; /* as in a Trial */
} Outcome;

typedef struct WorkerPool {
    const Problem *problem;
    const JobOptions *options;
    Team *team;
    double began, status_at;
    Identity *identity; /* by worker, on the leader */
    Outcome outcome[MAX_TRIALS];
    double *predicted; /* for each trial of an order, a value for each observation */
} WorkerPool;

/* Collective. Fill in the first four members before, and destroy it even after a failure. */
Status pool_create(WorkerPool *pool, Error *error);
void pool_destroy(WorkerPool *pool);

/* For all but the leader: takes orders until an empty one comes. */
Status pool_serve(WorkerPool *pool, Error *error);

/* The rest are for the leader. This sets `outcome` and `predicted`, and fails only for a cause
 * other than the values tried. */
Status pool_order(WorkerPool *pool, Order *order, Error *error);

/* One trial, here. Fill in its first two members. */
Status pool_try(WorkerPool *pool, const double *value, Trial *trial, double *predicted,
                Error *error);

/* Whether a trial's failure only says that its values are no good. */
static inline bool is_setback(Status status)
{
    return status == STATUS_UNSTABLE || status == STATUS_BAD_INPUT;
}

#endif
