#include "src/engine/step_error.h"

#include <float.h>
#include <stdlib.h>

int step_order(const CurlewPlan *plan)
{
    for (int s = 0; s < plan->step.count; s++)
        if (plan->step.stage[s].at > 0 && plan->step.stage[s].at < 1)
            return 3;
    return 1;
}

/* Errors add up. With these defaults, Euler's method misses a rate by 0.3%, and an undamped wave
 * loses 1% of its energy in some 60 periods of RK3. */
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

/* Dense copies of planes. Those that a slot does not need are NULL. */
typedef struct Copies {
    Stepper *stepper;
    Slots fields;
    bool has_curvature;
    Box shard, box;                  /* with `has_curvature`, the box has one cell of halo */
    float *before[CURLEW_MAX_SLOTS]; /* each slot of the state */
    float *after[CURLEW_MAX_SLOTS];  /* each of the fields, as it is shown */
    float *row;
} Copies;

static Status make_copies(Copies *copies, Error *error)
{
    const Planes *planes = &copies->stepper->planes;
    copies->has_curvature = plan_radius(planes->plan) > 0 && !plan_solver(planes->plan);
    copies->shard = copies->box = planes->patch.box;
    for (int axis = 0; axis < 3 && copies->has_curvature; axis++) {
        copies->box.lo[axis] -= planes->patch.joined[axis][0];
        copies->box.hi[axis] += planes->patch.joined[axis][1];
    }
    const size_t cells = (size_t)box_count(copies->box);
    for (int slot = 0; slot < planes->plan->slots; slot++) {
        if (planes->plan->slot[slot].word != CURLEW_NO_WORD && planes->plane[slot] &&
            !(copies->before[slot] = allocate(cells, sizeof(float), error)))
            return STATUS_FAILED;
        if (slots_have(copies->fields, slot) &&
            !(copies->after[slot] = allocate(cells, sizeof(float), error)))
            return STATUS_FAILED;
    }
    copies->row = allocate((size_t)box_length(copies->shard, 0), sizeof(float), error);
    return copies->row ? STATUS_OK : STATUS_FAILED;
}

static Status copy_out(const Copies *copies, bool after, Error *error)
{
    Stepper *stepper = copies->stepper;
    const CurlewPlan *plan = stepper->planes.plan;
    if (copies->has_curvature) {
        int depth[CURLEW_MAX_SLOTS];
        for (int slot = 0; slot < CURLEW_MAX_SLOTS; slot++)
            depth[slot] = slots_have(copies->fields, slot);
        halo_start(&stepper->halo, depth);
        TRY(halo_finish(&stepper->halo, error));
    }
    for (int slot = 0; slot < plan->slots; slot++) {
        float *copy = (after ? copies->after : copies->before)[slot];
        const int from = after && !copies->has_curvature ? plan->slot[slot].shown : slot;
        if (copy)
            stepper->backend.ops->read(&stepper->backend, from, copies->box, copy);
        pulse_beat(stepper->context.team->pulse);
    }
    return STATUS_OK;
}

static void copy_back(const Copies *copies)
{
    Backend *backend = &copies->stepper->backend;
    for (int slot = 0; slot < backend->planes->plan->slots; slot++) {
        if (!copies->before[slot])
            continue;
        backend->ops->write(backend, slot, copies->box, copies->before[slot]);
        backend->ops->fill_ghosts(backend, slot, copies->shard);
        pulse_beat(copies->stepper->context.team->pulse);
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

static void raise_to(float *largest, float value)
{
    const float magnitude = isnan(value) ? INFINITY : fabsf(value);
    *largest = magnitude > *largest ? magnitude : *largest;
}

/* Along each axis on which the cell has two neighbours. */
static float curvature_at(const Copies *copies, int field, const int64_t cell[3])
{
    const Box box = copies->box;
    const float *before = copies->before[field], *after = copies->after[field];
    const int64_t at = box_index(box, cell[0], cell[1], cell[2]);
    float sum = 0;
    for (int64_t axis = 0, next = 1; axis < 3; next *= box_length(box, (int)axis++))
        if (cell[axis] > box.lo[axis] && cell[axis] + 1 < box.hi[axis])
            sum += fabsf((after[at - next] - before[at - next]) - 2 * (after[at] - before[at]) +
                         (after[at + next] - before[at + next]));
    return sum;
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

static Status compare(const Copies *copies, int field, StepError *found, Error *error)
{
    Sums sums = {0};
    Backend *backend = &copies->stepper->backend;
    const int shown = copies->has_curvature ? field : backend->planes->plan->slot[field].shown;
    const int64_t length = box_length(copies->shard, 0);
    for (int64_t first = 0; first < box_count(copies->shard); first += length) {
        const Box row = box_run(copies->shard, first, length);
        const float *whole =
            copies->after[field] + box_index(copies->box, row.lo[0], row.lo[1], row.lo[2]);
        backend->ops->read(backend, shown, row, copies->row);
        for (int64_t i = 0; i < length; i++) {
            const int64_t cell[3] = {row.lo[0] + i, row.lo[1], row.lo[2]};
            copies->row[i] -= whole[i];
            raise_to(&found->difference[field], copies->row[i]);
            raise_to(&found->magnitude[field], whole[i]);
            if (copies->has_curvature)
                raise_to(&found->curvature[field], curvature_at(copies, field, cell));
        }
        exact_sum_add(&sums.difference, copies->row, length);
        for (int64_t i = 0; i < length; i++)
            copies->row[i] = fabsf(whole[i]);
        exact_sum_add(&sums.magnitude, copies->row, length);
        pulse_beat(copies->stepper->context.team->pulse);
    }
    TRY(team_reduce(copies->stepper->context.team, &sums, sizeof sums, merge_sums, error));
    found->drift[field] = (float)(fabs(exact_sum_value(&sums.difference)) /
                                  (exact_sum_value(&sums.magnitude) + FLT_MIN));
    return STATUS_OK;
}

static Status step_twice(Copies *copies, const Clock *clock, double dt, StepError *found,
                         Error *error)
{
    Stepper *stepper = copies->stepper;
    Team *team = stepper->context.team;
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

Status step_error_measure(Stepper *stepper, const Clock *clock, double dt, StepError *found,
                          Error *error)
{
    Copies copies = {stepper, step_fields(stepper->context.config)};
    *found = (StepError){0};
    stepper->in_trial = true;
    const Status status = step_twice(&copies, clock, dt, found, error);
    stepper->in_trial = false;
    for (int slot = 0; slot < CURLEW_MAX_SLOTS; slot++) {
        free(copies.before[slot]);
        free(copies.after[slot]);
    }
    free(copies.row);
    return status;
}
