/* The solver "streamfunction": from a 2-D vorticity it finds psi, and the vorticity of the walls.
 * Its ports are in kernels/plan/streamfunction_stage.h.
 *
 * A stage sums the state over each island, finds psi, and spreads each sum evenly over its nodes
 * again, since the single values would otherwise drift apart without bound.
 *
 * The low wall of a channel is an island, and its psi is the transport. Setting the transport
 * changes the sum on that wall to the one that drives it. */
#include "kernels/base/pages.h"
#include "kernels/plan/streamfunction_stage.h"
#include "src/solvers/solver.h"
#include "src/solvers/streamfunction/circulation.h"
#include "src/solvers/streamfunction/inversion.h"
#include "src/solvers/streamfunction/walls.h"

#include <stdlib.h>
#include <string.h>

/* ---- What the model has asked for ---- */

/* The slot, or -1. */
static int bound_to(const Binding *list, int count, SolvePort port)
{
    for (const Binding *binding = list; binding < list + count; binding++)
        if (binding->port == (short)port)
            return binding->slot;
    return -1;
}

static int input(const Stage *stage, SolvePort port)
{
    return bound_to(stage->in, stage->inputs, port);
}

static int output(const Stage *stage, SolvePort port)
{
    return bound_to(stage->out, stage->outputs, port);
}

static CurlewValue setting(const Config *config, const char *name)
{
    return config->setup.value[model_parameter(config->model, name)];
}

static const FieldSpec *solid_spec(const Config *config)
{
    return &config->input[model_parameter(config->model, "solid")];
}

static bool is_iterative(const Config *config)
{
    return input(&config->plan.step.stage[0], SOLVE_GUESS) >= 0;
}

static bool is_start(const Config *config, const Stage *stage)
{
    return stage == &config->plan.start.stage[config->plan.start.count - 1];
}

static bool sets_transport(const Config *config, const Stage *stage)
{
    return is_start(config, stage) || setting(config, "hold_transport").number != 0;
}

typedef struct Streamfunction {
    SolverContext context;
    const FieldArrays *arrays;
    SolidMask mask;
    Circulation sums;
    Inversion inversion;
    Workspace workspace;
    Walls walls;
    Transpose halo;
    double *value;    /* for each island: its psi, and later its share of the sum */
    int across;       /* the axis across a channel that no solid blocks, or -1 */
    double transport; /* as psi on the channel's low wall */
    void *unit_flow;  /* psi for a sum of 1 on that wall, like a field array; made when needed */
    double unit_psi;  /* its value there */
} Streamfunction;

enum { CHANNEL_WALL = 0 }; /* the first island, since it holds the first node */

static void *array_of(const Streamfunction *s, int slot)
{
    return slot < 0 ? NULL : s->arrays->array[slot];
}

/* Runs a statement with `at` as the place of each of the shard's nodes in a field array. */
#define FOR_EACH_NODE(arrays)                                                                      \
    for (ptrdiff_t row = 0; row < box_length((arrays)->patch.box, 1); row++)                       \
        for (ptrdiff_t at = row * (arrays)->stride[1],                                             \
                       end = at + box_length((arrays)->patch.box, 0);                              \
             at < end; at++)

/* ---- Finding psi ---- */

/* In a plain channel, psi on the low wall is h^2 times the moment of the state. */
static Status find_directly(Streamfunction *s, const InversionData *data, bool sets_transport,
                            LinearReport *report, Error *error)
{
    if (s->across >= 0) {
        const Grid *grid = &s->arrays->setup->grid;
        const double h = grid->spacing[s->across], found = h * h * s->sums.moment[0];
        const double unit_psi =
            h * h * (double)grid->cells[s->across] / (double)grid->cells[1 - s->across];
        s->value[CHANNEL_WALL] = sets_transport ? s->transport : found;
        s->sums.island_sum[CHANNEL_WALL] += (s->value[CHANNEL_WALL] - found) / unit_psi;
    }
    return inversion_solve(&s->inversion, data, report, error);
}

static Status find_unit_flow(Streamfunction *s, Error *error)
{
    const size_t islands = (size_t)s->mask.islands;
    AUTO_FREE double *sums = team_allocate(s->context.team, 2 * islands, sizeof *sums, error);
    if (!sums)
        return error->status;
    sums[CHANNEL_WALL] = 1;
    const InversionData data = {NULL, NULL, s->unit_flow, sums, sums + islands};
    TRY(inversion_solve(&s->inversion, &data, &(LinearReport){0}, error));
    s->unit_psi = data.island_psi[CHANNEL_WALL];
    return STATUS_OK;
}

