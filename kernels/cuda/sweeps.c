/* Turns trips into launches. A trip of one kernel goes through shared memory, in one launch for
 * its core and one for each face of its rim; any other is launched pass by pass. */
#include "kernels/cuda/resident.h"

#include <string.h>

enum { TILE_BYTES = 48 << 10, TALLEST_TILE = 64 };

static_assert((int)CURLEW_MOST_GHOSTS == (int)CURLEW_MAX_RADIUS, "a wall has every ghost's offset");
static_assert(sizeof(CurlewTiledLaunch) <= 4096 && sizeof(GhostLaunch) <= 4096 &&
                  sizeof(MoveLaunch) <= 4096,
              "what any CUDA device takes as an argument");

static CUfunction function_of(Resident *resident, const CurlewKernel *kernel, bool tiled)
{
    static const char *const variant[2][3] = {{"sweep1", "sweep2", "sweep3"},
                                              {"tiled1", "tiled2", "tiled3"}};
    const CurlewImage *image = kernel->image ? kernel->image : &resident->users_image;
    return gpu_function(&resident->gpu, image, kernel->name,
                        variant[tiled][resident->arrays.setup->grid.dims - 1]);
}

static Status load_kernel(Resident *resident, const CurlewKernel *kernel, Error *error)
{
    if (kernel && !kernel->image && !resident->users_image.code)
        return FAIL(error, STATUS_BAD_INPUT, "the kernel %s was not compiled for CUDA",
                    kernel->name);
    if (kernel)
        function_of(resident, kernel, false);
    return STATUS_OK;
}

Status sweeps_load(Resident *resident, Error *error)
{
    const CurlewPlan *plan = resident->arrays.plan;
    const CurlewStages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; s < lists[list]->count; s++)
            TRY(load_kernel(resident, lists[list]->stage[s].kernel, error));
    return load_kernel(resident, plan->measure.kernel, error);
}

/* ---- Ghosts, as in ghosts.h ---- */

static CurlewWall wall_of(const FieldArrays *arrays, int slot, int axis, int side)
{
    const int field = arrays->plan->slot[slot].boundary;
    const CurlewBoundary level = {CURLEW_NEUMANN, 0};
    const CurlewBoundary boundary = field < 0 ? level : arrays->setup->boundary[field][axis][side];
    const bool dirichlet = boundary.kind == CURLEW_DIRICHLET;
    CurlewWall wall = {dirichlet ? -1 : 1};
    for (int n = 0; n < CURLEW_MOST_GHOSTS; n++) {
        const double distance = (2 * n + 1) * arrays->setup->grid.spacing[axis];
        wall.offset[n] = (float)(boundary.value * (dirichlet ? 2 : distance));
    }
    return wall;
}

/* The ghosts of one plane, gathered into as few launches as they fit. */
typedef struct Ghosts {
    Resident *resident;
    int slot, jobs;
    float *array;
    int64_t largest;
    GhostLaunch *launch;
} Ghosts;

static void flush_ghosts(Ghosts *ghosts)
{
    const FieldArrays *arrays = &ghosts->resident->arrays;
    GhostLaunch *launch = ghosts->launch;
    if (ghosts->jobs == 0)
        return;
    for (int axis = 0; axis < 3; axis++) {
        launch->stride[axis] = arrays->stride[axis];
        launch->cells[axis] = (int)box_length(arrays->patch.box, axis);
        launch->wall[axis][0] = (CurlewWall){1, {-0.0F}};
        for (int side = 0; side < 2; side++)
            launch->wall[axis][1 + side] = wall_of(arrays, ghosts->slot, axis, side);
    }
    resident_chore(ghosts->resident, "ghosts", ghosts->largest, ghosts->jobs, launch);
    ghosts->jobs = 0;
}

