/* Shortens the time step where an input f(t) changes too fast for it.
 *
 * A step integrates f by a quadrature rule. Euler's rule errs by dt times half the change of f
 * in the step; a rule of higher order errs only by the part of that which is not smooth.
 * Interval arithmetic bounds this error for a block of steps, at a sample of the cells where f
 * changes.
 *
 * The worst step, which may hold a jump, must err by a small share of f's integral over nearby
 * times, and the others by that share of its integral over as many steps. Nearby times include
 * later ones, at half weight, so the faint tail of a pulse needs no short steps. Once an input
 * has built up, its past decides, and time.end has no effect.
 *
 * An input's zero may mean nothing, as that of a temperature does. So the same must hold of what it
 * has gained since the start, and of what it gains from now on. */
#include "src/engine/lookahead.h"

#include "src/engine/stability.h"
#include "src/engine/step_error.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_CELLS = 16, SHORTEST_BLOCK = 100, FIRST_PIECE = 25 };

/* The error allowed with the default tolerance, as a share of what an input adds. Like the error of
 * Euler's method, it goes with the square root of the error in one step. */
static const double SHARE = 0.0025;

/* The waves that a smooth input sends out err by about this many times as much as its integral, by
 * the next check. Only then can a trial step see them. */
static const double WAVE_ERROR = 30;

/* How many steps away the size of an input counts. */
static const double HORIZON = 1e5;

/* A change of less than this share of an input's level need not be followed. */
static const double FAINT = 1e-6;

/* The shortest step, as a share of the time or of the step first tried. The clock has 15 digits. */
static const double FINEST = 1e-10;

Status lookahead_open(Lookahead *lookahead, const Config *config, Error *error)
{
    *lookahead = (Lookahead){config};
    lookahead->any = config->watches > 0;
    lookahead->of = (ExprBounds **)allocate((size_t)config->watches + 1, sizeof(void *), error);
    if (!lookahead->of)
        return STATUS_FAILED;
    for (int i = 0; i < config->watches; i++)
        if (expr_bounds_compile(config->watched[i].expression, config->constants, &lookahead->of[i],
                                error) != STATUS_OK)
            return error_context(error, "%s", config->watched[i].where);
    return STATUS_OK;
}

void lookahead_close(Lookahead *lookahead)
{
    for (int i = 0; lookahead->of && i < lookahead->config->watches; i++)
        free(lookahead->of[i]);
    free((void *)lookahead->of);
    *lookahead = (Lookahead){0};
}

/* One input during a block of steps. */
typedef struct Block {
    const Config *config;
    ExprBounds *input;
    const Places *places;
    double time, dt;
    int64_t steps;
    bool centred; /* as in Watched */
    Box cell[SAMPLE_CELLS];
    double level[SAMPLE_CELLS]; /* from which the size in each is counted */
} Block;

/* From step `first` of the block to step `last`, which may lie outside it. */
static Interval bounds_in(const Block *block, Box box, double first, double last)
{
    return expr_bounds(block->input, &block->places->grid, box, block->time + first * block->dt,
                       block->time + last * block->dt);
}

static double least_size(const Block *block, int sample, Interval f)
{
    const double level = block->level[sample];
    return interval_least(interval_subtract(f, interval_exact(level))) + FAINT * fabs(level);
}

/* A single place is its own sample. */
static int sample_size(const Block *block)
{
    return box_count(block->places->box) == 1 ? 1 : SAMPLE_CELLS;
}

/* Halves its places down to one cell, with odds in proportion to the change in each half. `draw` is
 * from 0 to 1, and evenly spread draws give a fair sample. */
static Box draw_cell(const Block *block, double draw)
{
    Box box = block->places->box;
    while (box_count(box) > 1) {
        int axis = 0;
        for (int other = 1; other < 3; other++)
            axis = box_length(box, other) > box_length(box, axis) ? other : axis;
        Box low = box, high = box;
        low.hi[axis] = high.lo[axis] = (box.lo[axis] + box.hi[axis]) / 2;
        const double below = fmin(bounds_in(block, low, 0, (double)block->steps).change, FLT_MAX);
        const double above = fmin(bounds_in(block, high, 0, (double)block->steps).change, FLT_MAX);
        const double odds = below + above > 0 ? below / (below + above) : 0.5;
        const bool goes_low = draw < odds || above == 0;
        box = goes_low ? low : high;
        draw = goes_low ? draw / odds : (draw - odds) / (1 - odds);
    }
    return box;
}

