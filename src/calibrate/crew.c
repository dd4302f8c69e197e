#include "src/calibrate/crew.h"

#include "kernels/cpu.h"
#include "src/output/claim.h"
#include "src/output/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const double STATUS_SECONDS = 1;

static Status make_room(Crew *crew, Error *error)
{
    const Problem *problem = crew->problem;
    /* A worker's pages for the trials of others are never touched. */
    crew->predicted = allocate((size_t)(2 * problem->observations.count * problem->unknowns),
                               sizeof(double), error);
    crew->identity = allocate((size_t)crew->team->size, sizeof(Identity), error);
    return crew->predicted && crew->identity ? STATUS_OK : STATUS_FAILED;
}

Status crew_create(Crew *crew, Error *error)
{
    Team *team = crew->team;
    TRY(team_agree(team, make_room(crew, error), error));
    Identity *own = &crew->identity[team->shard];
    own->pid = (int)getpid();
    gethostname(own->host, sizeof own->host - 1);
    if (team->shard > 0)
        team_send(team, 0, TAG_OUTPUT, own, sizeof *own);
    for (int worker = 1; team->shard == 0 && worker < team->size; worker++)
        team_receive(team, worker, TAG_OUTPUT, &crew->identity[worker], sizeof *own);
    return team_wait(team, error);
}

void crew_destroy(Crew *crew)
{
    free(crew->predicted);
    free(crew->identity);
}

/* Any worker's progress shows in the date of status.json, which a supervisor watches. */
static void show_life(const Crew *crew, const Progress *progress)
{
    const char *dir = crew->problem->config->output.dir;
    Error ignored;
    if (crew->team->shard > 0) {
        if (claim_check(dir, crew->options->token, &ignored) == STATUS_OK)
            utimensat(AT_FDCWD, path_of("%s/" STATUS_NAME, dir).text, NULL, 0);
        return;
    }
    RankRecord *record = allocate((size_t)crew->team->size, sizeof *record, &ignored);
    for (int rank = 0; record && rank < crew->team->size; rank++)
        record[rank] =
            (RankRecord){"worker", crew->identity[rank].host, crew->identity[rank].pid, -1};
    if (record)
        (void)record_status(dir, crew->options->token, progress, crew->team->size, record,
                            &ignored);
    free(record);
    const Reporter *reporter = &crew->options->reporter;
    if (reporter->progress && progress->step > 0)
        reporter->progress(reporter->context, progress);
}

static bool interrupted(void *context, const Progress *progress)
{
    Crew *crew = context;
    const double now = cpu_seconds(), budget = crew->problem->config->time.wall_minutes;
    if (now >= crew->status_at + STATUS_SECONDS) {
        crew->status_at = now;
        show_life(crew, progress);
    }
    return (crew->options->stop && *crew->options->stop) ||
           (budget > 0 && now - crew->began >= 60 * budget);
}

Status crew_try(Crew *crew, const double *value, Trial *trial, double *predicted, Error *error)
{
    if (interrupted(crew, &(Progress){.seconds_left = -1}))
        return FAIL(error, STATUS_STOPPED, "stopped");
    trial->observations = &crew->problem->observations;
    trial->interrupted = interrupted;
    trial->context = crew;
    Config *config = NULL;
    Status status = problem_config(crew->problem, value, &config, error);
    if (status == STATUS_OK)
        status = trial_run(trial, config, predicted, error);
    config_free(config);
    return status;
}

static Status carry_out(Crew *crew, const Order *order, Error *error)
{
    Team *team = crew->team;
    const int64_t count = crew->problem->observations.count;
    for (int i = team->shard; i < order->trials; i += team->size) {
        Outcome *outcome = &crew->outcome[i];
        Trial trial = {&order->pacing};
        outcome->error.status =
            crew_try(crew, order->value[i], &trial, crew->predicted + i * count, &outcome->error);
        outcome->haste = trial.haste;
    }
    for (int i = 0; i < order->trials; i++) {
        const int worker = i % team->size;
        const size_t bytes = (size_t)count * sizeof(double);
        if (worker > 0 && team->shard == worker) {
            team_send(team, 0, TAG_OUTPUT, &crew->outcome[i], sizeof(Outcome));
            team_send(team, 0, TAG_OUTPUT, crew->predicted + i * count, bytes);
        } else if (worker > 0 && team->shard == 0) {
            team_receive(team, worker, TAG_OUTPUT, &crew->outcome[i], sizeof(Outcome));
            team_receive(team, worker, TAG_OUTPUT, crew->predicted + i * count, bytes);
        }
    }
    return team_wait(team, error);
}

Status crew_serve(Crew *crew, Error *error)
{
    for (Order order = {0};;) {
        TRY(team_broadcast(crew->team, &order, sizeof order, error));
        if (order.trials == 0)
            return STATUS_OK;
        TRY(carry_out(crew, &order, error));
    }
}

Status crew_order(Crew *crew, Order *order, Error *error)
{
    TRY(team_broadcast(crew->team, order, sizeof *order, error));
    TRY(carry_out(crew, order, error));
    for (int i = 0; i < order->trials; i++)
        if (crew->outcome[i].error.status != STATUS_OK &&
            !is_setback(crew->outcome[i].error.status)) {
            *error = crew->outcome[i].error;
            return error->status;
        }
    return STATUS_OK;
}