static void add_ghosts(Ghosts *ghosts, Box box)
{
    const FieldArrays *arrays = &ghosts->resident->arrays;
    const Box own = arrays->patch.box;
    const int radius = plan_radius(arrays->plan), dims = arrays->setup->grid.dims;
    const int codes = dims == 1 ? 3 : dims == 2 ? 9 : 27;
    for (int code = 1; code < codes && slots_have(ghosts->resident->ghosted, ghosts->slot);
         code++) {
        const int side[3] = {code % 3, code / 3 % 3, code / 9};
        Box cells = box;
        for (int axis = 0; axis < 3; axis++) {
            if (side[axis] == 0)
                continue;
            const int64_t lo = side[axis] == 1 ? own.lo[axis] : own.hi[axis] - radius;
            const int depth = arrays->patch.joined[axis][side[axis] - 1] ? 0 : radius;
            cells.lo[axis] = max64(cells.lo[axis], lo);
            cells.hi[axis] = min64(cells.hi[axis], lo + depth);
        }
        if (box_count(cells) == 0)
            continue;
        ghosts->launch->job[ghosts->jobs].array = ghosts->array;
        for (int axis = 0; axis < 3; axis++) {
            ghosts->launch->job[ghosts->jobs].lo[axis] = (int)(cells.lo[axis] - own.lo[axis]);
            ghosts->launch->job[ghosts->jobs].n[axis] = (unsigned)box_length(cells, axis);
            ghosts->launch->job[ghosts->jobs].side[axis] = (unsigned char)side[axis];
        }
        ghosts->largest = max64(ghosts->largest, box_count(cells));
        if (++ghosts->jobs == CHORE_JOBS)
            flush_ghosts(ghosts);
    }
}

static void fill_ghosts(Resident *resident, Slots slots, Slots in_back, const Box *boxes, int count)
{
    GhostLaunch launch;
    for (int slot = 0; slot < resident->arrays.plan->slots; slot++) {
        Ghosts ghosts = {resident, slot,   0, arrays_pick(&resident->arrays, in_back, slot),
                         0,        &launch};
        for (int i = 0; i < count && slots_have(slots, slot); i++)
            add_ghosts(&ghosts, boxes[i]);
        flush_ghosts(&ghosts);
    }
}

void sweeps_fill_ghosts(Backend *backend, int slot, Box box)
{
    fill_ghosts(resident_of(backend), 1U << slot, 0, &box, 1);
}

void sweeps_fill_ghosts_of_pieces(Resident *resident, const HaloPiece *pieces, int count)
{
    GhostLaunch launch;
    for (int slot = 0; slot < resident->arrays.plan->slots; slot++) {
        Ghosts ghosts = {resident, slot, 0, resident->arrays.array[slot], 0, &launch};
        for (int i = 0; i < count; i++)
            if (pieces[i].slot == slot)
                add_ghosts(&ghosts, pieces[i].box);
        flush_ghosts(&ghosts);
    }
}

/* ---- One stage a launch ---- */

/* All but the outputs. `*offset` is that of the quad which holds the box's first cell. */
static CurlewSweepLaunch begin_sweep(const FieldArrays *arrays, const CurlewStage *stage,
                                     Slots in_back, Box box, float dt, ptrdiff_t *offset)
{
    CurlewSweepLaunch launch = {.first = (int)((box.lo[0] - arrays->patch.box.lo[0]) & 3)};
    launch.end = launch.first + (int)box_length(box, 0);
    launch.blocks = (unsigned)divide_up(launch.end, 4 * (int64_t)CURLEW_WARP);
    launch.block.dt = dt;
    *offset = arrays_offset(arrays, box.lo[0], box.lo[1], box.lo[2]) - launch.first;
    for (int axis = 0; axis < 3; axis++) {
        launch.block.n[axis] = box_length(box, axis);
        launch.block.stride[axis] = arrays->stride[axis];
    }
    for (int port = 0; port < stage->inputs; port++)
        launch.block.in[port] = arrays_pick(arrays, in_back, stage->in[port]) + *offset;
    memcpy(launch.k, stage->k, sizeof launch.k);
    return launch;
}

