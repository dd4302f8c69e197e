/* Reads a deck's inputs, times its kernels and tries its solver, for `curlew check` and sweeps. */
#include "src/engine/preview.h"

#include "src/engine/lookahead.h"
#include "src/engine/stability.h"
#include "src/engine/step_error.h"

#include <string.h>

/* Reading more cells than this would keep the user waiting. */
static const int64_t MOST_CELLS_TO_READ = (int64_t)1 << 27, MOST_CELLS_TO_SOLVE = 1 << 22;
static const double TIMING_SECONDS = 0.05;

/* Whether the stable step changes with the diagnostics, which only a run can take. */
static bool needs_diagnostics(const Config *config, const double *magnitude)
{
    double other[MAGNITUDES];
    for (int i = 0; i < MAGNITUDES; i++)
        other[i] = i < MAGNITUDE_OF_DIAGNOSTIC ? magnitude[i] : 1e15;
    return stability_limit(config, &config->setup, other) !=
           stability_limit(config, &config->setup, magnitude);
}

static Status read_inputs(Inputs *inputs, const Config *config, bool deep, Preview *preview,
                          Error *error)
{
    const Box grid = grid_box(&config->setup.grid);
    const bool reads = deep && box_count(grid) <= MOST_CELLS_TO_READ;
    double magnitude[MAGNITUDES] = {0};
    TRY(inputs_open(inputs, config, grid, NULL, NULL, error));
    preview->frames = inputs_frames(inputs, inputs_coefficients(&config->plan));
    TRY(inputs_load_initial(inputs, !reads, magnitude, error));
    if (!reads)
        return STATUS_OK;
    TRY(inputs_load(inputs, ALL_SLOTS, 0, 0, error));
    error->status = STATUS_OK;
    inputs_set_time(inputs, 0, error);
    TRY(error->status);
    inputs_magnitudes(inputs, magnitude);
    if (config->plan.start.count == 0 && !needs_diagnostics(config, magnitude))
        preview->stable_dt = stability_dt(config, magnitude);
    preview->dt = config->time.dt;
    if (preview->dt > 0 || preview->stable_dt == 0)
        return STATUS_OK;
    AUTO(lookahead_close) Lookahead lookahead = {0};
    TRY(lookahead_open(&lookahead, config, error));
    const double dt = stability_longest_dt(config, magnitude);
    const double tolerance = STEP_LENIENCE * step_tolerance(config);
    preview->dt = lookahead_limit(&lookahead, 0, dt, tolerance, magnitude).dt;
    return STATUS_OK;
}

/* Times the step's kernels on a block that is as wide as the shard and fits in the outer cache. */
static Status time_kernels(const Config *config, const Decomposition *decomposition, CurlewIsa isa,
                           double *cell_seconds, Error *error)
{
    static const int64_t sample[3][3] = {{1 << 18, 1, 1}, {4096, 128, 1}, {384, 40, 40}};
    Patch patch = {.box = layout_box(&decomposition->layout, 0)};
    for (int axis = 0; axis < 3; axis++)
        patch.box.hi[axis] =
            min64(patch.box.hi[axis], sample[decomposition->layout.dims - 1][axis]);
    Stages kernels = {0};
    for (int s = 0; s < config->plan.step.count; s++)
        if (!config->plan.step.stage[s].solver)
            kernels.stage[kernels.count++] = config->plan.step.stage[s];
    *cell_seconds = 0;
    if (kernels.count == 0)
        return STATUS_OK;
    FieldArrays arrays;
    TRY(arrays_create(&arrays, &config->setup, &config->plan, patch, decomposition->depth, error));
    arrays_place(&arrays, 1);
    const char *stray = NULL;
    const Tiler tiler = tiler_for(&arrays, isa, 1, &stray);
    TimeBlock time_block;
    double passes = 0, seconds = 0;
    for (const double began = cpu_seconds(); seconds < TIMING_SECONDS;) {
        time_block_plan(&time_block, &config->plan, &kernels, (int)fmod(passes, kernels.count),
                        ENDLESS_STAGES, decomposition->depth);
        tiles_update_interior(&tiler, &time_block, 0);
        time_block_finish(&time_block, &arrays);
        passes += time_block.count;
        seconds = cpu_seconds() - began;
    }
    *cell_seconds = seconds * kernels.count / passes / (double)box_count(patch.box);
    arrays_destroy(&arrays);
    return STATUS_OK;
}

Status preview_run(const Config *config, int workers, bool deep, Preview *preview, Error *error)
{
    const bool mirrored = config->parallel.standby > 0;
    Decomposition decomposition;
    *preview = (Preview){0};
    TRY(cost_check(config, workers, error));
    TRY(cost_choose(config, workers, mirrored, &decomposition, error));
    TRY(stepper_isa(config, &preview->isa, error));
    memcpy(preview->parts, decomposition.layout.parts, sizeof preview->parts);
    for (int axis = 0; axis < 3; axis++)
        preview->largest_shard[axis] = box_length(layout_box(&decomposition.layout, 0), axis);
    preview->halo_depth = decomposition.depth;
    preview->worker_bytes = decomposition.worker_bytes;
    preview->step_seconds = decomposition.step_seconds;
    preview->solves = decomposition.solves;

    Inputs inputs;
    const Status status = read_inputs(&inputs, config, deep, preview, error);
    preview->warnings = inputs.warnings;
    inputs_close(&inputs);
    if (status != STATUS_OK || !deep)
        return status;
    double cell_seconds;
    TRY(time_kernels(config, &decomposition, preview->isa, &cell_seconds, error));
    preview->step_seconds = cost_step_seconds(config, &decomposition, cell_seconds, mirrored);
    return STATUS_OK;
}

static void no_drill(void *context, DrillPhase phase)
{
    (void)context, (void)phase;
}

static void no_progress(void *context)
{
    (void)context;
}

Status preview_try_solver(const Config *config, bool *checked, Error *error)
{
    *checked = box_count(grid_box(&config->setup.grid)) <= MOST_CELLS_TO_SOLVE;
    if (!*checked)
        return STATUS_OK;
    Config here = *config;
    here.parallel.device = DEVICE_CPU;
    Decomposition decomposition;
    TRY(cost_choose(&here, 1, false, &decomposition, error));
    AUTO(team_destroy) Team team = team_of(MPI_COMM_NULL);
    Timers timers = {0};
    AUTO(stepper_destroy) Stepper stepper = {0};
    const Hooks hooks = {no_drill, no_progress};
    TRY(stepper_create(&stepper, &here, &team, &decomposition, &timers, hooks, error));
    double magnitude[MAX_FIELDS];
    TRY(inputs_load_initial(&stepper.inputs, false, magnitude, error));
    return stepper_observe(&stepper, &(Clock){0}, error);
}
