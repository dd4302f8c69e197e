/* The order of the kernels and solves of navier_stokes, and the length of its step.
 * navier_stokes.h includes this after its kernels. */
#pragma once

enum { CHECK_EVERY = 10 };

/* A step is Williamson's third-order Runge-Kutta method, which needs one array besides the field.
 *
 * `implicit` is the part of the span for which diffusion along a stretched axis is taken at the end
 * of the substep. The last takes all of it there, which damps the shortest waves at once; the
 * others take 16/41, which restores the second order.
 *
 * The first projection finds the pressure at the start of the step, and the last that at 3/4 of it.
 * `pressure` continues the line through those two to the end. */
typedef struct Substep {
    double from, to; /* as fractions of the step, whose difference is the span */
    double memory, weight, implicit, pressure;
    double bounded_span, bounded_start; /* c = c + span dt rate + start (c at the start - c) */
} Substep;

static const Substep substeps[3] = {
    {0, 1.0 / 3, 0, 1.0 / 3, 16.0 / 41, 1, 1.0 / 3, 0},
    {1.0 / 3, 0.75, -5.0 / 9, 15.0 / 16, 16.0 / 41, 0, 5.0 / 12, 0},
    {0.75, 1, -153.0 / 128, 8.0 / 15, 1, 4.0 / 3, 34.0 / 61, 25.0 / 61}};

/* Each projection halves what flows through a round body, so the start repeats it. */
enum { START_PROJECTIONS = SOLID ? 12 : 1 };

static double extent(const CurlewSetup *setup, int axis)
{
    const int64_t cells = setup->grid.cells[axis];
    return setup->edges && axis == LAST ? setup->edges[cells] - setup->edges[0]
                                        : (double)cells * setup->grid.spacing[axis];
}

/* Implicit diffusion errs less than the grid does in the longest wave, if a step is no longer than
 * 1 over this rate. */
static double implicit_limit(const CurlewSetup *setup, double diffusivity)
{
    return 10 * diffusivity * (double)setup->grid.cells[LAST] /
           (extent(setup, LAST) * extent(setup, LAST));
}

static void set_constants(const CurlewSetup *setup, CurlewPlan *plan)
{
    const double viscosity = setup->value[VISCOSITY].number, *h = setup->grid.spacing;
    double *k = plan->k, outflows = 0;
    for (int n = 0; n < 3; n++) {
        const Substep *substep = &substeps[n];
        k[K_MEMORY + n] = substep->memory;
        k[K_WEIGHT + n] = substep->weight;
        k[K_SPAN + n] = substep->to - substep->from;
        k[K_IMPLICIT + n] = substep->implicit * k[K_SPAN + n];
        k[K_PRESSURE + n] = substep->pressure / k[K_SPAN + n];
        k[K_BOUNDED_SPAN + n] = substep->bounded_span;
        k[K_BOUNDED_START + n] = substep->bounded_start;
    }
    for (int face = 0; face < 2 * DIMS; face++)
        outflows += has_face(OUTFLOWS, face / 2, face % 2) / extent(setup, face / 2);
    for (int axis = 0; axis < DIMS; axis++) {
        k[K_LAST_CELL + axis] = (double)(setup->grid.cells[axis] - 1);
        k[K_AREA + axis] = OUTFLOWS ? 1 / extent(setup, axis) / outflows : 0;
        k[K_CREEP + axis] = STRETCHED && axis == LAST ? implicit_limit(setup, viscosity)
                                                      : 2 * viscosity / (h[axis] * h[axis]);
    }
    set_deck_constants(setup, plan);
}

/* ---- Stages ---- */

static void add_poisson_solve(CurlewPlan *plan, CurlewWhen when, double at)
{
    CurlewSolve poisson = {PHI, CURLEW_OF(PHI)};
    poisson.lap[0].number = 1;
    poisson.is_balanced = true;
    poisson.open_faces = OPEN;
    plan->add_solve(plan, when, &poisson, at);
}