/* Errors and sizes are in units of the input times dt. */
typedef struct Quadrature {
    double error, size; /* of all steps */
    double worst;       /* the error of one */
    double magnitude;
} Quadrature;

/* Takes `count` steps at once if the input is smooth across them. */
/* NOLINTNEXTLINE(misc-no-recursion): each level halves the count */
static void add_steps(const Block *block, int sample, int64_t first, int64_t count, Quadrature *sum)
{
    const Interval f =
        bounds_in(block, block->cell[sample], (double)first, (double)(first + count));
    if (count > 1 && !(f.rough <= 0.01 * f.change && isfinite(f.change))) {
        add_steps(block, sample, first, count / 2, sum);
        add_steps(block, sample, first + count / 2, count - count / 2, sum);
        return;
    }
    const double steps = (double)count;
    const bool euler = step_order(&block->config->plan) == 1 && !block->centred;
    const double error = (euler ? f.change : f.rough / (steps * steps)) / 2;
    sum->error += error;
    sum->worst = fmax(sum->worst, error / steps);
    sum->size += steps * least_size(block, sample, f);
    sum->magnitude = fmax(sum->magnitude, interval_most(f));
}

/* Lower bounds on how large an input is, in the same units. */
typedef struct Size {
    double mean;   /* in a step: the highest of the means from now to some distance */
    double nearby; /* in all of the steps within some `reach` */
} Size;

/* Looks `steps` ahead, or back if that is negative, in ever longer pieces. A piece in which the
 * input changes sign counts for nothing, so they are short for the sources of waves. */
static Size size_along(const Block *block, double steps, double reach)
{
    Size size = {0};
    double far = 0, total = 0;
    while (far < fabs(steps)) {
        const double near = far;
        const double piece = block->centred ? fmax(1, near / 32) : fmax(FIRST_PIECE, near / 4);
        far = fmin(fabs(steps), near + piece);
        for (int i = 0; i < sample_size(block); i++)
            total +=
                (far - near) * least_size(block, i,
                                          bounds_in(block, block->cell[i], steps < 0 ? -far : near,
                                                    steps < 0 ? -near : far));
        size.mean = fmax(size.mean, total / far);
        size.nearby = near < reach ? total : size.nearby;
    }
    return size;
}

/* The first `steps` of the block, summed over the cells. */
static Quadrature quadrature(const Block *block, int64_t steps)
{
    Quadrature all = {0};
    for (int i = 0; i < sample_size(block); i++) {
        Quadrature one = {0};
        add_steps(block, i, 0, steps, &one);
        all = (Quadrature){all.error + one.error, all.size + one.size, all.worst + one.worst,
                           fmax(all.magnitude, one.magnitude)};
    }
    return all;
}

/* `share` is the error allowed, relative to what the input adds. `*magnitude` rises to its own. */
static bool is_accurate(const Block *block, double share, double *magnitude)
{
    const Config *config = block->config;
    const double steps = (double)block->steps;
    Quadrature all = quadrature(block, block->steps);
    if (step_is_strict(&config->plan) && step_order(&config->plan) > 1)
        all.error += WAVE_ERROR * (all.error - all.worst);
    *magnitude = fmax(*magnitude, all.magnitude);
    if (!isfinite(all.error))
        return false;
    /* The end is put off a little, so that something follows a jump that comes right at it. */
    const double end = config->time.steps >= 0 ? INFINITY : config->time.end * (1 + 1e-5);
    const double behind = block->time / block->dt, left = fmax(0, end / block->dt - behind);
    const bool by_itself = all.error + all.worst <= share * all.size + FLT_MIN;
    if (by_itself && left >= steps)
        return true;

    const double reach = fmax(steps, 3 / share);
    const Size past = size_along(block, -behind, reach);
    const Size future = size_along(block, fmin(left, fmax(HORIZON, behind)), reach);
    if (left > 0 &&
        left < steps) { /* what the input does after the end excuses nothing before it */
        const Quadrature last = quadrature(block, (int64_t)ceil(left));
        if (last.error > share * (fmax(past.nearby, steps * past.mean) + future.nearby) + FLT_MIN)
            return false;
    }
    const double size = fmax(all.size, steps * fmax(past.mean, future.mean / 2));
    return by_itself || (all.error - all.worst <= share * size &&
                         2 * all.worst <= share * fmax(past.nearby, future.nearby / 2));
}

