/* Looks for increments that rounding loses, and for values at the small end of the range. */
#include "src/engine/precision.h"

#include <inttypes.h>

/* An increment of this many units in the last place loses a few per cent to rounding. */
static const double FEW_ULPS = 16;

/* An operation on a subnormal number can take a hundred times as long, so this share of the cells
 * is felt, in a run of at least so many cell updates. */
static const double SUBNORMAL_SHARE = 0.01, LONG_RUN = 1e7;

/* A field whose largest value is less than this factor above what is flushed loses digits. */
static const double FLUSH_MARGIN = 1e7;

static const char *rounding_advice(const Model *model)
{
    const bool can_widen = !model->wide && model->interface > 1;
    if (model_parameter(model, "compensated") >= 0)
        return can_widen ? "set model.compensated: true or model.precision: double"
                         : "set model.compensated: true";
    return can_widen && !model->classic ? "set model.precision: double"
                                        : "take longer steps or subtract the field's offset";
}

static Status watch_rounding(PrecisionWatch *watch, Epoch *epoch, const Clock *clock,
                             const ScanResults *results, Error *error)
{
    const Plan *plan = &epoch->config->plan;
    const Model *model = plan->model;
    double increment[MAX_FIELDS];
    Backend *backend = &epoch->stepper.backend;
    backend->ops->increments(backend, plan->rk4 ? 2 * clock->dt : clock->dt, increment);
    TRY(team_reduce(&epoch->team, increment, sizeof increment, team_keep_largest, error));
    /* In double precision, a field that hardly moves beside one that does is steady. */
    for (int n = 0; model->wide && n < plan->increments; n++)
        if (increment[n] >
            FEW_ULPS * real_epsilon(true) * results->magnitude[plan->increment[n].slot]) {
            watch->kept_increments = true;
            return STATUS_OK;
        }
    for (int n = 0; n < plan->increments; n++) {
        const int field = plan->increment[n].slot;
        if (field >= model->field_count || increment[n] == 0)
            continue;
        const double size = results->magnitude[field];
        const bool kept = increment[n] >= FEW_ULPS * real_epsilon(model->wide) * size;
        watch->kept_increments |= kept;
        /* Steps that are shortened for the sake of a pulse add little just before and after it. */
        const bool passing = clock->shortened && (watch->kept_increments || watch->checks < 8);
        if (kept || passing)
            continue;
        report(epoch_once(epoch, NOTICE_ROUNDING), TONE_WARNING,
               "step %" PRId64 ": %s rounding is losing the increments of %s: a step adds at most "
               "%.2g to values of up to %.6g. Unless the field is steady, %s",
               clock->step, real_name(model->wide), model->fields[field].name, increment[n], size,
               rounding_advice(model));
    }
    return STATUS_OK;
}

static void add_counts(void *into, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(int64_t); i++)
        ((int64_t *)into)[i] += ((const int64_t *)from)[i];
}

static Status watch_subnormals(Epoch *epoch, const Clock *clock, Error *error)
{
    const Model *model = epoch->config->model;
    const FieldArrays *arrays = &epoch->stepper.arrays;
    const Box box = arrays->patch.box;
    const double cells = (double)box_count(grid_box(&arrays->setup->grid));
    if (cells * (double)clock->step < LONG_RUN)
        return STATUS_OK;
    int64_t count[MAX_FIELDS] = {0};
    for (int field = 0; field < model->field_count; field++)
        for (int64_t at = 0; !field_is_integer(&model->fields[field]) && at < box_count(box);
             at += box_length(box, 0))
            count[field] += reals_count_subnormal(arrays_corner(arrays, field, box_run(box, at, 1)),
                                                  model->wide, box_length(box, 0));
    TRY(team_reduce(&epoch->team, count, sizeof count, add_counts, error));
    for (int field = 0; field < model->field_count; field++)
        if ((double)count[field] >= SUBNORMAL_SHARE * cells)
            report(epoch_once(epoch, NOTICE_SUBNORMAL), TONE_WARNING,
                   "step %" PRId64 ": %.0f%% of the values of %s are subnormal, which slows many "
                   "processors by up to ten times; set model.subnormals: flush",
                   clock->step, 100 * (double)count[field] / cells, model->fields[field].name);
    return STATUS_OK;
}

/* Whether a source or a wall is still to bring values that are not small. */
static bool is_a_precursor(const Epoch *epoch, const Clock *clock, double tiny)
{
    const double end = epoch->config->time.steps < 0
                           ? epoch->config->time.end
                           : clock->time + clock->dt * (double)epoch->config->time.steps;
    return lookahead_largest(&epoch->lookahead, clock->time, end) >
           FLUSH_MARGIN * FLUSH_MARGIN * tiny;
}

static void watch_flushing(Epoch *epoch, const Clock *clock, const ScanResults *results)
{
    const Plan *plan = &epoch->config->plan;
    const double tiny = real_tiny(plan->model->wide);
    for (int slot = 0; slot < plan->slots; slot++) {
        const int parameter = plan->slot[slot].parameter;
        const bool field = slot < plan->model->field_count;
        if (!field && parameter < 0)
            continue;
        const double size = results->magnitude[field ? slot : MAGNITUDE_OF_PARAMETER + parameter];
        if (size > 0 && size < FLUSH_MARGIN * tiny && !is_a_precursor(epoch, clock, tiny))
            report(epoch_once(epoch, NOTICE_SUBNORMAL), TONE_WARNING,
                   "step %" PRId64 ": %s is at most %.2g, and results below %.0e are flushed to 0. "
                   "If such values matter, set model.subnormals: keep, or use other units",
                   clock->step,
                   field ? plan->model->fields[slot].name : plan->model->parameters[parameter].name,
                   size, tiny);
    }
}

/* What takes a pass over the fields is done in checks 1, 2, 4, 8..., so that it costs nothing in
 * the long run. A GPU takes subnormal numbers at full speed. */
Status precision_watch(PrecisionWatch *watch, Epoch *epoch, const Clock *clock,
                       const ScanResults *results, Error *error)
{
    TIMED_AS(&epoch->job->timers, SPENT_VERIFY);
    watch->checks++;
    const bool due = (watch->checks & (watch->checks - 1)) == 0;
    if (epoch->config->setup.flushes)
        watch_flushing(epoch, clock, results);
    else if (due && !epoch->stepper.backend.ops->device)
        TRY(watch_subnormals(epoch, clock, error));
    if (epoch->config->plan.increments > 0 &&
        (due || (clock->shortened && !watch->kept_increments)))
        return watch_rounding(watch, epoch, clock, results, error);
    return STATUS_OK;
}