static void launch_sweep(Resident *resident, const CurlewStage *stage,
                         const CurlewSweepLaunch *launch)
{
    const int64_t blocks = resident->arrays.setup->grid.dims > 1
                               ? launch->blocks * divide_up(launch->block.n[1], CURLEW_WARPS)
                               : divide_up(launch->blocks, CURLEW_WARPS);
    gpu_launch(&resident->gpu, function_of(resident, stage->kernel, false),
               (Grid){{blocks, launch->block.n[2]}, CURLEW_WARP}, launch);
}

Span sweeps_evaluate(Resident *resident, const CurlewStage *stage, Box box, float dt)
{
    ptrdiff_t offset;
    CurlewSweepLaunch launch = begin_sweep(&resident->arrays, stage, 0, box, dt, &offset);
    launch.out_stride[0] = 4 * divide_up(launch.end, 4);
    launch.out_stride[1] = launch.out_stride[0] * box_length(box, 1);
    /* The ports that nobody reads share the last array. */
    for (int port = 0; port < CURLEW_MAX_PORTS; port++)
        launch.block.out[port] =
            resident->terms + min64(port, resident->term_ports) * resident->batch;
    launch_sweep(resident, stage, &launch);
    return (Span){resident->terms + launch.first,
                  {launch.out_stride[0], launch.out_stride[1]},
                  {box_length(box, 0), box_length(box, 1), box_length(box, 2)}};
}

static void sweep_box(Resident *resident, const Pass *pass, Box box, float dt)
{
    const FieldArrays *arrays = &resident->arrays;
    const CurlewStage *stage = pass->stage;
    ptrdiff_t offset;
    CurlewSweepLaunch launch = begin_sweep(arrays, stage, pass->reads_back, box, dt, &offset);
    launch.out_stride[0] = arrays->stride[1];
    launch.out_stride[1] = arrays->stride[2];
    for (int port = 0; port < stage->outputs; port++)
        launch.block.out[port] = arrays_pick(arrays, pass->writes_back, stage->out[port]) + offset;
    launch_sweep(resident, stage, &launch);
}

/* ---- Several stages a launch ---- */

static int tile_rows(const FieldArrays *arrays, int sheets)
{
    const int dims = arrays->setup->grid.dims;
    const int rows = TILE_BYTES / (sheets * CURLEW_TILE_WIDTH(dims) * (int)sizeof(float));
    return (int)min64(rows, dims == 1 ? 1 : TALLEST_TILE);
}

/* A tile of three dimensions that fits would be mostly margin. */
int sweeps_tiled_passes(const Backend *backend)
{
    const FieldArrays *arrays = backend->arrays;
    const CurlewStages *step = &arrays->plan->step;
    const int radius = plan_radius(arrays->plan), dims = arrays->setup->grid.dims;
    const int sheets = arrays_needed(arrays->plan);
    bool suits = !backend->tiler->on_faces && (dims < 3 || radius == 0) &&
                 sheets <= CURLEW_TILED_SHEETS && tile_rows(arrays, sheets) > 0;
    for (int s = 0; s < step->count; s++)
        suits &= step->stage[s].kernel && step->stage[s].kernel == step->stage[0].kernel;
    const Slots ghosted = stages_slots(step, stage_writes) & backend->tiler->ghosted;
    if (!suits || __builtin_popcount(ghosted) > CURLEW_TILED_GHOSTED)
        return 0;
    const int margin =
        dims == 2 ? (int)min64(WIDEST_MARGIN, tile_rows(arrays, sheets) / 6) : WIDEST_MARGIN;
    int passes = radius > 0 ? margin / radius : CURLEW_TILED_PASSES;
    passes -= passes > step->count ? passes % step->count : 0;
    return passes > 1 ? passes : 0;
}

static int margin_of(const TimeBlock *time_block)
{
    int64_t margin = 0;
    for (int p = 0; p < time_block->count; p++)
        margin = max64(margin, time_block->pass[p].extent + time_block->pass[p].stage->radius);
    return (int)margin;
}

static bool is_tiled(const Resident *resident, const TimeBlock *time_block)
{
    const CurlewStages *step = &resident->arrays.plan->step;
    bool of_step = false;
    for (int s = 0; s < step->count; s++)
        of_step |= time_block->pass[0].stage == &step->stage[s];
    return resident->tiles && of_step && time_block->count > 1;
}

