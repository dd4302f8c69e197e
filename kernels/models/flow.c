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
#define CURLEW_DIMS 2
#include "kernels/plan/streamfunction_stage.h"

#include <curlew/model2.h>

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

enum { W, U, V, PSI, STATUS, WALLED, FLUID, GUESS, TREND, MEAN_W, MEAN_PSI, MEAN_SQUARE, CHANGE };
CURLEW_FIELDS({"vorticity", "0", "dv/dx - du/dy"}, {"u", NULL, "velocity along x"},
              {"v", NULL, "velocity along y"}, {"psi", NULL, "the streamfunction"},
              {"cell_status", NULL, "4 in a solid cell, else 0"},
              /* From the solver, as streamfunction_stage.h describes. */
              {"walled", .temporary = true}, {"fluid", .temporary = true},
              {"psi_guess", .temporary = true}, {"psi_trend", .temporary = true},
              /* For output: means over the corners of each cell, and |w_t| in the fluid. */
              {"mean_vorticity", .shows = "vorticity"}, {"mean_psi", .shows = "psi"},
              {"mean_square", .temporary = true}, {"change", .temporary = true})

enum { ENERGY, ENSTROPHY, CIRCULATION, PSI_MIN, PSI_MAX, RESIDUAL };
static const CurlewQuantity quantities[] = {
    {"energy", "integral of (u^2 + v^2)/2", CURLEW_INTEGRAL},
    {"enstrophy", "integral of vorticity^2/2", CURLEW_INTEGRAL},
    {"circulation", "integral of the vorticity", CURLEW_INTEGRAL},
    {"psi_min", "smallest psi", CURLEW_MINIMUM},
    {"psi_max", "largest psi", CURLEW_MAXIMUM},
    {"residual", "mean magnitude of the vorticity's rate of change", CURLEW_MEAN},
    {NULL}};

enum { K_DIFFUSION /* by axis */, K_JACOBIAN = 2, K_BETA };

/* ---- The equations. `vorticity` is WALLED, or W if there are neither walls nor solids. ---- */

/* 12 hx hy (psi_x w_y - psi_y w_x), arranged so that no w is carried along a wall's inner side. */
CURLEW_POINT real arakawa(CurlewPoint p, int vorticity)
{
    const real e = curlew_at(p, PSI, 1, 0, 0), w = curlew_at(p, PSI, -1, 0, 0);
    const real n = curlew_at(p, PSI, 0, 1, 0), s = curlew_at(p, PSI, 0, -1, 0);
    const real ne = curlew_at(p, PSI, 1, 1, 0), nw = curlew_at(p, PSI, -1, 1, 0);
    const real se = curlew_at(p, PSI, 1, -1, 0), sw = curlew_at(p, PSI, -1, -1, 0);
    real sides = curlew_at(p, vorticity, 0, 1, 0) * ((e - w) + (ne - nw));
    sides = curlew_fma(curlew_at(p, vorticity, 0, -1, 0), (w - e) + (sw - se), sides);
    sides = curlew_fma(curlew_at(p, vorticity, 1, 0, 0), (s - n) + (se - ne), sides);
    sides = curlew_fma(curlew_at(p, vorticity, -1, 0, 0), (n - s) + (nw - sw), sides);
    real corners = curlew_at(p, vorticity, 1, 1, 0) * (e - n);
    corners = curlew_fma(curlew_at(p, vorticity, -1, -1, 0), w - s, corners);
    corners = curlew_fma(curlew_at(p, vorticity, -1, 1, 0), n - w, corners);
    corners = curlew_fma(curlew_at(p, vorticity, 1, -1, 0), s - e, corners);
    return sides + corners;
}

/* The mean over the four cells around this node (by = -1), or the corners of this cell (by = 1). */
CURLEW_POINT real mean_of_four(CurlewPoint p, int field, int by)
{
    return (real)0.25 * ((curlew_get(p, field) + curlew_at(p, field, by, by, 0)) +
                         (curlew_at(p, field, by, 0, 0) + curlew_at(p, field, 0, by, 0)));
}

CURLEW_POINT real rate(CurlewPoint p, int vorticity, bool forced)
{
    real sum = curlew_weighted_d2(p, vorticity, &p.k[K_DIFFUSION]);
    sum = curlew_fma(p.k[K_JACOBIAN], arakawa(p, vorticity), sum);
    sum = curlew_fma(p.k[K_BETA], curlew_d1(p, PSI, 0), sum);
    sum = curlew_fma(-curlew_number(p, DRAG), curlew_get(p, W), sum);
    return forced ? sum + mean_of_four(p, CURLEW_INPUT(FORCING), -1) : sum;
}

