/* The calls that move a simulation's state on, or save it, or replace it. */
#include "src/api/simulation.h"

#include "io/base/text.h"
#include "src/engine/schedule.h"

#include <inttypes.h>
#include <string.h>

/* Steps read frames from files, and word messages. */
static Status run_cycle(Run *run, Error *error)
{
    locale_t callers = text_locale_enter();
    const Status status = cycle_run(run, error);
    text_locale_leave(callers);
    return status;
}

static Status refuse_if_finished(const CurlewSimulation *simulation, Error *error)
{
    return simulation->run ? STATUS_OK
                           : FAIL(error, STATUS_BAD_INPUT, "the simulation has been finished");
}

static Status refuse_damage(CurlewSimulation *simulation, Error *error)
{
    simulation->stage = STAGE_DAMAGED;
    return FAIL(error, STATUS_FAILED,
                "cells in memory have failed their checksum; go on from a checkpoint");
}

/* Leaves the run ready for the next call. The engine asks for a new epoch only to mend damage. */
static Status settle(CurlewSimulation *simulation, Status status, Error *error)
{
    Run *run = simulation->run;
    if (status == STATUS_OK || !run)
        return status;
    run->suspicion = (Suspicion){0};
    run->stepper.failure = (Error){0};
    if (status == STATUS_INTERRUPTED)
        return refuse_damage(simulation, error);
    if (simulation->stage == STAGE_RUNNING)
        simulation->stage = STAGE_STALE;
    return status;
}

static void keep_highest(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    if (*(const Stage *)from > *(Stage *)into)
        *(Stage *)into = *(const Stage *)from;
}

static Status take_in_writes(CurlewSimulation *simulation, Error *error)
{
    Run *run = simulation->run;
    Shard *shard = &run->replicas.own.shard;
    Backend *backend = &run->stepper.backend;
    if (backend->ops->device) {
        const bool lent = simulation->device_view.cells;
        TRY(team_agree(&run->team, lent ? device_view_collect(backend, shard, error) : STATUS_OK,
                       error));
    }
    const uint64_t sealed = shard->checksum;
    shard_set_checksum(shard);
    if (shard->checksum != sealed && simulation->stage != STAGE_DAMAGED)
        simulation->stage = simulation->lent ? STAGE_EDITED : STAGE_DAMAGED;
    TRY(team_reduce(&run->team, &simulation->stage, sizeof(Stage), keep_highest, error));
    if (simulation->stage == STAGE_DAMAGED)
        return refuse_damage(simulation, error);
    if (simulation->stage != STAGE_RUNNING)
        TRY(cycle_check_out(run, error));
    if (simulation->stage == STAGE_EDITED) {
        TRY(begin_again(run, error));
        TRY(cycle_commit(run, error));
    }
    if (simulation->stage == STAGE_STALE)
        TRY(timestep_allow_for_feeds(run, error));
    simulation->stage = STAGE_RUNNING;
    return STATUS_OK;
}

Status simulation_resume(CurlewSimulation *simulation, Error *error)
{
    TRY(refuse_if_finished(simulation, error));
    return settle(simulation, take_in_writes(simulation, error), error);
}

/* Writes summary.json, which gives the folder up. The first thing that went wrong is told. */
static Status sum_up(Run *run, Status status, Error *error)
{
    if (!run->owns_folder)
        return status;
    error->status = status;
    Error late = {0};
    const Status written = run_log_summary(run, error, &late);
    run->owns_folder = false;
    if (written == STATUS_OK || (status != STATUS_OK && status != STATUS_STOPPED))
        return status;
    *error = late;
    return written;
}

/* A job never commits the short step that reaches time.end, but here the cells are the result. */
static Status show_the_end(CurlewSimulation *simulation, Error *error)
{
    Run *run = simulation->run;
    Clock *clock = &run->working.clock;
    simulation->done = true;
    if (clock->step == run->committed.clock.step)
        return STATUS_OK;
    clock->dt_step = clock->step;
    clock->dt_time = clock->time;
    return cycle_commit(run, error);
}

static Status step(CurlewSimulation *simulation, int64_t steps, Error *error)
{
    if (steps < 0)
        return FAIL(error, STATUS_BAD_INPUT, "expected 0 steps or more; found %" PRId64, steps);
    TRY(simulation_resume(simulation, error));
    Run *run = simulation->run;
    const int64_t now = run->committed.clock.step;
    if (simulation->done && steps > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: time: the run has reached its end, at step %" PRId64
                    "; give it a later one",
                    simulation->config->path, now);
    if (simulation->done)
        return STATUS_OK;
    if (!simulation->options.no_folder && !run->owns_folder)
        return FAIL(error, STATUS_BAD_INPUT, "the run has ended its output folder; resume that");
    run->pause_at = now + min64(steps, INT64_MAX - now);
    Status status = settle(simulation, run_cycle(run, error), error);
    if (status != STATUS_OK)
        return sum_up(run, status, error);
    if (!schedule_ends_by(run->config, &run->committed.clock, run->pause_at))
        return STATUS_OK;
    status = sum_up(run, STATUS_OK, error);
    return settle(simulation, status == STATUS_OK ? show_the_end(simulation, error) : status,
                  error);
}