/* Takes the levels from the input at `time`. Tells whether any is new. */
static bool set_levels(Block *block, double time)
{
    bool is_new = false;
    for (int i = 0; i < sample_size(block); i++) {
        const double value =
            expr_bounds(block->input, &block->places->grid, block->cell[i], time, time).lo;
        const double level = isfinite(value) ? value : 0;
        is_new |= level != block->level[i];
        block->level[i] = level;
    }
    return is_new;
}

/* Released models keep their steps, and a point source has a true zero. */
static bool is_followed(Block *block, double share, double *magnitude)
{
    if (bounds_in(block, block->places->box, 0, (double)block->steps).change < FLT_MIN)
        return true;
    for (int i = 0; i < SAMPLE_CELLS; i++)
        block->cell[i] = draw_cell(block, (i + 0.5) / SAMPLE_CELLS);
    const Model *model = block->config->model;
    const int levels = model->interface == 1 || model->classic || block->centred ? 0 : 2;
    bool accurate = is_accurate(block, share, magnitude);
    for (int i = 0; i < levels && accurate; i++)
        accurate = !set_levels(block, i * block->time) || is_accurate(block, share, magnitude);
    return accurate;
}

/* A parameter that is streamed into a field is no part of a rate, nor is one that a model of
 * interface 1 gives no slot. */
static bool is_integrated(const Plan *plan, const Watched *input)
{
    const int parameter = input->magnitude - MAGNITUDE_OF_PARAMETER;
    bool streamed = false;
    for (int slot = 0; parameter >= 0 && slot < plan->slots; slot++) {
        if (plan->slot[slot].parameter == parameter && !plan->slot[slot].stored)
            return true;
        streamed |= plan->slot[slot].parameter == parameter;
    }
    return parameter < 0 || (plan->model->interface == 2 && !streamed);
}

/* The first input for which steps of `dt` are too long, or -1. */
static int first_too_fast(const Lookahead *lookahead, double time, double dt, double tolerance,
                          const double *magnitude)
{
    const Config *config = lookahead->config;
    double coming[MAGNITUDES];
    memcpy(coming, magnitude, sizeof coming);
    for (int i = 0; i < config->watches; i++) {
        const Watched *input = &config->watched[i];
        if (!is_integrated(&config->plan, input))
            continue;
        Block block = {config,
                       lookahead->of[i],
                       &input->places,
                       time,
                       dt,
                       max64(SHORTEST_BLOCK, config->time.check_every),
                       input->centred};
        const double share = SHARE * sqrt(tolerance / step_default_tolerance(&config->plan));
        double unused = 0;
        if (!is_followed(&block, share,
                         input->magnitude < 0 ? &unused : &coming[input->magnitude]) ||
            stability_is_at_risk(config, dt, coming))
            return i;
    }
    return -1;
}

Forecast lookahead_limit(const Lookahead *lookahead, double time, double dt, double tolerance,
                         const double *magnitude)
{
    Forecast forecast = {dt, first_too_fast(lookahead, time, dt, tolerance, magnitude)};
    if (forecast.input < 0)
        return forecast;
    const double finest = fmin(dt, FINEST * (time > 0 ? time : dt));
    const int too_fast = first_too_fast(lookahead, time, finest, tolerance, magnitude);
    if (too_fast >= 0)
        return (Forecast){dt, too_fast, true};
    do
        forecast.dt = fmax(finest, forecast.dt / 2);
    while (first_too_fast(lookahead, time, forecast.dt, tolerance, magnitude) >= 0);
    return forecast;
}

bool lookahead_is_steady(const Lookahead *lookahead, double time, double dt, double change)
{
    for (int i = 0; i < lookahead->config->watches; i++) {
        const Places *places = &lookahead->config->watched[i].places;
        const Block block = {lookahead->config, lookahead->of[i], places, time, dt};
        /* In pieces of doubling length, which bound t exp(-t) where a single one would not. */
        double total = 0;
        for (int64_t step = 0; step < (int64_t)1 << 50; step = 2 * step + 1)
            total += bounds_in(&block, places->box, (double)step, (double)(2 * step + 1)).change;
        if (total > fmax(change, 1e-3 * interval_most(bounds_in(&block, places->box, 0, 0))))
            return false;
    }
    return true;
}

double lookahead_largest(const Lookahead *lookahead, double time, double end)
{
    double largest = 0;
    for (int i = 0; i < lookahead->config->watches; i++) {
        const Watched *input = &lookahead->config->watched[i];
        const double most = interval_most(
            expr_bounds(lookahead->of[i], &input->places.grid, input->places.box, time, end));
        if (input->magnitude < MAGNITUDE_OF_PARAMETER && isfinite(most))
            largest = fmax(largest, most);
    }
    return largest;
}
