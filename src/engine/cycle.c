/* The commit cycle.
 *
 *   cells --check out--> planes --advance--> verify --> mirror --> agree --> commit --> publish
 *     ^                                                                                   |
 *     +------------------- on a fault: drop the planes, check out again ------------------+
 *
 * A stretch of steps ends when something is to be published, or when the time of day says that a
 * commit is cheap enough. Where it ends never changes a result. */
#include "src/engine/run.h"

#include "kernels/base/cpu.h"
#include "src/engine/schedule.h"

/* Workers vote about once in VOTE_SECONDS. */
static const double VOTE_SECONDS = 1;

/* How long the disk gets to take a large checkpoint in, while the run goes on. */
static const double SEAL_SECONDS = 5;

/* What depends on the time of day or on one rank, and so must be agreed. */
typedef struct Vote {
    double step_seconds;
    bool commit, checkpoint, stop, seal;
} Vote;

static void count_votes(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Vote *all = into;
    const Vote *one = from;
    *all =
        (Vote){fmax(all->step_seconds, one->step_seconds), all->commit || one->commit,
               all->checkpoint || one->checkpoint, all->stop || one->stop, all->seal || one->seal};
}

/* Until it is sealed, the committed ledger has the checkpoint as still due; so after a fault it is
 * written again. */
static Status publish_and_go_on(Run *run, Error *error)
{
    const CommitMeta *meta = &run->committed;
    run->output.may_defer = !meta->stopping && !schedule_is_over(run->config, &meta->clock) &&
                            meta->clock.step < run->pause_at;
    TRY(publish(run, error));
    if (run->output.unsealed) {
        run->committed.checkpointed = -1;
        run->committed.checkpoint_due = true;
    }
    return STATUS_OK;
}

static Status seal_checkpoint(Run *run, Error *error)
{
    BUSY_IN_SCOPE(run->team.heartbeat);
    if (!run->output.unsealed)
        return STATUS_OK;
    const double began = cpu_seconds();
    TRY(output_seal(&run->output, error));
    run->committed.checkpointed = run->committed.clock.step;
    run->committed.checkpoint_due = false;
    run->timers.seconds[SPENT_OUTPUT] += cpu_seconds() - began;
    return STATUS_OK;
}

static Status hold_vote(Run *run, double step_seconds, bool *commit, Error *error)
{
    const Config *config = run->config;
    const double now = cpu_seconds(), given = config->parallel.commit_seconds;
    const double stretch = cost_stretch_seconds(config, run->pace.commit_cost);
    const double minutes = config->checkpoint.minutes, budget = config->time.wall_minutes;
    Vote vote = {step_seconds, now - run->pace.committed_at >= stretch};
    vote.checkpoint = minutes > 0 && now - run->log.checkpointed_at >= 60 * minutes;
    vote.stop = (run->options->stop && *run->options->stop) ||
                (budget > 0 && now - run->log.began >= 60 * budget);
    if (run->options->no_folder)
        vote.checkpoint = vote.stop = false;
    vote.seal = now - run->log.checkpointed_at >= SEAL_SECONDS;
    TRY(team_reduce(&run->team, &vote, sizeof vote, count_votes, error));
    run->timers.seconds[SPENT_HALO_WAIT] += cpu_seconds() - now;

    /* A vote ends a trip, so on a slow grid it waits for a whole one, within reason. */
    const double per_second = 1 / fmax(vote.step_seconds, 1e-9);
    const double time_block = fmin(run->decomposition.steps_per_time_block, 10 * per_second);
    const double period = given > 0 ? fmin(given, VOTE_SECONDS) : VOTE_SECONDS;
    run->pace.stride = (int64_t)fmax(1, fmax(period * per_second, time_block));
    run->working.checkpoint_due |= vote.checkpoint;
    run->working.stopping |= vote.stop;
    *commit = vote.commit || drill_wants_commit(run);
    return vote.seal ? seal_checkpoint(run, error) : STATUS_OK;
}

/* Steps on to the next stop, and tells whether the workers would like to commit there. */
static Status advance(Run *run, bool *commit, Error *error)
{
    Clock *clock = &run->working.clock;
    const int64_t stop = min64(schedule_next_stop(run->config, clock), run->pause_at);
    const int64_t distance = stop - clock->step;
    const int64_t legs = (distance + run->pace.stride - 1) / run->pace.stride;
    const int64_t steps = fault_wants_care(run) ? 1 : (distance + legs - 1) / legs;
    drill_phase(run, PHASE_STEP);
    const double began = cpu_seconds();
    TRY(stepper_advance(&run->stepper, clock, steps, clock->dt, error));
    clock_advance(clock, steps);
    return hold_vote(run, (cpu_seconds() - began) / (double)steps, commit, error);
}

