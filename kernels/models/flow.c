/* Incompressible flow in two dimensions, as vorticity w and streamfunction psi:
 *
 *     w = dv/dx - du/dy        lap psi = -w        u = dpsi/dy,  v = -dpsi/dx
 *     w_t + u . grad w + beta v = viscosity lap w - drag w + forcing
 *
 * A cell keeps w and psi of the node at its lower corner, so that walls run through nodes. The
 * advection is Arakawa's Jacobian (J. Comput. Phys. 1 (1966) 119-143), which conserves energy and
 * enstrophy.
 *
 * The vorticity of a wall follows from psi, so a node on a wall or in a solid has none to keep. Its
 * state takes the same update as any other, and the updates of one island's nodes add up to the
 * change of the circulation around it. From that sum the solver finds psi on the island. */
#include "kernels/plan/streamfunction_stage.h"

#include <curlew/integrate.h>

#include <string.h>

enum {
    VISCOSITY,
    DRAG,
    BETA,
    FORCING,
    SOLID,
    SOLID_WALL,
    TRANSPORT,
    HOLD_TRANSPORT,
    STEADY_TOLERANCE,
    COMPENSATED,
    SOLVER,
    SOLVER_TOLERANCE,
    PETSC_OPTIONS
};
enum { WALL_NO_SLIP, WALL_FREE_SLIP };
enum { SOLVER_AUTO, SOLVER_DIRECT, SOLVER_PETSC };
static const CurlewParameter parameters[] = {
    {"viscosity", CURLEW_NUMBER, "0.001", "kinematic viscosity", NULL, 0, HUGE_VAL},
    {"drag", CURLEW_NUMBER, "0", "rate of linear (Ekman) friction", NULL, 0, HUGE_VAL},
    {"beta", CURLEW_NUMBER, "0", "gradient of the Coriolis parameter along y"},
    {"forcing", CURLEW_FIELD, "0", "source of vorticity: the curl of the force per unit mass"},
    {"solid", CURLEW_FIELD, NULL, "cells where this is above 0 are solid"},
    {"solid_wall", CURLEW_CHOICE, "no_slip", "condition at the edge of a solid",
     "no_slip|free_slip"},
    {"transport", CURLEW_NUMBER, "0", "flow along a periodic channel at the start, as area / time"},
    {"hold_transport", CURLEW_FLAG, "false", "keep that transport by a pressure gradient"},
    {"steady_tolerance", CURLEW_NUMBER, "0", "stop once the residual is below this", NULL, 0,
     HUGE_VAL},
    {CURLEW_COMPENSATED_PARAMETER},
    {"solver", CURLEW_CHOICE, "auto", "how psi is found; auto is direct if there is no solid",
     "auto|direct|petsc"},
    {"solver_tolerance", CURLEW_NUMBER, "1e-6", "relative error that PETSc may leave in psi", NULL,
     1e-12, 0.1},
    {"petsc_options", CURLEW_TEXT, NULL, "options for PETSc's KSP, as on its command line"},
    {NULL}};

enum { W, U, V, PSI, STATUS };
static const CurlewField fields[] = {
    {"vorticity", CURLEW_PARAM_W, "0", "dv/dx - du/dy"},
    {"u", CURLEW_SPATIAL_U, NULL, "velocity along x"},
    {"v", CURLEW_SPATIAL_V, NULL, "velocity along y"},
    {"psi", CURLEW_SPARE_0, NULL, "the streamfunction"},
    {"cell_status", CURLEW_CELL_STATUS, NULL, "4 in a solid cell, else 0"},
    {NULL}};

enum { ENERGY, ENSTROPHY, CIRCULATION, PSI_MIN, PSI_MAX, RESIDUAL };
static const CurlewQuantity diagnostics[] = {
    {"energy", "integral of (u^2 + v^2)/2", CURLEW_INTEGRAL},
    {"enstrophy", "integral of vorticity^2/2", CURLEW_INTEGRAL},
    {"circulation", "integral of the vorticity", CURLEW_INTEGRAL},
    {"psi_min", "smallest psi", CURLEW_MINIMUM},
    {"psi_max", "largest psi", CURLEW_MAXIMUM},
    {"residual", "mean magnitude of the vorticity's rate of change", CURLEW_MEAN},
    {NULL}};