static Slots time_block_writes(const TimeBlock *time_block)
{
    Slots written = 0;
    for (int p = 0; p < time_block->count; p++)
        written |= stage_writes(time_block->pass[p].stage);
    return written;
}

/* The sheets of a tile, each given out when its plane or twin is first named. */
typedef struct Sheets {
    int floats, count;
    int number[CURLEW_MAX_SLOTS][2]; /* from 1 */
} Sheets;

static int sheet_of(Sheets *sheets, Slots in_back, int slot)
{
    int *number = &sheets->number[slot][slots_have(in_back, slot)];
    *number = *number ? *number : ++sheets->count;
    return (*number - 1) * sheets->floats;
}

static void plan_pass(const Resident *resident, const Pass *pass, Slots ghosted, Sheets *sheets,
                      CurlewTiledLaunch *launch)
{
    const CurlewStage *stage = pass->stage;
    CurlewTiledPass *tiled = &launch->pass[launch->passes++];
    memcpy(tiled->k, stage->k, sizeof tiled->k);
    tiled->extent = pass->extent;
    for (int port = 0; port < stage->inputs; port++) {
        const int slot = stage->in[port], known = sheets->count;
        tiled->in[port] = sheet_of(sheets, pass->reads_back, slot);
        if (sheets->count > known) {
            launch->load[launch->loads].plane = resident->arrays.array[slot];
            launch->load[launch->loads++].sheet = tiled->in[port];
        }
    }
    for (int port = 0; port < stage->outputs; port++)
        tiled->out[port] = sheet_of(sheets, pass->writes_back, stage->out[port]);
    for (int slot = 0, walls = 0; slot < resident->arrays.plan->slots; slot++) {
        if (slots_have(ghosted & stage_writes(stage), slot)) {
            tiled->ghost[tiled->ghosted].sheet = sheet_of(sheets, pass->writes_back, slot);
            tiled->ghost[tiled->ghosted++].walls = walls;
        }
        walls += slots_have(ghosted, slot);
    }
}

static void tile_box(Resident *resident, const TimeBlock *time_block, Box box, float dt)
{
    const FieldArrays *arrays = &resident->arrays;
    const int dims = arrays->setup->grid.dims, width = CURLEW_TILE_WIDTH(dims);
    const Slots written = time_block_writes(time_block), ghosted = written & resident->ghosted;
    CurlewTiledLaunch launch = {.rows = tile_rows(arrays, arrays_needed(arrays->plan)),
                                .stride = {arrays->stride[1], arrays->stride[2]},
                                .dt = dt,
                                .radius = plan_radius(arrays->plan)};
    for (int axis = 0; axis < 2; axis++) {
        launch.lo[axis] = (int)(box.lo[axis] - arrays->patch.box.lo[axis]);
        launch.hi[axis] = (int)(box.hi[axis] - arrays->patch.box.lo[axis]);
        launch.cells[axis] = (int)box_length(arrays->patch.box, axis);
        launch.margin[axis] = axis < dims ? margin_of(time_block) : 0;
        for (int side = 0; side < 2 && axis < dims && ghosted; side++)
            launch.walls |= (unsigned)!arrays->patch.joined[axis][side] << (2 * axis + side);
    }
    Sheets sheets = {width * launch.rows};
    for (int p = 0; p < time_block->count; p++)
        plan_pass(resident, &time_block->pass[p], ghosted, &sheets, &launch);
    for (int slot = 0, walls = 0; slot < arrays->plan->slots; slot++) {
        for (int face = 0; face < 4 && slots_have(ghosted, slot); face++)
            launch.wall[walls][face] = wall_of(arrays, slot, face / 2, face % 2);
        walls += slots_have(ghosted, slot);
        if (slots_have(written, slot)) {
            launch.store[launch.stores].plane = arrays->back[slot];
            launch.store[launch.stores++].sheet =
                sheet_of(&sheets, time_block->pass[time_block->count - 1].writes_back, slot);
        }
    }
    launch.blocks = (unsigned)divide_up(box_length(box, 0), width - 2 * launch.margin[0]);
    const int64_t bands = divide_up(box_length(box, 1), launch.rows - 2 * launch.margin[1]);
    const Grid grid = {{launch.blocks * bands, box_length(box, 2)},
                       (unsigned)min64(width, CURLEW_THREADS),
                       (size_t)sheets.count * (size_t)sheets.floats * sizeof(float)};
    gpu_launch(&resident->gpu, function_of(resident, time_block->pass[0].stage->kernel, true), grid,
               &launch);
}

