/* The test cases, and the set-up and stepping of one shard without MPI. */
#include "rig.h"

#include "kernels/base/cpu.h"
#include "kernels/plan/interface.h"

#include <stdlib.h>
#include <string.h>

enum { DEPTH = 12 };

extern const CurlewModel2 curlew_model_staggered_single, curlew_model_staggered_double,
    curlew_model_wide_double, curlew_model_clock_single, curlew_model_functions_single,
    curlew_model_functions_double;
extern const struct CurlewModel curlew_model; /* the wave equation, in interface 1 */

/* clang-format off */
#define RK3 {"integrator", 1}
#define KAHAN {"compensated", 1}
#define SPREADING {"diffusivity", 1}
#define FORCED {"diffusivity", 1}, {"source", NAN}
#define ADVECTING {"viscosity", 0.1}, {"advection", 1}
#define CENTRAL ADVECTING, {"scheme", 1}
#define REACTING {"Du", 1}, {"Dv", 0.5}, {"F", 0.04}, {"k", 0.06}
#define ADAPTING {"learning_rate", 0.05}, {"dissipation", 1e-3}, {"gain_max", 0.5}, \
                 {"vorticity_target", 1}, {"gate_limit", 1e6}, {"gate_token", -99}
#define FLOWING {"viscosity", 0.1}, {"drag", 0.1}, {"beta", 0.2}
#define SOUNDING {"density", NAN}, {"force", 0.01}
const Case cases[] = {
    {"diffusion", "diffusion", {SPREADING}},
    {"diffusion rk3", "diffusion", {SPREADING, RK3}},
    {"diffusion compensated", "diffusion", {SPREADING, RK3, KAHAN}},
    {"forced diffusion", "diffusion", {FORCED}},
    {"forced diffusion rk3", "diffusion", {FORCED, RK3, KAHAN}},
    {"central", "burgers", {CENTRAL}},
    {"central rk3", "burgers", {CENTRAL, RK3, KAHAN}},
    {"weno5", "burgers", {ADVECTING}},
    {"weno5 rk3", "burgers", {ADVECTING, RK3, KAHAN}},
    {"gray_scott", "gray_scott", {REACTING}},
    {"gray_scott rk3", "gray_scott", {REACTING, RK3}},
    {"gray_scott compensated", "gray_scott", {REACTING, KAHAN}},
    {"curl fixed", "curl_inversion", {ADAPTING}},
    {"curl burgers", "curl_inversion", {ADAPTING, CENTRAL, {"source", 2}}},
    {"flow", "flow", {FLOWING, KAHAN, {"solver", 1}}},
    {"forced flow", "flow", {FLOWING, KAHAN, {"solver", 2}, {"forcing", NAN}, {"solid", NAN}}},
    {"staggered", NULL, {SOUNDING, RK3}, &curlew_model_staggered_single, 2},
    {"staggered compensated", NULL, {SOUNDING, KAHAN}, &curlew_model_staggered_single, 2},
    {"staggered rk3 compensated", NULL, {SOUNDING, RK3, KAHAN}, &curlew_model_staggered_double, 3},
    {"varying", NULL, {SOUNDING, RK3}, &curlew_model_staggered_single, 2, true},
    {"varying double", NULL, {SOUNDING, RK3}, &curlew_model_staggered_double, 3, true},
    {"interface 1", NULL, {{"speed", 1}}, &curlew_model, 2},
    {"wide", NULL, {RK3}, &curlew_model_wide_double, 2},
    {"clock", NULL, {{NULL}}, &curlew_model_clock_single, 2},
    {"functions single", NULL, {{NULL}}, &curlew_model_functions_single, 2},
    {"functions double", NULL, {{NULL}}, &curlew_model_functions_double, 2},
    {NULL}};
/* clang-format on */

static const Timeout TIMEOUT = {60};

double rig_noise(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return *seed / 4294967311.0;
}

static bool find_model(const Case *test, Precision precision, Model *model)
{
    Error ignored;
    return (test->declaration ? model_adopt(test->declaration, model, &ignored) == STATUS_OK
                              : builtin_model(test->model, precision, model)) &&
           model->wide == (precision == PRECISION_DOUBLE);
}

