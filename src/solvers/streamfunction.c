/* The solver "streamfunction": from a 2-D vorticity it finds psi, and the vorticity of the walls.
 * Its ports and settings are in kernels/plan/streamfunction_stage.h.
 *
 * The state of an island's nodes adds up to the circulation around it, over the cell area. A stage
 * takes those sums exactly, has a PoissonMethod find psi, and spreads each sum evenly over its
 * nodes again, since the single values would otherwise drift apart without bound.
 *
 * The low wall of a channel is an island, and its psi is the transport. To set the transport, the
 * solver finds the flow that a unit sum on that wall drives, and adds the right multiple of it. */
#include "kernels/plan/streamfunction_stage.h"
#include "kernels/reduce/exact_sum.h"
#include "mpi/comm/transpose.h"
#include "src/solvers/poisson.h"
#include "src/solvers/solver.h"
#include "src/solvers/walls.h"

#include <stdlib.h>
#include <string.h>

/* What the model has put in the constants of its solve stages. */
typedef struct Settings {
    bool with_petsc, solids_no_slip;
    int solid_slot; /* -1 if there are no solids */
    const FieldSpec *solid;
    double transport, tolerance;
    const char *options;
} Settings;

static Settings settings_of(const Config *config)
{
    const Stage *stage = &config->plan.step.stage[0];
    const CurlewValue *value = config->setup.value;
    const int solid_slot = stage->in[SOLVE_SOLID].slot;
    return (Settings){.with_petsc = stage->k[SOLVE_WITH_PETSC] != 0,
                      .solids_no_slip = stage->k[SOLVE_SOLIDS_NO_SLIP] != 0,
                      .solid_slot = solid_slot == stage->in[SOLVE_STATE].slot ? -1 : solid_slot,
                      .solid = &config->input[(int)stage->k[SOLVE_SOLID_PARAMETER]],
                      .transport = value[(int)stage->k[SOLVE_TRANSPORT_PARAMETER]].number,
                      .tolerance = value[(int)stage->k[SOLVE_TOLERANCE_PARAMETER]].number,
                      .options = value[(int)stage->k[SOLVE_OPTIONS_PARAMETER]].text};
}

static bool sets_transport(const Stage *stage)
{
    return stage->k[SOLVE_USE] == SOLVE_TO_START || stage->k[SOLVE_HOLDS_TRANSPORT] != 0;
}

typedef struct Streamfunction {
    SolverContext context;
    Settings settings;
    Box box;
    ptrdiff_t stride;
    SolidMask mask;
    Walls walls;
    Transpose halo;
    const PoissonMethod *method;
    void *poisson;
    ExactSum *exact; /* for each island */
    double *sums;
    float *row;       /* a buffer for one row of the shard */
    int across;       /* the axis across a channel that no solid blocks, or -1 */
    float *unit_flow; /* made when first needed, like a field array with no padding */
    float unit_psi;   /* its value on the low wall */
} Streamfunction;

enum { CHANNEL_WALL = 0 }; /* the first island, since it holds the first node */

/* ---- Solid nodes ---- */

typedef struct Span {
    const SolidRun *run;
    ptrdiff_t at;
    int64_t count;
} Span;

/* Steps through the solid runs in this shard's rows; start with zeros. A span may be empty. */
static bool next_span(const Streamfunction *s, Span *span)
{
    const Box box = s->box;
    const SolidRun *run = span->run ? span->run + 1 : s->mask.run + s->mask.first_run[box.lo[1]];
    if (run == s->mask.run + s->mask.first_run[box.hi[1]])
        return false;
    const int64_t lo = min64(max64(run->lo, box.lo[0]), box.hi[0]);
    *span = (Span){run, (run->row - box.lo[1]) * s->stride + lo - box.lo[0],
                   max64(0, min64(run->hi, box.hi[0]) - lo)};
    return true;
}

static void merge_sums(void *into, const void *from, size_t bytes)
{
    for (size_t s = 0; s < bytes / sizeof(ExactSum); s++)
        exact_sum_merge((ExactSum *)into + s, (const ExactSum *)from + s);
}

