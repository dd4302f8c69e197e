/* Runs a time block on the CPU: divides a shard into regions, slabs for threads, and tiles. */
#include "kernels/stencil/tiles.h"

#include "kernels/base/cpu.h"
#include "kernels/grid/ghosts.h"
#include "kernels/stencil/call.h"
#include "kernels/stencil/injection.h"
#include "kernels/stencil/sampling.h"

enum {
    LINE = 64,               /* bytes; tiles lean by whole lines along x, to stay aligned */
    CELLS_PER_TICK = 100000, /* counting each pass */
    CELLS_PER_THREAD = 20000 /* less work than this is not worth waking a thread for */
};
static const int64_t FAR = (int64_t)1 << 60;

/* For a pass with some lag, an edge stands at `at + slope * lag`. */
typedef struct Edge {
    int64_t at;
    int slope;
} Edge;

typedef struct Region {
    Edge lo[3], hi[3];
} Region;

/* The cells of each pass in some region, and a box round them all. */
typedef struct Stack {
    Box box[MAX_PASSES], hull;
    int64_t cells;
} Stack;

typedef struct Update {
    const Tiler *tiler;
    const TimeBlock *time_block;
    double dt;
} Update;

static Region everywhere(void)
{
    const Edge lo = {-FAR, 0}, hi = {FAR, 0};
    return (Region){{lo, lo, lo}, {hi, hi, hi}};
}

static Box clip(Box box, const Region *region, int lag)
{
    for (int axis = 0; axis < 3; axis++) {
        const Edge lo = region->lo[axis], hi = region->hi[axis];
        box.lo[axis] = max64(box.lo[axis], lo.at + (int64_t)lo.slope * lag);
        box.hi[axis] = min64(box.hi[axis], hi.at + (int64_t)hi.slope * lag);
    }
    return box;
}

static void stack_up(const Update *update, const Region *region, const Region *slab, Stack *stack)
{
    const Patch *patch = &update->tiler->arrays->patch;
    stack->hull = (Box){{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}};
    stack->cells = 0;
    for (int p = 0; p < update->time_block->count; p++) {
        const Pass *pass = &update->time_block->pass[p];
        Box box = patch->box;
        for (int axis = update->tiler->wraps; axis < update->tiler->arrays->setup->grid.dims;
             axis++) {
            box.lo[axis] -= patch->joined[axis][0] ? pass->extent : 0;
            box.hi[axis] += patch->joined[axis][1] ? pass->extent : 0;
        }
        stack->box[p] = box = clip(clip(box, region, pass->lag), slab, pass->lag);
        stack->cells += box_count(box);
        for (int axis = 0; axis < 3 && box_count(box) > 0; axis++) {
            stack->hull.lo[axis] = min64(stack->hull.lo[axis], box.lo[axis]);
            stack->hull.hi[axis] = max64(stack->hull.hi[axis], box.hi[axis]);
        }
    }
}

static bool nears_a_wall(const Tiler *tiler, Box box)
{
    const Patch *patch = &tiler->arrays->patch;
    bool near = false;
    for (int axis = 0; axis < tiler->arrays->setup->grid.dims; axis++) {
        near |= !patch->joined[axis][0] &&
                box.lo[axis] < patch->box.lo[axis] + tiler->arrays->plan->radius;
        near |= !patch->joined[axis][1] &&
                box.hi[axis] > patch->box.hi[axis] - tiler->arrays->plan->radius - 1;
    }
    return near;
}

/* Fills the halo along x of the rows that a pass is about to read. */
static void wrap_inputs(const FieldArrays *arrays, const Pass *pass, Box box)
{
    const Stage *stage = pass->stage;
    const Patch *patch = &arrays->patch;
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        Box rows = box;
        for (int axis = 1; axis < 3; axis++) {
            const int wall = arrays->plan->radius;
            rows.lo[axis] -= in->reach;
            rows.hi[axis] += in->reach;
            if (!patch->joined[axis][0])
                rows.lo[axis] = max64(rows.lo[axis], patch->box.lo[axis] - wall);
        }
        if (in->reach > 0)
            arrays_wrap(arrays, arrays_pick(arrays, &pass->reads_back, in->slot), rows, in->reach);
    }
}