CurlewStatus curlew_step(CurlewSimulation *simulation, int64_t steps, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(step(simulation, steps, &cause), &cause, error);
}

Status simulation_stop(CurlewSimulation *simulation, Error *error)
{
    Run *run = simulation->run;
    Status status = simulation_resume(simulation, error);
    run->committed.stopping = true;
    if (status == STATUS_OK)
        status = settle(simulation, run_cycle(run, error), error);
    status = sum_up(run, status, error);
    return status == STATUS_STOPPED ? STATUS_OK : status;
}

static Status feed(CurlewSimulation *simulation, const char *name, const float *frames,
                   int64_t count, Error *error)
{
    TRY(refuse_if_finished(simulation, error));
    if (!name || !frames || count < 1)
        return FAIL(error, STATUS_BAD_INPUT, "expected a parameter's name and one frame or more");
    const Config *config = simulation->config;
    const int parameter = model_parameter(config->model, name);
    if (parameter < 0 || config->model->parameters[parameter].type != CURLEW_FIELD)
        return FAIL(error, STATUS_BAD_INPUT, "%s has no parameter '%.80s' that takes frames",
                    config->model->name, name);
    if (!config->input[parameter].fed)
        return FAIL(error, STATUS_BAD_INPUT, "%s: model.%s: to feed it, set it to `" FEED_WORD "`",
                    config->path, name);
    Run *run = simulation->run;
    TRY(feed_put(&simulation->feed[parameter], simulation->shard.box, run->committed.clock.step,
                 count, frames, error));
    /* A plane may hold what stood for the coming frame until now. */
    inputs_forget(&run->stepper.inputs);
    if (timestep_depends_on_feeds(config) && simulation->stage == STAGE_RUNNING)
        simulation->stage = STAGE_STALE;
    return STATUS_OK;
}

CurlewStatus curlew_feed(CurlewSimulation *simulation, const char *parameter, const float *frames,
                         int64_t count, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(feed(simulation, parameter, frames, count, &cause), &cause, error);
}

CurlewStatus curlew_checkpoint(CurlewSimulation *simulation, const char *path, CurlewError *error)
{
    Error cause = {0};
    Status status = path && *path ? simulation_resume(simulation, &cause)
                                  : FAIL(&cause, STATUS_BAD_INPUT, "a checkpoint needs a path");
    if (status == STATUS_OK)
        status = output_save(&simulation->run->output, path, &simulation->run->committed.clock,
                             simulation->shard.cells, &cause);
    return simulation_outcome(status, &cause, error);
}

/* By way of `spare`, so that a refusal changes nothing and the cells keep their address. */
static Status restore_through(CurlewSimulation *simulation, const char *path, Shard *spare,
                              Error *error)
{
    Run *run = simulation->run;
    Shard *shard = &run->replicas.own.shard;
    Clock clock;
    bool changed = false;
    TRY(team_agree(&run->team, shard_create(spare, shard->box, error), error));
    TRY(output_restart(&run->output, path, &clock, spare->cells, &changed, error));
    TRY(begin_refuse_past_end(run->config, &clock, error));
    memcpy(shard->cells, spare->cells, shard_bytes(shard));
    shard_set_checksum(shard);
    clock.converged = clock.converged && !changed;
    run->committed = (CommitMeta){.clock = clock, .first_row = -1, .checkpointed = -1};
    simulation->stage = changed ? STAGE_EDITED : STAGE_STALE;
    simulation->done = false;
    for (int parameter = 0; parameter < CURLEW_MAX_PARAMETERS; parameter++)
        feed_destroy(&simulation->feed[parameter]);
    if (simulation->device_view.cells) /* a failure of the device lasts, and the step reports it */
        (void)device_view_refresh(&run->stepper.backend, shard, error);
    return step(simulation, 0, error);
}

static Status restore(CurlewSimulation *simulation, const char *path, Error *error)
{
    TRY(refuse_if_finished(simulation, error));
    if (!path)
        return FAIL(error, STATUS_BAD_INPUT, "a checkpoint needs a path");
    if (!simulation->options.no_folder)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a simulation that writes an output folder cannot be restored; resume it");
    Shard spare = {0};
    const Status status = restore_through(simulation, path, &spare, error);
    shard_destroy(&spare);
    return status;
}

CurlewStatus curlew_restore(CurlewSimulation *simulation, const char *path, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(restore(simulation, path, &cause), &cause, error);
}
