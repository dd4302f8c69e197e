/* Scans the fields on a GPU for bad values, magnitudes, diagnostics and the size of a step's
 * increments. Every reduction is an integer sum or maximum, so the order of the threads changes no
 * bit. */
#include "kernels/cuda/state.h"

#include "kernels/base/bits.h"

#include <float.h>

static bool is_sum(CurlewReduction reduction)
{
    return reduction == CURLEW_INTEGRAL || reduction == CURLEW_MEAN;
}

static void measure(CudaState *cuda, const Quantity *diagnostic)
{
    const Box box = cuda->arrays.patch.box;
    for (int64_t at = 0; diagnostic[0].name && at < box_count(box);) {
        const Box batch = cuda_batch(cuda, box, at);
        ReduceLaunch launch = {stencil_evaluate(cuda, &cuda->arrays.plan->measure, batch, 0),
                               .counts = cuda->counts};
        for (; diagnostic[launch.index].name; launch.index++, launch.span.first += cuda->batch) {
            const CurlewReduction reduction = diagnostic[launch.index].reduction;
            launch.bits = reduction == CURLEW_MINIMUM ? 0x80000000U : 0;
            cuda_utility(cuda, is_sum(reduction) ? "sum" : "extreme", box_count(batch), 1, &launch);
        }
        at += box_count(batch);
    }
}

static ExactSum sum_of(const Counts *counts, int diagnostic)
{
    const unsigned specials = counts->specials[diagnostic];
    ExactSum sum = {0}, part = {0};
    for (int n = 0; n < EXACT_SUM_LIMBS; n++)
        part.limb[n] = (int64_t)counts->limb[diagnostic][n];
    part.special = (specials & SPECIAL_HIGH ? INFINITY : 0) -
                   (specials & SPECIAL_LOW ? INFINITY : 0) + (specials & SPECIAL_NAN ? NAN : 0);
    exact_sum_merge(&sum, &part);
    return sum;
}

static BadValue bad_value_of(Backend *backend, const Counts *counts)
{
    const uint64_t code = ~counts->first_bad;
    const Box cell = box_run(backend->arrays->patch.box, (int64_t)(code / MAX_FIELDS), 1);
    BadValue bad = {(int64_t)counts->bad_values,
                    {cell.lo[0], cell.lo[1], cell.lo[2]},
                    (int)(code % MAX_FIELDS)};
    copies_read(backend, bad.field, cell, &bad.value);
    return bad;
}

void cuda_scan(Backend *backend, const Scanner *scanner, Scan *scan)
{
    CudaState *cuda = cuda_state(backend);
    const Box box = cuda->arrays.patch.box;
    for (int field = 0; field < MAX_FIELDS; field++) {
        if (!slots_have(scanner->fields, field))
            continue;
        const ReduceLaunch launch = {cuda_span(cuda, field, box),
                                     .bits = magnitude_bits(fminf(scanner->limit, FLT_MAX)), field,
                                     cuda->counts};
        cuda_utility(cuda, "verify", box_count(box), 1, &launch);
    }
    if (scanner->measures)
        measure(cuda, scanner->model->diagnostics);
    const Counts counts = cuda_counts(cuda);
    *scan = (Scan){.bad = counts.bad_values ? bad_value_of(backend, &counts) : (BadValue){0}};
    memcpy(scan->magnitude, counts.magnitude, sizeof scan->magnitude);
    memcpy(scan->extreme, counts.extreme, sizeof scan->extreme);
    for (int d = 0; d < MAX_DIAGNOSTICS; d++)
        scan->sum[d] = sum_of(&counts, d);
}

void cuda_increments(Backend *backend, float dt, float increment[MAX_FIELDS])
{
    const float gain = 0x1p20F;
    CudaState *cuda = cuda_state(backend);
    const FieldArrays *arrays = &cuda->arrays;
    const Stage *stage = &arrays->plan->step.stage[arrays->plan->increment_stage];
    Box box = arrays->patch.box;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += arrays->patch.joined[axis][0] ? stage->radius : 0;
        box.hi[axis] -= arrays->patch.joined[axis][1] ? stage->radius : 0;
    }
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda, box, at);
        ReduceLaunch launch = {stencil_evaluate(cuda, stage, batch, gain * dt),
                               .counts = cuda->counts};
        for (; launch.index < arrays->plan->increments; launch.index++) {
            launch.other = cuda_span(cuda, stage->in[launch.index], batch);
            cuda_utility(cuda, "increment", box_count(batch), 1, &launch);
            launch.span.first += cuda->batch;
        }
        at += box_count(batch);
    }
    const Counts counts = cuda_counts(cuda);
    for (int port = 0; port < MAX_FIELDS; port++)
        increment[port] = fmaxf(0, float_of(counts.magnitude[port]) / gain);
}