bool case_has(const Case *test, Precision precision, int dims)
{
    Model model;
    return find_model(test, precision, &model) && dims >= model.min_dims &&
           dims <= model.max_dims && (test->dims == 0 || dims == test->dims);
}

static void set_up(Rig *rig, const Case *test, Shape shape)
{
    Setup *setup = &rig->setup;
    setup->grid = (Grid){
        shape.dims, {shape.cells[0], shape.cells[1], shape.cells[2]}, {0.1, -3}, {1, 1.25, 1.5}};
    setup->flushes = shape.flushes;
    for (int field = 0; field < MAX_FIELDS; field++)
        for (int face = 0; face < 2 * shape.dims; face++) {
            const CurlewBoundaryKind open = (face + field) % 3 ? CURLEW_DIRICHLET : CURLEW_NEUMANN;
            const bool joined = shape.route != NO_HALOS && face / 2 == shape.axis;
            setup->boundary[field][face / 2][face % 2] =
                (CurlewBoundary){rig->model.walls ? CURLEW_NO_SLIP
                                 : joined         ? CURLEW_PERIODIC
                                                  : open,
                                 0.1 * (face + field + 1)};
        }
    for (const Setting *setting = test->setting; setting->parameter; setting++) {
        const bool varies = isnan(setting->number);
        setup->value[model_parameter(&rig->model, setting->parameter)] =
            (CurlewValue){true, varies, varies ? 0 : setting->number};
    }
}

/* Every wall gets a table of noise, which does not change along the axis of the halos. Half of the
 * Neumann walls become Robin walls. */
static Status vary(Rig *rig, Error *error)
{
    const int64_t *cells = rig->setup.grid.cells, margin = CURLEW_MAX_RADIUS;
    VaryingWalls *walls = &rig->walls;
    walls->entries = (size_t)(3 * (cells[0] + cells[1] + cells[2]) + 12 * margin + 1);
    walls->version = 1;
    if (!(walls->tables = allocate(walls->entries, sizeof *walls->tables, error)))
        return STATUS_FAILED;
    uint32_t seed = 2;
    for (size_t i = 0; i < walls->entries; i++)
        walls->tables[i] = rig_noise(&seed);
    for (int field = 0; field < rig->model.field_count; field++) {
        Conditions *own = &rig->conditions[field];
        memcpy(own->boundary, rig->setup.boundary[field], sizeof own->boundary);
        for (int face = 0; face < 6; face++) {
            WallValue value = {true, 0, 6 * margin, {1, 2, 3}};
            value.stride[face / 2] = 0;
            value.stride[rig->axis] *= rig->route == NO_HALOS;
            WallValue h = value;
            h.at++;
            const bool fixed = own->boundary[face / 2][face % 2].kind == CURLEW_DIRICHLET;
            own->rule[face / 2][face % 2] = (GhostRule){fixed       ? RULE_DIRICHLET
                                                        : field % 2 ? RULE_ROBIN
                                                                    : RULE_NEUMANN,
                                                        value, h};
        }
    }
    for (int slot = 0; slot < rig->plan.slots; slot++)
        if (rig->plan.slot[slot].boundary >= 0) {
            walls->slots |= slots_of(slot);
            walls->now[slot] = &rig->conditions[rig->plan.slot[slot].boundary];
        }
    for (int i = 0; i < 3; i++) {
        memcpy(&rig->signals[i].constants, &rig->plan.constants, sizeof rig->plan.constants);
        real_set(&rig->signals[i].constants, rig->model.wide, CURLEW_AT_PARAMETERS + 1, i + 1);
    }
    rig->arrays.walls = walls;
    rig->arrays.signals = rig->signals;
    return STATUS_OK;
}