/* A value on a low wall is computed along with the cell next to it. */
static void run_pass(const Tiler *tiler, const Pass *pass, Box box, Call *call)
{
    const FieldArrays *arrays = tiler->arrays;
    const Stage *stage = pass->stage;
    const Box computed = arrays_with_low_walls(arrays, box, stage->staggered);
    if (tiler->wraps)
        wrap_inputs(arrays, pass, computed);
    if (pass->sampler) {
        sampling_take(arrays, pass, box);
        return;
    }
    call_bind(call, stage, computed, &pass->reads_back, &pass->writes_back);
    call->block.time = pass->time;
    call_set_signals(call, pass->signals);
    pass_leap(pass, call->block.dt, call->block.leap);
    call_run(call);
    if (pass->intake)
        injection_apply(arrays, pass, computed);
    for (int i = 0; i < stage->outputs && nears_a_wall(tiler, box); i++) {
        const int slot = stage->out[i].slot;
        ghosts_fill_under(arrays, pass->conditions ? pass->conditions[i] : NULL, slot,
                          arrays_pick(arrays, &pass->writes_back, slot), box);
    }
}

/* With no stencil in the plan, a stage that comes again has the very same block. Memory would be
 * idle meanwhile, so the next tile, which follows along the row, is fetched a line at a time. */
static void run_again(Call *call, const Pass *pass, int times)
{
    const Stage *stage = pass->stage;
    const ptrdiff_t row = call->block.n[0] * (ptrdiff_t)real_bytes(call->arrays->wide);
    for (int again = 0; again < times; again++) {
        for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++)
            __builtin_prefetch((const char *)call->in[in->port] + row + (ptrdiff_t)again * LINE, 0,
                               2);
        call->block.time = pass[again + 1].time;
        call_set_signals(call, pass[again + 1].signals);
        call_run(call);
    }
}

/* How tiles cover a stack: by axis, the corners from `first` to `end`, and by pass the lean. */
typedef struct Tiling {
    int64_t first[3], end[3], size[3];
    int lean[MAX_PASSES][3];
} Tiling;

static void tile_axis(const Update *update, Box hull, int axis, Tiling *tiling)
{
    const TimeBlock *time_block = update->time_block;
    const int64_t length = box_length(hull, axis), tile = update->tiler->tile[axis];
    const int64_t unit = axis == 0 ? LINE / (int64_t)real_bytes(update->tiler->arrays->wide) : 1;
    const bool whole = length <= tile + tile / 2 || (axis == 0 && update->tiler->wraps);
    int leaning = 0;
    for (int p = 0; p < time_block->count; p++) {
        const int more = time_block->pass[p].lag - (p > 0 ? time_block->pass[p - 1].lag : 0);
        leaning += whole ? 0 : (int)((more + unit - 1) / unit * unit);
        tiling->lean[p][axis] = leaning;
    }
    const int64_t from_shard = hull.lo[axis] - update->tiler->arrays->patch.box.lo[axis];
    tiling->first[axis] = hull.lo[axis] - (whole ? 0 : from_shard & (unit - 1));
    tiling->end[axis] = hull.hi[axis] + leaning;
    tiling->size[axis] = whole ? length : tile;
}

/* Runs every pass on the tile whose first pass starts at `corner`; returns the cells done. */
static int64_t run_tile(const Update *update, const Stack *stack, const Tiling *tiling,
                        const int64_t corner[3], Call *call)
{
    int64_t cells = 0;
    for (int p = 0; p < update->time_block->count; p++) {
        Box box;
        for (int axis = 0; axis < 3; axis++) {
            box.lo[axis] = corner[axis] - tiling->lean[p][axis];
            box.hi[axis] = box.lo[axis] + tiling->size[axis];
        }
        box = box_intersect(box, stack->box[p]);
        const int64_t count = box_count(box);
        if (count == 0)
            continue;
        const Pass *pass = &update->time_block->pass[p];
        run_pass(update->tiler, pass, box, call);
        const bool repeats =
            call->arrays->plan->radius == 0 && !slots_any(pass->stage->swaps) && !pass->intake;
        int again = 0;
        while (repeats && p + again + 1 < update->time_block->count &&
               pass[again + 1].stage == pass->stage)
            again++;
        run_again(call, pass, again);
        p += again;
        cells += count * (1 + again);
    }
    return cells;
}

