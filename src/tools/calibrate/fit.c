/* The optimisers of a calibration: finite differences, AdamW and Levenberg-Marquardt steps, and the
 * search for each unknown's scale. */
#include "src/tools/calibrate/fit.h"

#include "kernels/base/cpu.h"
#include "src/solvers/adamw.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The fit has converged when its step is below this share of a standard error. */
static const double SHARE_OF_ERROR = 0.01;

static const double DAMPING_AFTER_FAILURE = 1e-3;

enum { MOST_RERUNS = 2 }; /* for one Jacobian */

static double clamp(const Unknown *unknown, double coordinate)
{
    return fmin(fmax(coordinate, unknown_coordinate(unknown, unknown->min)),
                unknown_coordinate(unknown, unknown->max));
}

static double misfit_of(const Observations *all, const double *predicted)
{
    double sum = 0;
    for (int64_t i = 0; i < all->count; i++) {
        const double residual = all->at[i].weight * (predicted[i] - all->at[i].value);
        sum += residual * residual;
    }
    return sqrt(sum / (double)all->count);
}

static void count_run(Search *fit, const Error *outcome)
{
    fit->state.runs++;
    if (outcome->status == STATUS_OK)
        return;
    fit->state.failed_runs++;
    fit->last_failure = *outcome;
}

/* ---- Derivatives ---- */

/* Predictions with one coordinate moved by `offset`; or the present ones, with an offset of 0. */
typedef struct Side {
    double offset;
    const double *predicted;
} Side;

/* Runs the perturbed points. One may need far shorter time steps, as beside a viscosity of 0. All
 * are then run again with its steps, the present point too. */
static Status run_neighbours(Search *fit, Batch *batch, Error *error)
{
    WorkerPool *pool = fit->pool;
    for (int round = 0;; round++) {
        batch->pacing = fit->state.pacing;
        TRY(pool_run_batch(pool, batch, error));
        int worst = 0;
        for (int i = 0; i < batch->trials; i++)
            worst = pool->outcome[i].dt_excess > pool->outcome[worst].dt_excess ? i : worst;
        if (pool->outcome[worst].dt_excess == 0 || round == MOST_RERUNS)
            return STATUS_OK;
        Pacing chosen;
        Status status =
            pool_try(pool, batch->value[worst], &batch->pacing, &chosen, fit->next, error);
        if (status == STATUS_OK)
            status = pool_try(pool, fit_present(fit)->value, &chosen, NULL, fit->next, error);
        if (status != STATUS_OK)
            return is_bad_point(status) ? STATUS_OK : status;
        memcpy(fit->predicted, fit->next,
               (size_t)pool->problem->observations.count * sizeof(double));
        fit->state.pacing = chosen;
        fit->state.runs += batch->trials + 2;
    }
}

/* Tries each unknown below and above its present value, as far as its bounds allow. */
static Status perturb(Search *fit, bool both_ways, Side side[][2], Error *error)
{
    const Problem *problem = fit->pool->problem;
    Batch batch = {0};
    Side *pending[MAX_TRIALS] = {0};
    for (int u = 0; u < problem->unknowns; u++) {
        const Unknown scaled = fit_unknown(fit, u), *unknown = &scaled;
        const double here = fit->state.coordinate[u];
        const double far = fit->tolerances->difference *
                           unknown_difference_share(unknown, fit_present(fit)->value[u]);
        const double there[2] = {clamp(unknown, here - far), clamp(unknown, here + far)};
        const int wider = there[1] - here > far / 2;
        for (int way = 0; way < 2; way++) {
            side[u][way] = (Side){0, fit->predicted};
            if (there[way] == here || (!both_ways && way != wider))
                continue;
            side[u][way].offset = there[way] - here;
            memcpy(batch.value[batch.trials], fit_present(fit)->value, sizeof batch.value[0]);
            batch.value[batch.trials][u] = unknown_value(unknown, there[way]);
            pending[batch.trials++] = &side[u][way];
        }
    }
    TRY(run_neighbours(fit, &batch, error));
    for (int i = 0; i < MAX_TRIALS && pending[i]; i++) {
        count_run(fit, &fit->pool->outcome[i].error);
        if (fit->pool->outcome[i].error.status == STATUS_OK)
            pending[i]->predicted = fit->pool->predicted + i * problem->observations.count;
        else
            pending[i]->offset = 0;
    }
    return STATUS_OK;
}