/* ---- Core and rim ---- */

/* The shard with `depth` more beyond each joined face, and `low` more beyond each low wall. */
static Box grown(const FieldArrays *arrays, int depth, int low)
{
    Box box = arrays->patch.box;
    for (int axis = 0; axis < arrays->setup->grid.dims; axis++) {
        box.lo[axis] -= arrays->patch.joined[axis][0] ? depth : low;
        box.hi[axis] += arrays->patch.joined[axis][1] ? depth : 0;
    }
    return box;
}

/* The boxes of the core, which is `whole` less `lag`, or of the rest. A shard that is too thin for
 * the trip's `deepest` lag is all rim. */
static int cut_out(const FieldArrays *arrays, Box whole, int lag, int deepest, bool rim,
                   Box boxes[6])
{
    Box core = whole;
    for (int axis = 0; axis < 3; axis++) {
        const bool *joined = arrays->patch.joined[axis];
        if ((joined[0] || joined[1]) &&
            box_length(arrays->patch.box, axis) <= 2 * (int64_t)deepest) {
            boxes[0] = whole;
            return rim;
        }
        core.lo[axis] = joined[0] ? arrays->patch.box.lo[axis] + lag : core.lo[axis];
        core.hi[axis] = joined[1] ? arrays->patch.box.hi[axis] - lag : core.hi[axis];
    }
    boxes[0] = core;
    int count = !rim;
    for (int axis = 2; rim && axis >= 0; axis--) {
        Box low = whole, high = whole;
        low.hi[axis] = whole.lo[axis] = core.lo[axis];
        high.lo[axis] = whole.hi[axis] = core.hi[axis];
        if (box_count(low) > 0)
            boxes[count++] = low;
        if (box_count(high) > 0)
            boxes[count++] = high;
    }
    return count;
}

static void sweep_trip(Backend *backend, const TimeBlock *time_block, float dt, bool rim)
{
    Resident *resident = resident_of(backend);
    const FieldArrays *arrays = &resident->arrays;
    Box boxes[6];
    resident->preread = (Preread){0};
    if (is_tiled(resident, time_block)) {
        const int margin = margin_of(time_block);
        const int count = cut_out(arrays, arrays->patch.box, margin, margin, rim, boxes);
        for (int i = 0; i < count; i++)
            tile_box(resident, time_block, boxes[i], dt);
        return;
    }
    for (const Pass *pass = time_block->pass; pass < time_block->pass + time_block->count; pass++) {
        const Slots written = stage_writes(pass->stage);
        const Box whole = grown(arrays, pass->extent, (written & backend->tiler->on_faces) != 0);
        const int count = cut_out(arrays, whole, pass->lag, time_block_lag(time_block), rim, boxes);
        for (int i = 0; i < count; i++)
            sweep_box(resident, pass, boxes[i], dt);
        fill_ghosts(resident, written, pass->writes_back, boxes, count);
    }
}

void sweeps_core(Backend *backend, const TimeBlock *time_block, float dt)
{
    sweep_trip(backend, time_block, dt, false);
}

void sweeps_rim(Backend *backend, const TimeBlock *time_block, float dt)
{
    Resident *resident = resident_of(backend);
    sweep_trip(backend, time_block, dt, true);
    if (!is_tiled(resident, time_block)) {
        time_block_finish(time_block, &resident->arrays);
        return;
    }
    const TimeBlock swap = {1, {{.writes_back = time_block_writes(time_block)}}};
    time_block_finish(&swap, &resident->arrays);
    fill_ghosts(resident, time_block_writes(time_block), 0, &resident->arrays.patch.box, 1);
}
