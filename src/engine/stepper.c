/* Runs a plan's stages on one shard, and overlaps each halo exchange with the interior update. */
#include "src/engine/stepper.h"

#include "kernels/base/threads.h"
#include "src/engine/device.h"
#include "src/engine/means.h"
#include "src/engine/schedule.h"
#include "src/engine/varying.h"

#include <stdlib.h>

/* NCCL can take seconds to connect two devices, so they wait for this many hang time-outs. */
static const double NCCL_TIMEOUT_FACTOR = 6;

/* A model may have been compiled for one instruction set and number of axes only. */
static Status check_built(const Config *config, CurlewIsa isa, Error *error)
{
    const Plan *plan = &config->plan;
    const Stages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    const int dims = config->setup.grid.dims;
    bool built = !plan->measure.kernel || plan->measure.kernel->loop[isa][dims - 1];
    for (int n = 0; n < 3; n++)
        for (const Stage *stage = lists[n]->stage; stage < lists[n]->stage + lists[n]->count;
             stage++)
            built &= !stage->kernel || stage->kernel->loop[isa][dims - 1];
    if (built)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: model.file: it was built without %s kernels for %d-D; `curlew compile` builds "
                "them all",
                config->path, cpu_isa_name(isa), dims);
}

Status stepper_isa(const Config *config, CurlewIsa *isa, Error *error)
{
    if (config->parallel.device == DEVICE_CUDA && !backend_has_cuda())
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: parallel.device: this build of Curlew has no CUDA; use cpu or auto",
                    config->path);
    *isa = config->parallel.kernels < 0 ? cpu_best_isa() : (CurlewIsa)config->parallel.kernels;
    if (cpu_supports(*isa))
        return check_built(config, *isa, error);
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: parallel.kernels: this processor has no %s; its best is %s", config->path,
                cpu_isa_name(*isa), cpu_isa_name(cpu_best_isa()));
}

static void tick(void *context, bool main_thread)
{
    Stepper *stepper = context;
    heartbeat_beat(stepper->team->heartbeat);
    if (!main_thread || atomic_load(&stepper->tiler.abandoned))
        return;
    Team *team = stepper->team;
    team_progress(team);
    if (team->interrupted && team->interrupted(team->context))
        atomic_store(&stepper->tiler.abandoned, true);
    stepper->hooks.progress(stepper->hooks.context);
}

static Status create_arrays(Stepper *stepper, const Layout *layout, int depth, Error *error)
{
    const Config *config = stepper->config;
    const Plan *plan = &config->plan;
    const Patch patch = layout_patch(layout, stepper->team->shard);
    CurlewIsa isa;
    TRY(stepper_isa(config, &isa, error));
    if (threads_start(config->parallel.threads, error) != STATUS_OK)
        return error_context(error, "%s: parallel.threads", config->path);
    TRY(arrays_create(&stepper->arrays, &config->setup, plan, patch, depth, error));
    stepper->tiler = tiler_for(&stepper->arrays, isa, config->parallel.threads, &stepper->stray);
    stepper->tiler.tick = tick;
    stepper->tiler.context = stepper;
    stepper->backend = backend_on_cpu(&stepper->arrays, &stepper->tiler);
    return STATUS_OK;
}

static Status create_halo_and_inputs(Stepper *stepper, const Layout *layout, Error *error)
{
    const Config *config = stepper->config;
    const Plan *plan = &config->plan;
    const Patch patch = stepper->arrays.patch;
    if (!stepper->backend.ops->device)
        arrays_place(&stepper->arrays, config->parallel.threads);
    const int layers =
        stepper->arrays.depth * slots_count(plan->reads | plan_staggered_fields(plan) |
                                            sampling_slots(plan, &config->output.receivers));
    TRY(sources_open(&stepper->sources, config, &stepper->arrays, error));
    TRY(halo_create(&stepper->halo, stepper->team, layout, &stepper->backend, layers,
                    config->parallel.message_delay, error));
    return inputs_open(&stepper->inputs, config, patch.box, stepper->team, &stepper->backend,
                       error);
}