/* Sets `squares`. Where a trial on one side fails, the difference is taken on the other. */
static Status linearise(Search *fit, bool both_ways, Error *error)
{
    const Problem *problem = fit->pool->problem;
    const Observations *all = &problem->observations;
    const int n = problem->unknowns;
    Side side[MAX_UNKNOWNS][2] = {{{0}}};
    TRY(perturb(fit, both_ways, side, error));
    double per_span[MAX_UNKNOWNS] = {0};
    for (int u = 0; u < n; u++) {
        const double span = side[u][1].offset - side[u][0].offset;
        per_span[u] = span > 0 ? 1 / span : 0;
        if (span == 0 && both_ways)
            return FAIL(error, STATUS_UNSTABLE, "every trial close to %s = %.7g fails: %.700s",
                        problem->unknown[u].key, fit_present(fit)->value[u],
                        fit->last_failure.message);
    }
    Squares *squares = &fit->squares;
    memset(squares, 0, sizeof *squares);
    squares->tolerances = fit->tolerances;
    squares->unknowns = n;
    for (int64_t i = 0; i < all->count; i++) {
        const double weight = all->at[i].weight, predicted = fit->predicted[i];
        double row[MAX_UNKNOWNS];
        for (int u = 0; u < n; u++)
            row[u] = weight * (side[u][1].predicted[i] - side[u][0].predicted[i]) * per_span[u];
        const double size = weight * fmax(fabs(predicted), fabs(all->at[i].value));
        squares_add(squares, (int)all->at[i].field, weight * (predicted - all->at[i].value), size,
                    row);
    }
    for (int u = 0; u < n; u++) {
        const double value = fit_present(fit)->value[u], slope = squares->all.gradient[u];
        squares->noise[u] = fit->tolerances->rounding * sqrt(squares->all.size) * per_span[u];
        squares->held[u] = (value == problem->unknown[u].min && slope >= 0) ||
                           (value == problem->unknown[u].max && slope <= 0);
    }
    return STATUS_OK;
}

/* ---- Steps ---- */

typedef enum Effect { EFFECT_BETTER, EFFECT_WORSE, EFFECT_FAILED } Effect;

typedef struct Candidate {
    Iterate iterate;
    double coordinate[MAX_UNKNOWNS];
    Pacing pacing;
    Effect effect;
} Candidate;

/* Runs the point that is `step` away, within the bounds. Its predictions are left in `next`. */
static Status run_candidate(Search *fit, Method method, const double *step, Candidate *candidate,
                            Error *error)
{
    const Problem *problem = fit->pool->problem;
    FitState *state = &fit->state;
    Iterate *iterate = &candidate->iterate;
    *candidate = (Candidate){{method}, .effect = EFFECT_FAILED};
    for (int u = 0; u < problem->unknowns; u++) {
        const Unknown unknown = fit_unknown(fit, u);
        candidate->coordinate[u] = clamp(&unknown, state->coordinate[u] + step[u]);
        iterate->value[u] = unknown_value(&unknown, candidate->coordinate[u]);
    }
    error->status =
        pool_try(fit->pool, iterate->value, &state->pacing, &candidate->pacing, fit->next, error);
    if (error->status != STATUS_OK && !is_bad_point(error->status))
        return error->status;
    count_run(fit, error);
    if (error->status != STATUS_OK)
        return STATUS_OK;
    iterate->runs = state->runs;
    iterate->misfit = misfit_of(&problem->observations, fit->next);
    const bool better = state->iterates == 0 || iterate->misfit < fit_present(fit)->misfit;
    candidate->effect = better ? EFFECT_BETTER : EFFECT_WORSE;
    return STATUS_OK;
}