CURLEW_POINT void find_change(CurlewPoint p, int vorticity, bool forced)
{
    const real counts = vorticity == WALLED ? curlew_get(p, FLUID) : 1;
    curlew_put(p, CHANGE, counts * curlew_abs(rate(p, vorticity, forced)));
}

#define EQUATION(name, vorticity, forced)                                                          \
    CURLEW_COMPENSATED_RATES(name, curlew_rate(p, W, rate(p, vorticity, forced)))                  \
    CURLEW_KERNEL(name##_change, find_change(p, vorticity, forced))
EQUATION(unbounded, W, false)
EQUATION(unbounded_forced, W, true)
EQUATION(walled, WALLED, false)
EQUATION(walled_forced, WALLED, true)

/* ---- Between centres and nodes ---- */

CURLEW_POINT real unless_solid(CurlewPoint p, bool solids, int dx, int dy, real value)
{
    return solids && curlew_at(p, CURLEW_INPUT(SOLID), dx, dy, 0) > 0 ? 0 : value;
}

/* With no vorticity taken from inside it, an island starts with no circulation along its edge. */
CURLEW_POINT void to_nodes(CurlewPoint p, bool solids)
{
    real cell[4];
    CURLEW_UNROLL
    for (int c = 0; c < 4; c++)
        cell[c] =
            unless_solid(p, solids, -(c % 2), -(c / 2), curlew_at(p, W, -(c % 2), -(c / 2), 0));
    curlew_put(p, W, (real)0.25 * ((cell[0] + cell[3]) + (cell[1] + cell[2])));
}
CURLEW_KERNEL(all_to_nodes, to_nodes(p, false))
CURLEW_KERNEL(fluid_to_nodes, to_nodes(p, true))

/* The velocity through each face of a cell. */
typedef struct Faces {
    real left, right, low, high;
} Faces;

CURLEW_POINT Faces velocities(CurlewPoint p)
{
    const real sw = curlew_get(p, PSI), se = curlew_at(p, PSI, 1, 0, 0);
    const real nw = curlew_at(p, PSI, 0, 1, 0), ne = curlew_at(p, PSI, 1, 1, 0);
    const real by_dx = curlew_inverse_h(p, 0), by_dy = curlew_inverse_h(p, 1);
    const Faces faces = {by_dy * (nw - sw), by_dy * (ne - se), by_dx * (sw - se),
                         by_dx * (nw - ne)};
    return faces;
}

CURLEW_POINT void to_centres(CurlewPoint p, int vorticity, bool solids)
{
    const Faces faces = velocities(p);
    real squares = 0;
    CURLEW_UNROLL
    for (int c = 0; c < 4; c++) {
        const real w = curlew_at(p, vorticity, c % 2, c / 2, 0);
        squares = curlew_fma(w, w, squares);
    }
    curlew_put(p, U, (real)0.5 * (faces.left + faces.right));
    curlew_put(p, V, (real)0.5 * (faces.low + faces.high));
    curlew_put(p, MEAN_PSI, mean_of_four(p, PSI, 1));
    curlew_put(p, MEAN_W, unless_solid(p, solids, 0, 0, mean_of_four(p, vorticity, 1)));
    curlew_put(p, MEAN_SQUARE, unless_solid(p, solids, 0, 0, (real)0.25 * squares));
}
CURLEW_KERNEL(unbounded_to_centres, to_centres(p, W, false))
CURLEW_KERNEL(walled_to_centres, to_centres(p, WALLED, false))
CURLEW_KERNEL(fluid_to_centres, to_centres(p, WALLED, true))

/* Energy and enstrophy are sums over faces and nodes, in the form that the scheme conserves. */
CURLEW_POINT void measure(CurlewPoint p)
{
    const Faces f = velocities(p);
    curlew_put(p, ENERGY,
               (real)0.25 * (curlew_fma(f.left, f.left, f.right * f.right) +
                             curlew_fma(f.low, f.low, f.high * f.high)));
    curlew_put(p, ENSTROPHY, (real)0.5 * curlew_get(p, MEAN_SQUARE));
    curlew_put(p, CIRCULATION, curlew_get(p, MEAN_W));
    curlew_put(p, PSI_MIN, curlew_get(p, MEAN_PSI));
    curlew_put(p, PSI_MAX, curlew_get(p, MEAN_PSI));
    curlew_put(p, RESIDUAL, curlew_get(p, CHANGE));
}
CURLEW_MEASURE(measure_kernel, measure(p))

/* ---- The plan ---- */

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

static bool has_forcing(const CurlewSetup *setup)
{
    return setup->value[FORCING].varies || setup->value[FORCING].number != 0;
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

static void add_solve(const CurlewSetup *setup, CurlewPlan *plan, CurlewWhen when)
{
    const bool walls = has_walls(setup), petsc = uses_petsc(setup);
    const bool steps = when == CURLEW_BEFORE_RATES, shows = when == CURLEW_BEFORE_OUTPUT;
    /* PinnCell32 has one word left, and compensated summation takes it if that is on. */
    const bool keeps_trend = petsc && setup->value[COMPENSATED].number == 0;
    const NamedSolve solve = {
        "streamfunction",
        {W, PSI, WALLED, FLUID, CURLEW_INPUT(FORCING), CURLEW_INPUT(SOLID), STATUS, GUESS, TREND},
        .reads = {[SOLVE_STATE] = true,
                  [SOLVE_FORCING] = has_forcing(setup),
                  [SOLVE_SOLID] = has_solid(setup),
                  [SOLVE_GUESS] = petsc && when != CURLEW_AT_START,
                  [SOLVE_TREND] = keeps_trend && steps},
        .writes = {[SOLVE_STATE] = walls && !shows,
                   [SOLVE_PSI] = true,
                   [SOLVE_WALLED] = walls,
                   [SOLVE_FLUID] = walls && shows,
                   [SOLVE_STATUS] = has_solid(setup) && shows,
                   [SOLVE_GUESS] = petsc && !shows,
                   [SOLVE_TREND] = petsc && steps}};
    plan_add_named_solve(plan, when, &solve);
}

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    static const struct {
        const CurlewRates *rates;
        const CurlewKernel *change;
    } equations[2][2] = {
        {{&unbounded, &unbounded_change}, {&unbounded_forced, &unbounded_forced_change}},
        {{&walled, &walled_change}, {&walled_forced, &walled_forced_change}}};
    const CurlewValue *value = setup->value;
    const double *h = setup->grid.spacing;
    const bool walls = has_walls(setup), solids = has_solid(setup), forced = has_forcing(setup);
    if (refusal(setup))
        return refusal(setup);
    curlew_laplacian_weights(&setup->grid, value[VISCOSITY].number, &plan->k[K_DIFFUSION]);
    plan->k[K_JACOBIAN] = 1 / (12 * h[0] * h[1]);
    plan->k[K_BETA] = value[BETA].number / (2 * h[0]);

    curlew_add_kernel(plan, CURLEW_AT_START, solids ? &fluid_to_nodes : &all_to_nodes);
    add_solve(setup, plan, CURLEW_AT_START);
    add_solve(setup, plan, CURLEW_BEFORE_RATES);
    curlew_integrate(plan, equations[walls][forced].rates, CURLEW_RK3,
                     value[COMPENSATED].number != 0);
    add_solve(setup, plan, CURLEW_BEFORE_OUTPUT);
    curlew_add_kernel(plan, CURLEW_BEFORE_OUTPUT,
                      solids  ? &fluid_to_centres
                      : walls ? &walled_to_centres
                              : &unbounded_to_centres);
    curlew_add_kernel(plan, CURLEW_BEFORE_OUTPUT, equations[walls][forced].change);

    plan->check_every = 20; /* a flow can gain speed quickly */
    plan->settles = value[STEADY_TOLERANCE].number > 0;
    plan->stop_on = plan->settles ? RESIDUAL : -1;
    plan->stop_below = value[STEADY_TOLERANCE].number;
    if (value[VISCOSITY].number == 0 && has_no_slip(setup))
        plan->warning = "with no viscosity a no_slip wall has no meaning; use free_slip";
    return NULL;
}

/* RK3 is stable out to sqrt(3) along the imaginary axis and 2.51 along the real one, and the line
 * between those points lies inside its region. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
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
        turning += fmax(state->largest[U + axis], walls) / h[axis];
    }
    /* The fastest mode at a no-slip wall decays at about 5 viscosity / h^2, not 4. */
    const double decay =
        (has_no_slip(setup) ? 5 : 4) * value[VISCOSITY].number * curlew_inverse_spacing(grid, 2) +
        value[DRAG].number;
    const double rate = turning / sqrt(3) + decay / 2.51;
    /* Forcing adds speed until the step is next chosen; allow for 20 steps of that. */
    const double gain = 20 * flows * state->largest[CURLEW_INPUT(FORCING)] *
                        fmax(extent[0], extent[1]) / M_PI * curlew_inverse_spacing(grid, 1) /
                        sqrt(3);
    /* The positive root of (rate + gain dt) dt = 0.8. */
    const double sum = rate + sqrt(rate * rate + 4 * 0.8 * gain);
    return 2 * 0.8 / sum;
}

CURLEW_MODEL(
    flow,
    .help = "Incompressible flow in two dimensions, with walls, solids, drag and the beta effect",
    .min_dims = 2, .max_dims = 2, .parameters = parameters, .quantities = quantities,
    .measure = &measure_kernel, .plan = make_plan, .stable_dt = stable_dt, .vector = {"u", "v"},
    .walls = true)
