/* The cost model, which chooses the decomposition and the halo depth. For the largest shard, with S
 * steps in a time block:
 *
 *   step = (cells + cells repeated in the halo) * cell / threads       kernels, in cache
 *        + array bytes / (S * memory bandwidth)                        one pass through memory
 *        + (messages * latency + bytes / bandwidth + rows * row) / S   one halo exchange
 *        + the direct solves, with their transposes                    as the solver gives them
 *        + verification and diagnostics, spread over the steps between them
 *
 * Commits and mirrors add their share. `tests/bench/run coefficients` measures the
 * constants. */
#include "src/engine/cost.h"

#include "kernels/grid/shard.h"
#include "kernels/stencil/tiles.h"
#include "src/solvers/solver.h"

#include <inttypes.h>

static const double MEMORY_BYTES_PER_SECOND = 13e9; /* of arrays that are read and written back */
static const double CACHE_BYTES = 8e6;
static const double MESSAGE_SECONDS = 1.5e-6, MESSAGE_BYTES_PER_SECOND = 2e9, ROW_SECONDS = 13e-9;
static const double SCAN_SECONDS_PER_VALUE = 0.15e-9;
static const double COMMIT_BYTE_SECONDS = 0.2e-9, MIRROR_BYTE_SECONDS = 0.75e-9;

/* Commits take about one part in COMMIT_RATIO of the time. */
static const double COMMIT_RATIO = 120, SHORTEST_INTERVAL = 0.2;

/* By dimensions. With deeper halos, the skewed tiles no longer fit in the cache. */
static const int DEEPEST[3] = {64, 100, 25};

/* Halos may add this much to a large shard's memory. */
static const double MOST_PADDING = 1.12;

static double size_of(const Config *config)
{
    return (double)plan_real_bytes(&config->plan);
}

/* A guess from the ports and the stencil, good enough to weigh kernels against messages. */
static double guess_cell_seconds(const Config *config)
{
    double values = 0;
    for (int s = 0; s < config->plan.step.count; s++) {
        const Stage *stage = &config->plan.step.stage[s];
        values += stage->inputs + stage->outputs;
        for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++)
            values += 2 * config->setup.grid.dims * in->reach * in->reach;
    }
    return 0.03e-9 / 4 * size_of(config) * values;
}

/* The cells of a patch with `depth` more beyond each joined face. */
static double cells_with(Patch patch, double depth)
{
    double cells = 1;
    for (int axis = 0; axis < 3; axis++)
        cells *= (double)box_length(patch.box, axis) +
                 depth * (patch.joined[axis][0] + patch.joined[axis][1]);
    return cells;
}

/* The first shard is the largest; this gives it the neighbours of one in the middle. */
static Patch worst_patch(const Layout *layout)
{
    Patch patch = layout_patch(layout, 0);
    for (int axis = 0; axis < 3; axis++)
        patch.joined[axis][0] |= layout->parts[axis] > 2;
    return patch;
}

/* The same without the halo that tiles fill for themselves. */
static Patch exchanged_patch(const Config *config, const Layout *layout)
{
    Patch patch = worst_patch(layout);
    if (tiles_wrap(&config->setup, patch.box))
        patch.joined[0][0] = patch.joined[0][1] = false;
    return patch;
}

static double exchange_seconds(const Config *config, Patch patch, int depth)
{
    double messages = 1;
    for (int axis = 0; axis < 3; axis++)
        messages *= 1 + patch.joined[axis][0] + patch.joined[axis][1];
    const double cells = cells_with(patch, 0),
                 bytes = size_of(config) * (cells_with(patch, depth) - cells);
    const double rows =
        cells / (double)box_length(patch.box, 0) * (patch.joined[0][0] + patch.joined[0][1]);
    /* Short rows cost as much in the boundary region's update as in packing. */
    return (messages - 1) * MESSAGE_SECONDS + bytes / MESSAGE_BYTES_PER_SECOND +
           rows * ROW_SECONDS * (1 + depth / 4.0) +
           (messages > 1 ? config->parallel.message_delay : 0);
}

double cost_mirror_seconds(const Config *config, double cells)
{
    return cells * cells_bytes(&config->plan.cells) * MIRROR_BYTE_SECONDS;
}

double cost_commit_interval(const Config *config, double commit_seconds)
{
    const double given = config->parallel.commit_seconds;
    return given > 0 ? given : fmax(SHORTEST_INTERVAL, COMMIT_RATIO * commit_seconds);
}