static void move_to(Search *fit, const Candidate *candidate)
{
    FitState *state = &fit->state;
    memcpy(fit->predicted, fit->next,
           (size_t)fit->pool->problem->observations.count * sizeof(double));
    memcpy(state->coordinate, candidate->coordinate, sizeof state->coordinate);
    state->pacing = candidate->pacing;
    state->iterate[state->iterates++] = candidate->iterate;
}

/* Moves by `step` if that lowers the misfit. */
static Status try_step(Search *fit, Method method, const double *step, Effect *effect, Error *error)
{
    Candidate candidate;
    TRY(run_candidate(fit, method, step, &candidate, error));
    *effect = candidate.effect;
    if (*effect == EFFECT_BETTER)
        move_to(fit, &candidate);
    return STATUS_OK;
}

/* One AdamW step on the misfit divided by the first misfit, which has no units. There is no weight
 * decay: that would pull the answer towards the start. */
static Status try_adamw(Search *fit, Error *error)
{
    const Problem *problem = fit->pool->problem;
    FitState *state = &fit->state;
    TRY(linearise(fit, false, error));
    const Sums *all = &fit->squares.all;
    const double scale = (double)all->count * fit_present(fit)->misfit * state->iterate[0].misfit;
    float gradient[MAX_UNKNOWNS] = {0}, moved[MAX_UNKNOWNS] = {0};
    for (int u = 0; u < problem->unknowns; u++)
        if (squares_has_effect(&fit->squares, u) && scale > 0)
            gradient[u] = (float)fmax(-1e15, fmin(all->gradient[u] / scale, 1e15));
    adamw_update(cpu_best_isa(), (AdamwRule){0.9, 0.999, 1e-8, problem->learning_rate, 0},
                 state->iterates, (AdamwArrays){moved, gradient, state->m, state->v}, 0,
                 problem->unknowns);
    double step[MAX_UNKNOWNS];
    for (int u = 0; u < MAX_UNKNOWNS; u++)
        step[u] = moved[u];
    Effect effect;
    return try_step(fit, METHOD_ADAMW, step, &effect, error);
}

/* Whether the step is no longer than `length`, or than so many standard errors. Its length in
 * standard errors is the root of its predicted fall over the residuals' variance. */
static bool step_is_below(const Search *fit, const double *step, double predicted_fall,
                          double length, double errors)
{
    const Sums *all = &fit->squares.all;
    double longest = 0;
    for (int u = 0; u < fit->squares.unknowns; u++)
        longest = fmax(longest, fabs(step[u]));
    return !(longest > length &&
             predicted_fall * (double)all->count > errors * errors * all->squares);
}

static Status try_squares(Search *fit, Error *error)
{
    FitState *state = &fit->state;
    const double shortest = fit->tolerances->shortest_step, rounding = fit->tolerances->rounding;
    TRY(linearise(fit, true, error));
    double full[MAX_UNKNOWNS] = {0}, step[MAX_UNKNOWNS] = {0};
    const double fall = squares_full_step(&fit->squares, full);
    if (step_is_below(fit, full, fall, shortest, SHARE_OF_ERROR))
        fit->ending = ENDING_CONVERGED;
    else if (state->iterates > fit->pool->problem->iterations)
        fit->ending = ENDING_OUT_OF_ITERATIONS;
    if (fit->ending != ENDING_NONE)
        return STATUS_OK;
    const Method method = fit->tolerances == tolerances_of(true) ? METHOD_REFINE : METHOD_SQUARES;
    bool blocked = false;
    double damping = fmax(state->damping, fit->tolerances->least_damping);
    double predicted_fall = 0;
    squares_step(&fit->squares, damping, step);
    do {
        Effect effect;
        TRY(try_step(fit, method, step, &effect, error));
        if (effect == EFFECT_BETTER) {
            state->damping = damping / 100;
            return STATUS_OK;
        }
        blocked |= effect == EFFECT_FAILED;
        damping = fmax(10 * damping, DAMPING_AFTER_FAILURE);
        predicted_fall = squares_step(&fit->squares, damping, step);
    } while (!step_is_below(fit, step, predicted_fall, shortest, SHARE_OF_ERROR));
    /* No step helps, since rounding hides the last of the descent. That counts as convergence
     * unless the full step is still long. */
    if (step_is_below(fit, full, fall, 100 * shortest, 50 * SHARE_OF_ERROR) ||
        fall <= rounding * rounding * fit->squares.all.size)
        fit->ending = ENDING_CONVERGED;
    else
        fit->ending = blocked ? ENDING_BLOCKED : ENDING_ROUGH;
    return STATUS_OK;
}

