/* Estimates the error of a time step by step doubling, and then puts the fields back. */
#include "src/engine/step_error.h"

#include "kernels/base/bits.h"
#include "kernels/base/pages.h"

#include <stdlib.h>
#include <string.h>

int step_order(const Plan *plan)
{
    if (plan->rk4)
        return 4;
    if (slots_any(plan->twins) || plan->implicit)
        return 2;
    for (int s = 0; s < plan->step.count; s++)
        if (plan->step.stage[s].at > 0 && plan->step.stage[s].at < 1)
            return 3;
    return 1;
}

/* Errors add up. With these defaults, Euler's method misses a rate by 0.3%, and an undamped wave
 * loses 1% of its energy in no fewer than 25 periods of RK3. With leapfrog, a pulse errs by 1%
 * after about ten wavelengths; nonlinear oscillations are more sensitive. IMEX errs most in what
 * its implicit terms soon damp, which does not add up. */
double step_default_tolerance(const Plan *plan)
{
    const int order = step_order(plan);
    if (plan->implicit)
        return 1e-4;
    return order == 1 ? 2e-5 : order == 2 && !plan->nonlinear ? 5e-5 : 1e-6;
}

double step_tolerance(const Config *config)
{
    const double given = config->time.tolerance;
    return given > 0 ? given : step_default_tolerance(&config->plan);
}

Slots step_fields(const Config *config)
{
    const Stages *step = &config->plan.step;
    Slots fields = NO_SLOTS;
    for (int field = 0; field < config->model->field_count; field++) {
        const ModelField *declared = &config->model->fields[field];
        fields |= slots_if(declared->initial && !field_is_integer(declared), field);
    }
    return fields & step->reads & step->writes;
}

/* What is set aside while the field arrays take the trial steps. */
typedef struct Copies {
    Stepper *stepper;
    Slots fields;
    bool has_curvature, wide;
    Shard *before, spare;    /* the state, in the caller's cells or else in `spare` */
    Box shard, box;          /* with `has_curvature`, the box has one cell of halo */
    void *after[MAX_FIELDS]; /* that box of each of the fields, after the whole step */
    size_t bytes;            /* of each of those */
    void *row;
} Copies;

/* A solver may keep more than the field in its slot, such as the circulation around a wall. */
static int compared_slot(const Plan *plan, int field)
{
    return plan->solver ? plan->slot[field].shown : field;
}

static bool compares_own_slots(const Plan *plan)
{
    bool own = true;
    for (int field = 0; field < plan->model->field_count; field++)
        own &= compared_slot(plan, field) == field;
    return own;
}

static Status make_copies(Copies *copies, Error *error)
{
    const FieldArrays *arrays = &copies->stepper->arrays;
    copies->has_curvature &= arrays->plan->radius > 0 && !arrays->plan->radius_for_output &&
                             compares_own_slots(arrays->plan);
    copies->shard = copies->box = arrays->patch.box;
    for (int axis = 0; axis < 3 && copies->has_curvature; axis++) {
        copies->box.lo[axis] -= arrays->patch.joined[axis][0];
        copies->box.hi[axis] += arrays->patch.joined[axis][1];
    }
    copies->bytes = (size_t)box_count(copies->box) * real_bytes(copies->wide);
    for (int field = 0; field < MAX_FIELDS; field++)
        if (slots_have(copies->fields, field) &&
            !(copies->after[field] = pages_allocate(copies->bytes, error)))
            return STATUS_FAILED;
    if (!copies->before) {
        TRY(shard_create(&copies->spare, copies->shard, &arrays->plan->cells, error));
        copies->before = &copies->spare;
    }
    copies->row = allocate((size_t)box_length(copies->shard, 0), sizeof(double), error);
    return copies->row ? STATUS_OK : STATUS_FAILED;
}

/* Damage to the caller's cells stays in their checksum, for the next commit to find. */
static void save_state(const Copies *copies)
{
    BUSY_IN_SCOPE(copies->stepper->team->heartbeat);
    copies->stepper->backend.ops->commit(&copies->stepper->backend, copies->before);
    trail_add(copies->stepper->halo.trail, &copies->before->checksum, sizeof(uint64_t));
}

static void restore_state(const Copies *copies)
{
    BUSY_IN_SCOPE(copies->stepper->team->heartbeat);
    stepper_check_out(copies->stepper, copies->before);
}

static Status copy_after(const Copies *copies, Error *error)
{
    Stepper *stepper = copies->stepper;
    if (copies->has_curvature)
        TRY(stepper_exchange_halos(stepper, copies->fields, 1, error));
    for (int field = 0; field < MAX_FIELDS; field++) {
        if (copies->after[field])
            stepper->backend.ops->read(&stepper->backend,
                                       compared_slot(stepper->arrays.plan, field), copies->box,
                                       copies->after[field]);
        heartbeat_beat(stepper->team->heartbeat);
    }
    return STATUS_OK;
}