/* Each island starts from the guess at its first node. */
static Status guess_islands(Streamfunction *s, const void *guess, Error *error)
{
    const FieldArrays *arrays = s->arrays;
    for (int64_t island = 0; island < s->mask.islands; island++) {
        const int64_t *at = s->mask.island[island].node;
        const Box node = {{at[0], at[1], 0}, {at[0] + 1, at[1] + 1, 1}};
        const bool is_here = guess && box_count(box_intersect(node, arrays->patch.box)) > 0;
        s->value[island] =
            is_here ? real_get(guess, arrays->wide, arrays_offset(arrays, at[0], at[1], 0)) : 0;
    }
    return team_reduce(s->context.team, s->value, (size_t)s->mask.islands * sizeof *s->value,
                       team_bitwise_or, error);
}

static Status find_iteratively(Streamfunction *s, const InversionData *data, bool sets_transport,
                               LinearReport *report, Error *error)
{
    const bool wide = s->arrays->wide;
    if (s->mask.islands > 0)
        TRY(guess_islands(s, data->guess, error));
    TRY(inversion_solve(&s->inversion, data, report, error));
    if (!sets_transport)
        return STATUS_OK;
    if (!s->unit_flow) {
        const size_t count = (size_t)(box_length(s->arrays->patch.box, 1) * s->arrays->stride[1]);
        s->unit_flow = team_allocate(s->context.team, count, real_bytes(wide), error);
        if (!s->unit_flow)
            return error->status;
        TRY(find_unit_flow(s, error));
    }
    const double multiple = (s->transport - s->value[CHANNEL_WALL]) / s->unit_psi;
    s->sums.island_sum[CHANNEL_WALL] += multiple;
    FOR_EACH_NODE (s->arrays)
        real_set(data->psi, wide, at,
                 real_get(data->psi, wide, at) + multiple * real_get(s->unit_flow, wide, at));
    return STATUS_OK;
}

/* Extrapolates to the next solve. With psi and its derivatives taken at the start of the step, the
 * stages of RK3 have psi, psi + dt psi' and psi + dt psi'/2 + dt^2 psi''/4. From the first stage to
 * the last, the trend's array keeps the first of these. */
static void extrapolate(const Streamfunction *s, const Stage *stage, const void *psi)
{
    /* By stage: the new guess and trend, as multiples of psi, the guess and the trend. */
    static const double weights[3][2][3] = {
        {{1, 0, 1}, {1, 0, 0}}, {{0.5, 0, 0.5}, {0, 0, 1}}, {{2, 0, -1}, {4, -2, -2}}};
    const double(*weight)[3] = weights[stage->at == 0 ? 0 : stage->at == 1 ? 1 : 2];
    const bool wide = s->arrays->wide, has_trend = stage->at > 0 || input(stage, SOLVE_TREND) >= 0;
    void *guess = array_of(s, output(stage, SOLVE_GUESS));
    void *trend = array_of(s, output(stage, SOLVE_TREND));
    FOR_EACH_NODE (s->arrays) {
        const double now = real_get(psi, wide, at), guessed = real_get(guess, wide, at);
        const double kept = has_trend ? real_get(trend, wide, at) : 0;
        real_set(guess, wide, at, weight[0][0] * now + weight[0][2] * kept);
        if (trend)
            real_set(trend, wide, at,
                     weight[1][0] * now + weight[1][1] * guessed + weight[1][2] * kept);
    }
}

/* ---- Walls and solids ---- */

/* A curl fixes the force along a channel only up to a constant, and the one with mean 0 is meant.
 * Its value on the low wall is a moment of the curl, which reaches the wall's nodes through the
 * ghost cells of the forcing. */
static void balance_forcing(const Streamfunction *s, void *forcing)
{
    const FieldArrays *arrays = s->arrays;
    const Box box = arrays->patch.box;
    const int across = s->across, along = 1 - across;
    const double ghost = -2 * s->sums.moment[1] / (double)s->mask.cells[across];
    for (int64_t at = -1; box.lo[across] == 0 && at <= box_length(box, along); at++)
        real_set(forcing, arrays->wide, at * arrays->stride[along] - arrays->stride[across], ghost);
}

static void even_out(const Streamfunction *s, void *state)
{
    for (int64_t island = 0; island < s->mask.islands; island++)
        s->value[island] = s->sums.island_sum[island] / (double)s->mask.island[island].nodes;
    solid_mask_fill(&s->mask, s->arrays, s->value, state);
}

