/* Judges trial steps.
 *
 * The stable step falls with the spacing, and so does its error in whatever the grid carries or
 * diffuses. That does not hold for drag, reactions and long waves, whose time scale is the stable
 * step of a grid with a single cell. Trials are needed only where the step is not small beside it.
 */
#include "src/engine/trials.h"

#include <float.h>
#include <string.h>

/* The error of a second-order grid, as a share of a StepError's curvature. */
static const double GRID_ERROR = 0.25;

/* An error of this share in a field's total comes from its reactions, and the grid is no excuse. */
static const double MOST_DRIFT = 7e-4;

/* Growth by this share of a field's largest magnitude in one step is an inflow that sets in. */
static const double SUDDEN = 0.1;

/* Models take steps of up to about this many times the inverse of their fastest rate. */
static const double STABLE_RADIANS = 1.5;

/* A nonlinear model has no step that is always safe. Its steps may be this share of the time that
 * has passed, so that a rate which jumps cannot stall the run. */
static const double LEAST_SHARE = 1e-4;

/* A field that starts from 0 errs by much of itself in its first step, however short. That shortens
 * a nonlinear model's step only down to this share. */
static const double FROM_REST = 0x1p-10;

/* The range of a field is moving if an end of it shifts by this share between checks. */
static const double NEW_VALUES = 0.02;

/* A change of this share in the stable step of a nonlinear model calls for a trial. */
static const double NOTABLE = 0.05;

/* An oscillation that passes through 0 is at least this many times as large as one step of it. */
static const double SWING = 20;

Status trials_measure(const Choice *choice, double dt, int64_t steps, StepError *found,
                      Error *error)
{
    Epoch *epoch = choice->epoch;
    TIMED_AS(&epoch->job->timers, SPENT_VERIFY);
    const Clock *clock = choice->clock;
    Shard *cells = epoch->unmirrored ? replicas_base(epoch->unmirrored) : NULL;
    epoch->cells_overwritten |= cells != NULL;
    const Plan *plan = &choice->config->plan;
    const bool of_grid = plan->captures_shocks || (choice->lenient && !step_is_strict(plan));
    Status status =
        step_error_measure(&epoch->stepper, cells, clock, dt, steps, of_grid, found, error);
    bool beyond_limit = false;
    for (int field = 0; field < choice->config->model->field_count; field++)
        beyond_limit |= fmax(found->difference[field], found->magnitude[field]) > clock->limit;
    if (status == STATUS_OK && beyond_limit)
        status =
            step_error_measure(&epoch->stepper, cells, clock, dt, steps, of_grid, found, error);
    return status;
}

/* The components of a velocity share one size, so that one which is only rounding does not count.
 */
static double vector_size(const Choice *choice, const StepError *found, int field)
{
    const Model *model = choice->config->model;
    double largest = 0;
    bool is_component = false;
    for (int axis = 0; axis < 3 && !model->classic; axis++) {
        const int other = model->vector[axis] ? model_field(model, model->vector[axis]) : -1;
        is_component |= other == field;
        if (other >= 0)
            largest = fmax(largest, fmax(choice->magnitude[other], found->magnitude[other]));
    }
    return is_component ? largest : 0;
}

/* What a field's error is relative to. No stable step keeps an implicit one short, so a small
 * signal on a large background, such as a temperature in kelvin, would be lost beside the
 * magnitude. */
static double size_of(const Choice *choice, const StepError *found, int field)
{
    const Config *config = choice->config;
    const double before = choice->magnitude[field], after = found->magnitude[field];
    const double swing = leaps(config) ? SWING * fabs(after - before) : 0;
    const double magnitude =
        fmax(fmax(before, after), fmax(swing, vector_size(choice, found, field)));
    if (!config->plan.implicit)
        return magnitude;
    const double *first = found->range[0][field], *last = found->range[1][field];
    const double spread = fmax(first[0] + first[1], last[0] + last[1]);
    const double shift = fmax(fabs(last[0] - first[0]), fabs(last[1] - first[1]));
    const double noise = config_solver_tolerance(config) / choice->tolerance * magnitude;
    return fmin(magnitude, fmax(spread, SWING * shift) + noise);
}

double trials_excess(const Choice *choice, const StepError *found, double tolerance)
{
    /* The two halves keep this share of the whole step's error. */
    const Plan *plan = &choice->config->plan;
    const double kept = ldexp(1, -step_order(plan));
    const bool wide = choice->config->model->wide;
    const double least = choice->config->setup.flushes ? 8 * real_tiny(wide) : real_least(wide);
    double largest = 0;
    for (int field = 0; field < choice->config->model->field_count && !found->unknown; field++) {
        if (isinf(found->difference[field]))
            return INFINITY;
        if (plan->nonlinear && !plan->implicit && choice->magnitude[field] == 0 &&
            choice->dt < FROM_REST * choice->longest)
            continue;
        const bool excused = (choice->lenient || plan->captures_shocks) &&
                             found->drift[field] / (1 - kept) < MOST_DRIFT;
        const double allowed =
            (tolerance + 2 * real_epsilon(wide)) * size_of(choice, found, field) +
            excused * GRID_ERROR * found->curvature[field] + least;
        largest = fmax(largest, found->difference[field] / (1 - kept) / allowed);
    }
    return largest;
}

