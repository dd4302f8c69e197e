/* Steps from one commit to the next, with the checks and the rows of history on the way. */
#include "src/engine/stretch.h"

#include "src/engine/publish.h"
#include "src/engine/receivers.h"
#include "src/engine/schedule.h"

/* Steps on to the next scheduled stop or vote, or if `careful` by one step. */
static Status advance(Run *run, const Stretch *stretch, bool careful, Error *error)
{
    Clock *clock = &run->state.working.clock;
    const int64_t stop = min64(min64(schedule_next_stop(run->job.config, clock),
                                     averages_next_stop(run->job.config, clock)),
                               min64(stretch->pause_at, receivers_next_stop(&run->epoch, clock)));
    const int64_t distance = stop - clock->step;
    const int64_t parts = (distance + stretch->stride - 1) / stretch->stride;
    const int64_t steps =
        careful ? 1 : min64((distance + parts - 1) / parts, stretch->end - clock->step);
    TRY(averages_sample(&run->epoch.averager, clock, error));
    TRY(receivers_advance(&run->epoch, clock, steps, error));
    sources_raise_limit(&run->epoch.stepper.sources, clock);
    clock_advance(clock, steps);
    return STATUS_OK;
}

static Status advance_and_vote(Run *run, Stretch *stretch, bool careful, bool *wants_commit,
                               Error *error)
{
    CommitMeta *working = &run->state.working;
    const int64_t from = working->clock.step;
    if (careful) {
        stretch->careful_from = min64(stretch->careful_from, from);
        stretch->careful_until = from + 1;
    }
    if (!stretch->audited)
        stretch->stride = run->pace.stride;
    const double began = cpu_seconds();
    TRY(advance(run, stretch, careful, error));

    Vote vote;
    const double step_seconds = (cpu_seconds() - began) / (double)(working->clock.step - from);
    TRY(pace_vote(&run->pace, step_seconds, &vote, error));
    working->checkpoint_due |= vote.checkpoint;
    working->stopping |= vote.stop;
    /* Each stage may leave a mark on the trail, and so do checks and trial steps. */
    const int64_t stages =
        (working->clock.step - run->state.committed.clock.step) * run->job.config->plan.step.count;
    *wants_commit = vote.commit || drill_wants_commit(&run->drills) ||
                    (stretch->audited && stages > TRAIL_MARKS / 2);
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
            schedule_snapshot(config, &meta->clock, &time) ||
            schedule_spectrum(config, &meta->clock, &time));
}

/* The working state is good if its input files have not changed and it has no bad value. */
static Status verify(Run *run, const ScanResults *results, bool repeats, Error *error)
{
    if (!run->epoch.is_shadow)
        TRY(input_files_check(&run->input_files, error));
    return repeats ? STATUS_OK : fault_judge(&run->faults, results, error);
}

static Status advance_to_next_commit(Run *run, Stretch *stretch, bool repeats, Error *error)
{
    const Config *config = run->job.config;
    CommitMeta *working = &run->state.working;
    const Clock *clock = &working->clock;
    ScanResults *results = &stretch->results;
    for (;;) {
        const bool careful =
            repeats ? clock->step >= stretch->careful_from && clock->step < stretch->careful_until
                    : fault_verifies_each_step(&run->faults);
        bool wants_commit = false;
        drill_phase(&run->drills, run->epoch.is_shadow ? PHASE_AUDIT : PHASE_STEP);
        TRY(repeats ? advance(run, stretch, careful, error)
                    : advance_and_vote(run, stretch, careful, &wants_commit, error));
        const bool checks = clock->step % config->time.check_every == 0;
        const bool records = clock->step % config->output.history_every == 0;
        const int64_t last = min64(stretch->pause_at, stretch->end);
        const bool required = checks || records || careful || must_commit(run, last);
        if (!required && !wants_commit)
            continue;
        const bool measures = records || (checks && config->plan.stop_on >= 0);
        TRY(inspect(&run->epoch, &working->clock, measures, results, error));
        /* The time of day must not decide a verdict: this waits for the next scheduled check. */
        if (!required && results->scan.bad.count > 0)
            continue;
        TRY(verify(run, results, repeats, error));
        if (results->scan.bad.count > 0)
            return STATUS_OK;
        if (records)
            TRY(inspect_add_row(&run->epoch, working, results, error));
        if (checks)
            TRY(check_decide(&run->checks, working, results, false, error));
        if (wants_commit || must_commit(run, last))
            return STATUS_OK;
    }
}

static Status side_step(Run *run, Stretch *stretch, bool repeats, Error *error)
{
    Clock *clock = &run->state.working.clock;
    const double time = stretch->time;
    free(stretch->samples);
    stretch->samples = NULL;
    if (stretch->ends)
        TRY(receivers_sample(&run->epoch, clock, &stretch->samples, error));
    if (clock_is_before(clock, time)) {
        if (stretch->ends)
            TRY(averages_sample_last(&run->epoch.averager, clock, time, error));
        TRY(stepper_advance(&run->epoch.stepper, clock, 1, time - clock->time, error));
        sources_raise_limit(&run->epoch.stepper.sources, clock);
        clock->step++;
        clock->previous_dt = time - clock->time;
        clock->time = time;
    }
    if (stretch->ends)
        TRY(averages_sample_last(&run->epoch.averager, clock, time, error));
    TRY(inspect(&run->epoch, clock, true, &stretch->results, error));
    return verify(run, &stretch->results, repeats, error);
}

Status stretch_run(Run *run, Stretch *stretch, Error *error)
{
    if (stretch->aside)
        return side_step(run, stretch, false, error);
    run->pace.stepping_since = cpu_seconds();
    stretch->stride = run->pace.stride;
    stretch->careful_from = stretch->end = INT64_MAX;
    TRY(advance_to_next_commit(run, stretch, false, error));
    stretch->end = run->state.working.clock.step;
    return publish_finish_checkpoint(&run->epoch, &run->state, error);
}

Status stretch_repeat(Run *run, Stretch *stretch, Error *error)
{
    return (stretch->aside ? side_step : advance_to_next_commit)(run, stretch, true, error);
}