static void mark_fluid(const Streamfunction *s, void *fluid)
{
    const bool wide = s->arrays->wide;
    FOR_EACH_NODE (s->arrays)
        real_set(fluid, wide, at, 1);
    solid_mask_fill(&s->mask, s->arrays, NULL, fluid);
}

static void mark_solids(const FieldArrays *arrays, const void *solid, void *status)
{
    const bool wide = arrays->wide;
    FOR_EACH_NODE (arrays)
        integer_set(status, wide, at,
                    real_get(solid, wide, at) > 0 ? CURLEW_CELL_SOLID : CURLEW_CELL_NOMINAL);
}

static Status add_walls(const Streamfunction *s, void *psi, void *state, void *walled, Error *error)
{
    const FieldArrays *arrays = s->arrays;
    const Box box = arrays->patch.box;
    const ptrdiff_t stride = arrays->stride[1];
    for (int64_t j = 0; j < box_length(box, 1); j++)
        memcpy(real_at(walled, arrays->wide, j * stride), real_at(state, arrays->wide, j * stride),
               (size_t)box_length(box, 0) * real_bytes(arrays->wide));
    solid_mask_fill(&s->mask, arrays, NULL, walled);
    const StridedArray fields[] = {strided_array(psi, box, stride),
                                   strided_array(state, box, stride)};
    for (int v = 0; v < 2; v++)
        TRY(transpose_run(&s->halo, fields[v], fields[v], error));
    walls_apply(&s->walls, psi, state, walled);
    return STATUS_OK;
}

/* ---- The method ---- */

static Status solve(void *solver, SolveCall *call, Error *error)
{
    Streamfunction *s = solver;
    const Stage *stage = call->stage;
    const bool iterative = s->inversion.iterative, channel = s->across >= 0;
    void *state = array_of(s, input(stage, SOLVE_STATE));
    void *psi = s->arrays->array[output(stage, SOLVE_PSI)];
    void *forcing = channel ? array_of(s, input(stage, SOLVE_FORCING)) : NULL;

    TRY(circulation_sum(&s->sums, s->context.team, state, channel && !iterative ? state : NULL,
                        forcing, error));
    const InversionData data = {state, array_of(s, input(stage, SOLVE_GUESS)), psi,
                                s->sums.island_sum, s->value};
    const bool sets = channel && sets_transport(s->context.config, stage);
    TRY(iterative ? find_iteratively(s, &data, sets, &call->report, error)
                  : find_directly(s, &data, sets, &call->report, error));
    if (output(stage, SOLVE_GUESS) >= 0)
        extrapolate(s, stage, psi);
    if (forcing)
        balance_forcing(s, forcing);
    if (output(stage, SOLVE_STATE) >= 0)
        even_out(s, state);
    if (output(stage, SOLVE_FLUID) >= 0)
        mark_fluid(s, array_of(s, output(stage, SOLVE_FLUID)));
    if (output(stage, SOLVE_STATUS) >= 0)
        mark_solids(s->arrays, array_of(s, input(stage, SOLVE_SOLID)),
                    array_of(s, output(stage, SOLVE_STATUS)));
    void *walled = array_of(s, output(stage, SOLVE_WALLED));
    return walled ? add_walls(s, psi, state, walled, error) : STATUS_OK;
}