static Status create_solver(Stepper *stepper, Error *error)
{
    const Config *config = stepper->config;
    Backend *backend = &stepper->backend;
    const DeviceOps *device = backend->ops->device;
    const char *name = config->plan.solver;
    stepper->method = name ? solver_named(name) : NULL;
    if (!stepper->method)
        return STATUS_OK;
    stepper->solves_on_device = device && device_could_solve(config, stepper->team) &&
                                stepper->method->prepare_device(config, backend);
    if (stepper->solves_on_device)
        return STATUS_OK;
    if (device)
        device->arrays_to_host(backend, inputs_coefficients(&config->plan));
    TRY(stepper_agree_on_devices(stepper, error));
    return stepper->method->create(&stepper->solver_context, &stepper->arrays, &stepper->solver,
                                   error);
}

Status stepper_create(Stepper *stepper, const Config *config, Team *team,
                      const Decomposition *decomposition, Timers *timers, Hooks hooks, Error *error)
{
    const Layout *layout = &decomposition->layout;
    *stepper =
        (Stepper){config, team, hooks, {config, team, layout, hooks.fault, hooks.context}, timers};
    TRY(team_agree(team, create_arrays(stepper, layout, decomposition->depth, error), error));
    TRY(device_choose(config, team, &stepper->backend, &stepper->why_cpu, error));
    TRY(team_agree(team, create_halo_and_inputs(stepper, layout, error), error));
    Inputs *inputs = &stepper->inputs;
    TRY(team_agree(team, inputs_load(inputs, ~inputs->changing, 0, 0, error), error));
    TRY(halo_connect(&stepper->halo, NCCL_TIMEOUT_FACTOR * config->parallel.hang_timeout, error));
    return create_solver(stepper, error);
}

void stepper_destroy(Stepper *stepper)
{
    if (stepper->solver)
        stepper->method->destroy(stepper->solver);
    inputs_close(&stepper->inputs);
    sources_close(&stepper->sources);
    if (stepper->sampler)
        sampler_destroy(stepper->sampler);
    free(stepper->sampler);
    halo_abandon(&stepper->halo);
    halo_destroy(&stepper->halo);
    if (stepper->backend.ops)
        stepper->backend.ops->destroy(&stepper->backend);
    arrays_destroy(&stepper->arrays);
    *stepper = (Stepper){0};
}

static void fill_ghosts(Stepper *stepper, Slots slots)
{
    for (int slot = 0; slot < stepper->arrays.plan->slots; slot++)
        if (slots_have(slots, slot))
            stepper->backend.ops->fill_ghosts(&stepper->backend, slot, stepper->arrays.patch.box);
}

void stepper_abandon(Stepper *stepper)
{
    atomic_store(&stepper->tiler.abandoned, true);
    halo_abandon(&stepper->halo);
}

Status stepper_check_device(Stepper *stepper, Error *error)
{
    const Error *failure = &stepper->backend.failure;
    if (stepper->stray && stepper->failure.status == STATUS_OK)
        error_set(&stepper->failure, STATUS_BAD_INPUT,
                  "%s: model.file: kernel %s took a rare branch that reads or puts what its other "
                  "branches do not, so its results would be wrong. Read neighbours before the "
                  "branch, and put values after it",
                  stepper->config->path, stepper->stray);
    if (failure->status == STATUS_OK)
        return STATUS_OK;
    if (stepper->team->interrupted) {
        team_abandon(stepper->team);
        return FAIL(error, STATUS_INTERRUPTED, "%s", failure->message);
    }
    if (stepper->failure.status == STATUS_OK)
        error_set(&stepper->failure, STATUS_FAILED, "rank %d: %s", stepper->team->shard,
                  failure->message);
    return STATUS_OK;
}

Status stepper_share_failure(Stepper *stepper, Error *error)
{
    const Status status = stepper->failure.status;
    *error = stepper->failure;
    TRY(team_agree(stepper->team, stepper->backend.failure_may_be_remote ? STATUS_OK : status,
                   error));
    *error = stepper->failure;
    return team_agree(stepper->team, status, error);
}

Status stepper_agree_on_devices(Stepper *stepper, Error *error)
{
    if (!stepper->backend.ops->device)
        return STATUS_OK;
    TRY(stepper_check_device(stepper, error));
    return stepper_share_failure(stepper, error);
}

bool stepper_check_out(Stepper *stepper, const Shard *shard)
{
    const bool intact = stepper->backend.ops->check_out(&stepper->backend, shard);
    inputs_forget(&stepper->inputs);
    stepper->onset = (Onset){0};
    stepper->stray = NULL;
    fill_ghosts(stepper, ALL_SLOTS);
    return intact;
}

