/* What survey.c does, on a GPU. Every count is an integer sum or maximum, so the order in which
 * the threads arrive changes no bit. */
#include "kernels/cuda/resident.h"

#include "kernels/base/bits.h"

#include <float.h>

static bool is_sum(CurlewReduction reduction)
{
    return reduction == CURLEW_INTEGRAL || reduction == CURLEW_MEAN;
}

static void measure(Resident *resident, const CurlewQuantity *diagnostic)
{
    const Box box = resident->arrays.patch.box;
    for (int64_t at = 0; diagnostic[0].name && at < box_count(box);) {
        const Box batch = resident_batch(resident, box, at);
        ReduceLaunch launch = {sweeps_evaluate(resident, &resident->arrays.plan->measure, batch, 0),
                               .counts = resident->counts};
        for (; diagnostic[launch.index].name;
             launch.index++, launch.span.first += resident->batch) {
            const CurlewReduction reduction = diagnostic[launch.index].reduction;
            launch.bits = reduction == CURLEW_MINIMUM ? 0x80000000U : 0;
            resident_chore(resident, is_sum(reduction) ? "sum" : "extreme", box_count(batch), 1,
                           &launch);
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
    const Box cell = box_run(backend->arrays->patch.box, (int64_t)(code / CURLEW_MAX_FIELDS), 1);
    BadValue bad = {(int64_t)counts->bad_values,
                    {cell.lo[0], cell.lo[1], cell.lo[2]},
                    (int)(code % CURLEW_MAX_FIELDS)};
    copies_read(backend, bad.field, cell, &bad.value);
    return bad;
}

void surveys_take(Backend *backend, const Scanner *scanner, Scan *scan)
{
    Resident *resident = resident_of(backend);
    const Box box = resident->arrays.patch.box;
    for (int field = 0; field < CURLEW_MAX_FIELDS; field++) {
        if (!slots_have(scanner->fields, field))
            continue;
        const ReduceLaunch launch = {resident_span(resident, field, box),
                                     .bits = magnitude_bits(fminf(scanner->limit, FLT_MAX)), field,
                                     resident->counts};
        resident_chore(resident, "verify", box_count(box), 1, &launch);
    }
    if (scanner->measures)
        measure(resident, scanner->model->diagnostics);
    const Counts counts = resident_counts(resident);
    *scan = (Scan){.bad = counts.bad_values ? bad_value_of(backend, &counts) : (BadValue){0}};
    memcpy(scan->magnitude, counts.magnitude, sizeof scan->magnitude);
    memcpy(scan->extreme, counts.extreme, sizeof scan->extreme);
    for (int d = 0; d < CURLEW_MAX_DIAGNOSTICS; d++)
        scan->sum[d] = sum_of(&counts, d);
}

void surveys_increments(Backend *backend, float dt, float increment[CURLEW_MAX_FIELDS])
{
    const float gain = 0x1p20F;
    Resident *resident = resident_of(backend);
    const FieldArrays *arrays = &resident->arrays;
    const CurlewStage *stage = &arrays->plan->step.stage[arrays->plan->increment_stage];
    Box box = arrays->patch.box;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += arrays->patch.joined[axis][0] ? stage->radius : 0;
        box.hi[axis] -= arrays->patch.joined[axis][1] ? stage->radius : 0;
    }
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = resident_batch(resident, box, at);
        ReduceLaunch launch = {sweeps_evaluate(resident, stage, batch, gain * dt),
                               .counts = resident->counts};
        for (; launch.index < arrays->plan->increments; launch.index++) {
            launch.other = resident_span(resident, stage->in[launch.index], batch);
            resident_chore(resident, "increment", box_count(batch), 1, &launch);
            launch.span.first += resident->batch;
        }
        at += box_count(batch);
    }
    const Counts counts = resident_counts(resident);
    for (int port = 0; port < CURLEW_MAX_FIELDS; port++)
        increment[port] = fmaxf(0, float_of(counts.magnitude[port]) / gain);
}