/* All parts count as the clock's step, so that they read its frame of an input that is fed. */
static Status step_in_parts(Stepper *stepper, Clock clock, double dt, int64_t parts, Error *error)
{
    clock.dt_step = clock.step;
    for (int64_t part = 0; part < parts; part++) {
        clock.dt_time = clock.time + dt * (double)part / (double)parts;
        TRY(stepper_advance(stepper, &clock, 1, dt / (double)parts, error));
        clock.previous_dt = dt / (double)parts;
    }
    clock.time += dt;
    return stepper_observe(stepper, &clock, error);
}

static void raise_to(double *largest, const void *values, bool wide, int64_t count)
{
    const double magnitude = reals_largest_magnitude(values, wide, count);
    *largest = isnan(magnitude) ? INFINITY : fmax(*largest, magnitude);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot take them */

/* Adds the size of the second difference of `after` - `before`, whose neighbours are `a` and `b`
 * places apart. */
#define DEFINE_ADD_CURVATURE(Real, magnitude)                                                      \
    VECTORISED static void add_curvature_##Real(Real *restrict sum, const Real *after, int64_t a,  \
                                                const Real *before, int64_t b, int64_t count)      \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            sum[i] += magnitude((after[i - a] - before[i - b]) - 2 * (after[i] - before[i]) +      \
                                (after[i + a] - before[i + b]));                                   \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ADD_CURVATURE(float, fabsf)
DEFINE_ADD_CURVATURE(double, fabs)

/* Sums the second differences along each axis on which a cell of the row has two neighbours. */
static void row_curvature(const Copies *copies, int field, Box row, void *sum)
{
    const FieldArrays *arrays = &copies->stepper->arrays;
    const bool wide = copies->wide;
    memset(sum, 0, (size_t)box_length(row, 0) * real_bytes(wide));
    for (int64_t axis = 0, next = 1; axis < 3; next *= box_length(copies->box, (int)axis++)) {
        Box inner = copies->box;
        inner.lo[axis]++;
        inner.hi[axis]--;
        inner = box_intersect(inner, row);
        void *to = real_at(sum, wide, inner.lo[0] - row.lo[0]);
        const void *after = real_at(copies->after[field], wide,
                                    box_index(copies->box, inner.lo[0], row.lo[1], row.lo[2]));
        const void *before = arrays_corner(arrays, field, inner);
        if (wide)
            add_curvature_double(to, after, next, before, arrays->stride[axis], box_count(inner));
        else
            add_curvature_float(to, after, next, before, arrays->stride[axis], box_count(inner));
    }
}

/* The field arrays hold the state from before the step. */
static Status find_curvature(const Copies *copies, StepError *found, Error *error)
{
    Stepper *stepper = copies->stepper;
    TRY(stepper_exchange_halos(stepper, copies->fields, 1, error));
    if (stepper->backend.ops->device)
        stepper->backend.ops->device->arrays_to_host(&stepper->backend, copies->fields);
    const int64_t length = box_length(copies->shard, 0);
    for (int field = 0; field < MAX_FIELDS; field++)
        for (int64_t at = 0; copies->after[field] && at < box_count(copies->shard); at += length) {
            row_curvature(copies, field, box_run(copies->shard, at, length), copies->row);
            raise_to(&found->curvature[field], copies->row, copies->wide, length);
            heartbeat_beat(stepper->team->heartbeat);
        }
    return STATUS_OK;
}

typedef struct Sums {
    bool wide;
    RealSum difference, magnitude;
} Sums;

static void merge_sums(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Sums *all = into;
    real_sum_merge(&all->difference, all->wide, &((const Sums *)from)->difference);
    real_sum_merge(&all->magnitude, all->wide, &((const Sums *)from)->magnitude);
}

VECTORISED static void compare_row(const Copies *copies, int field, Box row, StepError *found,
                                   Sums *sums)
{
    const bool wide = copies->wide;
    const int64_t length = box_length(row, 0);
    const void *whole = real_at(copies->after[field], wide,
                                box_index(copies->box, row.lo[0], row.lo[1], row.lo[2]));
    void *values = copies->row;
    reals_subtract(values, whole, wide, length);
    raise_to(&found->difference[field], values, wide, length);
    raise_to(&found->magnitude[field], whole, wide, length);
    if (!copies->has_curvature)
        return;
    arrays_weigh(&copies->stepper->arrays, row, values);
    real_sum_add(&sums->difference, wide, values, length);
    for (int64_t i = 0; i < length; i++)
        real_set(values, wide, i, fabs(real_get(whole, wide, i)));
    arrays_weigh(&copies->stepper->arrays, row, values);
    real_sum_add(&sums->magnitude, wide, values, length);
}