/* The tiles of such a stencil follow each other along z, where they share most. */
static bool is_wide_in_3d(const FieldArrays *arrays)
{
    return arrays->plan->radius > 1 && arrays->setup->grid.dims == 3;
}

static void run_stack(const Update *update, const Stack *stack, bool main_thread)
{
    const Tiler *tiler = update->tiler;
    if (stack->cells == 0)
        return;
    Tiling t;
    for (int axis = 0; axis < 3; axis++)
        tile_axis(update, stack->hull, axis, &t);
    Call call;
    call_begin(&call, tiler->arrays, tiler->isa, update->dt, tiler->stray);
    int64_t corner[3], cells = 0;
    const int inner = is_wide_in_3d(tiler->arrays) ? 2 : 0, outer = 2 - inner;
    for (corner[outer] = t.first[outer]; corner[outer] < t.end[outer];
         corner[outer] += t.size[outer])
        for (corner[1] = t.first[1]; corner[1] < t.end[1]; corner[1] += t.size[1])
            for (corner[inner] = t.first[inner]; corner[inner] < t.end[inner];
                 corner[inner] += t.size[inner]) {
                if (atomic_load_explicit(&tiler->abandoned, memory_order_relaxed))
                    return;
                cells += run_tile(update, stack, &t, corner, &call);
                if (cells >= CELLS_PER_TICK && tiler->tick) {
                    tiler->tick(tiler->context, main_thread);
                    cells = 0;
                }
            }
}

/* The part of `region` between two edges along `axis`. */
static void run_between(const Update *update, const Region *region, int axis, Edge lo, Edge hi,
                        bool main_thread)
{
    Region slab = everywhere();
    slab.lo[axis] = lo;
    slab.hi[axis] = hi;
    Stack stack;
    stack_up(update, region, &slab, &stack);
    run_stack(update, &stack, main_thread);
}

/* Every slab narrows on both sides, and the two half wedges at the ends count as one, so that the
 * threads have equal shares. A static schedule gives part 0 to the main thread. */
static void run_threads(const Update *update, const Region *region, Box hull, int axis, int parts)
{
    const int64_t first = hull.lo[axis], length = box_length(hull, axis);
#pragma omp parallel num_threads(parts)
    {
#pragma omp for schedule(static)
        for (int part = 0; part < parts; part++)
            run_between(update, region, axis, (Edge){first + length * part / parts, 1},
                        (Edge){first + length * (part + 1) / parts, -1}, part == 0);
#pragma omp for schedule(static) nowait
        for (int part = 0; part < parts; part++) {
            const int64_t border = first + length * part / parts;
            run_between(update, region, axis, (Edge){border, -1}, (Edge){border, 1}, part == 0);
            if (part == 0)
                run_between(update, region, axis, (Edge){first + length, -1}, (Edge){FAR, 0}, true);
        }
    }
}

static void run_region(const Update *update, const Region *region)
{
    const Region all = everywhere();
    Stack stack;
    stack_up(update, region, &all, &stack);
    /* Slabs must be thick enough for two wedges not to meet. The slowest axis that will do wins. */
    const int64_t wanted = min64(update->tiler->threads, stack.cells / CELLS_PER_THREAD);
    int axis = 0, parts = 1;
    for (int candidate = 2; candidate >= update->tiler->wraps && wanted > 1; candidate--) {
        const int64_t fit =
            box_length(stack.hull, candidate) / (2 * time_block_lag(update->time_block) + 1);
        if (min64(fit, wanted) > parts) {
            axis = candidate;
            parts = (int)min64(fit, wanted);
        }
    }
    if (parts == 1)
        run_stack(update, &stack, true);
    else
        run_threads(update, region, stack.hull, axis, parts);
}

/* False if the shard is too thin to have an interior. */
static bool find_interior(const Update *update, Region *interior)
{
    const Patch *patch = &update->tiler->arrays->patch;
    *interior = everywhere();
    for (int axis = update->tiler->wraps; axis < 3; axis++) {
        const bool low = patch->joined[axis][0], high = patch->joined[axis][1];
        if ((low || high) &&
            box_length(patch->box, axis) < 2 * (int64_t)time_block_lag(update->time_block))
            return false;
        if (low)
            interior->lo[axis] = (Edge){patch->box.lo[axis], 1};
        if (high)
            interior->hi[axis] = (Edge){patch->box.hi[axis], -1};
    }
    return true;
}

