/* What the workers learn together about the state in their planes. */
#include "src/engine/run.h"

#include "kernels/base/bits.h"
#include "kernels/base/cpu.h"
#include "src/engine/probes.h"
#include "src/engine/schedule.h"
#include "src/tools/filter/text.h"

#include <float.h>
#include <inttypes.h>

/* An increment of this many units in the last place loses a few per cent to rounding. */
static const double FEW_ULPS = 16;

static bool is_worse(Onset a, Onset b)
{
    if (a.bad_values > 0 && b.bad_values > 0 && a.clean_solves != b.clean_solves)
        return a.clean_solves < b.clean_solves;
    return a.bad_values > b.bad_values;
}

static void merge_results(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    ScanResults *all = into;
    const ScanResults *part = from;
    scan_merge(&all->scan, &part->scan);
    for (int i = 0; i < MAGNITUDES; i++)
        all->magnitude[i] = fmax(all->magnitude[i], part->magnitude[i]);
    all->rejected += part->rejected;
    all->doubted = all->doubted.doubt.kind ? all->doubted : part->doubted;
    all->input_failed |= part->input_failed;
    if (is_worse(part->worst, all->worst)) {
        all->worst = part->worst;
        all->suspect = part->suspect;
    }
}

static Slots float_fields(const Config *config)
{
    Slots fields = 0;
    for (int field = 0; field < model_field_count(config->model); field++)
        fields |= (Slots)!curlew_word_is_integer(config->model->fields[field].word) << field;
    return fields;
}

static void warn_of_filter(Run *run, InputDoubt doubted)
{
    char text[FILTER_WARNING];
    if (!doubted.doubt.kind || run->log.warned_of_filter)
        return;
    run->log.warned_of_filter = true;
    report(&run->reporter, TONE_WARNING, "%s: %s", inputs_doubted(run->config, doubted)->where,
           filter_warning(doubted.doubt, text));
}

Status inspect(Run *run, bool measures, ScanResults *results, Error *error)
{
    WATCHED_IN_SCOPE(run->team.heartbeat);
    Stepper *stepper = &run->stepper;
    Clock *clock = &run->working.clock;
    TRY(stepper_observe(stepper, clock, error));
    const double began = cpu_seconds();
    const Scanner scanner = {&stepper->tiler, run->config->model, float_fields(run->config),
                             (float)fmin(clock->limit, FLT_MAX), measures};
    *results = (ScanResults){.rejected = stepper->inputs.rejected, .suspect = run->team.shard};
    results->doubted = stepper->inputs.doubted;
    stepper->backend.ops->scan(&stepper->backend, &scanner, &results->scan);
    for (int field = 0; field < CURLEW_MAX_FIELDS; field++)
        results->magnitude[field] = float_of(results->scan.magnitude[field]);
    inputs_magnitudes(&stepper->inputs, results->magnitude + CURLEW_MAX_FIELDS);
    results->worst = stepper->onset;
    if (results->worst.bad_values == 0)
        results->worst.bad_values = results->scan.bad.count;
    TRY(stepper_check_device(stepper, error));
    results->input_failed = stepper->failure.status != STATUS_OK;
    TRY(team_reduce(&run->team, results, sizeof *results, merge_results, error));
    if (results->scan.bad.count == 0)
        stepper->onset = (Onset){0};
    clock->rejected += results->rejected;
    stepper->inputs.rejected = 0;
    warn_of_filter(run, results->doubted);
    run->timers.seconds[SPENT_VERIFY] += cpu_seconds() - began;
    if (!results->input_failed)
        return STATUS_OK;
    return stepper_share_failure(stepper, error);
}

Status inspect_add_row(Run *run, const ScanResults *results, Error *error)
{
    const Config *config = run->config;
    CommitMeta *meta = &run->working;
    double *value = meta->value + meta->rows++ * history_columns(config);
    *value++ = (double)meta->clock.step;
    *value++ = meta->clock.time;
    for (int d = 0; d < quantity_count(config->model->diagnostics); d++)
        *value++ = scan_diagnostic(&results->scan, config->model, &config->setup.grid, d);
    if (plan_gated(&config->plan))
        *value++ = (double)meta->clock.rejected;
    return probes_read(config, &run->team, &run->stepper.backend, float_fields(config), value,
                       error);
}

