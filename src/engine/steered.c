/* Drives the commit cycle for an embedding program, and takes in that program's writes. */
#include "src/engine/steered.h"

#include "src/engine/run.h"
#include "src/engine/schedule.h"
#include "src/engine/timestep.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What must be done before the next step. The workers go by the highest that any has. */
typedef enum Condition {
    READY,
    STALE,   /* the field arrays must be checked out again */
    EDITED,  /* and the cells hold writes that have yet to pass verification */
    DAMAGED, /* only a checkpoint can help */
} Condition;

struct Steered {
    Run run;
    Condition condition;
    bool shared, shared_on_device, done;
};

Status steered_open(const Config *config, const JobOptions *options, Steered **steered,
                    Shard *cells, Error *error)
{
    Steered *self = allocate(1, sizeof *self, error);
    const Status status = self ? run_open(&self->run, config, options, error) : STATUS_FAILED;
    if (status != STATUS_OK) {
        free(self);
        return status;
    }
    if (config->parallel.standby > 0)
        report(&self->run.epoch.reporter, TONE_WARNING,
               "parallel.standby has no effect in an embedded simulation: every rank works");
    *steered = self;
    *cells = self->run.state.replicas.own.shard;
    return STATUS_OK;
}

void steered_close(Steered *steered)
{
    steered->run.state.replicas.own.shard = (Shard){0};
    run_destroy(&steered->run);
    free(steered);
}

Clock steered_clock(const Steered *steered)
{
    return steered->run.state.committed.clock;
}

bool steered_is_done(const Steered *steered)
{
    return steered->done;
}

bool steered_has_no_steps(const Steered *steered)
{
    const Clock clock = steered_clock(steered);
    return schedule_ends_by(steered->run.job.config, &clock, clock.step);
}

/* ---- The program's writes ---- */

void steered_share_cells(Steered *steered)
{
    steered->shared = true;
}

Status steered_share_device_cells(Steered *steered, DeviceView *view, Error *error)
{
    Backend *backend = &steered->run.epoch.stepper.backend;
    if (!backend->ops->device)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the simulation runs on the CPU, so it has no cells on a GPU");
    const Status status =
        device_view_open(view, backend, &steered->run.state.replicas.own.shard, error);
    if (status == STATUS_OK)
        steered->shared = steered->shared_on_device = true;
    else
        device_view_close(view);
    return status;
}

void steered_feed_changed(Steered *steered)
{
    inputs_forget(&steered->run.epoch.stepper.inputs);
    if (timestep_depends_on_feeds(steered->run.job.config) && steered->condition == READY)
        steered->condition = STALE;
}

static Status refuse_damage(Steered *steered, Error *error)
{
    steered->condition = DAMAGED;
    return FAIL(error, STATUS_FAILED,
                "cells in memory have failed their checksum; go on from a checkpoint");
}

/* Leaves the run ready for the next call. Only damage interrupts an unprotected epoch. */
static Status recover(Steered *steered, Status status, Error *error)
{
    if (status == STATUS_OK)
        return status;
    steered->run.faults.suspicion = (Suspicion){0};
    steered->run.epoch.stepper.failure = (Error){0};
    if (status == STATUS_INTERRUPTED)
        return refuse_damage(steered, error);
    if (steered->condition == READY)
        steered->condition = STALE;
    return status;
}

static void keep_highest(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    if (*(const Condition *)from > *(Condition *)into)
        *(Condition *)into = *(const Condition *)from;
}

/* Local. Verification comes only after the cells have been replaced, and leaves out what no output
 * shows: low walls and temporaries. `how` says where the values came from. */
static Status check_finite(const Config *config, const Shard *shard, bool hidden_only,
                           const char *how, Error *error)
{
    const Model *model = config->model;
    for (int index = 0; index < shard->layout->values; index++) {
        const CellValue value = shard->layout->value[index];
        const bool shown = value.slot < model->field_count && !value.wall;
        const char *name = value.slot < 0                    ? NULL
                           : value.slot < model->field_count ? model->fields[value.slot].name
                                                             : config->plan.slot[value.slot].name;
        if (!name || (shown ? hidden_only || field_is_integer(&model->fields[value.slot])
                            : model->pinn_cells))
            continue;
        for (int64_t at = 0; at < box_count(shard->box); at++) {
            const double found = real_get(shard_value(shard, index, at), model->wide, 0);
            char cell[CELL_TEXT];
            if (!isfinite(found))
                return FAIL(error, STATUS_BAD_INPUT, "%s: %s: field %s starts as %g %s %s",
                            config->path, how, name, found,
                            value.wall ? "on the low wall of" : "in",
                            cell_text(&config->setup.grid, box_run(shard->box, at, 1).lo, cell));
        }
    }
    return STATUS_OK;
}

static Status take_in_writes(Steered *steered, Error *error)
{
    Run *run = &steered->run;
    Team *team = &run->epoch.team;
    Shard *shard = &run->state.replicas.own.shard;
    Backend *backend = &run->epoch.stepper.backend;
    if (backend->ops->device) {
        const bool shared = steered->shared_on_device;
        TRY(team_agree(team, shared ? device_view_collect(backend, shard, error) : STATUS_OK,
                       error));
    }
    const uint64_t before = shard->checksum;
    shard_set_checksum(shard);
    if (shard->checksum != before && steered->condition != DAMAGED)
        steered->condition = steered->shared ? EDITED : DAMAGED;
    TRY(team_reduce(team, &steered->condition, sizeof(Condition), keep_highest, error));
    if (steered->condition == DAMAGED)
        return refuse_damage(steered, error);
    if (steered->condition != READY)
        TRY(commit_check_out(run, error));
    if (steered->condition == EDITED) {
        const char *how = "after a write to the cells";
        TRY(team_agree(team, check_finite(run->job.config, shard, true, how, error), error));
        TRY(start_after_edit(run, error));
        TRY(commit_working_state(run, error));
    }
    if (steered->condition == STALE)
        TRY(timestep_allow_for_feeds(&run->epoch, &run->state, error));
    steered->condition = READY;
    return STATUS_OK;
}

