/* The commit cycle, which is the engine's main loop.
 *
 *   cells --check out--> field arrays --advance--> verify --> commit --> mirror --> publish
 *     ^                                                                                |
 *     +----------------- on a fault: drop the arrays, check out again -----------------+
 *
 * The workers commit when there is something to publish, or when they have stepped for long enough
 * that a commit is cheap in comparison. Where they commit never changes a result.
 *
 * A snapshot or the end of the run may fall between two steps. It is then reached by a side step:
 * a short step from the committed state, which is published but never committed. */
#include "src/engine/run.h"

#include "src/engine/publish.h"
#include "src/engine/receivers.h"
#include "src/engine/schedule.h"

#include <inttypes.h>

/* ---- Stepping ---- */

/* Steps on to the next scheduled stop or vote. `*wants_commit` is the outcome of that vote. */
static Status advance(Run *run, int64_t pause_at, bool *wants_commit, Error *error)
{
    CommitMeta *working = &run->state.working;
    Clock *clock = &working->clock;
    const int64_t stop = min64(schedule_next_stop(run->job.config, clock),
                               min64(pause_at, receivers_next_stop(&run->epoch, clock)));
    const int64_t distance = stop - clock->step;
    const int64_t parts = (distance + run->pace.stride - 1) / run->pace.stride;
    const int64_t steps =
        fault_verifies_each_step(&run->faults) ? 1 : (distance + parts - 1) / parts;
    drill_phase(&run->drills, PHASE_STEP);
    const double began = cpu_seconds();
    TRY(receivers_advance(&run->epoch, clock, steps, error));
    sources_raise_limit(&run->epoch.stepper.sources, clock);
    clock_advance(clock, steps);

    Vote vote;
    TRY(pace_vote(&run->pace, (cpu_seconds() - began) / (double)steps, &vote, error));
    working->checkpoint_due |= vote.checkpoint;
    working->stopping |= vote.stop;
    *wants_commit = vote.commit || drill_wants_commit(&run->drills);
    return vote.finish_checkpoint ? publish_finish_checkpoint(&run->epoch, &run->state, error)
                                  : STATUS_OK;
}

static bool must_commit(const Run *run, int64_t pause_at)
{
    const Config *config = run->job.config;
    const CommitMeta *meta = &run->state.working;
    double time;
    if (run->epoch.cells_overwritten || meta->clock.step >= pause_at ||
        schedule_is_over(config, &meta->clock) ||
        (meta->rows + 2) * history_columns(config) > HISTORY_VALUES)
        return true;
    return !run->job.options->no_folder &&
           (meta->checkpoint_due || meta->stopping || schedule_checkpoint(config, &meta->clock) ||
            schedule_snapshot(config, &meta->clock, &time));
}

/* The working state is good if its input files have not changed and it has no bad value. */
static Status verify(Run *run, const ScanResults *results, Error *error)
{
    TRY(input_files_check(&run->input_files, error));
    return fault_judge(&run->faults, results, error);
}

static Status advance_to_next_commit(Run *run, int64_t pause_at, Error *error)
{
    const Config *config = run->job.config;
    CommitMeta *working = &run->state.working;
    run->pace.stepping_since = cpu_seconds();
    for (;;) {
        const bool replaying = fault_verifies_each_step(&run->faults);
        bool wants_commit = false;
        TRY(advance(run, pause_at, &wants_commit, error));
        const bool checks = working->clock.step % config->time.check_every == 0;
        const bool records = working->clock.step % config->output.history_every == 0;
        const bool required = checks || records || replaying || must_commit(run, pause_at);
        if (!required && !wants_commit)
            continue;
        ScanResults results;
        const bool measures = records || (checks && config->plan.stop_on >= 0);
        TRY(inspect(&run->epoch, &working->clock, measures, &results, error));
        /* The time of day must not decide a verdict: this waits for the next scheduled check. */
        if (!required && results.scan.bad.count > 0)
            continue;
        TRY(verify(run, &results, error));
        if (records)
            TRY(inspect_add_row(&run->epoch, working, &results, error));
        if (checks)
            TRY(check_decide(&run->checks, working, &results, false, error));
        if (wants_commit || must_commit(run, pause_at))
            return STATUS_OK;
    }
}

/* Takes the working state to `time`, if it is not there, and verifies it. */
static Status side_step(Run *run, double time, ScanResults *results, Error *error)
{
    Clock *clock = &run->state.working.clock;
    if (clock_is_before(clock, time)) {
        TRY(stepper_advance(&run->epoch.stepper, clock, 1, time - clock->time, error));
        sources_raise_limit(&run->epoch.stepper.sources, clock);
        clock->step++;
        clock->previous_dt = time - clock->time;
        clock->time = time;
    }
    TRY(inspect(&run->epoch, clock, true, results, error));
    return verify(run, results, error);
}

