/* Kills, hangs and slows this rank, or corrupts its data, at the steps that the deck names. */
#include "src/engine/drill.h"

#include "kernels/base/bits.h"

#include <time.h>

static void sleep_for(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    while (nanosleep(&left, &left) != 0) {
    }
}

/* Flips a bit of a real, counting from its lowest. */
static void flip(void *value, int bit)
{
    ((unsigned char *)value)[bit / 8] ^= 1U << bit % 8;
}

/* With `bit: auto`, a flip sets the highest clear bit of the exponent. */
static void damage(const void *context, void *value, bool wide)
{
    const Drill *drill = context;
    const double real = real_get(value, wide, 0);
    int bit = wide ? 62 : 30;
    while (bit > 0 && (wide ? double_bits(real) : bits_of((float)real)) >> bit & 1)
        bit--;
    if (drill->fault == DRILL_NAN)
        real_set(value, wide, 0, NAN);
    else
        flip(value, drill->bit < 0 ? bit : drill->bit);
}

/* Chooses where a drill strikes. Between steps that is the same place each time it comes to that
 * step, and in any other phase a new one each time. */
static uint64_t random_place(const Drills *drills, const Drill *drill)
{
    const int64_t index = drill - drills->job->config->drill;
    const bool between_steps = drill->phase == PHASE_STEP || drill->phase == PHASE_AUDIT;
    const int64_t seed[] = {index, drill->rank, drill->bit, drills->state->working.clock.step,
                            between_steps ? 0 : drills->done[index]};
    return checksum_bytes(seed, sizeof seed, 0);
}

static Box largest_cell(Backend *backend, int slot)
{
    enum { RUN = 512 };
    const Box box = backend->arrays->patch.box;
    const bool wide = backend->arrays->wide;
    double values[RUN], largest = 0;
    Box cell = box_run(box, 0, 1);
    for (int64_t at = 0; at < box_count(box);) {
        const Box run = box_run(box, at, RUN);
        backend->ops->read(backend, slot, run, values);
        for (int64_t i = 0; i < box_length(run, 0); i++, at++)
            if (fabs(real_get(values, wide, i)) > fabs(largest)) {
                largest = real_get(values, wide, i);
                cell = box_run(box, at, 1);
            }
    }
    return cell;
}

/* One of the arrays that a step carries on, or else the first that it writes. */
static int random_slot(const Plan *plan, uint64_t place)
{
    int slots[MAX_CELL_VALUES], count = 0;
    for (const CellValue *value = plan->cells.value; value < plan->cells.value + plan->cells.values;
         value++)
        if (value->slot >= 0 && slots_have(plan->step.reads & plan->step.writes, value->slot))
            slots[count++] = value->slot;
    return count > 0 ? slots[place % (uint64_t)count] : slots_first(plan->step.writes);
}

/* Unless it names a bit, a drill damages the largest value of the first field that a step writes,
 * which verification sees unless the whole shard is close to zero. */
static void corrupt_arrays(Backend *backend, const Drill *drill, uint64_t place)
{
    const Plan *plan = backend->arrays->plan;
    const Box box = backend->arrays->patch.box;
    const int slot =
        drill->bit < 0 ? slots_first(plan->step.writes) : random_slot(plan, place >> 48);
    const Box cell = drill->bit < 0 ? largest_cell(backend, slot)
                                    : box_run(box, (int64_t)(place % (uint64_t)box_count(box)), 1);
    double value;
    backend->ops->read(backend, slot, cell, &value);
    damage(drill, &value, backend->arrays->wide);
    backend->ops->write(backend, slot, cell, &value);
}

static void corrupt_sums(double *sums, const Shard *like, const Drill *drill, uint64_t place)
{
    const size_t count = shard_sums_bytes(like) / sizeof *sums;
    if (count > 0)
        damage(drill, sums + place % count, true);
}

static void corrupt_cells(ReplicaStore *replicas, const Drill *drill, uint64_t place)
{
    const Shard *shard =
        drill->target == TARGET_CELLS ? &replicas->own.shard : &replicas->mirror.shard;
    if (!shard->cells)
        return;
    (void)replicas_wait(replicas, &(Error){0}); /* to damage one copy only */
    if (drill->sums) {
        corrupt_sums(shard_sums(shard), shard, drill, place);
        return;
    }
    const int64_t count = box_count(shard->box);
    void *value = drill->bit < 0 ? shard_value(shard, 0, count / 2)
                                 : shard_value(shard, (int)(place >> 48) % shard->layout->values,
                                               (int64_t)(place % (uint64_t)count));
    if (drill->fault == DRILL_FLIP && drill->bit < 0)
        flip(value, 0);
    else
        damage(drill, value, shard->layout->wide);
}