static Status check_mask(Streamfunction *s, Error *error)
{
    const Config *config = s->context.config;
    const Setup *setup = &config->setup;
    const char *where = solid_spec(config)->where;
    const bool is_open = is_channel(setup) && solid_mask_body(&s->mask, 0, 0) == CHANNEL_WALL;
    s->across = is_open ? axis_is_periodic(setup, 0) : -1;
    s->transport = (s->across == 1 ? -1 : 1) * setting(config, "transport").number;
    if (s->mask.fluid_nodes == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it leaves no fluid; cells are solid where it is above 0", where);
    if (!is_open && s->transport != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it joins the two walls of the channel, so model.transport must be 0",
                    where);
    return STATUS_OK;
}

static Status prepare(Streamfunction *s, Error *error)
{
    const bool solids_no_slip = setting(s->context.config, "solid_wall").number == 0;
    TRY(check_mask(s, error));
    TRY(circulation_create(&s->sums, &s->mask, s->arrays, error));
    if (!(s->value = allocate((size_t)s->mask.islands, sizeof *s->value, error)))
        return error->status;
    if (!solid_mask_is_empty(&s->mask))
        TRY(walls_create(&s->walls, &s->mask, s->arrays, solids_no_slip, error));
    return transpose_create_halo(&s->halo, s->context.team, s->context.layout,
                                 real_bytes(s->arrays->wide), error);
}

static Status create(const SolverContext *context, const FieldArrays *arrays, void **solver,
                     Error *error)
{
    const Config *config = context->config;
    Team *team = context->team;
    Streamfunction *s = *solver = team_allocate(team, 1, sizeof *s, error);
    if (!s)
        return error->status;
    *s = (Streamfunction){*context, arrays};
    const void *solid = array_of(s, input(&config->plan.step.stage[0], SOLVE_SOLID));
    TRY(solid_mask_create(&s->mask, team, arrays, solid, error));
    TRY(team_agree(team, prepare(s, error), error));
    const LinearProblem problem = {.team = team,
                                   .layout = context->layout,
                                   .threads = (int)max64(1, config->parallel.threads),
                                   .workspace = &s->workspace,
                                   .tolerance = setting(config, "solver_tolerance").number,
                                   .options = setting(config, "petsc_options").text,
                                   .fault_hook = solver_fault_hook,
                                   .context = &s->context};
    const Status status =
        inversion_create(&s->inversion, &s->mask, arrays, is_iterative(config), &problem, error);
    return status == STATUS_BAD_INPUT ? error_context(error, "%s", config->path) : status;
}

static void destroy(void *solver)
{
    Streamfunction *s = solver;
    if (!s)
        return;
    inversion_destroy(&s->inversion);
    pages_free(s->workspace.memory, s->workspace.bytes);
    transpose_destroy(&s->halo);
    walls_destroy(&s->walls);
    circulation_destroy(&s->sums);
    solid_mask_destroy(&s->mask);
    free(s->value);
    free(s->unit_flow);
    free(s);
}

static Status check_solid_is_fixed(const Config *config, const FieldSpec *spec, Error *error)
{
    Field *field = NULL;
    TRY(field_open(spec, &config->setup.grid, &field, error));
    const bool changes = field_changes(field);
    field_close(field);
    if (changes)
        return FAIL(error, STATUS_BAD_INPUT, "%s: solids cannot move, but this changes with time",
                    spec->where);
    return STATUS_OK;
}

static LinearCost cost(const Config *config, const Layout *layout, const Stage *stage)
{
    (void)stage;
    LinearProblem problem = {.layout = layout, .threads = (int)max64(1, config->parallel.threads)};
    inversion_describe(&config->setup, false, &problem);
    return is_iterative(config) ? (LinearCost){0} : linear_direct_cost(&problem);
}

static Status check(const Config *config, const Layout *layout, double *bytes, Error *error)
{
    const bool petsc = is_iterative(config);
    const char *options = setting(config, "petsc_options").text;
    if (petsc && !linear_has_iterative())
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.solver: this flow needs PETSc, and Curlew was built without it",
                    config->path);
    if (!petsc && !linear_direct())
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.solver: direct needs FFTW, and Curlew was built without it",
                    config->path);
    if (!petsc && options && options[0])
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.petsc_options: this flow takes the direct solver; to use them, set "
                    "model.solver: petsc",
                    config->path);
    if (options && options[0] && options[strspn(options, " \t\r\n")] != '-')
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.petsc_options: expected options such as '-ksp_type gmres', found "
                    "'%.60s'",
                    config->path, options);
    if (input(&config->plan.step.stage[0], SOLVE_SOLID) >= 0)
        TRY(check_solid_is_fixed(config, solid_spec(config), error));
    *bytes = petsc ? ITERATIVE_CELL_BYTES * (double)box_count(layout_box(layout, 0))
                   : cost(config, layout, NULL).bytes;
    return STATUS_OK;
}

/* ---- On a device ---- */

static bool suits_device(const Config *config, const Team *team)
{
    return team->size == 1 && !is_iterative(config);
}

static bool prepare_device(const Config *config, Backend *backend)
{
    return backend->ops->device->prepare_solve(backend, setting(config, "transport").number);
}

static void solve_on_device(const Config *config, const Stage *stage, Backend *backend)
{
    const BoxPoisson problem = {input(stage, SOLVE_STATE),
                                output(stage, SOLVE_PSI),
                                output(stage, SOLVE_WALLED),
                                output(stage, SOLVE_FLUID),
                                is_channel(&config->setup) ? input(stage, SOLVE_FORCING) : -1,
                                sets_transport(config, stage)};
    backend->ops->device->solve(backend, &problem);
}

const SolverMethod streamfunction_solver = {
    "streamfunction", check,          create,          solve, destroy,
    suits_device,     prepare_device, solve_on_device, cost};
