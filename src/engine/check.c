/* The scheduled check: the next time step, the stopping test, and the warning about rounding. */
#include "src/engine/check.h"

#include "src/engine/schedule.h"
#include "src/engine/timestep.h"

#include <float.h>
#include <inttypes.h>

/* An increment of this many units in the last place loses a few per cent to rounding. */
static const double FEW_ULPS = 16;

static Status watch_rounding(Checks *checks, const Clock *clock, const ScanResults *results,
                             Error *error)
{
    Epoch *epoch = checks->epoch;
    const Config *config = epoch->config;
    TIMED_AS(&epoch->job->timers, SPENT_VERIFY);
    float increment[CURLEW_MAX_FIELDS];
    Backend *backend = &epoch->stepper.backend;
    backend->ops->increments(backend, (float)clock->dt, increment);
    TRY(team_reduce(&epoch->team, increment, sizeof increment, team_keep_largest_floats, error));
    for (int port = 0; port < config->plan.increments; port++) {
        const int field = config->plan.step.stage[config->plan.increment_stage].in[port];
        if (field >= model_field_count(config->model) || increment[port] == 0)
            continue;
        const bool kept = increment[port] >= FEW_ULPS * FLT_EPSILON * results->magnitude[field];
        checks->kept_increments |= kept;
        /* Steps that are shortened for the sake of a pulse add little just before and after it. */
        const bool passing = clock->shortened && (checks->kept_increments || checks->count < 8);
        if (kept || passing)
            continue;
        report(epoch_once(epoch, NOTICE_ROUNDING), TONE_WARNING,
               "step %" PRId64 ": f32 rounding is losing the increments of %s: a step adds at most "
               "%.2g to values of up to %.6g. Unless the field is steady, %s",
               clock->step, config->model->fields[field].name, increment[port],
               results->magnitude[field],
               model_parameter(config->model, "compensated") >= 0
                   ? "set model.compensated: true"
                   : "take longer steps or subtract the field's offset");
    }
    return STATUS_OK;
}

Status check_is_settled(Epoch *epoch, const Clock *clock, const ScanResults *results, bool *settled,
                        Error *error)
{
    const Config *config = epoch->config;
    const CurlewPlan *plan = &config->plan;
    *settled = plan->stop_on >= 0 && clock->step > 0 &&
               scan_diagnostic(&results->scan, config->model, &config->setup.grid, plan->stop_on) <
                   plan->stop_below;
    if (*settled && epoch->lookahead.any) {
        *settled = lookahead_is_steady(&epoch->lookahead, clock->time, clock->dt, plan->stop_below);
        TRY(team_broadcast(&epoch->team, settled, sizeof *settled, error));
    }
    const FieldSpec *frames = inputs_frames(&epoch->stepper.inputs, ~0U);
    if (*settled && frames)
        report(&epoch->reporter, TONE_WARNING,
               "step %" PRId64 ": the stopping test is met, but the later frames of %s have not "
               "been looked at",
               clock->step, frames->file);
    return STATUS_OK;
}

Status check_decide(Checks *checks, CommitMeta *meta, const ScanResults *results, bool anew,
                    Error *error)
{
    Epoch *epoch = checks->epoch;
    const Config *config = epoch->config;
    const CurlewPlan *plan = &config->plan;
    Clock *clock = &meta->clock;
    const double stable_dt = stability_dt(config, results->magnitude);
    meta->stable_dt = meta->stable_dt > 0 ? meta->stable_dt : stable_dt;
    double dt;
    bool settled;
    TRY(timestep_choose(epoch, clock, results, anew, 1, &dt, error));
    clock_set_dt(clock, dt);
    TRY(check_is_settled(epoch, clock, results, &settled, error));
    clock->converged = settled;
    /* Rounding is looked at in checks 1, 2, 4, 8..., so that it costs nothing in the long run. */
    checks->count++;
    const bool due = (checks->count & (checks->count - 1)) == 0 ||
                     (clock->shortened && !checks->kept_increments);
    return plan->increments > 0 && due ? watch_rounding(checks, clock, results, error) : STATUS_OK;
}