static Status sum_islands(Streamfunction *s, const float *state, Error *error)
{
    const size_t bytes = (size_t)s->mask.islands * sizeof *s->exact;
    if (bytes == 0)
        return STATUS_OK;
    memset(s->exact, 0, bytes);
    for (Span span = {0}; next_span(s, &span);)
        if (span.run->body != MAIN_BODY && span.count > 0)
            exact_sum_add(&s->exact[span.run->body], state + span.at, span.count);
    TRY(team_reduce(s->context.team, s->exact, bytes, merge_sums, error));
    for (int64_t island = 0; island < s->mask.islands; island++)
        s->sums[island] = exact_sum_value(&s->exact[island]);
    return STATUS_OK;
}

/* Spreads `sums` over the islands, and clears the main body; with no sums it clears all bodies. */
static void fill_bodies(const Streamfunction *s, const double *sums, float *array)
{
    for (Span span = {0}; next_span(s, &span);) {
        const int64_t body = span.run->body;
        const bool clear = !sums || body == MAIN_BODY;
        const float value = clear ? 0 : (float)(sums[body] / (double)s->mask.island[body].nodes);
        for (int64_t i = 0; i < span.count; i++)
            array[span.at + i] = value;
    }
}

static void mark_fluid(const Streamfunction *s, float *fluid)
{
    for (int64_t j = 0; j < box_length(s->box, 1); j++)
        for (int64_t i = 0; i < box_length(s->box, 0); i++)
            fluid[j * s->stride + i] = 1;
    fill_bodies(s, NULL, fluid);
}

static Status add_walls(const Streamfunction *s, float *psi, float *state, float *vorticity,
                        Error *error)
{
    for (int64_t j = 0; j < box_length(s->box, 1); j++)
        memcpy(vorticity + j * s->stride, state + j * s->stride,
               (size_t)box_length(s->box, 0) * sizeof *state);
    fill_bodies(s, NULL, vorticity);
    const StridedArray fields[] = {strided_array(psi, s->box, s->stride),
                                   strided_array(state, s->box, s->stride)};
    for (int v = 0; v < 2; v++)
        TRY(transpose_run(&s->halo, fields[v], fields[v], error));
    walls_apply(&s->walls, psi, state, vorticity);
    return STATUS_OK;
}

/* ---- Channels ---- */

static Status psi_on_low_wall(const Streamfunction *s, const float *psi, float *value, Error *error)
{
    *value = psi[0];
    return team_broadcast(s->context.team, value, sizeof *value, error);
}

static Status make_unit_flow(Streamfunction *s, Error *error)
{
    const size_t count = (size_t)(box_length(s->box, 1) * s->stride);
    AUTO_FREE float *zeros = allocate(count, sizeof(float), error);
    AUTO_FREE double *sums = allocate((size_t)s->mask.islands, sizeof *sums, error);
    s->unit_flow = allocate(count, sizeof(float), error);
    const bool allocated = s->unit_flow && zeros && sums;
    const Status agreed = team_agree(s->context.team, allocated ? STATUS_OK : error->status, error);
    if (!allocated || agreed != STATUS_OK)
        return agreed;
    sums[CHANNEL_WALL] = 1;
    int64_t iterations = 0;
    const PoissonData data = {zeros, sums, NULL, s->unit_flow, s->stride};
    TRY(s->method->solve(s->poisson, &data, &iterations, error));
    return psi_on_low_wall(s, s->unit_flow, &s->unit_psi, error);
}

static Status set_transport(Streamfunction *s, float *psi, Error *error)
{
    if (!s->unit_flow)
        TRY(make_unit_flow(s, error));
    const double transport = s->settings.transport;
    float found = 0;
    TRY(psi_on_low_wall(s, psi, &found, error));
    const double multiple = ((s->across == 1 ? -transport : transport) - found) / s->unit_psi;
    s->sums[CHANNEL_WALL] += multiple;
    for (int64_t j = 0; j < box_length(s->box, 1); j++)
        for (ptrdiff_t at = j * s->stride; at < j * s->stride + box_length(s->box, 0); at++)
            psi[at] = (float)(psi[at] + multiple * s->unit_flow[at]);
    return STATUS_OK;
}

