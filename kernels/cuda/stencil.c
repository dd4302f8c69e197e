/* Runs a time block on a GPU: chooses the kernel, and divides the shard into regions.
 *
 * The plain kernel takes one launch for each stage. The tiled kernel runs all the stages in shared
 * memory, with one launch for the interior and one for each face of the boundary region. */
#include "kernels/cuda/state.h"

/* Tiling saves launches and memory traffic, but issues more instructions. On an H100 it was
 * measured to lose for one-stage 2-D stencils on large shards, and soonest for those that read one
 * array and write one. Shards may choose differently, since their time blocks stay the same. */
bool stencil_plain_is_faster(const FieldArrays *arrays)
{
    const Plan *plan = arrays->plan;
    return arrays->setup->grid.dims == 2 && plan->step.count == 1 && plan->radius > 0 &&
           box_count(arrays->patch.box) > (arrays_needed(plan) <= 2 ? 1 << 21 : 1 << 24);
}

static bool is_tiled(const CudaState *cuda, const TimeBlock *time_block)
{
    const Stages *step = &cuda->arrays.plan->step;
    bool of_step = false;
    for (int s = 0; s < step->count; s++)
        of_step |= time_block->pass[0].stage == &step->stage[s];
    bool varies = time_block->pass[0].signals || time_block->pass[0].conditions;
    for (int p = 0; p < time_block->count; p++)
        varies |= time_block->pass[p].intake != NULL;
    return cuda->tiles && !cuda->prefers_plain && !varies && of_step && time_block->count > 1;
}

static Slots time_block_writes(const TimeBlock *time_block)
{
    Slots written = NO_SLOTS;
    for (int p = 0; p < time_block->count; p++)
        written |= time_block->pass[p].stage->writes;
    return written;
}

/* The shard with `depth` more beyond each joined face. */
static Box grown(const FieldArrays *arrays, int depth)
{
    Box box = arrays->patch.box;
    for (int axis = 0; axis < arrays->setup->grid.dims; axis++) {
        box.lo[axis] -= arrays->patch.joined[axis][0] ? depth : 0;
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

static void run_pass(CudaState *cuda, const Pass *pass, Box box, double dt)
{
    if (pass->sampler) {
        cuda_sample(cuda, pass, box);
        return;
    }
    plain_update(cuda, pass, box, dt);
    cuda_inject(cuda, pass, box);
}

static void update_region(Backend *backend, const TimeBlock *time_block, double dt, bool boundary)
{
    CudaState *cuda = cuda_state(backend);
    const FieldArrays *arrays = &cuda->arrays;
    Box boxes[6];
    cuda->read_ahead = (ReadAhead){0};
    if (is_tiled(cuda, time_block)) {
        const int margin = tiled_margin(time_block);
        const int count = region_boxes(arrays, arrays->patch.box, margin, margin, boundary, boxes);
        for (int i = 0; i < count; i++)
            tiled_update(cuda, time_block, time_block_writes(time_block), boxes[i], dt);
        return;
    }
    for (const Pass *pass = time_block->pass; pass < time_block->pass + time_block->count; pass++) {
        const Box whole = grown(arrays, pass->extent);
        const int count =
            region_boxes(arrays, whole, pass->lag, time_block_lag(time_block), boundary, boxes);
        for (int i = 0; i < count; i++)
            run_pass(cuda, pass, arrays_with_low_walls(arrays, boxes[i], pass->stage->staggered),
                     dt);
        cuda_fill_ghosts_of_pass(cuda, pass, boxes, count);
    }
}

void stencil_update_interior(Backend *backend, const TimeBlock *time_block, double dt)
{
    update_region(backend, time_block, dt, false);
}

void stencil_update_boundary(Backend *backend, const TimeBlock *time_block, double dt)
{
    CudaState *cuda = cuda_state(backend);
    update_region(backend, time_block, dt, true);
    if (!is_tiled(cuda, time_block)) {
        time_block_finish(time_block, &cuda->arrays);
        return;
    }
    const TimeBlock swap = {1, {{.writes_back = time_block_writes(time_block)}}};
    time_block_finish(&swap, &cuda->arrays);
    for (int slot = 0; slot < cuda->arrays.plan->slots; slot++)
        if (slots_have(swap.pass[0].writes_back, slot))
            cuda_fill_ghosts(backend, slot, cuda->arrays.patch.box);
}