/* The kernels that read neighbours share their input ports and constants. */
enum { IN_STATE, IN_PSI, IN_W, IN_FORCING, IN_SOLID, IN_FLUID };
enum {
    K_DIFFUSION = 0, /* viscosity / h^2, by axis */
    K_INVERSE_H = 2,
    K_JACOBIAN = 4,
    K_BETA,
    K_DRAG,
    K_HAS_FORCING, /* these three are 0 where the port is bound only to fill its place */
    K_HAS_SOLID,
    K_HAS_WALLS
};

/* ---- The equations ---- */

/* 12 hx hy (psi_x w_y - psi_y w_x), arranged so that no w is carried along a wall's inner side. */
CURLEW_POINT float arakawa(CurlewPoint p)
{
    const float e = curlew_at(p, IN_PSI, 1, 0, 0), w = curlew_at(p, IN_PSI, -1, 0, 0);
    const float n = curlew_at(p, IN_PSI, 0, 1, 0), s = curlew_at(p, IN_PSI, 0, -1, 0);
    const float ne = curlew_at(p, IN_PSI, 1, 1, 0), nw = curlew_at(p, IN_PSI, -1, 1, 0);
    const float se = curlew_at(p, IN_PSI, 1, -1, 0), sw = curlew_at(p, IN_PSI, -1, -1, 0);
    float sides = curlew_at(p, IN_W, 0, 1, 0) * ((e - w) + (ne - nw));
    sides = fmaf(curlew_at(p, IN_W, 0, -1, 0), (w - e) + (sw - se), sides);
    sides = fmaf(curlew_at(p, IN_W, 1, 0, 0), (s - n) + (se - ne), sides);
    sides = fmaf(curlew_at(p, IN_W, -1, 0, 0), (n - s) + (nw - sw), sides);
    float corners = curlew_at(p, IN_W, 1, 1, 0) * (e - n);
    corners = fmaf(curlew_at(p, IN_W, -1, -1, 0), w - s, corners);
    corners = fmaf(curlew_at(p, IN_W, -1, 1, 0), n - w, corners);
    corners = fmaf(curlew_at(p, IN_W, 1, -1, 0), s - e, corners);
    return sides + corners;
}

/* The mean over the four cells around this node (by = -1), or the corners of this cell (by = 1). */
CURLEW_POINT float mean_of_four(CurlewPoint p, int port, int by)
{
    return 0.25F * ((curlew_get(p, port) + curlew_at(p, port, by, by, 0)) +
                    (curlew_at(p, port, by, 0, 0) + curlew_at(p, port, 0, by, 0)));
}

CURLEW_POINT void unforced(CurlewPoint p, float *rate)
{
    float sum = fmaf(p.k[K_JACOBIAN], arakawa(p), curlew_laplacian(p, IN_W, &p.k[K_DIFFUSION]));
    sum = fmaf(p.k[K_BETA], curlew_d1(p, IN_PSI, 0), sum);
    rate[0] = fmaf(-p.k[K_DRAG], curlew_get(p, IN_STATE), sum);
}
CURLEW_RATE(unforced_kernels, unforced, 1, 2)

CURLEW_POINT void forced(CurlewPoint p, float *rate)
{
    unforced(p, rate);
    rate[0] += mean_of_four(p, IN_FORCING, -1);
}
CURLEW_RATE(forced_kernels, forced, 1, 3)

/* ---- Between centres and nodes ---- */

CURLEW_POINT float unless_solid(CurlewPoint p, int dx, int dy, float value)
{
    return p.k[K_HAS_SOLID] * curlew_at(p, IN_SOLID, dx, dy, 0) > 0 ? 0 : value;
}

/* With no vorticity taken from inside it, an island starts with no circulation along its edge. */
CURLEW_POINT void to_nodes(CurlewPoint p)
{
    float cell[4];
    CURLEW_UNROLL
    for (int c = 0; c < 4; c++)
        cell[c] =
            unless_solid(p, -(c % 2), -(c / 2), curlew_at(p, IN_STATE, -(c % 2), -(c / 2), 0));
    curlew_put(p, 0, 0.25F * ((cell[0] + cell[3]) + (cell[1] + cell[2])));
}
CURLEW_KERNEL(to_nodes_kernel, to_nodes(p))