/* A curl fixes the force along a channel only up to a constant, and the one with mean 0 is meant.
 * Its value on the low wall is a moment of the curl, which reaches the wall's nodes through the
 * ghost cells of the forcing. */
static Status balance_forcing(Streamfunction *s, float *forcing, Error *error)
{
    const int across = s->across, along = 1 - across;
    ExactSum moment = {0};
    for (int64_t j = 0; j < box_length(s->box, 1); j++) {
        for (int64_t i = 0; i < box_length(s->box, 0); i++) {
            const double depth = (double)(s->box.lo[across] + (across ? j : i)) + 0.5;
            s->row[i] =
                forcing[j * s->stride + i] * (float)(1 - depth / (double)s->mask.cells[across]);
        }
        exact_sum_add(&moment, s->row, box_length(s->box, 0));
    }
    TRY(team_reduce(s->context.team, &moment, sizeof moment, merge_sums, error));
    const float ghost = (float)(-2 * exact_sum_value(&moment) / (double)s->mask.cells[along]);
    const ptrdiff_t step[2] = {1, s->stride};
    for (int64_t at = -1; s->box.lo[across] == 0 && at <= box_length(s->box, along); at++)
        forcing[at * step[along] - step[across]] = ghost;
    return STATUS_OK;
}

/* ---- The method ---- */

static Status solve(void *solver, SolveCall *call, Error *error)
{
    const Stage *stage = call->stage;
    const FieldArrays *arrays = call->arrays;
    Streamfunction *s = solver;
    const SolveUse use = (SolveUse)stage->k[SOLVE_USE];
    float *state = arrays->array[stage->in[SOLVE_STATE].slot];
    float *forcing = arrays->array[stage->in[SOLVE_FORCING].slot];
    float *psi = arrays->array[stage->out[SOLVE_PSI].slot];
    const float *guess = arrays->array[stage->in[SOLVE_GUESS].slot];
    const bool is_cold = guess == state || use == SOLVE_TO_START;

    TRY(sum_islands(s, state, error));
    const PoissonData data = {state, s->sums, is_cold ? NULL : guess, psi, s->stride};
    TRY(s->method->solve(s->poisson, &data, &call->report.iterations, error));
    if (stage->outputs < SOLVE_OUTPUTS)
        return STATUS_OK;

    if (s->across >= 0 && sets_transport(stage))
        TRY(set_transport(s, psi, error));
    if (s->across >= 0 && forcing != state)
        TRY(balance_forcing(s, forcing, error));
    if (use == SOLVE_TO_OBSERVE)
        mark_fluid(s, arrays->array[stage->out[SOLVE_FLUID].slot]);
    else
        fill_bodies(s, s->sums, state);
    return add_walls(s, psi, state, arrays->array[stage->out[SOLVE_VORTICITY].slot], error);
}

static Box own_box(const void *layout, int shard)
{
    return layout_box(layout, shard);
}

static Box box_with_halo(const void *layout, int shard)
{
    Box box = layout_box(layout, shard);
    for (int axis = 0; axis < 2; axis++) {
        box.lo[axis]--;
        box.hi[axis]++;
    }
    return box;
}

