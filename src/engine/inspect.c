/* What the workers learn together about the state in their planes. */
#include "src/engine/run.h"

#include "io/filter_text.h"
#include "kernels/bits.h"
#include "kernels/cpu.h"
#include "src/engine/probes.h"
#include "src/engine/schedule.h"

#include <float.h>
#include <inttypes.h>

/* An increment of this many units in the last place loses a few per cent to rounding. */
static const double FEW_ULPS = 16;

static bool is_worse(Onset a, Onset b)
{
    if (a.offences > 0 && b.offences > 0 && a.clean_solves != b.clean_solves)
        return a.clean_solves < b.clean_solves;
    return a.offences > b.offences;
}

static void merge_findings(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Findings *all = into;
    const Findings *part = from;
    survey_merge(&all->survey, &part->survey);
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
    if (!doubted.doubt.kind || run->journal.warned_of_filter)
        return;
    run->journal.warned_of_filter = true;
    report(&run->reporter, TONE_WARNING, "%s: %s", inputs_doubted(run->config, doubted)->where,
           filter_warning(doubted.doubt, text));
}

Status inspect(Run *run, bool measures, Findings *findings, Error *error)
{
    Stepper *stepper = &run->stepper;
    Clock *clock = &run->working.clock;
    TRY(stepper_observe(stepper, clock, error));
    const double began = cpu_seconds();
    const Surveyor surveyor = {&stepper->tiler, run->config->model, float_fields(run->config),
                               (float)fmin(clock->limit, FLT_MAX), measures};
    *findings = (Findings){.rejected = stepper->inputs.rejected, .suspect = run->team.shard};
    findings->doubted = stepper->inputs.doubted;
    stepper->backend.ops->survey(&stepper->backend, &surveyor, &findings->survey);
    for (int field = 0; field < CURLEW_MAX_FIELDS; field++)
        findings->magnitude[field] = float_of(findings->survey.magnitude[field]);
    inputs_magnitudes(&stepper->inputs, findings->magnitude + CURLEW_MAX_FIELDS);
    findings->worst = stepper->onset;
    if (findings->worst.offences == 0)
        findings->worst.offences = findings->survey.offence.count;
    TRY(stepper_check_device(stepper, error));
    findings->input_failed = stepper->failure.status != STATUS_OK;
    TRY(team_reduce(&run->team, findings, sizeof *findings, merge_findings, error));
    if (findings->survey.offence.count == 0)
        stepper->onset = (Onset){0};
    clock->rejected += findings->rejected;
    stepper->inputs.rejected = 0;
    warn_of_filter(run, findings->doubted);
    run->tally.seconds[SPENT_VERIFY] += cpu_seconds() - began;
    if (!findings->input_failed)
        return STATUS_OK;
    return stepper_share_failure(stepper, error);
}

Status inspect_add_row(Run *run, const Findings *findings, Error *error)
{
    const Config *config = run->config;
    Ledger *ledger = &run->working;
    double *value = ledger->value + ledger->rows++ * history_columns(config);
    *value++ = (double)ledger->clock.step;
    *value++ = ledger->clock.time;
    for (int d = 0; d < quantity_count(config->model->diagnostics); d++)
        *value++ = survey_diagnostic(&findings->survey, config->model, &config->setup.grid, d);
    if (plan_gated(&config->plan))
        *value++ = (double)ledger->clock.rejected;
    return probes_read(config, &run->team, &run->stepper.backend, float_fields(config), value,
                       error);
}

static Status watch_rounding(Run *run, const Findings *findings, Error *error)
{
    const Config *config = run->config;
    const double began = cpu_seconds();
    float increment[CURLEW_MAX_FIELDS];
    Backend *backend = &run->stepper.backend;
    backend->ops->increments(backend, (float)run->working.clock.dt, increment);
    TRY(team_reduce(&run->team, increment, sizeof increment, team_keep_largest_floats, error));
    run->tally.seconds[SPENT_VERIFY] += cpu_seconds() - began;
    for (int port = 0; port < config->plan.increments; port++) {
        const int field = config->plan.step.stage[config->plan.increment_stage].in[port];
        if (field >= model_field_count(config->model) || increment[port] == 0)
            continue;
        const bool kept = increment[port] >= FEW_ULPS * FLT_EPSILON * findings->magnitude[field];
        run->pace.kept_increments |= kept;
        /* Steps that are cut for the sake of a pulse add little just before and after it. */
        const bool passing =
            run->working.clock.shortened && (run->pace.kept_increments || run->pace.checks < 8);
        if (kept || passing || run->journal.warned_of_rounding)
            continue;
        run->journal.warned_of_rounding = true;
        report(&run->reporter, TONE_WARNING,
               "step %" PRId64 ": f32 rounding is losing the increments of %s: a step adds at most "
               "%.2g to values of up to %.6g. Unless the field is steady, %s",
               run->working.clock.step, config->model->fields[field].name, increment[port],
               findings->magnitude[field],
               model_parameter(config->model, "compensated") >= 0
                   ? "set model.compensated: true"
                   : "take longer steps or subtract the field's offset");
    }
    return STATUS_OK;
}

Status inspect_is_settled(Run *run, const Findings *findings, bool *settled, Error *error)
{
    const Config *config = run->config;
    const CurlewPlan *plan = &config->plan;
    const Clock *clock = &run->working.clock;
    *settled = plan->stop_on >= 0 && clock->step > 0 &&
               survey_diagnostic(&findings->survey, config->model, &config->setup.grid,
                                 plan->stop_on) < plan->stop_below;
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

Status inspect_check(Run *run, const Findings *findings, bool anew, Error *error)
{
    const Config *config = run->config;
    const CurlewPlan *plan = &config->plan;
    Clock *clock = &run->working.clock;
    const double stable_dt = stability_dt(config, findings->magnitude);
    run->working.stable_dt = run->working.stable_dt > 0 ? run->working.stable_dt : stable_dt;
    double dt;
    bool settled;
    TRY(timestep_choose(run, findings, anew, 1, &dt, error));
    clock_set_dt(clock, dt);
    TRY(inspect_is_settled(run, findings, &settled, error));
    clock->converged = settled;
    /* At checks 1, 2, 4, 8..., so that it costs nothing in the long run. */
    run->pace.checks++;
    const bool due = (run->pace.checks & (run->pace.checks - 1)) == 0 ||
                     (clock->shortened && !run->pace.kept_increments);
    return plan->increments > 0 && due ? watch_rounding(run, findings, error) : STATUS_OK;
}