enum { OUT_U, OUT_V, OUT_STATUS, OUT_W, OUT_PSI, OUT_ENERGY, OUT_ENSTROPHY, OUT_RESIDUAL, OUTPUTS };

/* Energy and enstrophy are sums over edges and nodes, in the form that the scheme conserves. */
CURLEW_POINT void to_centres(CurlewPoint p)
{
    float psi[4], squares = 0, rate, solid_flag;
    CURLEW_UNROLL
    for (int c = 0; c < 4; c++) {
        const float w = curlew_at(p, IN_W, c % 2, c / 2, 0);
        squares = fmaf(w, w, squares);
        psi[c] = curlew_at(p, IN_PSI, c % 2, c / 2, 0);
    }
    const float left = p.k[K_INVERSE_H + 1] * (psi[2] - psi[0]);
    const float right = p.k[K_INVERSE_H + 1] * (psi[3] - psi[1]);
    const float low = p.k[K_INVERSE_H] * (psi[0] - psi[1]);
    const float high = p.k[K_INVERSE_H] * (psi[2] - psi[3]);
    const uint32_t bits = unless_solid(p, 0, 0, 1) == 0 ? CURLEW_CELL_SOLID : CURLEW_CELL_NOMINAL;
    memcpy(&solid_flag, &bits, sizeof bits);
    unforced(p, &rate);
    rate = fmaf(p.k[K_HAS_FORCING], mean_of_four(p, IN_FORCING, -1), rate);
    const float fluid = curlew_get(p, IN_FLUID), counts = p.k[K_HAS_WALLS] != 0 ? fluid : 1;

    curlew_put(p, OUT_U, 0.5F * (left + right));
    curlew_put(p, OUT_V, 0.5F * (low + high));
    curlew_put(p, OUT_STATUS, solid_flag);
    curlew_put(p, OUT_W, unless_solid(p, 0, 0, mean_of_four(p, IN_W, 1)));
    curlew_put(p, OUT_PSI, mean_of_four(p, IN_PSI, 1));
    curlew_put(p, OUT_ENERGY,
               0.25F * (fmaf(left, left, right * right) + fmaf(low, low, high * high)));
    curlew_put(p, OUT_ENSTROPHY, unless_solid(p, 0, 0, 0.125F * squares));
    curlew_put(p, OUT_RESIDUAL, counts * fabsf(rate));
}
CURLEW_KERNEL(to_centres_kernel, to_centres(p))

/* to_centres has made the terms, so each input port is the diagnostic of the same number. */
CURLEW_POINT void measure(CurlewPoint p)
{
    CURLEW_UNROLL
    for (int port = 0; port <= RESIDUAL; port++)
        curlew_put(p, port, curlew_get(p, port));
}
CURLEW_KERNEL(measure_kernel, measure(p))

CURLEW_KERNEL(combine_kernel,
              curlew_put(p, 0,
                         fmaf(p.k[0], curlew_get(p, 0),
                              fmaf(p.k[1], curlew_get(p, 1), p.k[2] * curlew_get(p, 2)))))

/* ---- The plan ---- */

/* Slots besides the fields. Those that a set-up does not need are W. */
typedef struct Slots {
    int forcing, solid;
    int walled;       /* the vorticity, walls included */
    int psi[3];       /* of each stage */
    int guess, trend; /* for PETSc: psi at the start of the step, and dt times its rate of change */
} Slots;

static int add_scratch(CurlewPlan *plan)
{
    return curlew_add_slot(plan, CURLEW_NO_WORD, -1);
}

static bool axis_is_periodic(const CurlewSetup *setup, int axis)
{
    return setup->boundary[0][axis][0].kind == CURLEW_PERIODIC;
}

static bool is_channel(const CurlewSetup *setup)
{
    return axis_is_periodic(setup, 0) != axis_is_periodic(setup, 1);
}

static bool has_solid(const CurlewSetup *setup)
{
    return setup->value[SOLID].varies || setup->value[SOLID].number > 0;
}

static bool has_walls(const CurlewSetup *setup)
{
    return !axis_is_periodic(setup, 0) || !axis_is_periodic(setup, 1) || has_solid(setup);
}