double cost_step_seconds(const Config *config, const Decomposition *decomposition,
                         double cell_seconds, bool mirrored)
{
    const Patch patch = exchanged_patch(config, &decomposition->layout);
    const double cells = cells_with(patch, 0), threads = config->parallel.threads;
    const double updated = cells_with(patch, (decomposition->depth - config->plan.radius) / 2.0);
    const double bytes = size_of(config) * cells * arrays_needed(&config->plan);
    const double memory = bytes > CACHE_BYTES ? bytes / MEMORY_BYTES_PER_SECOND : 0;
    const double values =
        config->model->field_count / (double)config->time.check_every +
        2 * config->model->diagnostic_count / (double)config->output.history_every;
    const double seconds =
        (updated * cell_seconds + cells * values * SCAN_SECONDS_PER_VALUE) / threads +
        (memory / threads + exchange_seconds(config, patch, decomposition->depth)) /
            decomposition->steps_per_time_block +
        decomposition->solves.seconds;
    const double commit = cells * cells_bytes(&config->plan.cells) * COMMIT_BYTE_SECONDS / threads +
                          (mirrored ? cost_mirror_seconds(config, cells) : 0);
    return seconds + commit * fmin(1, seconds / cost_commit_interval(config, commit));
}

static SolveCosts solve_costs(const Config *config, const Layout *layout)
{
    const Plan *plan = &config->plan;
    const Stages *list = config->time.steps == 0 ? &plan->start : &plan->step;
    const SolverMethod *method = plan->solver ? solver_named(plan->solver) : NULL;
    SolveCosts all = {0};
    for (const Stage *stage = list->stage; method && stage < list->stage + list->count; stage++) {
        if (!stage->solver || stage->is_mean)
            continue;
        const LinearCost one = method->cost ? method->cost(config, layout, stage) : (LinearCost){0};
        all.seconds += one.seconds + one.transposes * config->parallel.message_delay;
        all.dearest = one.seconds > all.dearest.seconds ? one : all.dearest;
        all.iterates |= one.bytes == 0;
    }
    return all;
}

/* Between two global stages, the kernels take as few time blocks as the depth allows. */
static double steps_per_time_block(const Plan *plan, int depth)
{
    const Stages *step = &plan->step;
    TimeBlock time_block;
    int first = 0, blocks = 0;
    while (first < step->count && !step->stage[first].solver)
        first++;
    if (first == step->count) {
        time_block_plan(&time_block, plan, step, 0, plan_kernels_ahead(plan, step, 0), depth);
        return time_block.count / (double)step->count;
    }
    for (int at = first; at < first + step->count; at += time_block.count, blocks++) {
        time_block.count = 1;
        if (!step->stage[at % step->count].solver)
            time_block_plan(&time_block, plan, step, at % step->count,
                            plan_kernels_ahead(plan, step, at), depth);
    }
    return 1.0 / blocks;
}

/* With solves, a time block cannot grow beyond some depth. Gives that, up to `deepest`. */
static int useful_depth(const Plan *plan, int deepest)
{
    const double most = steps_per_time_block(plan, deepest);
    while (deepest > plan->radius && steps_per_time_block(plan, deepest - 1) == most)
        deepest--;
    return deepest;
}

static Decomposition with_depth(const Config *config, Decomposition decomposition, int depth)
{
    decomposition.depth = depth;
    decomposition.steps_per_time_block = steps_per_time_block(&config->plan, depth);
    decomposition.step_seconds =
        cost_step_seconds(config, &decomposition, guess_cell_seconds(config), false);
    return decomposition;
}

/* A halo comes from the next shard only, so it is no deeper than the thinnest. */
static Decomposition best_depth(const Config *config, const Layout *layout)
{
    const int radius = config->plan.radius, asked = config->parallel.halo_depth;
    const Patch patch = worst_patch(layout), padded = exchanged_patch(config, layout);
    int64_t deepest = asked > 0 ? asked : DEEPEST[layout->dims - 1];
    for (int axis = 0; axis < layout->dims; axis++)
        if (patch.joined[axis][1])
            deepest = min64(deepest,
                            layout_thinnest(layout, axis) - plan_least_thickness(&config->plan, 0));
    deepest = radius == 0 ? 0 : max64(deepest, radius);
    if (config->plan.solver)
        deepest = useful_depth(&config->plan, (int)deepest);
    const Decomposition cut = {*layout, .solves = solve_costs(config, layout)};
    Decomposition best = with_depth(config, cut, asked > 0 ? (int)deepest : radius);
    for (int depth = best.depth + 1; depth <= deepest; depth++) {
        if (cells_with(padded, depth) > MOST_PADDING * cells_with(padded, 0) + 1e5)
            break;
        const Decomposition decomposition = with_depth(config, cut, depth);
        best = decomposition.step_seconds <= best.step_seconds ? decomposition : best;
    }
    return best;
}

