/* Scans a shard's field arrays on the CPU for bad values, diagnostics and increments. */
#include "kernels/reduce/scan.h"

#include "kernels/stencil/call.h"

#include <string.h>

enum { RUN_BYTES = 4096, RUNS_PER_TICK = 256, MOST_TERMS = MAX_FIELDS + 1 };

/* A stage that runs along rows, with its outputs going here instead of to the field arrays. The
 * ports from MAX_FIELDS on, which nobody reads, share the last row. */
typedef struct Terms {
    Call call;
    alignas(64) char of[MOST_TERMS][RUN_BYTES + 64];
} Terms;

static int64_t longest_run(const Tiler *tiler)
{
    return RUN_BYTES / (int64_t)real_bytes(tiler->arrays->wide);
}

static void terms_begin(Terms *terms, const Tiler *tiler, double dt)
{
    call_begin(&terms->call, tiler->arrays, tiler->isa, dt, tiler->stray);
    terms->call.block.time = tiler->arrays->time;
    terms->call.block.flushes = false;
    for (int port = 0; port < tiler->arrays->plan->ports; port++)
        terms->call.out[port] = terms->of[min64(port, MAX_FIELDS)];
}

static void evaluate(Terms *terms, const Stage *stage, Box run)
{
    call_bind(&terms->call, stage, run, NULL, NULL);
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++)
        terms->call.out[out->port] = terms->of[min64(out->port, MAX_FIELDS)];
    call_run(&terms->call);
}

static bool comes_before(const BadValue *a, const BadValue *b)
{
    for (int axis = 2; axis >= 0; axis--)
        if (a->cell[axis] != b->cell[axis])
            return a->cell[axis] < b->cell[axis];
    return a->field < b->field;
}

static void add_bad_value(BadValue *into, const BadValue *part)
{
    const int64_t count = into->count + part->count;
    if (part->count > 0 && (into->count == 0 || comes_before(part, into)))
        *into = *part;
    into->count = count;
}

static void verify(const Scanner *scanner, int field, Box run, Scan *scan)
{
    const char *values = arrays_corner(scanner->tiler->arrays, field, run);
    const int64_t count = box_length(run, 0);
    /* The next run comes from memory while this one is measured. */
    for (int64_t at = 0; at < count * (int64_t)real_bytes(scan->wide); at += 64)
        __builtin_prefetch(values + RUN_BYTES + at);
    const double largest = reals_largest_magnitude(values, scan->wide, count);
    scan->magnitude[field] = real_larger(scan->magnitude[field], largest);
    for (int64_t i = 0; !(largest <= scanner->limit) && i < count; i++) {
        const double value = real_get(values, scan->wide, i);
        if (!(fabs(value) <= scanner->limit))
            add_bad_value(&scan->bad,
                          &(BadValue){1, {run.lo[0] + i, run.lo[1], run.lo[2]}, field, value});
    }
}

static void measure(Terms *terms, const Plan *plan, Box run, Scan *scan)
{
    evaluate(terms, &plan->measure, run);
    for (int d = 0; d < scan->diagnostics; d++) {
        const Quantity *diagnostic = &plan->model->diagnostics[d];
        void *values = terms->of[diagnostic->port];
        Reduced *reduced = &scan->reduced[d];
        if (diagnostic->reduction == CURLEW_INTEGRAL || diagnostic->reduction == CURLEW_MEAN) {
            arrays_weigh(terms->call.arrays, run, values);
            real_sum_add(&reduced->sum, scan->wide, values, box_length(run, 0));
        } else {
            reduced->highest = real_higher(
                reduced->highest, reals_highest(values, scan->wide, box_length(run, 0),
                                                diagnostic->reduction == CURLEW_MINIMUM ? -1 : 1));
        }
    }
}

static void scan_part(const Scanner *scanner, int part, int parts, Scan *scan)
{
    const Tiler *tiler = scanner->tiler;
    const Plan *plan = tiler->arrays->plan;
    const Box box = tiler->arrays->patch.box;
    const int64_t end = box_count(box) * (part + 1) / parts;
    Terms terms;
    terms_begin(&terms, tiler, 0);
    for (int64_t at = box_count(box) * part / parts, runs = 1; at < end; runs++) {
        const Box run = box_run(box, at, min64(longest_run(tiler), end - at));
        for (int field = 0; field < plan->model->field_count; field++)
            if (slots_have(scanner->fields, field))
                verify(scanner, field, run, scan);
        if (scanner->measures && scan->diagnostics > 0)
            measure(&terms, plan, run, scan);
        if (runs % RUNS_PER_TICK == 0 && tiler->tick)
            tiler->tick(tiler->context, part == 0);
        at += box_length(run, 0);
    }
}

