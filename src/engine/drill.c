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

/* A flip sets the highest clear bit of the exponent of the largest value of the first field that a
 * step writes, which verification sees unless the whole shard is close to zero. */
static void corrupt_arrays(Backend *backend, DrillFault fault)
{
    enum { RUN = 512 };
    const Box box = backend->arrays->patch.box;
    const bool wide = backend->arrays->wide;
    const int slot = slots_first(backend->arrays->plan->step.writes);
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
    int bit = wide ? 62 : 30;
    while ((wide ? double_bits(largest) : bits_of((float)largest)) >> bit & 1)
        bit--;
    real_set(values, wide, 0, fault == DRILL_NAN ? NAN : largest);
    if (fault != DRILL_NAN)
        flip(values, bit);
    backend->ops->write(backend, slot, cell, values);
}

static void corrupt(Drills *drills, const Drill *drill)
{
    const Shard *shard = drill->target == TARGET_CELLS ? &drills->state->replicas.own.shard
                                                       : &drills->state->replicas.mirror.shard;
    if (drill->target == TARGET_ARRAYS && drills->epoch->stepper.backend.ops) {
        corrupt_arrays(&drills->epoch->stepper.backend, drill->fault);
    } else if (drill->target != TARGET_ARRAYS && shard->cells) {
        (void)replicas_wait(&drills->state->replicas, &(Error){0}); /* to damage one copy only */
        void *value = shard_value(shard, 0, box_count(shard->box) / 2);
        if (drill->fault == DRILL_NAN)
            real_set(value, shard->layout->wide, 0, NAN);
        else
            flip(value, 0);
    }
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
