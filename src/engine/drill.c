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

/* The first field that a step writes. */
static int live_slot(const CurlewPlan *plan)
{
    return __builtin_ctz(stages_slots(&plan->step, stage_writes));
}

/* A flip sets the highest clear bit of the exponent of the largest value, which verification sees
 * unless the whole shard is close to zero. */
static void corrupt_arrays(Backend *backend, DrillFault fault)
{
    enum { RUN = 512 };
    const Box box = backend->arrays->patch.box;
    const int slot = live_slot(backend->arrays->plan);
    float values[RUN], largest = 0;
    Box cell = box_run(box, 0, 1);
    for (int64_t at = 0; at < box_count(box);) {
        const Box run = box_run(box, at, RUN);
        backend->ops->read(backend, slot, run, values);
        for (int64_t i = 0; i < box_length(run, 0); i++, at++)
            if (fabsf(values[i]) > fabsf(largest)) {
                largest = values[i];
                cell = box_run(box, at, 1);
            }
    }
    uint32_t bit = 1U << 30;
    while (bits_of(largest) & bit)
        bit >>= 1;
    largest = fault == DRILL_NAN ? NAN : float_of(bits_of(largest) ^ bit);
    backend->ops->write(backend, slot, cell, &largest);
}

static void corrupt(Drills *drills, const Drill *drill)
{
    const Shard *shard = drill->target == TARGET_CELLS ? &drills->state->replicas.own.shard
                                                       : &drills->state->replicas.mirror.shard;
    if (drill->target == TARGET_ARRAYS && drills->epoch->stepper.backend.ops) {
        corrupt_arrays(&drills->epoch->stepper.backend, drill->fault);
    } else if (drill->target != TARGET_ARRAYS && shard->cells) {
        float *value = &shard->cells[box_count(shard->box) / 2].param_w;
        *value = drill->fault == DRILL_NAN ? NAN : float_of(bits_of(*value) ^ 1);
    }
}

static void inject(Drills *drills, const Drill *drill)
{
    Heartbeat *heartbeat = drills->job->options->heartbeat;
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
    default:
        corrupt(drills, drill);
    }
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