static bool has_news(const Run *run)
{
    const Config *config = run->config;
    const CommitMeta *meta = &run->working;
    double time;
    if (meta->clock.step >= run->pause_at || schedule_is_over(config, &meta->clock) ||
        (meta->rows + 2) * history_columns(config) > PENDING_VALUES)
        return true;
    return !run->options->no_folder &&
           (meta->checkpoint_due || meta->stopping || schedule_checkpoint(config, &meta->clock) ||
            schedule_snapshot(config, &meta->clock, &time));
}

/* Advances and verifies the planes until they are ready to be committed. */
static Status stretch(Run *run, Error *error)
{
    const Config *config = run->config;
    for (;;) {
        const bool careful = fault_wants_care(run);
        bool commit = false;
        TRY(advance(run, &commit, error));
        const int64_t step = run->working.clock.step;
        const bool checks = step % config->time.check_every == 0;
        const bool records = step % config->output.history_every == 0;
        const bool required = checks || records || careful || has_news(run);
        if (!required && !commit)
            continue;
        ScanResults results;
        TRY(inspect(run, records || (checks && config->plan.stop_on >= 0), &results, error));
        /* The time of day must not decide a verdict: this waits for the next scheduled check. */
        if (!required && results.scan.bad.count > 0)
            continue;
        TRY(fault_judge(run, &results, error));
        if (records)
            TRY(inspect_add_row(run, &results, error));
        if (checks)
            TRY(inspect_check(run, &results, false, error));
        if (commit || has_news(run))
            return STATUS_OK;
    }
}

Status cycle_check_out(Run *run, Error *error)
{
    BUSY_IN_SCOPE(run->team.heartbeat);
    const double began = cpu_seconds();
    const bool intact = stepper_check_out(&run->stepper, replicas_base(&run->replicas));
    run->working = run->committed;
    run->verified = run->working.clock.step;
    run->timers.seconds[SPENT_COMMIT] += cpu_seconds() - began;
    return fault_share_damage(run, !intact, error);
}

static void drill_mirror(void *run)
{
    drill_phase(run, PHASE_MIRROR);
}

Status cycle_commit(Run *run, Error *error)
{
    BUSY_IN_SCOPE(run->team.heartbeat);
    run->working.version = ((int64_t)run->team.epoch << 40) + ++run->pace.commits;
    const Commit commit = {&run->team,
                           &run->decomposition.layout,
                           &run->stepper.backend,
                           run->control ? roster_tables(run->roster).buddy : NULL,
                           run->working.version,
                           drill_mirror,
                           run};
    const double began = cpu_seconds();
    bool damaged = false;
    Status status = replicas_prepare(&run->replicas, &commit, &damaged, error);
    if (status == STATUS_OK && run->control)
        status = fault_share_damage(run, damaged, error);
    TRY(status);
    const double agreed = cpu_seconds();

    drill_phase(run, PHASE_COMMIT);
    replicas_apply(&run->replicas, &commit, &damaged);
    run->committed = run->working;
    TRY(fault_share_damage(run, damaged, error));
    run->pace.committed_at = cpu_seconds();
    run->pace.commit_cost = run->pace.committed_at - began;
    run->timers.seconds[SPENT_MIRROR] += agreed - began;
    run->timers.seconds[SPENT_COMMIT] += run->pace.committed_at - agreed;
    return STATUS_OK;
}

static Status cycle(Run *run, Error *error)
{
    for (;;) {
        TRY(publish_and_go_on(run, error));
        if (run->committed.stopping ||
            schedule_ends_by(run->config, &run->committed.clock, run->pause_at))
            return publish_end(run, error);
        if (run->committed.clock.step >= run->pause_at)
            return STATUS_OK;
        TRY(stretch(run, error));
        TRY(seal_checkpoint(run, error));
        TRY(cycle_commit(run, error));
    }
}

Status cycle_run(Run *run, Error *error)
{
    for (;;) {
        const Status status = cycle(run, error);
        /* A run that ends badly still keeps its last good checkpoint. */
        Error ignored;
        const Status sealed =
            status == STATUS_INTERRUPTED ? status : seal_checkpoint(run, &ignored);
        output_drop_unsealed(&run->output);
        if (sealed == STATUS_INTERRUPTED)
            return sealed;
        if (status != STATUS_UNSTABLE)
            return status;
        TRY(fault_replay(run, error));
    }
}
