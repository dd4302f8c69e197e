/* Launches a model's stencil kernels for a time block: the stages between two halo exchanges.
 *
 * The plain kernel takes one launch for each stage. The tiled kernel runs all the stages in shared
 * memory, with one launch for the interior and one for each face of the boundary region. */
#include "kernels/cuda/state.h"

#include <string.h>

enum { TILE_BYTES = 48 << 10, MAX_TILE_ROWS = 64 };

static_assert(sizeof(CurlewTiledLaunch) <= 4096 && sizeof(GhostLaunch) <= 4096 &&
                  sizeof(MoveLaunch) <= 4096,
              "a kernel's argument is limited to 4096 bytes");

static CUfunction function_of(CudaState *cuda, const CurlewKernel *kernel, bool tiled)
{
    static const char *const variant[2][3] = {{"sweep1", "sweep2", "sweep3"},
                                              {"tiled1", "tiled2", "tiled3"}};
    const CurlewImage *image = kernel->image ? kernel->image : &cuda->user_image;
    return gpu_function(&cuda->gpu, image, kernel->name,
                        variant[tiled][cuda->arrays.setup->grid.dims - 1]);
}

static Status load_kernel(CudaState *cuda, const CurlewKernel *kernel, Error *error)
{
    if (kernel && !kernel->image && !cuda->user_image.code)
        return FAIL(error, STATUS_BAD_INPUT, "the kernel %s was not compiled for CUDA",
                    kernel->name);
    if (kernel)
        function_of(cuda, kernel, false);
    return STATUS_OK;
}

Status stencil_load(CudaState *cuda, Error *error)
{
    const Plan *plan = cuda->arrays.plan;
    const Stages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; s < lists[list]->count; s++)
            TRY(load_kernel(cuda, lists[list]->stage[s].kernel, error));
    return load_kernel(cuda, plan->measure.kernel, error);
}

/* ---- The plain kernel ---- */

/* Sets all but the outputs. `*offset` is the box's first cell, rounded down to a multiple of 4. */
static CurlewSweepLaunch prepare_stage(const FieldArrays *arrays, const Stage *stage, Slots in_back,
                                       Box box, float dt, ptrdiff_t *offset)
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

static void launch_stage(CudaState *cuda, const Stage *stage, const CurlewSweepLaunch *launch)
{
    const int64_t blocks = cuda->arrays.setup->grid.dims > 1
                               ? launch->blocks * divide_up(launch->block.n[1], CURLEW_WARPS)
                               : divide_up(launch->blocks, CURLEW_WARPS);
    gpu_launch(&cuda->gpu, function_of(cuda, stage->kernel, false),
               (Grid){{blocks, launch->block.n[2]}, CURLEW_WARP}, launch);
}

Span stencil_evaluate(CudaState *cuda, const Stage *stage, Box box, float dt)
{
    ptrdiff_t offset;
    CurlewSweepLaunch launch = prepare_stage(&cuda->arrays, stage, 0, box, dt, &offset);
    launch.out_stride[0] = 4 * divide_up(launch.end, 4);
    launch.out_stride[1] = launch.out_stride[0] * box_length(box, 1);
    /* The ports that nobody reads share the last array. */
    for (int port = 0; port < CURLEW_MAX_PORTS; port++)
        launch.block.out[port] = cuda->terms + min64(port, cuda->term_ports) * cuda->batch;
    launch_stage(cuda, stage, &launch);
    return (Span){cuda->terms + launch.first,
                  {launch.out_stride[0], launch.out_stride[1]},
                  {box_length(box, 0), box_length(box, 1), box_length(box, 2)}};
}

static void update_box(CudaState *cuda, const Pass *pass, Box box, float dt)
{
    const FieldArrays *arrays = &cuda->arrays;
    const Stage *stage = pass->stage;
    ptrdiff_t offset;
    CurlewSweepLaunch launch = prepare_stage(arrays, stage, pass->reads_back, box, dt, &offset);
    launch.out_stride[0] = arrays->stride[1];
    launch.out_stride[1] = arrays->stride[2];
    for (int port = 0; port < stage->outputs; port++)
        launch.block.out[port] = arrays_pick(arrays, pass->writes_back, stage->out[port]) + offset;
    launch_stage(cuda, stage, &launch);
}

/* ---- The tiled kernel ---- */

static int tile_rows(const FieldArrays *arrays, int sheets)
{
    const int dims = arrays->setup->grid.dims;
    const int rows = TILE_BYTES / (sheets * CURLEW_TILE_WIDTH(dims) * (int)sizeof(float));
    return (int)min64(rows, dims == 1 ? 1 : MAX_TILE_ROWS);
}