static bool uses_petsc(const CurlewSetup *setup)
{
    if (setup->value[SOLVER].number != SOLVER_AUTO)
        return setup->value[SOLVER].number == SOLVER_PETSC;
#ifdef CURLEW_HAVE_FFTW
    return has_solid(setup);
#else
    return true;
#endif
}

static Slots add_slots(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    Slots slots = {W, W, W, {PSI, PSI, PSI}, W, W};
    if (value[FORCING].varies || value[FORCING].number != 0)
        slots.forcing = curlew_add_input(plan, FORCING);
    if (has_solid(setup))
        slots.solid = curlew_add_input(plan, SOLID);
    if (has_walls(setup))
        slots.walled = add_scratch(plan);
    for (int s = 1; s < 3 && uses_petsc(setup); s++)
        slots.psi[s] = add_scratch(plan);
    if (uses_petsc(setup))
        slots.guess = curlew_add_slot(plan, CURLEW_ADAPTIVE_GAIN, -1);
    /* One word of the cell is left, and compensated summation takes it if that is on. */
    if (uses_petsc(setup) && value[COMPENSATED].number == 0)
        slots.trend = curlew_add_spare(plan);
    return slots;
}

static CurlewStage solve(const CurlewSetup *setup, const Slots *slots, SolveUse use, int state,
                         int psi)
{
    return (CurlewStage){
        .solver = "streamfunction",
        .radius = 1,
        .inputs = SOLVE_INPUTS,
        .in = {state, slots->guess == W ? state : slots->guess,
               slots->forcing == W ? state : slots->forcing,
               slots->solid == W ? state : slots->solid},
        .outputs = slots->walled == W ? 1 : SOLVE_OUTPUTS,
        .out = {psi, slots->walled, state},
        .k = {[SOLVE_USE] = (float)use,
              [SOLVE_WITH_PETSC] = uses_petsc(setup),
              [SOLVE_SOLIDS_NO_SLIP] = setup->value[SOLID_WALL].number == WALL_NO_SLIP,
              [SOLVE_HOLDS_TRANSPORT] = setup->value[HOLD_TRANSPORT].number != 0,
              [SOLVE_TRANSPORT_PARAMETER] = TRANSPORT,
              [SOLVE_SOLID_PARAMETER] = SOLID,
              [SOLVE_TOLERANCE_PARAMETER] = SOLVER_TOLERANCE,
              [SOLVE_OPTIONS_PARAMETER] = PETSC_OPTIONS}};
}

static CurlewStage stencil_stage(const CurlewSetup *setup, const Slots *slots, int psi)
{
    const double *h = setup->grid.spacing;
    CurlewStage stage = {.radius = 1, .in = {W, psi, slots->walled, slots->forcing, slots->solid}};
    curlew_laplacian_weights(&setup->grid, setup->value[VISCOSITY].number, &stage.k[K_DIFFUSION]);
    for (int axis = 0; axis < 2; axis++)
        stage.k[K_INVERSE_H + axis] = (float)(1 / h[axis]);
    stage.k[K_JACOBIAN] = (float)(1 / (12 * h[0] * h[1]));
    stage.k[K_BETA] = (float)(setup->value[BETA].number / (2 * h[0]));
    stage.k[K_DRAG] = (float)setup->value[DRAG].number;
    stage.k[K_HAS_FORCING] = slots->forcing != W;
    stage.k[K_HAS_SOLID] = slots->solid != W;
    stage.k[K_HAS_WALLS] = slots->walled != W;
    return stage;
}

static void add_start(const CurlewSetup *setup, CurlewPlan *plan, const Slots *slots)
{
    CurlewStage stage = stencil_stage(setup, slots, W);
    stage.kernel = &to_nodes_kernel;
    stage.in[IN_W] = stage.in[IN_FORCING] = W;
    stage.inputs = IN_SOLID + 1;
    stage.stencil = 1U << IN_STATE | 1U << IN_SOLID;
    stage.out[stage.outputs++] = W;
    curlew_add_stage(plan, &plan->start, &stage);
    stage =
        solve(setup, slots, SOLVE_TO_START, W, slots->guess == W ? slots->psi[0] : slots->guess);
    curlew_add_stage(plan, &plan->start, &stage);
}

typedef struct Term {
    float weight;
    int slot;
} Term;