/* The halos travel while the interior, which needs none of them, is updated. */
static Status run_time_block(Stepper *stepper, const TimeBlock *time_block, double dt, Error *error)
{
    Halo *halo = &stepper->halo;
    Backend *backend = &stepper->backend;
    double mark = cpu_seconds();
    halo_start(halo, time_block->halo, stepper->tiler.wraps && !backend->ops->device);
    stepper->hooks.fault(stepper->hooks.context, PHASE_HALO);
    timers_add(stepper->timers, SPENT_HALO_WAIT, &mark);
    backend->ops->update_interior(backend, time_block, dt);
    timers_add(stepper->timers, SPENT_INTERIOR, &mark);
    TRY(halo_finish(halo, error));
    timers_add(stepper->timers, SPENT_HALO_WAIT, &mark);
    backend->ops->update_boundary(backend, time_block, dt);
    timers_add(stepper->timers, SPENT_INTERIOR, &mark);
    if (atomic_load(&stepper->tiler.abandoned)) {
        team_abandon(stepper->team);
        return team_wait(stepper->team, error);
    }
    return stepper_check_device(stepper, error);
}

static void look_for_onset(Stepper *stepper, int slot, double limit)
{
    const FieldArrays *arrays = &stepper->arrays;
    const Box box = arrays->patch.box;
    Onset *onset = &stepper->onset;
    if (stepper->team->size == 1 || onset->bad_values > 0 || limit == 0)
        return;
    for (int64_t at = 0; at < box_count(box); at += box_length(box, 0)) {
        const void *row = arrays_corner(arrays, slot, box_run(box, at, 1));
        const bool bad = !(reals_largest_magnitude(row, arrays->wide, box_length(box, 0)) <= limit);
        for (int64_t i = 0; bad && i < box_length(box, 0); i++)
            onset->bad_values += !(fabs(real_get(row, arrays->wide, i)) <= limit);
    }
    onset->clean_solves += onset->bad_values == 0;
}

static void add_source_to_trail(Stepper *stepper, int slot)
{
    const FieldArrays *arrays = &stepper->arrays;
    const Box box = arrays->patch.box;
    const size_t bytes = (size_t)box_length(box, 0) * real_bytes(arrays->wide);
    uint64_t hash = 0;
    for (int64_t at = 0; stepper->halo.trail && at < box_count(box); at += box_length(box, 0))
        hash = checksum_bytes(arrays_corner(arrays, slot, box_run(box, at, 1)), bytes, hash);
    trail_add(stepper->halo.trail, &hash, sizeof hash);
}

/* A solver on the host may write ghosts of its inputs, and leave parts of its outputs alone. */
static Status solve_on_host_or_device(Stepper *stepper, SolveCall *call, double limit, Error *error)
{
    Backend *backend = &stepper->backend;
    const DeviceOps *device = backend->ops->device;
    const Stage *stage = call->stage;
    const Slots slots = stage->reads | stage->writes;
    if (stepper->solves_on_device) {
        stepper->method->solve_on_device(stepper->config, stage, backend);
        stepper->hooks.fault(stepper->hooks.context, PHASE_SOLVE);
        return STATUS_OK;
    }
    Slots nearby = NO_SLOTS;
    for (int i = 0; stage->solve && i < stage->inputs; i++)
        nearby |= slots_if(stage->in[i].reach > 0, stage->in[i].slot);
    if (slots_any(nearby))
        TRY(stepper_exchange_halos(stepper, nearby, 1, error));
    if (device)
        device->arrays_to_host(backend, slots);
    if (stage->inputs > 0) {
        look_for_onset(stepper, stage->in[0].slot, limit);
        add_source_to_trail(stepper, stage->in[0].slot);
    }
    TRY(stepper->method->solve(stepper->solver, call, error));
    if (device)
        device->arrays_to_device(backend, slots);
    return STATUS_OK;
}

