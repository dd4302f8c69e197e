/* The scheduled check: the next time step, the stopping test, and warnings. */
#include "src/engine/check.h"

#include "kernels/plan/interface.h"
#include "src/engine/schedule.h"
#include "src/engine/timestep.h"

#include <inttypes.h>

Status check_is_settled(Epoch *epoch, const Clock *clock, const ScanResults *results, bool *settled,
                        Error *error)
{
    const Config *config = epoch->config;
    const Plan *plan = &config->plan;
    *settled = plan->stop_on >= 0 && clock->step > 0 &&
               scan_diagnostic(&results->scan, config->model, &config->setup.grid, plan->stop_on) <
                   plan->stop_below;
    if (*settled && epoch->lookahead.any) {
        *settled = lookahead_is_steady(&epoch->lookahead, clock->time, clock->dt, plan->stop_below);
        TRY(team_broadcast(&epoch->team, settled, sizeof *settled, error));
    }
    const FieldSpec *frames = inputs_frames(&epoch->stepper.inputs, ALL_SLOTS);
    if (*settled && frames)
        report(&epoch->reporter, TONE_WARNING,
               "step %" PRId64 ": the stopping test is met, but the later frames of %s have not "
               "been looked at",
               clock->step, frames->file);
    return STATUS_OK;
}

static Status hear_doubt(Epoch *epoch, const Clock *clock, const ScanResults *results, Error *error)
{
    const Config *config = epoch->config;
    bool is_wrong;
    const char *doubt = model_doubt(config->model, &config->setup, results->magnitude, &is_wrong);
    if (doubt && is_wrong)
        return FAIL(error, STATUS_BAD_INPUT, "%s: step %" PRId64 " (t = %.6g): %s", config->path,
                    clock->step, clock->time, doubt);
    if (doubt)
        report(epoch_once(epoch, NOTICE_DOUBT), TONE_WARNING, "step %" PRId64 " (t = %.6g): %s",
               clock->step, clock->time, doubt);
    return STATUS_OK;
}

Status check_decide(Checks *checks, CommitMeta *meta, const ScanResults *results, bool anew,
                    Error *error)
{
    Epoch *epoch = checks->epoch;
    const Config *config = epoch->config;
    Clock *clock = &meta->clock;
    const double stable_dt = stability_dt(config, results->magnitude);
    meta->stable_dt = meta->stable_dt > 0 ? meta->stable_dt : stable_dt;
    double dt;
    bool settled;
    TRY(hear_doubt(epoch, clock, results, error));
    TRY(timestep_choose(epoch, clock, results, anew, 1, &dt, error));
    clock_set_dt(clock, dt);
    TRY(check_is_settled(epoch, clock, results, &settled, error));
    clock->converged = settled;
    return precision_watch(&checks->precision, epoch, clock, results, error);
}