/* A 3-D stencil is not tiled, since a tile that fits in shared memory would be mostly margin. */
int stencil_tiled_passes(const Backend *backend)
{
    const FieldArrays *arrays = backend->arrays;
    const Stages *step = &arrays->plan->step;
    const int radius = arrays->plan->radius, dims = arrays->setup->grid.dims;
    const int sheets = arrays_needed(arrays->plan);
    bool suitable = !backend->tiler->on_faces && (dims < 3 || radius == 0) &&
                    sheets <= CURLEW_TILED_SHEETS && tile_rows(arrays, sheets) > 0;
    for (int s = 0; s < step->count; s++)
        suitable &= step->stage[s].kernel && step->stage[s].kernel == step->stage[0].kernel;
    const Slots ghosted = step->writes & backend->tiler->ghosted;
    if (!suitable || __builtin_popcount(ghosted) > CURLEW_TILED_GHOSTED)
        return 0;
    const int margin =
        dims == 2 ? (int)min64(MAX_MARGIN, tile_rows(arrays, sheets) / 6) : MAX_MARGIN;
    int passes = radius > 0 ? margin / radius : CURLEW_TILED_PASSES;
    passes -= passes > step->count ? passes % step->count : 0;
    return passes > 1 ? passes : 0;
}

/* Tiling saves launches and memory traffic, but issues more instructions. On an H100 it was
 * measured to lose for one-stage 2-D stencils on large shards, and soonest for those that read one
 * array and write one. Shards may choose differently, since their time blocks stay the same. */
bool stencil_plain_is_faster(const FieldArrays *arrays)
{
    const Plan *plan = arrays->plan;
    return arrays->setup->grid.dims == 2 && plan->step.count == 1 && plan->radius > 0 &&
           box_count(arrays->patch.box) > (arrays_needed(plan) <= 2 ? 1 << 21 : 1 << 24);
}

static int margin_of(const TimeBlock *time_block)
{
    int64_t margin = 0;
    for (int p = 0; p < time_block->count; p++)
        margin = max64(margin, time_block->pass[p].extent + time_block->pass[p].stage->radius);
    return (int)margin;
}

static bool is_tiled(const CudaState *cuda, const TimeBlock *time_block)
{
    const Stages *step = &cuda->arrays.plan->step;
    bool of_step = false;
    for (int s = 0; s < step->count; s++)
        of_step |= time_block->pass[0].stage == &step->stage[s];
    return cuda->tiles && !cuda->prefers_plain && of_step && time_block->count > 1;
}

static Slots time_block_writes(const TimeBlock *time_block)
{
    Slots written = 0;
    for (int p = 0; p < time_block->count; p++)
        written |= stage_writes(time_block->pass[p].stage);
    return written;
}

/* A sheet is the tile of one array in shared memory. Each is allotted when it is first used. */
typedef struct Sheets {
    int floats, count;
    int number[MAX_SLOTS][2]; /* from 1 */
} Sheets;

static int sheet_of(Sheets *sheets, Slots in_back, int slot)
{
    int *number = &sheets->number[slot][slots_have(in_back, slot)];
    *number = *number ? *number : ++sheets->count;
    return (*number - 1) * sheets->floats;
}

static void plan_pass(const CudaState *cuda, const Pass *pass, Slots ghosted, Sheets *sheets,
                      CurlewTiledLaunch *launch)
{
    const Stage *stage = pass->stage;
    CurlewTiledPass *tiled = &launch->pass[launch->passes++];
    memcpy(tiled->k, stage->k, sizeof tiled->k);
    tiled->extent = pass->extent;
    for (int port = 0; port < stage->inputs; port++) {
        const int slot = stage->in[port], known = sheets->count;
        tiled->in[port] = sheet_of(sheets, pass->reads_back, slot);
        if (sheets->count > known) {
            launch->load[launch->loads].plane = cuda->arrays.array[slot];
            launch->load[launch->loads++].sheet = tiled->in[port];
        }
    }
    for (int port = 0; port < stage->outputs; port++)
        tiled->out[port] = sheet_of(sheets, pass->writes_back, stage->out[port]);
    for (int slot = 0, walls = 0; slot < cuda->arrays.plan->slots; slot++) {
        if (slots_have(ghosted & stage->writes, slot)) {
            tiled->ghost[tiled->ghosted].sheet = sheet_of(sheets, pass->writes_back, slot);
            tiled->ghost[tiled->ghosted++].walls = walls;
        }
        walls += slots_have(ghosted, slot);
    }
}