static Status resume(Steered *steered, Error *error)
{
    return recover(steered, take_in_writes(steered, error), error);
}

/* ---- Stepping ---- */

static Status close_folder(Run *run, Status status, Error *error)
{
    if (run->job.owns_folder)
        status = run_log_summary(&run->log, status, error);
    run->job.owns_folder = false;
    return status;
}

/* A job never commits the side step that reaches time.end, but here the cells are the result. */
static Status commit_the_end(Run *run, Error *error)
{
    Clock *clock = &run->state.working.clock;
    if (clock->step == run->state.committed.clock.step)
        return STATUS_OK;
    clock->dt_step = clock->step;
    clock->dt_time = clock->time;
    return commit_working_state(run, error);
}

Status steered_step(Steered *steered, int64_t steps, Error *error)
{
    TRY(resume(steered, error));
    Run *run = &steered->run;
    const Clock *clock = &run->state.committed.clock;
    if (steered->done && steps > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: time: the run has reached its end, at step %" PRId64
                    "; give it a later one",
                    run->job.config->path, clock->step);
    if (steered->done)
        return STATUS_OK;
    if (!run->job.options->no_folder && !run->job.owns_folder)
        return FAIL(error, STATUS_BAD_INPUT, "the run has ended its output folder; resume that");
    const int64_t pause_at = clock->step + min64(steps, INT64_MAX - clock->step);
    Status status = recover(steered, cycle_run(run, pause_at, error), error);
    if (status != STATUS_OK)
        return close_folder(run, status, error);
    if (!schedule_ends_by(run->job.config, clock, pause_at))
        return STATUS_OK;
    status = close_folder(run, STATUS_OK, error);
    steered->done = status == STATUS_OK;
    return recover(steered, steered->done ? commit_the_end(run, error) : status, error);
}

Status steered_stop(Steered *steered, Error *error)
{
    Run *run = &steered->run;
    if (!run->job.owns_folder)
        return STATUS_OK;
    Status status = resume(steered, error);
    run->state.committed.stopping = true;
    if (status == STATUS_OK)
        status = recover(steered, cycle_run(run, INT64_MAX, error), error);
    status = close_folder(run, status, error);
    return status == STATUS_STOPPED ? STATUS_OK : status;
}

/* ---- Looking in ---- */

/* The row is built in the working metadata, which is then put back. */
Status steered_diagnostics(Steered *steered, double *values, Error *error)
{
    TRY(resume(steered, error));
    Epoch *epoch = &steered->run.epoch;
    CommitMeta *working = &steered->run.state.working;
    ScanResults results;
    working->rows = 0;
    Status status = inspect(epoch, &working->clock, true, &results, error);
    if (status == STATUS_OK)
        status = inspect_add_row(epoch, working, &results, error);
    for (int i = CLOCK_COLUMNS; status == STATUS_OK && i < history_columns(epoch->config); i++)
        *values++ = working->value[i];
    *working = steered->run.state.committed;
    epoch->stepper.failure = (Error){0};
    return status;
}

Status steered_digest(Steered *steered, Digest *digest, Error *error)
{
    TRY(resume(steered, error));
    TRY(inspect_digest(&steered->run.epoch, &steered->run.state, error));
    *digest = steered->run.state.digest;
    return STATUS_OK;
}

/* ---- Checkpoints ---- */

Status steered_save(Steered *steered, const char *path, Error *error)
{
    TRY(resume(steered, error));
    const RunState *state = &steered->run.state;
    return output_save(&steered->run.epoch.output, path, &state->committed.clock,
                       &state->replicas.own.shard, error);
}

/* By way of `spare`, so that a refusal changes nothing and the cells keep their address. */
Status steered_load(Steered *steered, const char *path, Error *error)
{
    AUTO(shard_destroy) Shard spare = {0};
    Epoch *epoch = &steered->run.epoch;
    RunState *state = &steered->run.state;
    Shard *shard = &state->replicas.own.shard;
    Clock clock;
    bool changed = false;
    TRY(team_agree(&epoch->team, shard_create(&spare, shard->box, shard->layout, error), error));
    TRY(output_restart(&epoch->output, path, &clock, &spare, &changed, error));
    TRY(start_refuse_past_end(epoch->config, &clock, error));
    if (changed) /* a double may be too large for a float */
        TRY(team_agree(&epoch->team, check_finite(epoch->config, &spare, false, path, error),
                       error));
    memcpy(shard->cells, spare.cells, shard_bytes(shard));
    shard_set_checksum(shard);
    shard_set_sums(shard, shard_sums(&spare));
    clock.converged = clock.converged && !changed;
    state->committed = (CommitMeta){.clock = clock, .first_row = -1, .checkpointed = -1};
    steered->condition = changed ? EDITED : STALE;
    steered->done = false;
    if (steered->shared_on_device) /* a failure of the device lasts, and the next step reports it */
        (void)device_view_refresh(&epoch->stepper.backend, shard, error);
    return STATUS_OK;
}