/* Only an outflow needs to know what passes through the faces. */
static void add_fluxes(CurlewPlan *plan, CurlewWhen when, double at, unsigned faces)
{
    for (int face = 0; OUTFLOWS && face < 2 * DIMS; face++) {
        const CurlewMean through = {U + face / 2, face, K_THROUGH + face};
        if (has_face(faces, face / 2, face % 2))
            plan->add_mean(plan, when, &through, at);
    }
}

/* All that comes before `project`. */
static void add_projection(CurlewPlan *plan, CurlewWhen when, double at)
{
    add_fluxes(plan, when, at, INFLOWS | OUTFLOWS);
    plan->add_stage(plan, when, &find_divergence, at, 0);
    for (int c = 0; c < DIMS; c++) {
        const CurlewMean bulk = {U + c, CURLEW_EVERYWHERE, K_BULK + c};
        if (is_held(c))
            plan->add_mean(plan, when, &bulk, at);
    }
    add_poisson_solve(plan, when, at);
}

/* (1 - share dt diffusivity d^2/dz^2) field = field, for the last axis z. */
static void add_diffusion(CurlewPlan *plan, int field, int diffusivity, double share, double at)
{
    CurlewSolve solve = {
        field, CURLEW_OF(field), {1}, {CURLEW_TIMES(-1, CURLEW_INPUT(diffusivity))}};
    solve.k[LAST].number = 1;
    solve.of_dt = share;
    solve.open_faces = OPEN;
    curlew_add_solve_at(plan, at, &solve);
}

static void add_eddy_viscosity(CurlewPlan *plan, CurlewWhen when, double at)
{
#if SUBGRID
    plan->add_stage(plan, when, &find_eddy_viscosity, at, 0);
#endif
}

static void add_substep(CurlewPlan *plan, int n)
{
    const double from = substeps[n].from, to = substeps[n].to, *k = plan->k;
    add_eddy_viscosity(plan, CURLEW_IN_STEP, from);
    curlew_add_to_substep(plan, n, from, &accelerate);
#if SCALARS > 0
    curlew_add_to_substep(plan, n, from, &transport);
#endif
    curlew_add_to_substep(plan, n, from, &advance);
    for (int c = 0; IMPLICIT && c < DIMS; c++)
        add_diffusion(plan, U + c, VISCOSITY, k[K_IMPLICIT + n], to);
    for (int s = 0; SCALARS_ARE_IMPLICIT && s < SCALARS; s++)
        add_diffusion(plan, SCALAR + s, DIFFUSIVITY + s,
                      k[(is_bounded(s) ? K_BOUNDED_SPAN : K_IMPLICIT) + n], to);
    add_projection(plan, CURLEW_IN_STEP, to);
    curlew_add_to_substep(plan, n, to, &project);
}

static void add_start(CurlewPlan *plan)
{
    for (int n = 0; n < START_PROJECTIONS; n++) {
#if SOLID
        curlew_add_kernel(plan, CURLEW_AT_START, &fill_solid);
#endif
        add_projection(plan, CURLEW_AT_START, 0);
        curlew_add_kernel(plan, CURLEW_AT_START, &project_at_start);
    }
    add_eddy_viscosity(plan, CURLEW_AT_START, 0);
    curlew_add_kernel(plan, CURLEW_AT_START, &begin_step);
    for (int n = 0; n < START_PROJECTIONS; n++) {
        curlew_add_kernel(plan, CURLEW_AT_START, &accelerate);
        plan->add_stage(plan, CURLEW_AT_START, &find_whole_rate, 0, n);
        curlew_add_kernel(plan, CURLEW_AT_START, &find_rate_divergence);
        add_poisson_solve(plan, CURLEW_AT_START, 0);
        curlew_add_kernel(plan, CURLEW_AT_START, &add_to_pressure);
    }
}

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    set_constants(setup, plan);
    add_start(plan);
    add_fluxes(plan, CURLEW_IN_STEP, 0, INFLOWS);
    curlew_add_kernel(plan, CURLEW_IN_STEP, &begin_step);
    for (int n = 0; n < 3; n++)
        add_substep(plan, n);
    add_eddy_viscosity(plan, CURLEW_BEFORE_OUTPUT, 0);
    plan->check_every = CHECK_EVERY;
    plan->accurate = SOLID || !(IS_FORCED || STRETCHED); /* trials would see a solid's leak */
    return NULL;
}

