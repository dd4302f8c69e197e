/* Brings the halos and coefficients that the deck's formulas read up to date, has the interpreter
 * follow them on the host, and reduces their values over the workers. */
#include "src/engine/formulas.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS_PER_TICK = 256 };

struct Evaluator {
    Stepper *stepper;
    Backend host; /* with a device, this reads copies of its arrays */
    Interpreter history[MAX_FORMULAS], derived[MAX_FORMULAS], averages, spectra;
    int coefficients; /* formulas share those that have the same text */
    CoefficientValues *coefficient;
};

/* ---- Opening ---- */

static Status find_coefficient(Evaluator *evaluator, Coefficient wanted, int reach,
                               CoefficientValues **found, Error *error)
{
    const Stepper *stepper = evaluator->stepper;
    for (*found = evaluator->coefficient; *found < evaluator->coefficient + evaluator->coefficients;
         ++*found)
        if (strcmp((*found)->source.text, wanted.text) == 0)
            return STATUS_OK;
    evaluator->coefficients++;
    return coefficient_open(*found, stepper->config, wanted, stepper->arrays.patch.box, reach,
                            error);
}

static Status open_list(Evaluator *evaluator, const Formulas *list, int threads, int reach,
                        Interpreter *interpreter, Error *error)
{
    for (int i = 0; i < list->programs; i++) {
        const Program *program = list->program[i];
        TRY(interpreter_create(&interpreter[i], program, &evaluator->host, threads, error));
        for (int n = 0; n < program->parameters; n++)
            if (find_coefficient(evaluator, program->parameter[n], reach,
                                 &interpreter[i].parameter[n], error) != STATUS_OK)
                return error_context(error, "%s", list->at[i].where);
    }
    return STATUS_OK;
}

Status formulas_open(Stepper *stepper, Evaluator **evaluator, Error *error)
{
    BUSY_IN_SCOPE(stepper->team->heartbeat);
    const Config *config = stepper->config;
    const Formulas *history = &config->output.history, *derived = &config->output.derived;
    const Formulas *averages = &config->output.averages.of, *spectra = &config->output.spectra.of;
    Evaluator *made = *evaluator = allocate(1, sizeof *made, error);
    if (!made)
        return STATUS_FAILED;
    made->stepper = stepper;
    made->host = backend_on_cpu(&stepper->arrays, &stepper->tiler);
    made->coefficient = allocate((size_t)(history->count + derived->count + 2) * MAX_PARAMETERS,
                                 sizeof *made->coefficient, error);
    if (!made->coefficient)
        return STATUS_FAILED;
    const int reach =
        (int)max64(max64(history->reach, derived->reach), max64(averages->reach, spectra->reach));
    const int threads = stepper->tiler.threads;
    TRY(open_list(made, history, threads, reach, made->history, error));
    TRY(open_list(made, averages, threads, reach, &made->averages, error));
    TRY(open_list(made, spectra, 1, reach, &made->spectra, error));
    return open_list(made, derived, 1, reach, made->derived, error);
}

void formulas_close(Evaluator *evaluator)
{
    if (!evaluator)
        return;
    for (int i = 0; i < MAX_FORMULAS; i++) {
        interpreter_destroy(&evaluator->history[i]);
        interpreter_destroy(&evaluator->derived[i]);
    }
    interpreter_destroy(&evaluator->averages);
    interpreter_destroy(&evaluator->spectra);
    for (int i = 0; i < evaluator->coefficients; i++)
        coefficient_close(&evaluator->coefficient[i]);
    free(evaluator->coefficient);
    free(evaluator);
}

/* ---- Getting ready ---- */

static Status set_time(const Formulas *list, Interpreter *interpreter, double time, Error *error)
{
    for (int i = 0; i < list->programs; i++)
        for (int n = 0; n < list->program[i]->parameters; n++)
            if (coefficient_set_time(interpreter[i].parameter[n], time, error) != STATUS_OK)
                return error_context(error, "%s", list->at[i].where);
    return STATUS_OK;
}

static Status prepare(Stepper *stepper, const Formulas *list, Interpreter *interpreter, double time,
                      Error *error)
{
    TRY(team_agree(stepper->team, set_time(list, interpreter, time, error), error));
    if (list->halo_depth > 0)
        TRY(stepper_exchange_halos(stepper, list->reads_nearby, list->halo_depth, error));
    if (stepper->backend.ops->device)
        stepper->backend.ops->device->arrays_to_host(&stepper->backend, list->reads);
    return STATUS_OK;
}

Status formulas_prepare_joint(Evaluator *evaluator, const Formulas *list, double time,
                              const Interpreter **interpreter, Error *error)
{
    const bool averages = list == &evaluator->stepper->config->output.averages.of;
    Interpreter *own = averages ? &evaluator->averages : &evaluator->spectra;
    *interpreter = own;
    return prepare(evaluator->stepper, list, own, time, error);
}

/* ---- History ---- */

/* A reduction over some of the cells. */
typedef struct Partial {
    int64_t cells;
    double highest; /* of the values, or for a minimum of their negatives */
    WideSum sum;
    WideSum weights; /* for a mean along a stretched axis */
} Partial;

static void merge_partials(void *into, const void *from, size_t bytes)
{
    const Partial *part = from;
    for (Partial *all = into; all < (Partial *)into + bytes / sizeof *all; all++, part++) {
        all->cells += part->cells;
        all->highest = real_higher(all->highest, part->highest);
        wide_sum_merge(&all->sum, &part->sum);
        wide_sum_merge(&all->weights, &part->weights);
    }
}

