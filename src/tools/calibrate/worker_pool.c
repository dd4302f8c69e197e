/* Broadcasts batches of trial runs to the workers, and gathers their predictions on rank 0. */
#include "src/tools/calibrate/worker_pool.h"

#include "kernels/base/cpu.h"
#include "src/output/lease.h"
#include "src/output/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const double STATUS_SECONDS = 1;

Status pool_create(WorkerPool *pool, const Problem *problem, const JobOptions *options, Team *team,
                   double began, Error *error)
{
    *pool = (WorkerPool){problem, options, team, began};
    /* A worker's pages for the trials of others are never touched. */
    pool->predicted = allocate((size_t)(2 * problem->observations.count * problem->unknowns),
                               sizeof(double), error);
    pool->identity = allocate((size_t)team->size, sizeof(Identity), error);
    const Status allocated = pool->predicted && pool->identity ? STATUS_OK : STATUS_FAILED;
    TRY(team_agree(team, allocated, error));
    TRY(allocated);
    Identity *own = &pool->identity[team->shard];
    own->pid = (int)getpid();
    gethostname(own->host, sizeof own->host - 1);
    if (team->shard > 0)
        team_send(team, 0, TAG_OUTPUT, own, sizeof *own);
    for (int worker = 1; team->shard == 0 && worker < team->size; worker++)
        team_receive(team, worker, TAG_OUTPUT, &pool->identity[worker], sizeof *own);
    return team_wait(team, error);
}

void pool_destroy(WorkerPool *pool)
{
    free(pool->predicted);
    free(pool->identity);
}

/* Any worker's progress shows in the date of status.json, which a supervisor watches. */
static void update_status(const WorkerPool *pool, const Progress *progress)
{
    const Lease lease = {pool->problem->config->output.dir, pool->options->token};
    Error ignored;
    if (pool->team->shard > 0) {
        if (lease_check(lease, &ignored) == STATUS_OK)
            utimensat(AT_FDCWD, path_of("%s/" STATUS_NAME, lease.dir).text, NULL, 0);
        return;
    }
    AUTO_FREE RankRecord *record = allocate((size_t)pool->team->size, sizeof *record, &ignored);
    for (int rank = 0; record && rank < pool->team->size; rank++)
        record[rank] =
            (RankRecord){"worker", pool->identity[rank].host, pool->identity[rank].pid, -1};
    if (record)
        (void)record_status(lease, progress, pool->team->size, record, &ignored);
    const Reporter *reporter = &pool->options->reporter;
    if (reporter->progress && progress->step > 0)
        reporter->progress(reporter->context, progress);
}

static bool interrupted(void *context, const Progress *progress)
{
    WorkerPool *pool = context;
    const double now = cpu_seconds(), budget = pool->problem->config->time.wall_minutes;
    if (now >= pool->status_at + STATUS_SECONDS) {
        pool->status_at = now;
        update_status(pool, progress);
    }
    return (pool->options->stop && *pool->options->stop) ||
           (budget > 0 && now - pool->began >= 60 * budget);
}

Status pool_try(WorkerPool *pool, const double *value, const Pacing *pacing, Pacing *chosen,
                double *predicted, Error *error)
{
    pool->trial = (Trial){pacing, chosen, &pool->problem->observations, interrupted, pool};
    if (interrupted(pool, &(Progress){.seconds_left = -1}))
        return FAIL(error, STATUS_STOPPED, "stopped");
    AUTO_CONFIG Config *config = NULL;
    TRY(problem_config(pool->problem, value, &config, error));
    return trial_run(&pool->trial, config, predicted, error);
}

static Status run_share(WorkerPool *pool, const Batch *batch, Error *error)
{
    Team *team = pool->team;
    const int64_t count = pool->problem->observations.count;
    for (int i = team->shard; i < batch->trials; i += team->size) {
        Outcome *outcome = &pool->outcome[i];
        outcome->error.status = pool_try(pool, batch->value[i], &batch->pacing, NULL,
                                         pool->predicted + i * count, &outcome->error);
        outcome->dt_excess = pool->trial.dt_excess;
    }
    for (int i = 0; i < batch->trials; i++) {
        const int worker = i % team->size;
        const size_t bytes = (size_t)count * sizeof(double);
        if (worker > 0 && team->shard == worker) {
            team_send(team, 0, TAG_OUTPUT, &pool->outcome[i], sizeof(Outcome));
            team_send(team, 0, TAG_OUTPUT, pool->predicted + i * count, bytes);
        } else if (worker > 0 && team->shard == 0) {
            team_receive(team, worker, TAG_OUTPUT, &pool->outcome[i], sizeof(Outcome));
            team_receive(team, worker, TAG_OUTPUT, pool->predicted + i * count, bytes);
        }
    }
    return team_wait(team, error);
}

Status pool_serve(WorkerPool *pool, Error *error)
{
    for (Batch batch = {0};;) {
        TRY(team_broadcast(pool->team, &batch, sizeof batch, error));
        if (batch.trials == 0)
            return STATUS_OK;
        TRY(run_share(pool, &batch, error));
    }
}

Status pool_run_batch(WorkerPool *pool, Batch *batch, Error *error)
{
    TRY(team_broadcast(pool->team, batch, sizeof *batch, error));
    TRY(run_share(pool, batch, error));
    for (int i = 0; i < batch->trials; i++)
        if (pool->outcome[i].error.status != STATUS_OK &&
            !is_bad_point(pool->outcome[i].error.status)) {
            *error = pool->outcome[i].error;
            return error->status;
        }
    return STATUS_OK;
}
