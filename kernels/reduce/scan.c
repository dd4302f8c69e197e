/* Scans a shard's field arrays on the CPU for bad values, diagnostics and increments. */
#include "kernels/reduce/scan.h"

#include "kernels/base/bits.h"

#include <float.h>

enum { RUN = 1024, RUNS_PER_TICK = 256 };

typedef struct Terms {
    alignas(64) float of[CURLEW_MAX_PORTS][RUN + 16];
} Terms;

/* Runs a stage along one row, with its outputs going to `terms` instead of the field arrays. */
static void evaluate(const Tiler *tiler, const CurlewStage *stage, Box run, float dt, Terms *terms)
{
    CurlewBlock block = arrays_block(tiler->arrays, stage, run);
    block.dt = dt;
    for (int port = 0; port < CURLEW_MAX_PORTS; port++)
        block.out[port] = terms->of[port];
    stage->kernel->sweep[tiler->isa][tiler->arrays->setup->grid.dims - 1](&block);
}

static const float *row_of(const FieldArrays *arrays, int slot, Box run)
{
    return arrays->array[slot] + arrays_offset(arrays, run.lo[0], run.lo[1], run.lo[2]);
}

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* Keys order as the values do, with -0 below +0 and any NaN on top. */
static uint32_t key_of(uint32_t bits)
{
    return isnan(float_of(bits)) ? UINT32_MAX : bits ^ (-(bits >> 31) | 0x80000000U);
}

/* `flip` is applied to the sign of each value. There must be at least one. */
VECTORISED static uint32_t highest_key(const float *values, int64_t count, uint32_t flip)
{
    /* The largest and the smallest value are each one of these three bit patterns. */
    int32_t most_positive = INT32_MIN;
    uint32_t most_negative = 0, least = UINT32_MAX;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = bits_of(values[i]);
        most_positive = (int32_t)bits > most_positive ? (int32_t)bits : most_positive;
        most_negative = larger(most_negative, bits);
        least = bits < least ? bits : least;
    }
    return larger(larger(key_of((uint32_t)most_positive ^ flip), key_of(most_negative ^ flip)),
                  key_of(least ^ flip));
}

static float value_of_key(uint32_t key, uint32_t flip)
{
    return key == UINT32_MAX ? NAN : float_of((key >> 31 ? key ^ 0x80000000U : ~key) ^ flip);
}

static uint32_t flip_for(CurlewReduction reduction)
{
    return reduction == CURLEW_MINIMUM ? 0x80000000U : 0;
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
    const float *values = row_of(scanner->tiler->arrays, field, run);
    const uint32_t limit = magnitude_bits(fminf(scanner->limit, FLT_MAX));
    /* The next run comes from memory while this one is measured. */
    for (int64_t i = 0; i < box_length(run, 0); i += 16)
        __builtin_prefetch(values + RUN + i);
    const uint32_t largest = bits_largest_magnitude(values, box_length(run, 0));
    scan->magnitude[field] = larger(scan->magnitude[field], largest);
    for (int64_t i = 0; largest > limit && i < box_length(run, 0); i++)
        if (magnitude_bits(values[i]) > limit)
            add_bad_value(&scan->bad,
                          &(BadValue){1, {run.lo[0] + i, run.lo[1], run.lo[2]}, field, values[i]});
}

static void measure(const Scanner *scanner, Box run, Scan *scan)
{
    Terms terms;
    evaluate(scanner->tiler, &scanner->tiler->arrays->plan->measure, run, 0, &terms);
    const CurlewQuantity *diagnostic = scanner->model->diagnostics;
    for (int d = 0; diagnostic[d].name; d++) {
        const CurlewReduction reduction = diagnostic[d].reduction;
        if (reduction == CURLEW_INTEGRAL || reduction == CURLEW_MEAN)
            exact_sum_add(&scan->sum[d], terms.of[d], box_length(run, 0));
        else
            scan->extreme[d] = larger(scan->extreme[d], highest_key(terms.of[d], box_length(run, 0),
                                                                    flip_for(reduction)));
    }
}