/* The first cells are subnormal, or with flushing lie on both sides of its threshold. */
static void fill_cells(Rig *rig, uint32_t *seed)
{
    const CellLayout *layout = rig->shard.layout;
    const int64_t count = box_count(rig->shard.box), few = rig->setup.flushes ? count / 3 : 9;
    const double small =
        rig->setup.flushes ? 2 * real_tiny(layout->wide) : real_least(layout->wide);
    for (int value = 0; value < layout->values; value++) {
        const bool flags = layout->pinn && layout->value[value].word == CURLEW_CELL_STATUS;
        for (int64_t i = 0; i < count && !flags; i++)
            real_set(shard_value(&rig->shard, value, i), layout->wide, 0,
                     rig_noise(seed) * (i < few ? small : 1));
    }
    shard_set_checksum(&rig->shard);
}

static Status fill(Rig *rig, bool whole, Error *error)
{
    Backend *backend = &rig->backend;
    const Box box = rig->arrays.patch.box;
    uint32_t seed = 1;
    TRY(shard_create(&rig->shard, box, whole ? cells_whole(&rig->plan.cells) : &rig->plan.cells,
                     error));
    fill_cells(rig, &seed);
    const bool intact = backend->ops->check_out(backend, &rig->shard);
    void *values = allocate((size_t)box_count(box), plan_real_bytes(&rig->plan), error);
    for (int slot = 0; values && slot < rig->plan.slots; slot++) {
        const double least = rig->model.walls ? -0.5 : 0.5; /* a model may divide by an input */
        for (int64_t i = 0; !rig->plan.slot[slot].stored && i < box_count(box); i++)
            real_set(values, rig->model.wide, i, least + rig_noise(&seed));
        if (!rig->plan.slot[slot].stored)
            backend->ops->write(backend, slot, box, values);
        backend->ops->fill_ghosts(backend, slot, box);
    }
    const Status status = values ? backend_status(backend, error) : error->status;
    free(values);
    TRY(status);
    return intact ? STATUS_OK : FAIL(error, STATUS_FAILED, "new cells fail their checksum");
}

Status rig_create(Rig *rig, const Case *test, Precision precision, Shape shape, int place,
                  Error *error)
{
    memset(rig, 0, sizeof *rig);
    rig->route = shape.route;
    rig->axis = shape.axis;
    find_model(test, precision, &rig->model);
    set_up(rig, test, shape);
    TRY(model_plan(&rig->model, &rig->setup, &rig->plan, error));
    Patch patch = {grid_box(&rig->setup.grid)};
    patch.joined[shape.axis][0] = patch.joined[shape.axis][1] = shape.route != NO_HALOS;
    TRY(arrays_create(&rig->arrays, &rig->setup, &rig->plan, patch, DEPTH, error));
    rig->arrays.time = 0.7;
    if (test->varies)
        TRY(vary(rig, error));
    rig->tiler =
        tiler_for(&rig->arrays, shape.plain ? CURLEW_PLAIN : cpu_best_isa(), 1, &rig->stray);
    Backend *backend = &rig->backend;
    *backend = backend_on_cpu(&rig->arrays, &rig->tiler);
    if (place >= 0) {
        TRY(backend_open_gpu(backend, place, error));
        TRY(backend_load_model(backend, NULL, error));
    }
    const int64_t face = box_count(patch.box) / shape.cells[shape.axis];
    rig->half = shape.route == NO_HALOS
                    ? 0
                    : (size_t)(8 * face * DEPTH * rig->plan.slots) * plan_real_bytes(&rig->plan);
    TRY(backend->ops->reserve_halo(backend, 2 * rig->half, error));
    NcclId nccl_id;
    if (place >= 0 && shape.route == BY_NCCL) {
        if (!backend->ops->device->load_nccl(backend, &nccl_id))
            return FAIL(error, STATUS_STOPPED, "there is no NCCL");
        if (!backend->ops->device->join(backend, &nccl_id, 0, 1, TIMEOUT))
            return FAIL(error, STATUS_FAILED, "NCCL does not start; NCCL_DEBUG=WARN shows why");
    }
    return fill(rig, shape.whole, error);
}

void rig_destroy(Rig *rig)
{
    if (rig->backend.ops)
        rig->backend.ops->destroy(&rig->backend);
    shard_destroy(&rig->shard);
    arrays_destroy(&rig->arrays);
    free(rig->walls.tables);
}

