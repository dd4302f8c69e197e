/* Evaluates the signals of point sources at the times of a time block's passes. */
#include "src/engine/sources.h"

#include <stdlib.h>

/* As for the initial fields, a value this many times their size counts as unstable. */
static const double LIMIT_FACTOR = 1e6;

/* Each cell's share of a source is divided by that cell's own capacity. */
static Status divide_by_capacity(const Config *config, int field, PointSet *cells, Error *error)
{
    const Grid *grid = &config->setup.grid;
    Expr *capacity = NULL;
    Status status =
        expr_compile(config->model->fields[field].capacity, config->constants, &capacity, error);
    for (Point *point = cells->point; status == STATUS_OK && point < cells->point + cells->count;
         point++) {
        Box cell;
        for (int axis = 0; axis < 3; axis++) {
            cell.lo[axis] = (point->cell[axis] + grid->cells[axis]) % grid->cells[axis];
            cell.hi[axis] = cell.lo[axis] + 1;
        }
        double value = 1;
        status = expr_evaluate(capacity, grid, cell, 0, &value, error);
        point->weight /= value;
    }
    expr_free(capacity);
    return status;
}

Status sources_open(Sources *sources, const Config *config, const FieldArrays *arrays, Error *error)
{
    const size_t count = (size_t)config->sources.count;
    *sources = (Sources){config};
    if (count == 0)
        return STATUS_OK;
    if (!(sources->injection = allocate(1, sizeof(Injection), error)) ||
        !(sources->signal = (Expr **)allocate(count, sizeof(Expr *), error)) ||
        !(sources->impulse = allocate(MAX_PASSES * count, sizeof(double), error)))
        return error->status;
    for (size_t i = 0; i < count; i++)
        TRY(expr_compile(config->sources.signal[i].expression, config->constants,
                         &sources->signal[i], error));
    TRY(injection_create(sources->injection, arrays, config->sources.site, (int)count, error));
    for (int field = 0; field < config->model->field_count; field++)
        if (config->model->fields[field].capacity && sources->injection->cells[field].count > 0)
            TRY(divide_by_capacity(config, field, &sources->injection->cells[field], error));
    return STATUS_OK;
}

void sources_close(Sources *sources)
{
    for (int i = 0; sources->signal && i < sources->config->sources.count; i++)
        expr_free(sources->signal[i]);
    if (sources->injection)
        injection_destroy(sources->injection);
    free(sources->injection);
    free((void *)sources->signal);
    free(sources->impulse);
    *sources = (Sources){0};
}

static double signal_at(const Sources *sources, int source, double time, Error *failure)
{
    const Config *config = sources->config;
    double value = NAN;
    Error ignored;
    if (expr_evaluate(sources->signal[source], &config->setup.grid, (Box){{0}, {1, 1, 1}}, time,
                      &value, &ignored) == STATUS_OK &&
        isfinite(value))
        return value;
    if (failure->status == STATUS_OK)
        error_set(failure, STATUS_BAD_INPUT, "%s: is %s at t = %.6g",
                  config->sources.signal[source].where, isnan(value) ? "NaN" : "infinite", time);
    return 0;
}

static double volume_at(const Grid *grid, const double at[3])
{
    double volume = 1;
    for (int axis = 0; axis < grid->dims; axis++)
        volume *= grid_width(grid, axis, (int64_t)grid_locate(grid, axis, at[axis]));
    return volume;
}

static void tabulate(Sources *sources, const Pass *pass, const Intake *intake, double dt,
                     double *impulse, Error *failure)
{
    const Config *config = sources->config;
    const double time = pass->time + (intake->at - pass->stage->at) * dt;
    double leap[3];
    pass_leap(pass, dt, leap);
    for (int source = 0; source < config->sources.count; source++) {
        if (config->sources.site[source].field != intake->field)
            continue;
        const double signal = signal_at(sources, source, time, failure);
        impulse[source] = signal * (intake->leaps ? leap[2] : dt);
        const double span = (time + dt) * (intake->leaps ? dt : 1);
        sources->size = fmax(sources->size,
                             fabs(signal) * span /
                                 volume_at(&config->setup.grid, config->sources.site[source].at));
    }
}

void sources_tabulate(Sources *sources, TimeBlock *time_block, const Stage *step, double dt,
                      Error *failure)
{
    for (int p = 0; sources->injection && p < time_block->count; p++) {
        Pass *pass = &time_block->pass[p];
        if (pass->stage->outputs == 0)
            continue;
        const Intake *list = sources->injection->intake[pass->stage - step];
        double *impulse = sources->impulse + (ptrdiff_t)p * sources->config->sources.count;
        pass->impulse = impulse;
        for (const Intake *intake = list; intake->cells; intake++) {
            tabulate(sources, pass, intake, dt, impulse, failure);
            pass->intake = intake->cells->count > 0 ? list : pass->intake;
        }
    }
}

void sources_raise_limit(const Sources *sources, Clock *clock)
{
    if (sources->config->time.limit == 0)
        clock->limit = fmax(clock->limit, fmin(LIMIT_FACTOR * sources->size, DBL_MAX));
}