/* Converges on root^3 = x or root^5 = x. Unlike pow, square roots give the same bits with every
 * library. */
static double odd_root(double x, int power)
{
    double root = 1;
    for (int term = 0; term < 16; term++)
        root = power == 3 ? sqrt(x / root) : sqrt(sqrt(x / root));
    return x > 0 && isfinite(x) ? root : x;
}

/* The error of a step goes with this power of its length: its order plus 1. */
static double error_root(const Choice *choice, double error)
{
    const int order = step_order(&choice->config->plan);
    return order % 2 == 0 ? odd_root(error, order + 1)
           : order == 3   ? sqrt(sqrt(error))
                          : sqrt(error);
}

/* The stable step of a box `scale` times as large that is a single cell. */
static double one_cell_dt(const Choice *choice, double scale)
{
    Setup setup = choice->config->setup;
    setup.grid.edges = NULL;
    for (int axis = 0; axis < setup.grid.dims; axis++) {
        setup.grid.spacing[axis] *= scale * (double)setup.grid.cells[axis];
        setup.grid.cells[axis] = 1;
    }
    return stability_limit(choice->config, &setup, choice->magnitude);
}

/* The step that meets the tolerance whatever the state is, so that none need be shorter. Without
 * time.tolerance, it need meet it only for what does not depend on the grid: the longest waves of
 * the box, and what goes on in a box so large that nothing crosses it. Through a solve, waves of
 * any length may be the fastest. */
static double safe_dt(const Choice *choice)
{
    const Config *config = choice->config;
    const double stable =
        config->time.tolerance > 0 || step_is_strict(&config->plan) || config->plan.solves > 0
            ? stability_dt(config, choice->magnitude)
            : fmax(one_cell_dt(choice, 1), one_cell_dt(choice, 1e6));
    /* A step of r radians errs by r^2 / 2, r^4 / 24 or r^5 / 120. */
    static const double factorial[] = {1, 1, 2, 6, 24, 120};
    const double radians =
        error_root(choice, factorial[step_order(&config->plan) + 1] * choice->tolerance);
    const double safe = radians / STABLE_RADIANS * stable;
    return (float)(config->plan.nonlinear ? fmin(safe, LEAST_SHARE * choice->clock->time) : safe);
}

/* The largest magnitude of a field's wall values of one kind. A gradient is per cell. Values that
 * vary have no bound. */
static double wall_value(const Config *config, int field, CurlewBoundaryKind kind)
{
    const Setup *setup = &config->setup;
    double largest = 0;
    for (int face = 0; face < 2 * setup->grid.dims; face++) {
        const CurlewBoundary *wall = &setup->boundary[field][face / 2][face % 2];
        const int64_t cell = face % 2 * (setup->grid.cells[face / 2] - 1);
        const double unit = kind == CURLEW_NEUMANN ? grid_width(&setup->grid, face / 2, cell) : 1;
        const bool varies = config->varying_faces[field] >> face & 1;
        if (wall->kind == kind && slots_have(step_fields(config), field))
            largest = varies ? INFINITY : fmax(largest, fabs(wall->value) * unit);
    }
    return largest;
}

/* Whether a wall drives a field on whose size the stable step depends. */
static bool walls_drive(const Choice *choice)
{
    const Config *config = choice->config;
    double larger[MAGNITUDES];
    memcpy(larger, choice->magnitude, sizeof larger);
    for (int field = 0; field < choice->config->model->field_count; field++)
        if (wall_value(config, field, CURLEW_DIRICHLET) + wall_value(config, field, CURLEW_NEUMANN))
            larger[field] = FLT_MAX;
    return stability_is_at_risk(config, choice->dt, larger);
}

/* Whether the step turns unsafe if the fields grow until the next check as they do in the trial.
 * Unless that growth is sudden, a lenient choice counts on no more than a gradient at a wall can
 * keep up. */
static bool outgrows(const Choice *choice, const StepError *found)
{
    const Config *config = choice->config;
    double coming[MAGNITUDES];
    memcpy(coming, choice->magnitude, sizeof coming);
    for (int field = 0; field < choice->config->model->field_count; field++) {
        const double growth = fmax(0, found->magnitude[field] - coming[field]);
        const bool gentle = choice->lenient && growth < SUDDEN * found->magnitude[field];
        const double most = gentle ? wall_value(config, field, CURLEW_NEUMANN) : INFINITY;
        coming[field] += growth + (double)(config->time.check_every - 1) * fmin(growth, most);
    }
    for (int d = 0; config->plan.nonlinear && d < config->model->diagnostic_count; d++) {
        double *value = &coming[MAGNITUDE_OF_DIAGNOSTIC + d];
        if (config->model->diagnostics[d].reduction == CURLEW_MAXIMUM)
            *value += (double)config->time.check_every * fmax(0, found->diagnostic[d] - *value);
    }
    return !found->unknown && stability_is_at_risk(config, choice->dt, coming);
}

