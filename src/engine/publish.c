/* Output, always of a committed state or of a side step from one. The committed ledger counts each
 * item once all workers know that it is written, so after an interruption nothing is missed, and
 * whatever is written again is the same. */
#include "src/engine/run.h"

#include "kernels/base/cpu.h"
#include "src/engine/schedule.h"

#include <inttypes.h>

static void read_field(void *context, int field, Box run_of_cells, void *values)
{
    Run *run = context;
    const Config *config = run->config;
    Backend *backend = &run->stepper.backend;
    const int fields = model_field_count(config->model);
    if (field >= fields) {
        backend->ops->derive(backend, config->model, field - fields, run_of_cells, values);
    } else if (backend->arrays->array[field]) {
        backend->ops->read(backend, config->plan.slot[field].shown, run_of_cells, values);
    } else {
        const Shard *shard = &run->replicas.own.shard;
        const int64_t *at = run_of_cells.lo;
        const PinnCell32 *cells = shard->cells + box_index(shard->box, at[0], at[1], at[2]);
        const bool status = config->model->fields[field].word == CURLEW_CELL_STATUS;
        for (int64_t i = 0; i < box_length(run_of_cells, 0); i++)
            ((uint32_t *)values)[i] = status ? cells[i].cell_status : cells[i].coordinate_id;
    }
}

static View view_of(Run *run)
{
    return (View){run->working.clock.step, run->working.clock.time, read_field, run};
}

/* Takes the planes to `time` by a short step that is never committed, if they are not there. */
static Status reach(Run *run, double time, ScanResults *results, Error *error)
{
    Clock *clock = &run->working.clock;
    if (clock_is_before(clock, time)) {
        TRY(stepper_advance(&run->stepper, clock, 1, time - clock->time, error));
        clock->step++;
        clock->time = time;
    }
    TRY(inspect(run, true, results, error));
    return fault_judge(run, results, error);
}

static Status write_rows(Run *run, const CommitMeta *meta, Error *error)
{
    Status status = STATUS_OK;
    if (run_leads(run))
        status = output_history(&run->output, meta->value, meta->rows, error);
    return team_agree(&run->team, status, error);
}

static Status write_snapshot(Run *run, double time, Error *error)
{
    Clock *clock = &run->committed.clock;
    ScanResults results;
    TRY(reach(run, time, &results, error));
    const View view = view_of(run);
    TRY(output_snapshot(&run->output, clock->snapshots, &view, error));
    TRY(stepper_vouch(&run->stepper, error));
    clock->snapshots++;
    clock->snapshot_time = time;
    return view.step == clock->step ? STATUS_OK : cycle_check_out(run, error);
}

static Status write_checkpoint(Run *run, Error *error)
{
    CommitMeta *meta = &run->committed;
    const Shard *shard = &run->replicas.own.shard;
    const bool intact = shard_is_intact(shard);
    TRY(fault_share_damage(run, !intact, error));
    TRY(output_checkpoint(&run->output, &meta->clock, shard->cells, error));
    meta->checkpointed = meta->clock.step;
    run->log.checkpointed_at = cpu_seconds();
    return STATUS_OK;
}

static Status write_what_is_due(Run *run, Error *error)
{
    const Config *config = run->config;
    CommitMeta *meta = &run->committed;
    if (run->options->no_folder) {
        run->working.rows = meta->rows = 0;
        return STATUS_OK;
    }
    if (meta->rows > 0)
        TRY(write_rows(run, meta, error));
    meta->clock.history_rows += meta->rows;
    meta->rows = 0;
    for (double time; schedule_snapshot(config, &meta->clock, &time);)
        TRY(write_snapshot(run, time, error));
    if (meta->checkpointed != meta->clock.step &&
        (meta->checkpoint_due || meta->stopping || schedule_is_over(config, &meta->clock) ||
         schedule_checkpoint(config, &meta->clock)))
        TRY(write_checkpoint(run, error));
    meta->checkpoint_due = false;
    run->working = *meta;
    return STATUS_OK;
}

static void add_digests(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    digest_merge(into, *(const Digest *)from);
}

static Status take_digest(Run *run, Error *error)
{
    const bool intact = shard_is_intact(&run->replicas.own.shard);
    const Status status =
        backend_digest(&run->stepper.backend, &run->replicas.own.shard, &run->digest, error);
    TRY(team_agree(&run->team, status, error));
    TRY(stepper_vouch(&run->stepper, error));
    TRY(fault_share_damage(run, !intact, error));
    return team_reduce(&run->team, &run->digest, sizeof run->digest, add_digests, error);
}

static Status write_the_end(Run *run, Error *error)
{
    const Config *config = run->config;
    const Clock *clock = &run->committed.clock;
    if (!schedule_is_over(config, clock)) {
        TRY(take_digest(run, error));
        return FAIL(error, STATUS_STOPPED,
                    "stopped at a checkpoint at step %" PRId64 "; go on with --resume",
                    clock->step);
    }
    ScanResults results;
    TRY(reach(run, schedule_end_time(config, clock), &results, error));
    if (run->options->no_folder)
        return STATUS_OK;
    TRY(take_digest(run, error));
    const View view = view_of(run);
    if (view.step != clock->step || (clock->step % config->output.history_every != 0 &&
                                     clock->step != run->committed.first_row)) {
        TRY(inspect_add_row(run, &results, error));
        TRY(stepper_vouch(&run->stepper, error));
        TRY(write_rows(run, &run->working, error));
    }
    const Clock shown = {.time = clock->snapshot_time, .dt = clock->dt};
    const bool is_new = clock_is_before(&shown, view.time);
    if (is_new)
        TRY(output_snapshot(&run->output, clock->snapshots, &view, error));
    TRY(output_final(&run->output, clock->snapshots - !is_new, &view, run->digest, error));
    return stepper_vouch(&run->stepper, error);
}

/* All of it counts as output, side steps included. */
static Status as_output(Run *run, Status (*action)(Run *, Error *), Error *error)
{
    BUSY_IN_SCOPE(run->team.heartbeat);
    const Timers before = run->timers;
    const double began = cpu_seconds();
    const Status status = action(run, error);
    const double seconds = cpu_seconds() - began;
    run->timers = before;
    run->timers.seconds[SPENT_OUTPUT] += seconds;
    run->pace.committed_at += seconds;
    return status;
}

Status publish(Run *run, Error *error)
{
    return as_output(run, write_what_is_due, error);
}

Status publish_end(Run *run, Error *error)
{
    return as_output(run, write_the_end, error);
}