static int least_thickness(const Config *config)
{
    return plan_least_thickness(&config->plan, config->plan.radius);
}

static Layout first_layout(const Config *config)
{
    Layout layout = layout_whole(&config->setup);
    layout.parts[0] = 0;
    return layout;
}

int cost_most_workers(const Config *config, int most)
{
    for (; most > 1; most--) {
        Layout layout = first_layout(config);
        if (layout_next(&layout, most, least_thickness(config)))
            break;
    }
    return most;
}

static int shards_asked(const Config *config, int axis)
{
    return config->parallel.shards[axis] > 0 ? config->parallel.shards[axis] : 1;
}

static bool asks_for(const Config *config, int workers)
{
    return config->parallel.shards[0] > 0 &&
           (double)shards_asked(config, 0) * shards_asked(config, 1) * shards_asked(config, 2) ==
               workers;
}

static Status refuse_thin_shards(const Config *config, int workers, Error *error)
{
    const int64_t radius = max64(1, least_thickness(config));
    const int fewer = asks_for(config, workers) ? workers : cost_most_workers(config, workers);
    if (workers == 1 || fewer == workers)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: %s: %s needs at least %" PRId64 " cell%s along each axis of each shard",
                    config->path, workers == 1 ? "grid.cells" : "parallel.shards",
                    config->model->name, radius, radius == 1 ? "" : "s");
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: grid.cells: the grid cannot be cut for %d workers, since %s needs at least "
                "%" PRId64 " cell%s along each axis of each shard; use %d",
                config->path, workers, config->model->name, radius, radius == 1 ? "" : "s", fewer);
}

Status cost_choose(const Config *config, int workers, bool mirrored, Decomposition *decomposition,
                   Error *error)
{
    const Plan *plan = &config->plan;
    *decomposition = (Decomposition){.step_seconds = INFINITY};
    for (Layout layout = first_layout(config);
         layout_next(&layout, workers, least_thickness(config));) {
        if (asks_for(config, workers) && (layout.parts[0] != shards_asked(config, 0) ||
                                          layout.parts[1] != shards_asked(config, 1)))
            continue;
        const Decomposition candidate = best_depth(config, &layout);
        *decomposition =
            candidate.step_seconds < decomposition->step_seconds ? candidate : *decomposition;
    }
    if (isinf(decomposition->step_seconds))
        return refuse_thin_shards(config, workers, error);

    const char *name = plan->solver;
    const SolverMethod *method = name ? solver_named(name) : NULL;
    if (name && !method)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.name: %s needs the solver '%s', which this "
                    "build does not have",
                    config->path, config->model->name, name);
    if (method)
        TRY(method->check(config, &decomposition->layout, &decomposition->worker_bytes, error));
    const Patch patch = worst_patch(&decomposition->layout);
    /* Two versions of its own cells, and two of the mirror if it has a partner. */
    const int copies = !mirrored ? 1 : workers == 1 ? 2 : 4;
    decomposition->worker_bytes +=
        (double)arrays_bytes(&config->setup, plan, patch, decomposition->depth);
    decomposition->worker_bytes += (double)shard_sums_bytes(&(Shard){patch.box, &plan->cells});
    /* An audit has a second solver and a second set of arrays. */
    decomposition->worker_bytes *= config->parallel.audit > 0 ? 2 : 1;
    decomposition->worker_bytes +=
        (double)shard_all_bytes(&(Shard){patch.box, &plan->cells}) * copies;
    if (config->output.spectra.of.count > 0) /* three arrays, and the buffers of a transpose */
        decomposition->worker_bytes += cells_with(patch, 0) * 5 * sizeof(double);
    return STATUS_OK;
}

Status cost_check(const Config *config, int workers, Error *error)
{
    if (config->parallel.shards[0] > 0 && !asks_for(config, workers))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: parallel.shards: their product must be the number of workers, %d",
                    config->path, workers);
    Decomposition decomposition;
    return cost_choose(config, workers, false, &decomposition, error);
}