static Status compare(const Copies *copies, int field, StepError *found, Error *error)
{
    const bool wide = copies->wide;
    Sums sums = {wide};
    Backend *backend = &copies->stepper->backend;
    const int64_t length = box_length(copies->shard, 0);
    for (int64_t first = 0; first < box_count(copies->shard); first += length) {
        const Box row = box_run(copies->shard, first, length);
        backend->ops->read(backend, compared_slot(backend->arrays->plan, field), row, copies->row);
        compare_row(copies, field, row, found, &sums);
        heartbeat_beat(copies->stepper->team->heartbeat);
    }
    TRY(team_reduce(copies->stepper->team, &sums, sizeof sums, merge_sums, error));
    found->drift[field] = real_round(fabs(real_sum_value(&sums.difference, wide)) /
                                         (real_sum_value(&sums.magnitude, wide) + real_least(wide)),
                                     wide);
    return STATUS_OK;
}

static void find_maxima(Stepper *stepper, StepError *found)
{
    const Model *model = stepper->config->model;
    Scan scan;
    stepper->backend.ops->scan(&stepper->backend, &(Scanner){&stepper->tiler, .measures = true},
                               &scan);
    for (int d = 0; d < model->diagnostic_count; d++)
        if (model->diagnostics[d].reduction == CURLEW_MAXIMUM)
            found->diagnostic[d] = fmax(0, scan.reduced[d].highest);
}

static void find_range(const Copies *copies, double (*range)[2])
{
    Backend *backend = &copies->stepper->backend;
    const int64_t length = box_length(copies->shard, 0);
    const Plan *plan = backend->arrays->plan;
    for (int field = 0; (plan->switches || plan->implicit) && field < MAX_FIELDS; field++) {
        range[field][0] = range[field][1] = copies->after[field] ? -INFINITY : 0;
        for (int64_t at = 0; copies->after[field] && at < box_count(copies->shard); at += length) {
            backend->ops->read(backend, field, box_run(copies->shard, at, length), copies->row);
            for (int end = 0; end < 2; end++)
                range[field][end] = fmax(range[field][end], reals_highest(copies->row, copies->wide,
                                                                          length, 1 - 2 * end));
            heartbeat_beat(copies->stepper->team->heartbeat);
        }
    }
}

static Status step_twice(Copies *copies, const Clock *clock, double dt, int64_t steps,
                         StepError *found, Error *error)
{
    Stepper *stepper = copies->stepper;
    Team *team = stepper->team;
    const Error failure = stepper->failure;
    const Onset onset = stepper->onset;
    TRY(team_agree(team, make_copies(copies, error), error));
    save_state(copies);
    find_range(copies, found->range[0]);
    TRY(step_in_parts(stepper, *clock, dt, steps, error));
    TRY(copy_after(copies, error));
    restore_state(copies);
    if (copies->has_curvature)
        TRY(find_curvature(copies, found, error));
    TRY(step_in_parts(stepper, *clock, dt, 2 * steps, error));
    find_range(copies, found->range[1]);
    if (stepper->arrays.plan->nonlinear)
        find_maxima(stepper, found);
    for (int field = 0; field < MAX_FIELDS; field++)
        if (slots_have(copies->fields, field))
            TRY(compare(copies, field, found, error));
    restore_state(copies);

    /* These steps may pass the end of the run, where an input need not be defined. */
    found->unknown = stepper->failure.status != STATUS_OK;
    stepper->failure = failure;
    TRY(stepper_observe(stepper, clock, error));
    stepper->onset = onset;
    stepper->inputs.rejected = 0; /* they have been counted */
    return team_reduce(team, found, sizeof *found, team_keep_largest, error);
}

Status step_error_measure(Stepper *stepper, Shard *cells, const Clock *clock, double dt,
                          int64_t steps, bool of_grid, StepError *found, Error *error)
{
    Copies copies = {stepper, step_fields(stepper->config), of_grid, stepper->arrays.wide, cells};
    *found = (StepError){0};
    stepper->in_trial = true;
    const Status status = step_twice(&copies, clock, dt * (double)steps, steps, found, error);
    stepper->in_trial = false;
    for (int field = 0; field < MAX_FIELDS; field++)
        pages_free(copies.after[field], copies.bytes);
    shard_destroy(&copies.spare);
    free(copies.row);
    return status;
}