/* ---- Checks ---- */

static double largest_speed(const CurlewState *state)
{
    return fmax(state->largest[U], fmax(state->largest[U + 1], state->largest[U + LAST]));
}

static double coming(const CurlewState *state, int parameter)
{
    return parameter < 0 ? 0 : state->largest[CURLEW_INPUT(parameter)];
}

/* Moving walls, and inputs that are about to grow, count before the fluid has followed them. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    double fastest = state->diagnostic[FASTEST], speeding = state->diagnostic[SPEEDING];
    for (int axis = 0; axis < DIMS; axis++) {
        const double per_speed =
            PER_CROSSING * (double)setup->grid.cells[axis] / extent(setup, axis);
        const double bulk = (SOLID ? 2 : 1) * coming(state, timed_bulk[axis]);
        fastest = fmax(fastest, per_speed * fmax(state->largest[U + axis], bulk));
        speeding = fmax(speeding, per_speed * coming(state, timed_force[axis]));
    }
    for (int parameter = VISCOSITY; STRETCHED && parameter < DIFFUSIVITY + SCALARS; parameter++)
        fastest = fmax(fastest, implicit_limit(setup, setup->value[parameter].number));
    /* The positive root of (fastest + gain dt) dt = 0.8, for the speed gained by the next check. */
    const double gain = CHECK_EVERY * speeding;
    return 2 * 0.8 / (fastest + sqrt(fastest * fastest + 4 * 0.8 * gain));
}

static const char *doubt_solid(const CurlewSetup *setup, const CurlewState *state)
{
    const double *found = state->diagnostic;
    const double rounding = sizeof(real) == sizeof(double) ? 1e-9 : 1e-4;
    if (found[COVERED] == 0)
        return "model.solid is above 0 on no face of any cell, so the flow meets no body; is it "
               "outside the box, or thinner than a cell?";
    if (INFLOWS && found[UNCOVERED_INFLOW] == 0)
        return "model.solid covers the whole inflow; it must be above 0 inside the body";
    if (found[LOWEST_LEVEL] == 0)
        return "model.solid is nowhere below 0, which makes the body half a cell too large; from a "
               "mask of 0 and 1, subtract 0.49";
    if (found[LEAK] >
        0.1 * largest_speed(state) + rounding * found[FASTEST] * setup->grid.spacing[0])
        return "fluid passes through the solid, at more than a tenth of the largest speed; see "
               "`leak` in history.csv. If that lasts, the solid is too thin or blocks the flow";
    return NULL;
}

static const char *doubt(const CurlewSetup *setup, const CurlewState *state, bool *is_wrong)
{
    double longest = 0;
    for (int face = 0; face < 2 * DIMS; face++)
        if (has_face(INFLOWS, face / 2, face % 2) && !OUTFLOWS && !OPEN)
            longest = fmax(longest, extent(setup, face / 2));
    const double speed = largest_speed(state), excess = state->diagnostic[DIVERGENCE] * longest;
    *is_wrong = excess > 0.02 * speed;
    if (*is_wrong)
        return "boundary: the inflows do not add up to 0, and no face is an outflow";
    if (excess > (sizeof(real) == sizeof(double) ? 1e-6 : 1e-3) * speed)
        return "the inflows do not quite add up to 0, so the flow keeps a uniform divergence; see "
               "that column of history.csv";
    return SOLID ? doubt_solid(setup, state) : NULL;
}