/* ---- Scales ---- */

static const double SMALLEST_SCALE = 1e-30, LARGEST_SCALE = 1e30;

enum {
    MOST_RESCALINGS = 8, /* in one iteration */
    DECADES_DOWN = 12,
    COST_LIMIT = 8, /* a scan stops at a run with so many times the steps */
    FEW_STEPS = 128
};

static void set_scale(Search *fit, int u, double scale)
{
    fit->state.scale[u] = scale;
    const Unknown unknown = fit_unknown(fit, u);
    fit->state.coordinate[u] = unknown_coordinate(&unknown, fit_present(fit)->value[u]);
    fit->state.damping = 0;
}

/* A value far below its scale has been found only roughly, by differences that were too wide. The
 * new scale leaves those differences a thousand times their rounding. */
static bool shrink_scale(Search *fit, int u)
{
    const Unknown unknown = fit_unknown(fit, u);
    const double scale = unknown_scale(&unknown);
    const double rounding = fit->squares.noise[u] / sqrt(fit->squares.all.curvature[u][u]);
    const double finer = fmax(fabs(fit_present(fit)->value[u]), 1000 * rounding * scale);
    if (unknown_is_logarithmic(&unknown) || finer > scale / 10 || finer < SMALLEST_SCALE)
        return false;
    set_scale(fit, u, finer);
    return true;
}

/* Tries `value` and its multiples by `factor` until the misfit changes. It moves there if that is
 * better, and otherwise has at least learnt the scale at which the unknown acts. */
static Status scan(Search *fit, int u, double value, double factor, bool *found, Error *error)
{
    const Unknown unknown = fit_unknown(fit, u);
    const Sums *all = &fit->squares.all;
    const double misfit = fit_present(fit)->misfit;
    const double notable =
        1e-3 * misfit + fit->tolerances->notable * sqrt(all->size / (double)all->count);
    double step[MAX_UNKNOWNS] = {0};
    for (int decade = 0; factor > 1 ? fabs(value) < LARGEST_SCALE : decade < DECADES_DOWN;
         decade++) {
        const double further =
            clamp(&unknown, unknown_coordinate(&unknown, value)) - fit->state.coordinate[u];
        if (further == step[u]) /* on a bound */
            break;
        step[u] = further;
        Candidate probe = {0};
        TRY(run_candidate(fit, METHOD_SCAN, step, &probe, error));
        if (probe.effect == EFFECT_FAILED)
            break;
        if (fabs(probe.iterate.misfit - misfit) > notable) {
            const bool better = probe.effect == EFFECT_BETTER;
            const double scale = fabs(probe.iterate.value[u]) * (better ? 1 : 10);
            if (better)
                move_to(fit, &probe);
            *found = better ||
                     (!unknown_is_logarithmic(&unknown) && scale > 2 * unknown_scale(&unknown));
            if (*found)
                set_scale(fit, u, scale);
            break;
        }
        if (probe.pacing.most_steps > COST_LIMIT * max64(fit->state.pacing.most_steps, FEW_STEPS))
            break;
        value *= factor;
    }
    return STATUS_OK;
}

/* An unknown with no effect here may have one some decades down or up, or with the other sign. */
static Status look_for_effect(Search *fit, int u, bool *found, Error *error)
{
    const Unknown unknown = fit_unknown(fit, u);
    const double value = fit_present(fit)->value[u];
    const double up = copysign(fmax(10 * fabs(value), unknown_scale(&unknown) / 1000), value);
    if (value != 0)
        TRY(scan(fit, u, value / 10, 0.1, found, error));
    if (!*found)
        TRY(scan(fit, u, up, 10, found, error));
    return *found ? STATUS_OK : scan(fit, u, -up, 10, found, error);
}