/* ---- Publishing ---- */

static Status verify_cells(Run *run, Error *error)
{
    const bool intact = shard_is_intact(&run->state.replicas.own.shard);
    return fault_share_damage(&run->faults, !intact, error);
}

/* After an interruption this can be done again: it goes on with the first item not yet counted. */
static Status publish_what_is_due(Run *run, int64_t pause_at, Error *error)
{
    const Config *config = run->job.config;
    RunState *state = &run->state;
    CommitMeta *meta = &state->committed;
    if (run->job.options->no_folder) {
        state->working.rows = meta->rows = 0;
        return STATUS_OK;
    }
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    TIMED_AS(&run->job.timers, SPENT_OUTPUT);
    TRY(publish_history(&run->epoch, meta, error));
    for (double time; schedule_snapshot(config, &meta->clock, &time);) {
        ScanResults results;
        TRY(side_step(run, time, &results, error));
        TRY(publish_snapshot(&run->epoch, state, time, error));
        if (state->working.clock.step != meta->clock.step)
            TRY(commit_check_out(run, error));
    }
    const bool ends = meta->stopping || schedule_is_over(config, &meta->clock);
    meta->checkpoint_due =
        meta->checkpointed != meta->clock.step &&
        (ends || meta->checkpoint_due || schedule_checkpoint(config, &meta->clock));
    state->working = *meta;
    if (!meta->checkpoint_due)
        return STATUS_OK;
    TRY(verify_cells(run, error));
    TRY(publish_checkpoint(&run->epoch, state, !ends && meta->clock.step < pause_at, error));
    run->pace.checkpointed_at = cpu_seconds();
    return STATUS_OK;
}

static Status take_digest(Run *run, Error *error)
{
    TRY(inspect_digest(&run->epoch, &run->state, error));
    TRY(stepper_agree_on_devices(&run->epoch.stepper, error));
    return verify_cells(run, error);
}

static Status end_run(Run *run, Error *error)
{
    const Config *config = run->job.config;
    const Clock *clock = &run->state.committed.clock;
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    TIMED_AS(&run->job.timers, SPENT_OUTPUT);
    AUTO_FREE char *samples = NULL;
    TRY(receivers_sample(&run->epoch, clock, &samples, error));
    if (!schedule_is_over(config, clock)) {
        TRY(take_digest(run, error));
        TRY(receivers_publish(&run->epoch, clock, samples, clock, error));
        return FAIL(error, STATUS_STOPPED,
                    "stopped at a checkpoint at step %" PRId64 "; go on with --resume",
                    clock->step);
    }
    ScanResults results;
    TRY(side_step(run, schedule_end_time(config, clock), &results, error));
    if (run->job.options->no_folder)
        return STATUS_OK;
    TRY(take_digest(run, error));
    TRY(receivers_publish(&run->epoch, clock, samples, &run->state.working.clock, error));
    return publish_final(&run->epoch, &run->state, &results, error);
}

/* ---- The cycle ---- */

static Status cycle(Run *run, int64_t pause_at, Error *error)
{
    const CommitMeta *committed = &run->state.committed;
    for (;;) {
        TRY(publish_what_is_due(run, pause_at, error));
        commit_restamp(run);
        if (committed->stopping || schedule_ends_by(run->job.config, &committed->clock, pause_at))
            return end_run(run, error);
        if (committed->clock.step >= pause_at)
            return STATUS_OK;
        TRY(advance_to_next_commit(run, pause_at, error));
        TRY(publish_finish_checkpoint(&run->epoch, &run->state, error));
        TRY(commit_working_state(run, error));
    }
}

Status cycle_run(Run *run, int64_t pause_at, Error *error)
{
    for (;;) {
        Status status = cycle(run, pause_at, error);
        /* A run that ends badly still keeps its last good checkpoint. */
        Error ignored;
        if (status != STATUS_INTERRUPTED &&
            publish_finish_checkpoint(&run->epoch, &run->state, &ignored) == STATUS_INTERRUPTED)
            status = STATUS_INTERRUPTED;
        output_drop_checkpoint(&run->epoch.output);
        if (status != STATUS_UNSTABLE)
            return status;
        TRY(fault_allow_replay(&run->faults, error));
        TRY(commit_check_out(run, error));
    }
}
