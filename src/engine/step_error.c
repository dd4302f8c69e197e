/* Estimates the error of a time step by step doubling, and then puts the fields back. */
#include "src/engine/step_error.h"

#include "kernels/base/bits.h"
#include "kernels/base/pages.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

int step_order(const CurlewPlan *plan)
{
    for (int s = 0; s < plan->step.count; s++)
        if (plan->step.stage[s].at > 0 && plan->step.stage[s].at < 1)
            return 3;
    return 1;
}

/* Errors add up. With these defaults, Euler's method misses a rate by 0.3%, and an undamped wave
 * loses 1% of its energy in no fewer than 25 periods of RK3. */
double step_default_tolerance(const CurlewPlan *plan)
{
    return step_order(plan) == 1 ? 2e-5 : 1e-6;
}

double step_tolerance(const Config *config)
{
    const double given = config->time.tolerance;
    return given > 0 ? given : step_default_tolerance(&config->plan);
}

Slots step_fields(const Config *config)
{
    const CurlewStages *step = &config->plan.step;
    Slots fields = 0;
    for (int field = 0; field < model_field_count(config->model); field++) {
        const CurlewField *declared = &config->model->fields[field];
        fields |= (Slots)(declared->initial && !curlew_word_is_integer(declared->word)) << field;
    }
    return fields & stages_slots(step, stage_reads) & stages_slots(step, stage_writes);
}

/* Dense copies of field arrays. Those that a slot does not need are NULL. */
typedef struct Copies {
    Stepper *stepper;
    Slots fields;
    bool has_curvature;
    Box shard, box;                  /* with `has_curvature`, the box has one cell of halo */
    float *before[CURLEW_MAX_SLOTS]; /* each slot of the state */
    float *after[CURLEW_MAX_SLOTS];  /* each of the fields, after the whole step */
    size_t bytes;                    /* of each of those */
    float *row;
} Copies;

/* A solver may keep more than the field in its slot, such as the circulation around a wall. */
static int compared_slot(const CurlewPlan *plan, int field)
{
    return plan_solver(plan) ? plan->slot[field].shown : field;
}

static Status make_copies(Copies *copies, Error *error)
{
    const FieldArrays *arrays = &copies->stepper->arrays;
    copies->has_curvature &= plan_radius(arrays->plan) > 0 && !plan_solver(arrays->plan);
    copies->shard = copies->box = arrays->patch.box;
    for (int axis = 0; axis < 3 && copies->has_curvature; axis++) {
        copies->box.lo[axis] -= arrays->patch.joined[axis][0];
        copies->box.hi[axis] += arrays->patch.joined[axis][1];
    }
    copies->bytes = (size_t)box_count(copies->box) * sizeof(float);
    for (int slot = 0; slot < arrays->plan->slots; slot++) {
        if (arrays->plan->slot[slot].word != CURLEW_NO_WORD && arrays->array[slot] &&
            !(copies->before[slot] = pages_allocate(copies->bytes, error)))
            return STATUS_FAILED;
        if (slots_have(copies->fields, slot) &&
            !(copies->after[slot] = pages_allocate(copies->bytes, error)))
            return STATUS_FAILED;
    }
    copies->row = allocate((size_t)box_length(copies->shard, 0), sizeof(float), error);
    return copies->row ? STATUS_OK : STATUS_FAILED;
}

static Status copy_out(const Copies *copies, bool after, Error *error)
{
    Stepper *stepper = copies->stepper;
    const CurlewPlan *plan = stepper->arrays.plan;
    if (copies->has_curvature)
        TRY(stepper_exchange_halos(stepper, copies->fields, 1, error));
    for (int slot = 0; slot < plan->slots; slot++) {
        float *copy = (after ? copies->after : copies->before)[slot];
        const int from = after ? compared_slot(plan, slot) : slot;
        if (copy)
            stepper->backend.ops->read(&stepper->backend, from, copies->box, copy);
        heartbeat_beat(stepper->team->heartbeat);
    }
    return STATUS_OK;
}

static void copy_back(const Copies *copies)
{
    Backend *backend = &copies->stepper->backend;
    for (int slot = 0; slot < backend->arrays->plan->slots; slot++) {
        if (!copies->before[slot])
            continue;
        backend->ops->write(backend, slot, copies->box, copies->before[slot]);
        backend->ops->fill_ghosts(backend, slot, copies->shard);
        heartbeat_beat(copies->stepper->team->heartbeat);
    }
    inputs_forget(&copies->stepper->inputs);
}

/* All parts count as the clock's step, so that they read its frame of an input that is fed. */
static Status step_in_parts(Stepper *stepper, Clock clock, double dt, int parts, Error *error)
{
    clock.dt_step = clock.step;
    for (int part = 0; part < parts; part++) {
        clock.dt_time = clock.time + dt * part / parts;
        TRY(stepper_advance(stepper, &clock, 1, dt / parts, error));
    }
    clock.time += dt;
    return stepper_observe(stepper, &clock, error);
}