/* Resumes the search if the scale of an unknown was wrong. It may add an iterate. */
static Status check_scales(Search *fit, Error *error)
{
    const Problem *problem = fit->pool->problem;
    bool changed = false;
    for (int u = 0; u < problem->unknowns; u++)
        changed |= squares_has_effect(&fit->squares, u) && shrink_scale(fit, u);
    for (int u = 0; !changed && u < problem->unknowns; u++) {
        if (squares_has_effect(&fit->squares, u))
            continue;
        if (fit->state.iterates > problem->iterations) {
            fit->ending = ENDING_OUT_OF_ITERATIONS;
            return STATUS_OK;
        }
        TRY(look_for_effect(fit, u, &changed, error));
    }
    fit->ending = changed ? ENDING_NONE : fit->ending;
    return STATUS_OK;
}

/* ---- The search ---- */

Status fit_create(Search *fit, WorkerPool *pool, Error *error)
{
    const size_t count = (size_t)pool->problem->observations.count;
    *fit = (Search){.pool = pool,
                    .tolerances = tolerances_of(false),
                    .predicted = allocate(count, sizeof(double), error),
                    .next = allocate(count, sizeof(double), error)};
    return fit->predicted && fit->next ? STATUS_OK : STATUS_FAILED;
}

void fit_destroy(Search *fit)
{
    free(fit->predicted);
    free(fit->next);
}

Status fit_begin(Search *fit, Error *error)
{
    if (fit->state.iterates > 0)
        return pool_try(fit->pool, fit_present(fit)->value, &fit->state.pacing, NULL,
                        fit->predicted, error);
    Effect effect;
    TRY(try_step(fit, METHOD_START, (double[MAX_UNKNOWNS]){0}, &effect, error));
    if (effect == EFFECT_BETTER)
        return STATUS_OK;
    if (fit->last_failure.status == STATUS_BAD_INPUT)
        return FAIL(error, STATUS_BAD_INPUT, "%s", fit->last_failure.message);
    return FAIL(
        error, STATUS_UNSTABLE,
        "the run is unstable at the starting values: %.700s. Give other starts, or a smaller "
        "time.dt",
        fit->last_failure.message);
}

/* Adds an iterate by least squares or a scan, or else sets `ending`. */
static Status descend(Search *fit, Error *error)
{
    const int64_t iterates = fit->state.iterates;
    for (int round = 0; fit->state.iterates == iterates && fit->ending == ENDING_NONE; round++) {
        TRY(try_squares(fit, error));
        if (fit->ending == ENDING_NONE || fit->ending == ENDING_OUT_OF_ITERATIONS)
            break;
        if (round == MOST_RESCALINGS) {
            fit->ending = ENDING_ROUGH;
            break;
        }
        TRY(check_scales(fit, error));
    }
    return STATUS_OK;
}

static bool has_refined(const FitState *state)
{
    for (int64_t i = 0; i < state->iterates; i++)
        if (state->iterate[i].method == METHOD_REFINE)
            return true;
    return false;
}

Status fit_advance(Search *fit, Error *error)
{
    const Problem *problem = fit->pool->problem;
    const int64_t iterates = fit->state.iterates;
    const Tolerances *own = tolerances_of(problem->config->model->wide);
    fit->tolerances = tolerances_of(has_refined(&fit->state));
    if (fit_present(fit)->method < METHOD_SQUARES &&
        iterates <= min64(problem->adamw_steps, problem->iterations))
        TRY(try_adamw(fit, error));
    if (fit->state.iterates == iterates)
        TRY(descend(fit, error));
    if (fit->ending == ENDING_NONE || fit->tolerances == own)
        return STATUS_OK;
    fit->tolerances = own;
    fit->ending = ENDING_NONE;
    return descend(fit, error);
}