/* The stage is number `at` from the clock. */
static Status solve(Stepper *stepper, const Rounds *rounds, int64_t at, Error *error)
{
    const Stage *stage = &rounds->list->stage[at % rounds->list->count];
    const int64_t step = rounds->clock->step + at / rounds->list->count;
    Inputs *inputs = &stepper->inputs;
    double mark = cpu_seconds();
    SolveCall call = {stage,
                      &stepper->arrays,
                      rounds->steps ? rounds->dt : 0,
                      varying_prepare_solve(inputs, rounds, at, &stepper->failure),
                      inputs->changing | stepper->arrays.plan->writes,
                      slots_any(inputs->tables.timed & stage->writes),
                      !stepper->in_trial &&
                          (!rounds->steps || step % stepper->config->time.check_every == 0)};
    if (stage->staggered && call.walls_change)
        fill_ghosts(stepper, stage->writes);
    TRY(solve_on_host_or_device(stepper, &call, rounds->clock->limit, error));
    fill_ghosts(stepper, stage->writes);
    if (call.report.imbalance > stepper->imbalance.share)
        stepper->imbalance = (Imbalance){call.report.imbalance, stage->out[0].slot};
    const bool counts =
        (rounds->steps && stepper->timers->scopes == 0) || config_is_solved_once(stepper->config);
    stepper->timers->solves += counts;
    stepper->timers->solver_iterations += counts ? call.report.iterations : 0;
    timers_add(stepper->timers, SPENT_SOLVER, &mark);
    return STATUS_OK;
}

static Status take_mean(Stepper *stepper, const Stage *stage, Error *error)
{
    double mark = cpu_seconds(), mean;
    TRY(means_take(&stepper->backend, stepper->team, stage, &mean, error));
    signals_set_mean(&stepper->inputs.signals, stage, mean);
    timers_add(stepper->timers, SPENT_SOLVER, &mark);
    return STATUS_OK;
}

/* A failure waits for the next inspection. Only an interruption is returned. */
static Status load(Stepper *stepper, Slots slots, double time, int64_t frame, Error *error)
{
    BUSY_IN_SCOPE(stepper->team->heartbeat);
    double mark = cpu_seconds();
    Status status = stepper->failure.status;
    if (stepper->inputs.collective) {
        Error cause = stepper->failure;
        status = team_agree(stepper->team, status, &cause);
    }
    if (status == STATUS_OK)
        status = inputs_load(&stepper->inputs, slots, time, frame, &stepper->failure);
    timers_add(stepper->timers, SPENT_INPUT, &mark);
    if (status == STATUS_INTERRUPTED)
        return FAIL(error, status, "a fault interrupted the filtering of an input");
    return STATUS_OK;
}

/* How many stages from position `at` on can share a time block. */
static int64_t stages_before_next_load(const Stepper *stepper, const Stages *list, int64_t at,
                                       int64_t total)
{
    total = min64(total, at + plan_kernels_ahead(stepper->arrays.plan, list, at));
    for (int64_t next = at + 1; next < total && next <= at + list->count; next++)
        if (slots_any(list->stage[next % list->count].reads & inputs_reloaded(&stepper->inputs)))
            return next - at;
    return total - at;
}

/* The block starts `at` stages after the clock. A list that is not the step has a `dt` of 0. */
static void set_times(TimeBlock *time_block, const Stages *list, const Clock *clock, int64_t at,
                      double dt)
{
    int64_t round = at / list->count;
    for (Pass *pass = time_block->pass; pass < time_block->pass + time_block->count; pass++) {
        pass->step = clock->step + round;
        const double steps = (double)(pass->step - clock->dt_step);
        pass->time =
            dt == 0 ? clock->time : clock->dt_time + steps * clock->dt + pass->stage->at * dt;
        pass->previous_dt = round == 0 ? clock->previous_dt : dt;
        round += pass->stage == &list->stage[list->count - 1];
    }
}

/* A list of steps ends with the plan's, and the sampler's stage is the only one with no kernel. */
static void add_points(Stepper *stepper, const Rounds *rounds, TimeBlock *time_block)
{
    const Stages *list = rounds->list;
    for (Pass *pass = time_block->pass; pass < time_block->pass + time_block->count; pass++)
        pass->sampler = pass->stage->kernel || pass->stage->kernel1 ? NULL : stepper->sampler;
    if (rounds->steps)
        sources_tabulate(&stepper->sources, time_block,
                         list->stage + list->count - stepper->arrays.plan->step.count, rounds->dt,
                         &stepper->failure);
}