static void add_combination(CurlewPlan *plan, int out, Term a, Term b, Term c)
{
    const CurlewStage stage = {.kernel = &combine_kernel,
                               .inputs = 3,
                               .in = {a.slot, b.slot, c.slot},
                               .outputs = 1,
                               .out = {out},
                               .k = {a.weight, b.weight, c.weight}};
    curlew_add_stage(plan, &plan->step, &stage);
}

/* Extrapolates to the psi that follows stage `s`. With psi and its derivatives taken at the start
 * of the step, the three stages have psi, psi + dt psi' and psi + dt psi'/2 + dt^2 psi''/4. */
static void add_guess(CurlewPlan *plan, const Slots *slots, int s)
{
    const int *psi = slots->psi;
    const Term none = {0, psi[0]}, trend = slots->trend == W ? none : (Term){1, slots->trend};
    if (s == 0)
        add_combination(plan, slots->guess, (Term){1, psi[0]}, trend, none);
    if (s == 1)
        add_combination(plan, slots->guess, (Term){0.5F, psi[0]}, (Term){0.5F, psi[1]}, none);
    if (s == 2)
        add_combination(plan, slots->guess, (Term){-1, psi[0]}, (Term){2, psi[2]}, none);
    if (s == 2 && slots->trend != W)
        add_combination(plan, slots->trend, (Term){-3, psi[0]}, (Term){-1, psi[1]},
                        (Term){4, psi[2]});
}

/* Puts a solve before each of the integrator's stages. */
static void add_step(const CurlewSetup *setup, CurlewPlan *plan, const Slots *slots)
{
    const bool is_forced = slots->forcing != W;
    const CurlewStage like = stencil_stage(setup, slots, W);
    curlew_integrate(plan, is_forced ? &forced_kernels : &unforced_kernels, &like, CURLEW_RK3,
                     setup->value[COMPENSATED].number != 0);
    const CurlewStages rates = plan->step;
    plan->step.count = 0;
    plan->increment_stage = 1;
    for (int s = 0; s < rates.count; s++) {
        CurlewStage rate = rates.stage[s];
        CurlewStage before = solve(setup, slots, SOLVE_TO_STEP, rate.in[IN_STATE], slots->psi[s]);
        before.at = rate.at;
        curlew_add_stage(plan, &plan->step, &before);
        rate.in[IN_PSI] = slots->psi[s];
        rate.in[IN_W] = slots->walled == W ? rate.in[IN_STATE] : slots->walled;
        rate.stencil = 1U << IN_PSI | 1U << IN_W | (is_forced ? 1U << IN_FORCING : 0);
        curlew_add_stage(plan, &plan->step, &rate);
        if (slots->guess != W)
            add_guess(plan, slots, s);
    }
}

static void add_observe(const CurlewSetup *setup, CurlewPlan *plan, const Slots *slots)
{
    CurlewStage stage = solve(setup, slots, SOLVE_TO_OBSERVE, W, PSI);
    const int fluid = stage.out[SOLVE_FLUID] = slots->walled == W ? W : add_scratch(plan);
    curlew_add_stage(plan, &plan->observe, &stage);

    stage = stencil_stage(setup, slots, PSI);
    stage.kernel = &to_centres_kernel;
    stage.in[IN_FLUID] = fluid;
    stage.inputs = IN_FLUID + 1;
    stage.stencil = 1U << IN_PSI | 1U << IN_W | 1U << IN_FORCING;
    stage.out[OUT_U] = U;
    stage.out[OUT_V] = V;
    stage.out[OUT_STATUS] = STATUS;
    for (stage.outputs = OUT_W; stage.outputs < OUTPUTS; stage.outputs++)
        stage.out[stage.outputs] = add_scratch(plan);
    curlew_add_stage(plan, &plan->observe, &stage);

    const int *out = stage.out;
    plan->slot[W].shown = out[OUT_W];
    plan->slot[PSI].shown = out[OUT_PSI];
    plan->measure = (CurlewStage){.kernel = &measure_kernel,
                                  .inputs = RESIDUAL + 1,
                                  .in = {[ENERGY] = out[OUT_ENERGY],
                                         [ENSTROPHY] = out[OUT_ENSTROPHY],
                                         [CIRCULATION] = out[OUT_W],
                                         [PSI_MIN] = out[OUT_PSI],
                                         [PSI_MAX] = out[OUT_PSI],
                                         [RESIDUAL] = out[OUT_RESIDUAL]}};
}