/* The cells of this shard that a program is for. */
static Box cells_of(const FieldArrays *arrays, const Program *program)
{
    Box box = grid_box(&arrays->setup->grid);
    if (program->face >= 0) {
        const int axis = program->face / 2;
        box.lo[axis] = program->face % 2 ? box.hi[axis] - 1 : 0;
        box.hi[axis] = box.lo[axis] + 1;
    }
    return box_intersect(box, arrays->patch.box);
}

static Partial reduce_part(Evaluator *evaluator, const Interpreter *interpreter, int part)
{
    const Tiler *tiler = &evaluator->stepper->tiler;
    const int reduction = interpreter->program->reduction;
    const Box box = cells_of(tiler->arrays, interpreter->program);
    const int64_t end = box_count(box) * (part + 1) / tiler->threads;
    Partial partial = {0, -INFINITY};
    for (int64_t at = box_count(box) * part / tiler->threads, runs = 1; at < end; runs++) {
        const Box run = box_run(box, at, min64(INTERPRETER_RUN, end - at));
        Rows rows;
        interpreter_run(interpreter, part, run, &rows);
        double kept[INTERPRETER_RUN];
        int64_t count = rows.inside ? 0 : box_length(run, 0);
        for (int64_t i = 0; rows.inside && i < box_length(run, 0); i++)
            if (rows.inside[i] != 0)
                kept[count++] = rows.value[0][i];
        const double *values = rows.inside ? kept : rows.value[0];
        if (reduction == CURLEW_INTEGRAL || reduction == CURLEW_MEAN)
            wide_sum_add(&partial.sum, values, count);
        else if (count > 0)
            partial.highest =
                real_higher(partial.highest, reals_highest(values, true, count,
                                                           reduction == CURLEW_MINIMUM ? -1 : 1));
        if (reduction == CURLEW_MEAN && interpreter->program->weighs)
            wide_sum_add(&partial.weights, rows.inside, box_length(run, 0));
        partial.cells += count;
        at += box_length(run, 0);
        if (runs % RUNS_PER_TICK == 0)
            tiler->tick(tiler->context, part == 0);
    }
    return partial;
}

static double value_of(const Partial *all, const Program *program, const Grid *grid)
{
    double sum = wide_sum_value(&all->sum);
    if (program->reduction == CURLEW_INTEGRAL) {
        for (int axis = 0; axis < grid->dims; axis++)
            sum *= program->face >= 0 && axis == program->face / 2 ? 1 : grid->spacing[axis];
        return sum;
    }
    if (all->cells == 0 || isnan(all->highest))
        return NAN;
    if (program->reduction == CURLEW_MEAN)
        return sum / (program->weighs ? wide_sum_value(&all->weights) : (double)all->cells);
    return program->reduction == CURLEW_MINIMUM ? -all->highest : all->highest;
}

Status formulas_reduce(Evaluator *evaluator, double time, double *values, Error *error)
{
    Stepper *stepper = evaluator->stepper;
    const Formulas *list = &stepper->config->output.history;
    if (list->count == 0)
        return STATUS_OK;
    WATCHED_IN_SCOPE(stepper->team->heartbeat);
    TIMED_AS(stepper->timers, SPENT_OUTPUT);
    TRY(prepare(stepper, list, evaluator->history, time, error));
    Partial all[MAX_FORMULAS];
    for (int i = 0; i < list->count; i++)
        all[i] = (Partial){0, -INFINITY};
    const int parts = stepper->tiler.threads;
#pragma omp parallel for num_threads(parts) schedule(static)
    for (int part = 0; part < parts; part++)
        for (int i = 0; i < list->count; i++) {
            const Partial mine = reduce_part(evaluator, &evaluator->history[i], part);
#pragma omp critical(curlew_formulas)
            merge_partials(&all[i], &mine, sizeof mine);
        }
    TRY(team_reduce(stepper->team, all, (size_t)list->count * sizeof *all, merge_partials, error));
    for (int i = 0; i < list->count; i++)
        values[i] = value_of(&all[i], list->program[i], &stepper->config->setup.grid);
    return STATUS_OK;
}

/* ---- Derived fields ---- */

Status formulas_prepare_derived(Evaluator *evaluator, double time, Error *error)
{
    const Formulas *list = &evaluator->stepper->config->output.derived;
    return list->count > 0 ? prepare(evaluator->stepper, list, evaluator->derived, time, error)
                           : STATUS_OK;
}

/* Every NaN gets the same bits, since its sign can depend on where a run of cells begins. */
void formulas_show(Evaluator *evaluator, int field, Box run, void *values)
{
    const Config *config = evaluator->stepper->config;
    const int derived = field - config_first_formula(config);
    if (derived < 0) {
        backend_show(&evaluator->stepper->backend, field, run, values);
        return;
    }
    for (int64_t at = 0; at < box_length(run, 0); at += INTERPRETER_RUN) {
        const Box piece = box_run(run, at, INTERPRETER_RUN);
        Rows rows;
        interpreter_run(&evaluator->derived[derived], 0, piece, &rows);
        const double *value = rows.value[0];
        for (int64_t i = 0; i < box_length(piece, 0); i++)
            real_set(values, config->model->wide, at + i, isnan(value[i]) ? NAN : value[i]);
    }
}