static Status check_mask(Streamfunction *s, const Setup *setup, Error *error)
{
    const char *where = s->settings.solid->where;
    const bool is_open = is_channel(setup) && solid_mask_body(&s->mask, 0, 0) == CHANNEL_WALL;
    s->across = is_open ? axis_is_periodic(setup, 0) : -1;
    if (s->mask.fluid_nodes == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it leaves no fluid; cells are solid where it is above 0", where);
    if (!is_open && s->settings.transport != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: it joins the two walls of the channel, so model.transport must be 0",
                    where);
    return STATUS_OK;
}

static Status prepare(Streamfunction *s, const FieldArrays *arrays, Error *error)
{
    const Layout *layout = s->context.layout;
    TRY(check_mask(s, arrays->setup, error));
    s->exact = allocate((size_t)s->mask.islands, sizeof *s->exact, error);
    s->sums = allocate((size_t)s->mask.islands, sizeof *s->sums, error);
    s->row = allocate((size_t)box_length(s->box, 0), sizeof *s->row, error);
    if (!s->exact || !s->sums || !s->row)
        return error->status;
    if (!solid_mask_is_empty(&s->mask))
        TRY(walls_create(&s->walls, &s->mask, arrays, s->settings.solids_no_slip, error));
    TransposeShape halo = {TRANSPOSE_FILL, sizeof(float), own_box, box_with_halo, layout};
    for (int axis = 0; axis < 2; axis++)
        halo.period[axis] = layout->periodic[axis] ? layout->cells[axis] : 0;
    TRY(transpose_create(&s->halo, s->context.team, &halo, error));
    s->method = poisson_direct();
    return s->settings.with_petsc ? poisson_petsc(&s->method, error) : STATUS_OK;
}

static Status create(const SolverContext *context, const FieldArrays *arrays, void **solver,
                     Error *error)
{
    const Config *config = context->config;
    Team *team = context->team;
    Streamfunction *s = *solver = team_allocate(team, 1, sizeof *s, error);
    if (!s)
        return error->status;
    *s = (Streamfunction){*context, settings_of(config), arrays->patch.box, arrays->stride[1]};
    const int slot = s->settings.solid_slot;
    const float *solid = slot >= 0 ? arrays->array[slot] : NULL;
    TRY(solid_mask_create(&s->mask, team, context->layout, solid, s->stride, error));
    TRY(team_agree(team, prepare(s, arrays, error), error));
    const PoissonProblem problem = {
        .team = team,
        .layout = context->layout,
        .mask = &s->mask,
        .spacing = {config->setup.grid.spacing[0], config->setup.grid.spacing[1]},
        .threads = (int)max64(1, config->parallel.threads),
        .tolerance = s->settings.tolerance,
        .options = s->settings.options,
        .fault_hook = context->fault_hook,
        .context = context->context};
    const Status status = s->method->create(&problem, &s->poisson, error);
    return status == STATUS_BAD_INPUT ? error_context(error, "%s", config->path) : status;
}

static void destroy(void *solver)
{
    Streamfunction *s = solver;
    if (!s)
        return;
    if (s->poisson)
        s->method->destroy(s->poisson);
    transpose_destroy(&s->halo);
    walls_destroy(&s->walls);
    solid_mask_destroy(&s->mask);
    free(s->exact);
    free(s->sums);
    free(s->row);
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

static Status check(const Config *config, const Layout *layout, double *bytes, Error *error)
{
    const Settings settings = settings_of(config);
    const bool petsc = settings.with_petsc;
    const char *options = settings.options;
    if (petsc && !poisson_has_petsc())
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.solver: this flow needs PETSc, and Curlew was built without it",
                    config->path);
    if (!petsc && !poisson_direct())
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
    if (settings.solid_slot >= 0)
        TRY(check_solid_is_fixed(config, settings.solid, error));
    const double direct_bytes = layout_shards(layout) == 1 ? 16 : 48, petsc_bytes = 400;
    *bytes = (double)box_count(layout_box(layout, 0)) * (petsc ? petsc_bytes : direct_bytes);
    return STATUS_OK;
}

/* ---- On a device ---- */

static bool suits_device(const Config *config, const Team *team)
{
    return team->size == 1 && !settings_of(config).with_petsc;
}

static bool prepare_device(const Config *config, Backend *backend)
{
    return backend->ops->device->prepare_solve(backend, settings_of(config).transport);
}

static void solve_on_device(const Stage *stage, Backend *backend)
{
    const int state = stage->in[SOLVE_STATE].slot, forcing = stage->in[SOLVE_FORCING].slot;
    BoxPoisson problem = {state, stage->out[SOLVE_PSI].slot, -1, -1, -1, false};
    if (stage->outputs == SOLVE_OUTPUTS) {
        problem.vorticity = stage->out[SOLVE_VORTICITY].slot;
        if (stage->k[SOLVE_USE] == SOLVE_TO_OBSERVE)
            problem.fluid = stage->out[SOLVE_FLUID].slot;
        if (is_channel(backend->arrays->setup) && forcing != state)
            problem.forcing = forcing;
        problem.sets_transport = sets_transport(stage);
    }
    backend->ops->device->solve(backend, &problem);
}

const SolverMethod streamfunction_solver = {
    "streamfunction", check, create, solve, destroy, suits_device, prepare_device, solve_on_device};