static Status watch_rounding(Run *run, const ScanResults *results, Error *error)
{
    const Config *config = run->config;
    const double began = cpu_seconds();
    float increment[CURLEW_MAX_FIELDS];
    Backend *backend = &run->stepper.backend;
    backend->ops->increments(backend, (float)run->working.clock.dt, increment);
    TRY(team_reduce(&run->team, increment, sizeof increment, team_keep_largest_floats, error));
    run->timers.seconds[SPENT_VERIFY] += cpu_seconds() - began;
    for (int port = 0; port < config->plan.increments; port++) {
        const int field = config->plan.step.stage[config->plan.increment_stage].in[port];
        if (field >= model_field_count(config->model) || increment[port] == 0)
            continue;
        const bool kept = increment[port] >= FEW_ULPS * FLT_EPSILON * results->magnitude[field];
        run->pace.kept_increments |= kept;
        /* Steps that are cut for the sake of a pulse add little just before and after it. */
        const bool passing =
            run->working.clock.shortened && (run->pace.kept_increments || run->pace.checks < 8);
        if (kept || passing || run->log.warned_of_rounding)
            continue;
        run->log.warned_of_rounding = true;
        report(&run->reporter, TONE_WARNING,
               "step %" PRId64 ": f32 rounding is losing the increments of %s: a step adds at most "
               "%.2g to values of up to %.6g. Unless the field is steady, %s",
               run->working.clock.step, config->model->fields[field].name, increment[port],
               results->magnitude[field],
               model_parameter(config->model, "compensated") >= 0
                   ? "set model.compensated: true"
                   : "take longer steps or subtract the field's offset");
    }
    return STATUS_OK;
}

Status inspect_is_settled(Run *run, const ScanResults *results, bool *settled, Error *error)
{
    const Config *config = run->config;
    const CurlewPlan *plan = &config->plan;
    const Clock *clock = &run->working.clock;
    *settled = plan->stop_on >= 0 && clock->step > 0 &&
               scan_diagnostic(&results->scan, config->model, &config->setup.grid, plan->stop_on) <
                   plan->stop_below;
    if (*settled && run->lookahead.any) {
        *settled = lookahead_is_steady(&run->lookahead, clock->time, clock->dt, plan->stop_below);
        TRY(team_broadcast(&run->team, settled, sizeof *settled, error));
    }
    const FieldSpec *frames = inputs_frames(&run->stepper.inputs, ~0U);
    if (*settled && frames)
        report(&run->reporter, TONE_WARNING,
               "step %" PRId64 ": the stopping test is met, but the later frames of %s have not "
               "been looked at",
               clock->step, frames->file);
    return STATUS_OK;
}

Status inspect_check(Run *run, const ScanResults *results, bool anew, Error *error)
{
    const Config *config = run->config;
    const CurlewPlan *plan = &config->plan;
    Clock *clock = &run->working.clock;
    const double stable_dt = stability_dt(config, results->magnitude);
    run->working.stable_dt = run->working.stable_dt > 0 ? run->working.stable_dt : stable_dt;
    double dt;
    bool settled;
    TRY(timestep_choose(run, results, anew, 1, &dt, error));
    clock_set_dt(clock, dt);
    TRY(inspect_is_settled(run, results, &settled, error));
    clock->converged = settled;
    /* At checks 1, 2, 4, 8..., so that it costs nothing in the long run. */
    run->pace.checks++;
    const bool due = (run->pace.checks & (run->pace.checks - 1)) == 0 ||
                     (clock->shortened && !run->pace.kept_increments);
    return plan->increments > 0 && due ? watch_rounding(run, results, error) : STATUS_OK;
}
