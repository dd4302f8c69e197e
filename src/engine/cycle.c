/* The commit cycle, which is the engine's main loop.
 *
 *   cells --check out--> field arrays --advance--> verify --> commit --> mirror --> publish
 *     ^                                                                                |
 *     +----------------- on a fault: drop the arrays, check out again -----------------+
 *
 * The workers commit when there is something to publish, or when they have stepped for long enough
 * that a commit is cheap in comparison. Where they commit never changes a result. The steps between
 * two commits are a stretch (stretch.h), which may be audited before it is committed (audit.h).
 *
 * A snapshot, a spectrum or the end of the run may fall between two steps. It is then reached by a
 * side step: a short step from the committed state, which is published but never committed. */
#include "src/engine/audit.h"
#include "src/engine/publish.h"
#include "src/engine/receivers.h"
#include "src/engine/schedule.h"

#include <inttypes.h>

/* ---- Publishing ---- */

static Status verify_cells(Run *run, Error *error)
{
    const Shard *own = &run->state.replicas.own.shard;
    const bool intact = shard_is_intact(own) && shard_sums_are_intact(own);
    return fault_share_damage(&run->faults, !intact, error);
}

static Status publish_aside(Run *run, Publisher *publish, double time, Error *error)
{
    RunState *state = &run->state;
    state->working = state->committed;
    TRY(audit_stretch(run, &(Stretch){.aside = true, .time = time}, error));
    TRY(publish(&run->epoch, state, time, error));
    return state->working.clock.step != state->committed.clock.step ? commit_check_out(run, error)
                                                                    : STATUS_OK;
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
    for (double time; schedule_snapshot(config, &meta->clock, &time);)
        TRY(publish_aside(run, publish_snapshot, time, error));
    for (double time; schedule_spectrum(config, &meta->clock, &time);)
        TRY(publish_aside(run, publish_spectrum, time, error));
    TRY(publish_statistics(&run->epoch, &meta->clock, meta->stopping, error));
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
    AUTO(stretch_destroy)
    Stretch last = {.aside = true, .ends = true, .time = schedule_end_time(config, clock)};
    if (!schedule_is_over(config, clock)) {
        TRY(receivers_sample(&run->epoch, clock, &last.samples, error));
        TRY(take_digest(run, error));
        TRY(receivers_publish(&run->epoch, clock, last.samples, clock, error));
        return FAIL(error, STATUS_STOPPED,
                    "stopped at a checkpoint at step %" PRId64 "; go on with --resume",
                    clock->step);
    }
    TRY(audit_stretch(run, &last, error));
    if (run->job.options->no_folder)
        return STATUS_OK;
    TRY(commit_verify_sums(run, error));
    TRY(take_digest(run, error));
    TRY(receivers_publish(&run->epoch, clock, last.samples, &run->state.working.clock, error));
    return publish_final(&run->epoch, &run->state, &last.results, error);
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
        TRY(audit_stretch(run, &(Stretch){pause_at}, error));
        TRY(commit_working_state(run, error));
    }
}

Status cycle_run(Run *run, int64_t pause_at, Error *error)
{
    TRY(audit_open(run, error));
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