static bool has_no_slip(const CurlewSetup *setup)
{
    bool found = has_solid(setup) && setup->value[SOLID_WALL].number == WALL_NO_SLIP;
    for (int face = 0; face < 4; face++)
        found |= setup->boundary[W][face / 2][face % 2].kind == CURLEW_NO_SLIP;
    return found;
}

static const char *refusal(const CurlewSetup *setup)
{
    const CurlewValue *value = setup->value;
    if (setup->grid.cells[0] < 2 || setup->grid.cells[1] < 2)
        return "grid.cells: flow needs at least 2 cells along each axis";
    if (!is_channel(setup) && value[TRANSPORT].number != 0)
        return "model.transport: it needs a channel, with one periodic axis and walls on the other";
    if (!is_channel(setup) && value[HOLD_TRANSPORT].number != 0)
        return "model.hold_transport: it needs a channel, with one periodic axis and walls on the "
               "other";
    if (has_solid(setup) && !uses_petsc(setup))
        return "model.solver: direct handles plain boxes only; with model.solid, use petsc or auto";
    return NULL;
}

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    if (refusal(setup))
        return refusal(setup);
    const Slots slots = add_slots(setup, plan);
    add_start(setup, plan, &slots);
    add_step(setup, plan, &slots);
    add_observe(setup, plan, &slots);
    plan->check_every = 20; /* a flow can gain speed quickly */
    plan->stop_on = value[STEADY_TOLERANCE].number > 0 ? RESIDUAL : -1;
    plan->stop_below = value[STEADY_TOLERANCE].number;
    if (plan->stop_on >= 0)
        plan->increments = 0; /* they are meant to die away */
    if (value[VISCOSITY].number == 0 && has_no_slip(setup))
        plan->warning = "with no viscosity a no_slip wall has no meaning; use free_slip";
    return NULL;
}

/* RK3 is stable out to sqrt(3) along the imaginary axis and 2.51 along the real one, and the line
 * between those points lies inside its region. */
static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    const CurlewGrid *grid = &setup->grid;
    const CurlewValue *value = setup->value;
    const double *h = grid->spacing;
    const double extent[2] = {(double)grid->cells[0] * h[0], (double)grid->cells[1] * h[1]};
    double turning = fabs(value[BETA].number) * fmax(extent[0], extent[1]) / (2 * M_PI);
    /* A single cell holds no flow. What limits its step is beta and friction alone. */
    const bool flows = grid->cells[0] > 1;
    for (int axis = 0; axis < 2 && flows; axis++) {
        const CurlewBoundary *wall = setup->boundary[W][1 - axis];
        const double walls = fmax(fabs(wall[0].value), fabs(wall[1].value));
        turning += fmax(magnitude[U + axis], walls) / h[axis];
    }
    /* The fastest mode at a no-slip wall decays at about 5 viscosity / h^2, not 4. */
    const double decay =
        (has_no_slip(setup) ? 5 : 4) * value[VISCOSITY].number * curlew_inverse_spacing(grid, 2) +
        value[DRAG].number;
    const double rate = turning / sqrt(3) + decay / 2.51;
    /* Forcing adds speed until the step is next chosen; allow for 20 steps of that. */
    const double gain = 20 * flows * magnitude[CURLEW_MAX_FIELDS + FORCING] *
                        fmax(extent[0], extent[1]) / M_PI * curlew_inverse_spacing(grid, 1) /
                        sqrt(3);
    /* The positive root of (rate + gain dt) dt = 0.8. */
    const double sum = rate + sqrt(rate * rate + 4 * 0.8 * gain);
    return 2 * 0.8 / sum;
}

const CurlewModel curlew_model_flow = {
    .interface = CURLEW_MODEL_INTERFACE,
    .name = "flow",
    .help = "Incompressible flow in two dimensions, with walls, solids, drag and the beta effect",
    .min_dims = 2,
    .max_dims = 2,
    .parameters = parameters,
    .fields = fields,
    .diagnostics = diagnostics,
    .plan = make_plan,
    .stable_dt = stable_dt,
    .vector = {"u", "v"},
    .walls = true};