/* A trial costs several steps. While nothing else calls for one, it is made at checks 0, 1, 2, 4
 * and so on to 64, and then at every 64th; for a nonlinear model, at every 8th. */
bool trials_are_due(const Choice *choice, bool anew)
{
    const Epoch *epoch = choice->epoch;
    const int64_t check = choice->clock->step / choice->config->time.check_every;
    if (choice->config->plan.accurate && choice->config->time.tolerance == 0)
        return false;
    const bool has_changed = fabs(choice->dt - choice->clock->dt) > NOTABLE * choice->dt;
    if (choice->config->plan.nonlinear && (has_changed || check % 8 == 0))
        return true;
    return anew || choice->clock->shortened || choice->config->plan.switches ||
           epoch->lookahead.any || choice->config->time.tolerance > 0 ||
           (check & (check - 1)) == 0 || check % 64 == 0;
}

/* A single step stands for those up to the next check, unless the fields are heading for values
 * that no cell has now. */
static bool explores(const Choice *choice, const StepError *found)
{
    const double steps = (double)choice->config->time.check_every;
    bool moves = false;
    for (int field = 0; field < choice->config->model->field_count; field++)
        for (int end = 0; end < 2; end++)
            moves |= fabs(found->range[1][field][end] - found->range[0][field][end]) *
                         (leaps(choice->config) ? steps * steps : steps) >
                     NEW_VALUES * choice->magnitude[field];
    return moves && choice->config->plan.switches && !found->unknown;
}

/* A threshold may lie among those values, so all the steps to the next check are tried. They are
 * short beside the time that has passed, so that they do not jump over a narrow range. */
static Status look_for_switches(Choice *choice, double safe, bool *passes, Error *error)
{
    const Clock *clock = choice->clock;
    const int64_t steps = choice->config->time.check_every;
    const double longest = (float)fmax(
        NEW_VALUES * clock->time, clock->step > 0 ? clock->dt : FROM_REST * choice->longest / 4);
    const double dt = fmin(choice->dt, longest);
    StepError found;
    TRY(trials_measure(choice, dt, steps, &found, error));
    *passes = dt <= safe || trials_excess(choice, &found, (double)steps * choice->tolerance) <= 1;
    choice->reason = *passes && dt == choice->dt ? choice->reason : "the fields";
    choice->dt = *passes ? dt : fmax(safe, dt / 4);
    return STATUS_OK;
}

Status trials_find_first(Choice *choice, Error *error)
{
    enum { RATIO_BITS = 5, TRIES = 12 };
    const double longest = choice->dt;
    double over = 0;
    for (int below = TRIES; below > 0 && over <= 1; below--) {
        StepError found;
        choice->dt = ldexp(longest, -RATIO_BITS * below);
        TRY(trials_measure(choice, choice->dt, 1, &found, error));
        over = trials_excess(choice, &found, choice->tolerance);
    }
    choice->dt = over <= 1 ? longest : choice->dt;
    return STATUS_OK;
}

Status trials_shorten(Choice *choice, Error *error)
{
    const double safe = safe_dt(choice),
                 least = (choice->config->plan.nonlinear ? 0x1p-90 : 0x1p-30) * choice->dt;
    const bool nonlinear = choice->config->plan.nonlinear;
    const bool driven = nonlinear || walls_drive(choice);
    while (choice->dt > least && (driven || choice->dt > safe)) {
        StepError found;
        TRY(trials_measure(choice, choice->dt, 1, &found, error));
        const double over = trials_excess(choice, &found, choice->tolerance);
        if (over > 1 && choice->dt > safe) {
            const double factor = fmax(0.1, 0.8 / error_root(choice, over));
            const double shorter = fmax(safe, (float)(factor * choice->dt)),
                         last = choice->clock->dt;
            const bool stays =
                leaps(choice->config) && last < choice->dt && over < 8 && shorter < 1.25 * last;
            choice->dt = stays ? last : shorter;
            choice->reason = "the fields";
        } else if (driven && outgrows(choice, &found)) {
            choice->dt /= 2;
            choice->reason = nonlinear ? "the fields" : "what enters through the walls";
            choice->for_stability = true;
        } else {
            bool passes = true;
            if (explores(choice, &found))
                TRY(look_for_switches(choice, safe, &passes, error));
            if (passes)
                break;
        }
    }
    return STATUS_OK;
}