/* The low layers of all slots come first, then the high ones. Each arrives on the other side. */
static int lay_out(const Rig *rig, const TimeBlock *time_block, HaloPiece *leaving,
                   HaloPiece *arriving, size_t *bytes)
{
    const int64_t length = rig->setup.grid.cells[rig->axis];
    int count = 0;
    for (int side = 0; side < 2 && rig->route != NO_HALOS; side++)
        for (int slot = 0; slot < rig->plan.slots; slot++) {
            Box box = arrays_with_low_walls(&rig->arrays, rig->arrays.patch.box,
                                            rig->plan.slot[slot].staggered);
            box.lo[rig->axis] = side ? length - time_block->halo[slot] : 0;
            box.hi[rig->axis] = box.lo[rig->axis] + time_block->halo[slot];
            leaving[count] = arriving[count] = (HaloPiece){slot, box, *bytes};
            arriving[count].box.lo[rig->axis] += side ? -length : length;
            arriving[count].box.hi[rig->axis] += side ? -length : length;
            *bytes += (size_t)box_count(box) * plan_real_bytes(&rig->plan);
            count += time_block->halo[slot] > 0;
        }
    return count;
}

static void transfer_halos(Rig *rig, HaloPiece *arriving, int count, size_t bytes)
{
    Backend *backend = &rig->backend;
    const DeviceOps *device = backend->ops->device;
    if (!device || rig->route == WITHIN)
        return;
    for (int i = 0; i < count; i++)
        arriving[i].at += rig->half;
    if (rig->route == BY_NCCL) {
        const size_t each = bytes / 2;
        const Transfer both[] = {{0, 0, rig->half + each, each}, {0, each, rig->half, each}};
        device->exchange(backend, both, 2, TIMEOUT);
        return;
    }
    device->halo_to_host(backend, bytes);
    memcpy(backend->halo_buffer + rig->half, backend->halo_buffer, bytes);
    device->halo_to_device(backend, rig->half, bytes);
}

static void run_time_block(Rig *rig, const TimeBlock *time_block)
{
    Backend *backend = &rig->backend;
    HaloPiece leaving[2 * MAX_SLOTS + 1], arriving[2 * MAX_SLOTS + 1];
    size_t bytes = 0;
    const int pieces = lay_out(rig, time_block, leaving, arriving, &bytes);
    if (pieces > 0)
        backend->ops->pack(backend, leaving, pieces);
    if (time_block->count > 0)
        backend->ops->update_interior(backend, time_block, 0.05);
    if (pieces > 0) {
        transfer_halos(rig, arriving, pieces, bytes);
        backend->ops->unpack(backend, arriving, pieces);
    }
    if (time_block->count > 0)
        backend->ops->update_boundary(backend, time_block, 0.05);
}

void rig_run(Rig *rig, const Stages *list, int64_t count, int64_t most)
{
    most = rig->plan.solver ? 1 : min64(most, rig->backend.longest_time_block);
    TimeBlock time_block;
    for (int64_t at = 0; at < count; at += time_block.count) {
        time_block.count = 1;
        if (list->stage[at % list->count].solver)
            continue;
        time_block_plan(&time_block, &rig->plan, list, (int)(at % list->count),
                        min64(most, count - at), DEPTH);
        for (int p = 0; p < time_block.count; p++)
            time_block.pass[p].time = 0.01 * (double)((at + p) % 100);
        const Conditions *conditions[MAX_PASSES][MAX_FIELDS];
        for (int p = 0; rig->arrays.walls && p < time_block.count; p++) {
            Pass *pass = &time_block.pass[p];
            pass->signals = &rig->signals[(at + p) % 3];
            pass->conditions = conditions[p];
            for (int out = 0; out < pass->stage->outputs; out++)
                conditions[p][out] = rig->walls.now[pass->stage->out[out].slot];
        }
        run_time_block(rig, &time_block);
    }
}

void rig_refresh_halos(Rig *rig)
{
    TimeBlock empty = {0};
    for (int slot = 0; slot < rig->plan.slots; slot++)
        empty.halo[slot] = rig->arrays.array[slot] ? (int)max64(1, rig->plan.measure.radius) : 0;
    run_time_block(rig, &empty);
}