static void corrupt(Drills *drills, const Drill *drill)
{
    Stepper *stepper = &drills->epoch->stepper;
    const uint64_t place = random_place(drills, drill);
    if (drill->target == TARGET_HALO)
        stepper->halo.damage = (HaloDamage){damage, drill, place};
    else if (drill->target == TARGET_ARRAYS && drill->sums && drills->epoch->averager.sums)
        corrupt_sums(drills->epoch->averager.sums,
                     &(Shard){stepper->arrays.patch.box, &stepper->config->plan.cells}, drill,
                     place);
    else if (drill->target == TARGET_ARRAYS && stepper->backend.ops)
        corrupt_arrays(&stepper->backend, drill, place);
    else if (drill->target != TARGET_ARRAYS)
        corrupt_cells(drills->replicas, drill, place);
}

static void inject(Drills *drills, const Drill *drill)
{
    const JobOptions *options = drills->job->options;
    Heartbeat *heartbeat = options->heartbeat;
    switch (drill->fault) {
    case DRILL_KILL:
        raise(SIGKILL);
        break;
    case DRILL_HANG:
    case DRILL_STALL:
        heartbeat_mark(heartbeat, false);
        for (;;) {
            heartbeat_beat(drill->fault == DRILL_STALL ? heartbeat : NULL);
            sleep_for(0.01);
        }
    case DRILL_SLOW: {
        BUSY_IN_SCOPE(heartbeat);
        sleep_for(drill->seconds);
        break;
    }
    case DRILL_HOST: {
        BUSY_IN_SCOPE(heartbeat);
        options->lose_host(options->store);
        for (;;)
            sleep_for(1);
    }
    default:
        corrupt(drills, drill);
    }
}

Status drills_check(const Drills *drills, Error *error)
{
    const Config *config = drills->job->config;
    const JobOptions *options = drills->job->options;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++) {
        const bool is_past = drill->launch >= 0 && drill->launch < options->launch;
        if (drill->fault == DRILL_HOST && !is_past && !options->lose_host)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: drills: a drill with fault: host needs a job on several hosts",
                        config->path);
    }
    return STATUS_OK;
}

static bool is_armed(const Drills *drills, const Drill *drill)
{
    return drill->launch < 0 || drill->launch == drills->job->options->launch;
}

static void inject_if_due(Drills *drills, const Drill *drill, bool due)
{
    int *done = &drills->done[drill - drills->job->config->drill];
    if (due && drill->rank == drills->job->rank && is_armed(drills, drill) &&
        *done < drill->times) {
        ++*done;
        inject(drills, drill);
    }
}

void drill_phase(Drills *drills, DrillPhase phase)
{
    const Config *config = drills->job->config;
    const int64_t step = drills->state->working.clock.step;
    phase = drills->epoch->stepper.in_trial ? PHASE_TRIAL : phase;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++) {
        const bool reached = phase == PHASE_STEP ? step == drill->step : step >= drill->step;
        inject_if_due(drills, drill, phase == drill->phase && (reached || phase == PHASE_RECOVERY));
        if (phase == PHASE_STEP && reached && drills->job->control && epoch_leads(drills->epoch) &&
            drill->rank < drills->job->roster->ranks &&
            roster_shard_of(drills->job->roster, drill->rank) < 0)
            member_send_step(&drills->job->control->member, drill->rank, step);
    }
}

void drill_idle(Drills *drills, DrillPhase phase)
{
    const Config *config = drills->job->config;
    const bool recovers = phase == PHASE_RECOVERY;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++)
        inject_if_due(drills, drill,
                      recovers == (drill->phase == PHASE_RECOVERY) &&
                          (recovers || drills->job->control->member.workers_step >= drill->step));
}

bool drill_wants_commit(const Drills *drills)
{
    const Config *config = drills->job->config;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++)
        if (drill->step == drills->state->working.clock.step &&
            (drill->phase == PHASE_MIRROR || drill->phase == PHASE_COMMIT))
            return true;
    return false;
}