void tiles_update_interior(const Tiler *tiler, const TimeBlock *time_block, double dt)
{
    const Update update = {tiler, time_block, dt};
    Region interior;
    if (find_interior(&update, &interior))
        run_region(&update, &interior);
}

/* The finished region grows outwards from the interior, one face at a time. */
void tiles_update_boundary(const Tiler *tiler, const TimeBlock *time_block, double dt)
{
    const Update update = {tiler, time_block, dt};
    const Region all = everywhere();
    Region done;
    if (!find_interior(&update, &done)) {
        run_region(&update, &all);
        return;
    }
    for (int axis = tiler->wraps; axis < 3; axis++) {
        Region low = done, high = done;
        low.hi[axis] = done.lo[axis];
        high.lo[axis] = done.hi[axis];
        low.lo[axis] = done.lo[axis] = all.lo[axis];
        high.hi[axis] = done.hi[axis] = all.hi[axis];
        if (tiler->arrays->patch.joined[axis][0])
            run_region(&update, &low);
        if (tiler->arrays->patch.joined[axis][1])
            run_region(&update, &high);
    }
}

/* A band of whole rows, since cutting them costs more than it saves. As it moves along z, a pass
 * comes back to the sheets that its stencil spans, and those should stay in the level 2 cache.
 * Processors with a small one back it with a level 3 that is nearly as fast. */
static void choose_band(const FieldArrays *arrays, int64_t tile[3])
{
    const int64_t level2 = (int64_t)cpu_cache_bytes(2), span = 2 * (int64_t)arrays->plan->radius;
    const int64_t room = level2 < 1 << 20 ? 2 * level2 : level2 / 2;
    tile[0] = 2048;
    const int64_t row = max64(1, min64(tile[0], box_length(arrays->patch.box, 0))) *
                        (int64_t)plan_real_bytes(arrays->plan);
    tile[1] = max64(16, min64(64, room / row / (span + arrays_needed(arrays->plan)) - span));
    tile[2] = 8;
}

Tiler tiler_for(const FieldArrays *arrays, CurlewIsa isa, int threads, const char **stray)
{
    const Plan *plan = arrays->plan;
    Tiler tiler = {.arrays = arrays, .isa = isa, .threads = threads, .stray = stray};
    tiler.wraps = arrays->patch.joined[0][0] && plan->radius > 0 &&
                  tiles_wrap(arrays->setup, arrays->patch.box);
    const int64_t size = (int64_t)plan_real_bytes(plan), cell_bytes = arrays_needed(plan) * size;
    const int dims = plan->radius > 0 ? arrays->setup->grid.dims : 1;
    if (dims == 1) { /* nothing is shared between rows, so a piece of one can stay in level 1 */
        const int64_t lines = (int64_t)cpu_cache_bytes(1) * 7 / 8 / cell_bytes * size / LINE;
        tiler.tile[0] = max64(lines, 8) * LINE / size;
        tiler.tile[1] = tiler.tile[2] = 1;
        return tiler;
    }
    if (is_wide_in_3d(arrays)) {
        choose_band(arrays, tiler.tile);
        return tiler;
    }
    /* Long rows in the level 2 cache are faster than short ones in level 1, since the prefetchers
     * follow them. Kernels take layers in pairs, so their number is even. In 3-D a tile is narrow
     * in y, so that the layers above and below stay in cache. */
    tiler.tile[0] = dims == 2 ? 16384 / size : 512;
    const int64_t row_bytes =
        cell_bytes * max64(1, min64(tiler.tile[0], box_length(arrays->patch.box, 0)));
    const int64_t rows = max64(4, (int64_t)cpu_cache_bytes(2) * 3 / 4 / row_bytes / 2 * 2);
    tiler.tile[1] = dims == 2 ? rows : 8;
    tiler.tile[2] = max64(2, rows / tiler.tile[1] / 2 * 2);
    return tiler;
}
