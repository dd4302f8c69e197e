#include "src/tools/calibrate/worker_pool.h"

#include "kernels/base/cpu.h"
#include "src/output/lease.h"
#include "src/output/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const double STATUS_SECONDS = 1;

static Status make_room(WorkerPool *pool, Error *error)
{
    const Problem *problem = pool->problem;
    /* A worker's pages for the trials of others are never touched. */
    pool->predicted = allocate((size_t)(2 * problem->observations.count * problem->unknowns),
                               sizeof(double), error);
    pool->identity = allocate((size_t)pool->team->size, sizeof(Identity), error);
    return pool->predicted && pool->identity ? STATUS_OK : STATUS_FAILED;
}

Status pool_create(WorkerPool *pool, Error *error)
{
    Team *team = pool->team;
    TRY(team_agree(team, make_room(pool, error), error));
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
static void show_life(const WorkerPool *pool, const Progress *progress)
{
    const char *dir = pool->problem->config->output.dir;
    Error ignored;
    if (pool->team->shard > 0) {
        if (lease_check(dir, pool->options->token, &ignored) == STATUS_OK)
            utimensat(AT_FDCWD, path_of("%s/" STATUS_NAME, dir).text, NULL, 0);
        return;
    }
    RankRecord *record = allocate((size_t)pool->team->size, sizeof *record, &ignored);
    for (int rank = 0; record && rank < pool->team->size; rank++)
        record[rank] =
            (RankRecord){"worker", pool->identity[rank].host, pool->identity[rank].pid, -1};
    if (record)
        (void)record_status(dir, pool->options->token, progress, pool->team->size, record,
                            &ignored);
    free(record);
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
        show_life(pool, progress);
    }
    return (pool->options->stop && *pool->options->stop) ||
           (budget > 0 && now - pool->began >= 60 * budget);
}

Status pool_try(WorkerPool *pool, const double *value, Trial *trial, double *predicted,
                Error *error)
{
    if (interrupted(pool, &(Progress){.seconds_left = -1}))
        return FAIL(error, STATUS_STOPPED, "stopped");
    trial->observations = &pool->problem->observations;
    trial->interrupted = interrupted;
    trial->context = pool;
    Config *config = NULL;
    Status status = problem_config(pool->problem, value, &config, error);
    if (status == STATUS_OK)
        status = trial_run(trial, config, predicted, error);
    config_free(config);
    return status;
}

static Status carry_out(WorkerPool *pool, const Order *order, Error *error)
{
    Team *team = pool->team;
    const int64_t count = pool->problem->observations.count;
    for (int i = team->shard; i < order->trials; i += team->size) {
        Outcome *outcome = &pool->outcome[i];
        Trial trial = {&order->pacing};
        outcome->error.status =
            pool_try(pool, order->value[i], &trial, pool->predicted + i * count, &outcome->error);
        outcome->haste = trial.haste;
    }
    for (int i = 0; i < order->trials; i++) {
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
    for (Order order = {0};;) {
        TRY(team_broadcast(pool->team, &order, sizeof order, error));
        if (order.trials == 0)
            return STATUS_OK;
        TRY(carry_out(pool, &order, error));
    }
}

Status pool_order(WorkerPool *pool, Order *order, Error *error)
{
    TRY(team_broadcast(pool->team, order, sizeof *order, error));
    TRY(carry_out(pool, order, error));
    for (int i = 0; i < order->trials; i++)
        if (pool->outcome[i].error.status != STATUS_OK &&
            !is_setback(pool->outcome[i].error.status)) {
            *error = pool->outcome[i].error;
            return error->status;
        }
    return STATUS_OK;
}