void scan_clear(Scan *scan, const Model *model)
{
    memset(scan, 0, offsetof(Scan, reduced));
    scan->wide = model->wide;
    scan->diagnostics = model->diagnostic_count;
    for (int d = 0; d < scan->diagnostics; d++)
        scan->reduced[d] = (Reduced){-INFINITY};
}

void scan_shard(const Scanner *scanner, Scan *scan)
{
    const int parts = scanner->tiler->threads;
    const Model *model = scanner->tiler->arrays->plan->model;
    scan_clear(scan, model);
#pragma omp parallel for num_threads(parts) schedule(static)
    for (int part = 0; part < parts; part++) {
        Scan mine;
        scan_clear(&mine, model);
        scan_part(scanner, part, parts, &mine);
#pragma omp critical(curlew_scan)
        scan_merge(scan, &mine);
    }
}

void scan_merge(Scan *into, const Scan *part)
{
    for (int field = 0; field < MAX_FIELDS; field++)
        into->magnitude[field] = real_larger(into->magnitude[field], part->magnitude[field]);
    add_bad_value(&into->bad, &part->bad);
    for (int d = 0; d < into->diagnostics; d++) {
        real_sum_merge(&into->reduced[d].sum, into->wide, &part->reduced[d].sum);
        into->reduced[d].highest = real_higher(into->reduced[d].highest, part->reduced[d].highest);
    }
}

double scan_diagnostic(const Scan *scan, const Model *model, const Grid *grid, int diagnostic)
{
    const CurlewReduction reduction = model->diagnostics[diagnostic].reduction;
    const double highest = scan->reduced[diagnostic].highest;
    if (reduction == CURLEW_MINIMUM || reduction == CURLEW_MAXIMUM)
        return isnan(highest) ? NAN : reduction == CURLEW_MINIMUM ? -highest : highest;
    double value = real_sum_value(&scan->reduced[diagnostic].sum, scan->wide);
    if (reduction == CURLEW_MEAN)
        return value / (double)box_count(grid_box(grid));
    for (int axis = 0; axis < grid->dims; axis++)
        value *= grid->spacing[axis];
    return value;
}

void scan_derived(const Tiler *tiler, int derived, Box run, void *values)
{
    const Plan *plan = tiler->arrays->plan;
    Terms terms;
    terms_begin(&terms, tiler, 0);
    for (int64_t at = 0; at < box_length(run, 0); at += longest_run(tiler)) {
        const Box piece = box_run(run, at, longest_run(tiler));
        evaluate(&terms, &plan->measure, piece);
        memcpy(real_at(values, plan->model->wide, at), terms.of[plan->model->derived[derived].port],
               (size_t)box_length(piece, 0) * plan_real_bytes(plan));
    }
}

/* A step that is a million times too long lifts the increments clear of the rounding. */
void scan_increments(const Tiler *tiler, double dt, double increment[MAX_FIELDS])
{
    const double gain = 0x1p20;
    const FieldArrays *arrays = tiler->arrays;
    const Plan *plan = arrays->plan;
    const Stage *stage = &plan->step.stage[plan->increment_stage];
    const bool wide = arrays->wide;
    Box box = arrays->patch.box;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += arrays->patch.joined[axis][0] ? stage->radius : 0;
        box.hi[axis] -= arrays->patch.joined[axis][1] ? stage->radius : 0;
    }
    memset(increment, 0, MAX_FIELDS * sizeof *increment);
    Terms terms;
    terms_begin(&terms, tiler, gain * dt);
    for (int64_t at = 0, count; at < box_count(box); at += count) {
        const Box run = box_run(box, at, longest_run(tiler));
        count = box_length(run, 0);
        evaluate(&terms, stage, run);
        for (int n = 0; n < plan->increments; n++) {
            char *values = terms.of[plan->increment[n].port];
            reals_subtract(values, arrays_corner(arrays, plan->increment[n].slot, run), wide,
                           count);
            increment[n] = fmax(increment[n], reals_largest_magnitude(values, wide, count) / gain);
        }
    }
}