static void scan_part(const Scanner *scanner, int part, int parts, Scan *scan)
{
    const Tiler *tiler = scanner->tiler;
    const Box box = tiler->arrays->patch.box;
    const int64_t end = box_count(box) * (part + 1) / parts;
    const bool measures = scanner->measures && quantity_count(scanner->model->diagnostics) > 0;
    for (int64_t at = box_count(box) * part / parts, runs = 1; at < end; runs++) {
        const Box run = box_run(box, at, min64(RUN, end - at));
        for (int field = 0; field < CURLEW_MAX_FIELDS; field++)
            if (slots_have(scanner->fields, field))
                verify(scanner, field, run, scan);
        if (measures)
            measure(scanner, run, scan);
        if (runs % RUNS_PER_TICK == 0 && tiler->tick)
            tiler->tick(tiler->context, part == 0);
        at += box_length(run, 0);
    }
}

void scan_shard(const Scanner *scanner, Scan *scan)
{
    const int parts = scanner->tiler->threads;
    *scan = (Scan){0};
#pragma omp parallel for num_threads(parts) schedule(static)
    for (int part = 0; part < parts; part++) {
        Scan mine = {0};
        scan_part(scanner, part, parts, &mine);
#pragma omp critical(curlew_scan)
        scan_merge(scan, &mine);
    }
}

void scan_merge(Scan *into, const Scan *part)
{
    for (int field = 0; field < CURLEW_MAX_FIELDS; field++)
        into->magnitude[field] = larger(into->magnitude[field], part->magnitude[field]);
    add_bad_value(&into->bad, &part->bad);
    for (int d = 0; d < CURLEW_MAX_DIAGNOSTICS; d++) {
        exact_sum_merge(&into->sum[d], &part->sum[d]);
        into->extreme[d] = larger(into->extreme[d], part->extreme[d]);
    }
}

double scan_diagnostic(const Scan *scan, const CurlewModel *model, const CurlewGrid *grid,
                       int diagnostic)
{
    const CurlewReduction reduction = model->diagnostics[diagnostic].reduction;
    if (reduction == CURLEW_MINIMUM || reduction == CURLEW_MAXIMUM)
        return value_of_key(scan->extreme[diagnostic], flip_for(reduction));
    double value = exact_sum_value(&scan->sum[diagnostic]);
    if (reduction == CURLEW_MEAN)
        return value / (double)box_count(grid_box(grid));
    for (int axis = 0; axis < grid->dims; axis++)
        value *= grid->spacing[axis];
    return value;
}

void scan_derived(const Tiler *tiler, const CurlewModel *model, int derived, Box run, float *values)
{
    const int port = quantity_count(model->diagnostics) + derived;
    Terms terms;
    for (int64_t at = 0; at < box_length(run, 0); at += RUN) {
        const Box piece = box_run(run, at, RUN);
        evaluate(tiler, &tiler->arrays->plan->measure, piece, 0, &terms);
        memcpy(values + at, terms.of[port], (size_t)box_length(piece, 0) * sizeof *values);
    }
}

/* A step that is a million times too long lifts the increments clear of the rounding. */
void scan_increments(const Tiler *tiler, float dt, float increment[CURLEW_MAX_FIELDS])
{
    const float gain = 0x1p20F;
    const FieldArrays *arrays = tiler->arrays;
    const CurlewStage *stage = &arrays->plan->step.stage[arrays->plan->increment_stage];
    Box box = arrays->patch.box;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += arrays->patch.joined[axis][0] ? stage->radius : 0;
        box.hi[axis] -= arrays->patch.joined[axis][1] ? stage->radius : 0;
    }
    memset(increment, 0, CURLEW_MAX_FIELDS * sizeof *increment);
    Terms terms;
    for (int64_t at = 0, count; at < box_count(box); at += count) {
        const Box run = box_run(box, at, RUN);
        count = box_length(run, 0);
        evaluate(tiler, stage, run, gain * dt, &terms);
        for (int port = 0; port < arrays->plan->increments; port++) {
            const float *before = row_of(arrays, stage->in[port], run);
            for (int64_t i = 0; i < count; i++)
                terms.of[port][i] -= before[i];
            const float largest = float_of(bits_largest_magnitude(terms.of[port], count));
            increment[port] = fmaxf(increment[port], largest / gain);
        }
    }
}