static void tile_box(CudaState *cuda, const TimeBlock *time_block, Box box, float dt)
{
    const FieldArrays *arrays = &cuda->arrays;
    const int dims = arrays->setup->grid.dims, width = CURLEW_TILE_WIDTH(dims);
    const Slots written = time_block_writes(time_block), ghosted = written & cuda->ghosted;
    CurlewTiledLaunch launch = {.rows = tile_rows(arrays, arrays_needed(arrays->plan)),
                                .stride = {arrays->stride[1], arrays->stride[2]},
                                .dt = dt,
                                .radius = arrays->plan->radius};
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
        plan_pass(cuda, &time_block->pass[p], ghosted, &sheets, &launch);
    for (int slot = 0, walls = 0; slot < arrays->plan->slots; slot++) {
        for (int face = 0; face < 4 && slots_have(ghosted, slot); face++)
            launch.wall[walls][face] = cuda_wall(arrays, slot, face / 2, face % 2);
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
    gpu_launch(&cuda->gpu, function_of(cuda, time_block->pass[0].stage->kernel, true), grid,
               &launch);
}

/* ---- Interior and boundary region ---- */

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

/* Splits `whole` into the interior, which ends `lag` cells short of each neighbour, and the
 * boundary region, and gives the boxes of one of them. A shard no thicker than twice the time
 * block's `deepest` lag has no interior. */
static int region_boxes(const FieldArrays *arrays, Box whole, int lag, int deepest, bool boundary,
                        Box boxes[6])
{
    Box interior = whole;
    for (int axis = 0; axis < 3; axis++) {
        const bool *joined = arrays->patch.joined[axis];
        if ((joined[0] || joined[1]) &&
            box_length(arrays->patch.box, axis) <= 2 * (int64_t)deepest) {
            boxes[0] = whole;
            return boundary;
        }
        interior.lo[axis] = joined[0] ? arrays->patch.box.lo[axis] + lag : interior.lo[axis];
        interior.hi[axis] = joined[1] ? arrays->patch.box.hi[axis] - lag : interior.hi[axis];
    }
    boxes[0] = interior;
    int count = !boundary;
    for (int axis = 2; boundary && axis >= 0; axis--) {
        Box low = whole, high = whole;
        low.hi[axis] = whole.lo[axis] = interior.lo[axis];
        high.lo[axis] = whole.hi[axis] = interior.hi[axis];
        if (box_count(low) > 0)
            boxes[count++] = low;
        if (box_count(high) > 0)
            boxes[count++] = high;
    }
    return count;
}

static void update_region(Backend *backend, const TimeBlock *time_block, float dt, bool boundary)
{
    CudaState *cuda = cuda_state(backend);
    const FieldArrays *arrays = &cuda->arrays;
    Box boxes[6];
    cuda->read_ahead = (ReadAhead){0};
    if (is_tiled(cuda, time_block)) {
        const int margin = margin_of(time_block);
        const int count = region_boxes(arrays, arrays->patch.box, margin, margin, boundary, boxes);
        for (int i = 0; i < count; i++)
            tile_box(cuda, time_block, boxes[i], dt);
        return;
    }
    for (const Pass *pass = time_block->pass; pass < time_block->pass + time_block->count; pass++) {
        const Slots written = stage_writes(pass->stage);
        const Box whole = grown(arrays, pass->extent, (written & backend->tiler->on_faces) != 0);
        const int count =
            region_boxes(arrays, whole, pass->lag, time_block_lag(time_block), boundary, boxes);
        for (int i = 0; i < count; i++)
            update_box(cuda, pass, boxes[i], dt);
        cuda_fill_ghosts_of_boxes(cuda, written, pass->writes_back, boxes, count);
    }
}

void stencil_update_interior(Backend *backend, const TimeBlock *time_block, float dt)
{
    update_region(backend, time_block, dt, false);
}

void stencil_update_boundary(Backend *backend, const TimeBlock *time_block, float dt)
{
    CudaState *cuda = cuda_state(backend);
    update_region(backend, time_block, dt, true);
    if (!is_tiled(cuda, time_block)) {
        time_block_finish(time_block, &cuda->arrays);
        return;
    }
    const TimeBlock swap = {1, {{.writes_back = time_block_writes(time_block)}}};
    time_block_finish(&swap, &cuda->arrays);
    cuda_fill_ghosts_of_boxes(cuda, time_block_writes(time_block), 0, &cuda->arrays.patch.box, 1);
}
