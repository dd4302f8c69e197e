/* Scans the fields on a GPU for bad values, magnitudes, diagnostics and the size of a step's
 * increments. Every reduction is an integer sum or maximum, so the order of the threads changes no
 * bit. */
#include "kernels/cuda/state.h"

#include <string.h>

static bool is_sum(CurlewReduction reduction)
{
    return reduction == CURLEW_INTEGRAL || reduction == CURLEW_MEAN;
}

static void measure(CudaState *cuda)
{
    const Plan *plan = cuda->arrays.plan;
    const Box box = cuda->arrays.patch.box;
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda, box, at);
        plain_evaluate(cuda, &plan->measure, batch, 0);
        for (int d = 0; d < plan->model->diagnostic_count; d++) {
            const Quantity *diagnostic = &plan->model->diagnostics[d];
            const ReduceLaunch launch = {
                plain_terms(cuda, batch, diagnostic->port),
                .number = cuda_number(cuda, diagnostic->reduction == CURLEW_MINIMUM ? -1 : 1), d,
                cuda->counts};
            cuda_utility(cuda, is_sum(diagnostic->reduction) ? "sum" : "extreme", box_count(batch),
                         1, &launch);
        }
        at += box_count(batch);
    }
}

static void add_sum(const Counts *counts, int diagnostic, bool wide, RealSum *sum)
{
    const unsigned specials = counts->specials[diagnostic];
    const float special = (specials & SPECIAL_HIGH ? INFINITY : 0) -
                          (specials & SPECIAL_LOW ? INFINITY : 0) +
                          (specials & SPECIAL_NAN ? NAN : 0);
    RealSum part;
    memcpy(part.wide.limb, counts->limb[diagnostic], sizeof part.wide.limb);
    if (wide)
        part.wide.special = special;
    else
        part.narrow.special = special;
    real_sum_merge(sum, wide, &part);
}

static double extreme_of(const Counts *counts, int diagnostic)
{
    const uint64_t key = counts->extreme[diagnostic], bits = key >> 63 ? key << 1 >> 1 : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return key ? value : -INFINITY;
}

static BadValue bad_value_of(Backend *backend, const Counts *counts)
{
    const uint64_t code = ~counts->first_bad;
    const Box cell = box_run(backend->arrays->patch.box, (int64_t)(code / MAX_FIELDS), 1);
    const int field = (int)(code % MAX_FIELDS);
    CurlewNumber value;
    copies_read(backend, field, cell, &value);
    return (BadValue){(int64_t)counts->bad_values,
                      {cell.lo[0], cell.lo[1], cell.lo[2]},
                      field,
                      backend->arrays->wide ? value.wide : value.narrow};
}

void cuda_scan(Backend *backend, const Scanner *scanner, Scan *scan)
{
    CudaState *cuda = cuda_state(backend);
    const Model *model = cuda->arrays.plan->model;
    const Box box = cuda->arrays.patch.box;
    CurlewNumber limit = cuda_number(cuda, scanner->limit);
    if (!model->wide && limit.narrow > scanner->limit)
        limit.narrow = nextafterf(limit.narrow, 0);
    for (int field = 0; field < model->field_count; field++)
        if (slots_have(scanner->fields, field))
            cuda_utility(
                cuda, "verify", box_count(box), 1,
                &(ReduceLaunch){cuda_span(cuda, field, box), .number = limit, field, cuda->counts});
    if (scanner->measures && model->diagnostic_count > 0)
        measure(cuda);
    const Counts counts = cuda_counts(cuda);
    stage_collect_stray(cuda);
    scan_clear(scan, model);
    if (counts.bad_values)
        scan->bad = bad_value_of(backend, &counts);
    for (int field = 0; field < model->field_count; field++)
        scan->magnitude[field] = counts_magnitude(&counts, field);
    for (int d = 0; d < model->diagnostic_count; d++) {
        add_sum(&counts, d, model->wide, &scan->reduced[d].sum);
        scan->reduced[d].highest = extreme_of(&counts, d);
    }
}

void cuda_increments(Backend *backend, double dt, double increment[MAX_FIELDS])
{
    const double gain = 0x1p20;
    CudaState *cuda = cuda_state(backend);
    const FieldArrays *arrays = &cuda->arrays;
    const Plan *plan = arrays->plan;
    const Stage *stage = &plan->step.stage[plan->increment_stage];
    Box box = arrays->patch.box;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += arrays->patch.joined[axis][0] ? stage->radius : 0;
        box.hi[axis] -= arrays->patch.joined[axis][1] ? stage->radius : 0;
    }
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda, box, at);
        plain_evaluate(cuda, stage, batch, gain * dt);
        for (int n = 0; n < plan->increments; n++)
            cuda_utility(cuda, "increment", box_count(batch), 1,
                         &(ReduceLaunch){plain_terms(cuda, batch, plan->increment[n].port),
                                         cuda_span(cuda, plan->increment[n].slot, batch),
                                         .index = n, cuda->counts});
        at += box_count(batch);
    }
    const Counts counts = cuda_counts(cuda);
    for (int n = 0; n < MAX_FIELDS; n++)
        increment[n] = fmax(0, counts_magnitude(&counts, n) / gain);
}
