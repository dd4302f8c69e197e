/* Scans each shard's field arrays, and merges the results over the workers. */
#include "src/engine/inspect.h"

#include "src/engine/probes.h"
#include "src/output/writer.h"
#include "src/tools/filter/text.h"

#include <inttypes.h>
#include <string.h>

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
    all->warning = all->warning.filter.kind ? all->warning : part->warning;
    all->input_failed |= part->input_failed;
    if (is_worse(part->worst, all->worst)) {
        all->worst = part->worst;
        all->suspect = part->suspect;
    }
}

static Slots real_fields(const Config *config)
{
    Slots fields = NO_SLOTS;
    for (int field = 0; field < config->model->field_count; field++)
        fields |= slots_if(!field_is_integer(&config->model->fields[field]), field);
    return fields;
}

/* Before the scans are merged. */
static void add_to_trail(Stepper *stepper, const Scanner *scanner, const Scan *scan)
{
    const Model *model = stepper->config->model;
    double found[MAX_FIELDS + MAX_DIAGNOSTICS];
    int count = model->field_count;
    memcpy(found, scan->magnitude, sizeof scan->magnitude);
    for (int d = 0; scanner->measures && d < model->diagnostic_count; d++)
        found[count++] = scan_diagnostic(scan, model, &stepper->config->setup.grid, d);
    trail_add(stepper->halo.trail, found, (size_t)count * sizeof *found);
}

/* Even data that are compatible miss by the error of the grid. */
static void warn_of_imbalance(Epoch *epoch, const Clock *clock)
{
    const Grid *grid = &epoch->config->setup.grid;
    const Imbalance found = epoch->stepper.imbalance;
    double allowed = 1e-4;
    for (int axis = 0; axis < grid->dims; axis++)
        if (grid->cells[axis] > 1)
            allowed = fmax(allowed, fmin(0.05, 8 / pow((double)grid->cells[axis], 2)));
    if (found.share > allowed)
        report(epoch_once(epoch, NOTICE_IMBALANCE), TONE_WARNING,
               "step %" PRId64
               ": the equation for %s is incompatible with its boundary: no condition "
               "fixes its value, so its source and its gradients on the boundary must balance, but "
               "they miss by %.3g%% of their size. Their mean is removed",
               clock->step, epoch->config->plan.slot[found.slot].name, 100 * found.share);
}

Status inspect(Epoch *epoch, Clock *clock, bool measures, ScanResults *results, Error *error)
{
    WATCHED_IN_SCOPE(epoch->team.heartbeat);
    Stepper *stepper = &epoch->stepper;
    TRY(stepper_observe(stepper, clock, error));
    warn_of_imbalance(epoch, clock);
    TIMED_AS(stepper->timers, SPENT_VERIFY);
    const Model *model = epoch->config->model;
    const Scanner scanner = {&stepper->tiler, real_fields(epoch->config),
                             real_round(fmin(clock->limit, real_largest(model->wide)), model->wide),
                             measures || !model->classic};
    memset(results, 0, offsetof(ScanResults, scan));
    results->rejected = stepper->inputs.rejected;
    results->suspect = epoch->team.shard;
    results->warning = stepper->inputs.warning;
    stepper->backend.ops->scan(&stepper->backend, &scanner, &results->scan);
    if (stepper->halo.trail)
        add_to_trail(stepper, &scanner, &results->scan);
    memcpy(results->magnitude, results->scan.magnitude, sizeof results->scan.magnitude);
    inputs_magnitudes(&stepper->inputs, results->magnitude);
    results->worst = stepper->onset;
    if (results->worst.bad_values == 0)
        results->worst.bad_values = results->scan.bad.count;
    TRY(stepper_check_device(stepper, error));
    results->input_failed = stepper->failure.status != STATUS_OK;
    TRY(team_reduce(&epoch->team, results, offsetof(ScanResults, scan) + scan_bytes(&results->scan),
                    merge_results, error));
    for (int d = 0; !model->classic && d < model->diagnostic_count; d++)
        results->magnitude[MAGNITUDE_OF_DIAGNOSTIC + d] =
            scan_diagnostic(&results->scan, model, &epoch->config->setup.grid, d);
    if (results->scan.bad.count == 0)
        stepper->onset = (Onset){0};
    clock->rejected += results->rejected;
    stepper->inputs.rejected = 0;
    char text[FILTER_WARNING_TEXT];
    if (results->warning.filter.kind)
        report(epoch_once(epoch, NOTICE_FILTER), TONE_WARNING, "%s: %s",
               inputs_warned_of(epoch->config, results->warning)->where,
               filter_warning_text(results->warning.filter, text));
    if (!results->input_failed)
        return STATUS_OK;
    return stepper_share_failure(stepper, error);
}

Status inspect_add_row(Epoch *epoch, CommitMeta *meta, const ScanResults *results, Error *error)
{
    const Config *config = epoch->config;
    double *value = meta->value + meta->rows++ * history_columns(config);
    *value++ = (double)meta->clock.step;
    *value++ = meta->clock.time;
    for (int d = 0; d < config->model->diagnostic_count; d++)
        if (!config->model->diagnostics[d].hidden)
            *value++ = scan_diagnostic(&results->scan, config->model, &config->setup.grid, d);
    if (slots_any(config->plan.gated))
        *value++ = (double)meta->clock.rejected;
    TRY(formulas_reduce(epoch->formulas, meta->clock.time, value, error));
    return probes_read(epoch, meta->clock.time, value + config->output.history.count, error);
}

Status inspect_digest(Epoch *epoch, RunState *state, Error *error)
{
    const Status status =
        backend_digest(&epoch->stepper.backend, &state->replicas.own.shard, &state->digest, error);
    TRY(team_agree(&epoch->team, status, error));
    return writer_add_sums(&epoch->team, &state->digest, error);
}