static Status run_stages(Stepper *stepper, const Stages *list, const Clock *clock, int64_t rounds,
                         double dt, Error *error)
{
    WATCHED_IN_SCOPE(stepper->team->heartbeat);
    const int64_t total = rounds * list->count;
    const bool steps = list == &stepper->arrays.plan->step ||
                       (stepper->sampler && list == &stepper->sampler->step);
    const Rounds timing = {list, clock, dt, steps};
    varying_begin(&stepper->inputs, &timing, &stepper->failure);
    for (int64_t at = 0; at < total;) {
        const Stage *stage = &list->stage[at % list->count];
        const Slots due = steps ? stage->reads & inputs_reloaded(&stepper->inputs) : NO_SLOTS;
        const int64_t step = clock->step + at / list->count;
        if (slots_any(due))
            TRY(load(stepper, due, clock_time_at(clock, step) + stage->at * dt, step, error));
        if (stage->solver) {
            TRY(stage->is_mean ? take_mean(stepper, stage, error)
                               : solve(stepper, &timing, at, error));
            at++;
        } else {
            TimeBlock time_block;
            time_block_plan(&time_block, stepper->arrays.plan, list, (int)(at % list->count),
                            min64(stepper->backend.longest_time_block,
                                  stages_before_next_load(stepper, list, at, total)),
                            stepper->arrays.depth);
            set_times(&time_block, list, clock, at, steps ? dt : 0);
            double mark = cpu_seconds();
            varying_prepare(&stepper->inputs, &timing, at, &time_block, &stepper->failure);
            timers_add(stepper->timers, SPENT_INPUT, &mark);
            add_points(stepper, &timing, &time_block);
            TRY(run_time_block(stepper, &time_block, dt, error));
            at += time_block.count;
        }
        tick(stepper, true);
    }
    return STATUS_OK;
}

/* Outside a step, a coefficient has the clock's time, or the frame of the step that led there. */
static Status run_once(Stepper *stepper, const Stages *list, const Clock *clock, Error *error)
{
    TRY(load(stepper, inputs_coefficients(stepper->arrays.plan), clock->time,
             max64(clock->step - 1, 0), error));
    return run_stages(stepper, list, clock, 1, 0, error);
}

Status stepper_start(Stepper *stepper, const Clock *clock, Error *error)
{
    return run_once(stepper, &stepper->arrays.plan->start, clock, error);
}

Status stepper_exchange_halos(Stepper *stepper, Slots slots, int depth, Error *error)
{
    int by_slot[MAX_SLOTS];
    for (int slot = 0; slot < stepper->arrays.plan->slots; slot++)
        by_slot[slot] = slots_have(slots, slot) ? depth : 0;
    halo_start(&stepper->halo, by_slot, false);
    return halo_finish(&stepper->halo, error);
}

Status stepper_observe_cells(Stepper *stepper, const Clock *clock, Error *error)
{
    TRY(run_once(stepper, &stepper->arrays.plan->observe, clock, error));
    stepper->arrays.time = clock->time;
    return STATUS_OK;
}

Status stepper_observe(Stepper *stepper, const Clock *clock, Error *error)
{
    const Plan *plan = stepper->arrays.plan;
    TRY(stepper_observe_cells(stepper, clock, error));
    const Slots nearby = plan->measure.reads_nearby | plan_staggered_fields(plan);
    return slots_any(nearby)
               ? stepper_exchange_halos(stepper, nearby, (int)max64(1, plan->measure.radius), error)
               : STATUS_OK;
}

static Status take_steps(Stepper *stepper, const Stages *list, const Clock *clock, int64_t steps,
                         double dt, Error *error)
{
    stepper->sources.size = 0;
    TRY(run_stages(stepper, list, clock, steps, dt, error));
    double mark = cpu_seconds();
    if (stepper->backend.ops->device)
        stepper->backend.ops->device->synchronise(&stepper->backend);
    timers_add(stepper->timers, SPENT_INTERIOR, &mark);
    if (stepper->timers->scopes == 0)
        stepper->timers->cell_updates +=
            (double)steps * (double)box_count(stepper->arrays.patch.box);
    return STATUS_OK;
}

Status stepper_advance(Stepper *stepper, const Clock *clock, int64_t steps, double dt, Error *error)
{
    return take_steps(stepper, &stepper->arrays.plan->step, clock, steps, dt, error);
}

Status stepper_advance_sampling(Stepper *stepper, const Clock *clock, int64_t steps, Error *error)
{
    return take_steps(stepper, &stepper->sampler->step, clock, steps, clock->dt, error);
}

Status stepper_sample(Stepper *stepper, const Clock *clock, Error *error)
{
    return run_stages(stepper, &stepper->sampler->alone, clock, 1, 0, error);
}