static void raise_to(float *largest, const float *values, int64_t count)
{
    const float magnitude = float_of(bits_largest_magnitude(values, count));
    *largest = isnan(magnitude) ? INFINITY : fmaxf(*largest, magnitude);
}

/* Sums the second differences along each axis on which a cell of the row has two neighbours. */
VECTORISED static void find_curvature(const Copies *copies, int field, Box row, float *restrict sum)
{
    const Box box = copies->box;
    const int64_t start = box_index(box, row.lo[0], row.lo[1], row.lo[2]);
    const float *before = copies->before[field] + start, *after = copies->after[field] + start;
    memset(sum, 0, (size_t)box_length(row, 0) * sizeof *sum);
    for (int64_t axis = 0, next = 1; axis < 3; next *= box_length(box, (int)axis++)) {
        Box inner = box;
        inner.lo[axis]++;
        inner.hi[axis]--;
        inner = box_intersect(inner, row);
        for (int64_t i = inner.lo[0] - row.lo[0], end = i + box_count(inner); i < end; i++)
            sum[i] += fabsf((after[i - next] - before[i - next]) - 2 * (after[i] - before[i]) +
                            (after[i + next] - before[i + next]));
    }
}

typedef struct Sums {
    ExactSum difference, magnitude;
} Sums;

static void merge_sums(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    exact_sum_merge(&((Sums *)into)->difference, &((const Sums *)from)->difference);
    exact_sum_merge(&((Sums *)into)->magnitude, &((const Sums *)from)->magnitude);
}

VECTORISED static void compare_row(const Copies *copies, int field, Box row, StepError *found,
                                   Sums *sums)
{
    const int64_t length = box_length(row, 0);
    const float *whole =
        copies->after[field] + box_index(copies->box, row.lo[0], row.lo[1], row.lo[2]);
    float *values = copies->row;
    for (int64_t i = 0; i < length; i++)
        values[i] -= whole[i];
    raise_to(&found->difference[field], values, length);
    raise_to(&found->magnitude[field], whole, length);
    if (!copies->has_curvature)
        return;
    exact_sum_add(&sums->difference, values, length);
    for (int64_t i = 0; i < length; i++)
        values[i] = fabsf(whole[i]);
    exact_sum_add(&sums->magnitude, values, length);
    find_curvature(copies, field, row, values);
    raise_to(&found->curvature[field], values, length);
}

static Status compare(const Copies *copies, int field, StepError *found, Error *error)
{
    Sums sums = {0};
    Backend *backend = &copies->stepper->backend;
    const int64_t length = box_length(copies->shard, 0);
    for (int64_t first = 0; first < box_count(copies->shard); first += length) {
        const Box row = box_run(copies->shard, first, length);
        backend->ops->read(backend, compared_slot(backend->arrays->plan, field), row, copies->row);
        compare_row(copies, field, row, found, &sums);
        heartbeat_beat(copies->stepper->team->heartbeat);
    }
    TRY(team_reduce(copies->stepper->team, &sums, sizeof sums, merge_sums, error));
    found->drift[field] = (float)(fabs(exact_sum_value(&sums.difference)) /
                                  (exact_sum_value(&sums.magnitude) + FLT_MIN));
    return STATUS_OK;
}

static Status step_twice(Copies *copies, const Clock *clock, double dt, StepError *found,
                         Error *error)
{
    Stepper *stepper = copies->stepper;
    Team *team = stepper->team;
    const Error failure = stepper->failure;
    const Onset onset = stepper->onset;
    TRY(team_agree(team, make_copies(copies, error), error));
    TRY(copy_out(copies, false, error));
    TRY(step_in_parts(stepper, *clock, dt, 1, error));
    TRY(copy_out(copies, true, error));
    copy_back(copies);
    TRY(step_in_parts(stepper, *clock, dt, 2, error));
    for (int field = 0; field < CURLEW_MAX_FIELDS; field++)
        if (slots_have(copies->fields, field))
            TRY(compare(copies, field, found, error));
    copy_back(copies);

    /* These steps may pass the end of the run, where an input need not be defined. */
    found->unknown = stepper->failure.status != STATUS_OK;
    stepper->failure = failure;
    TRY(stepper_observe(stepper, clock, error));
    stepper->onset = onset;
    stepper->inputs.rejected = 0; /* they have been counted */
    return team_reduce(team, found, sizeof *found, team_keep_largest_floats, error);
}

Status step_error_measure(Stepper *stepper, const Clock *clock, double dt, bool of_grid,
                          StepError *found, Error *error)
{
    Copies copies = {stepper, step_fields(stepper->config), of_grid};
    *found = (StepError){0};
    stepper->in_trial = true;
    const Status status = step_twice(&copies, clock, dt, found, error);
    stepper->in_trial = false;
    for (int slot = 0; slot < CURLEW_MAX_SLOTS; slot++) {
        pages_free(copies.before[slot], copies.bytes);
        pages_free(copies.after[slot], copies.bytes);
    }
    free(copies.row);
    return status;
}
