/* Faults on purpose, in the real code paths, as the deck's `drills` ask for them. */
#include "src/engine/run.h"

#include "kernels/base/bits.h"

#include <time.h>

static void nap(double seconds)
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
static void spoil_arrays(Backend *backend, DrillFault fault)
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

static void spoil(Run *run, const Drill *drill)
{
    const Shard *shard =
        drill->target == TARGET_CELLS ? &run->replicas.own.shard : &run->replicas.mirror.shard;
    if (drill->target == TARGET_ARRAYS && run->stepper.backend.ops) {
        spoil_arrays(&run->stepper.backend, drill->fault);
    } else if (drill->target != TARGET_ARRAYS && shard->cells) {
        float *value = &shard->cells[box_count(shard->box) / 2].param_w;
        *value = drill->fault == DRILL_NAN ? NAN : float_of(bits_of(*value) ^ 1);
    }
}

static void inflict(Run *run, const Drill *drill)
{
    Heartbeat *heartbeat = run->options->heartbeat;
    switch (drill->fault) {
    case DRILL_KILL:
        raise(SIGKILL);
        break;
    case DRILL_HANG:
    case DRILL_STALL:
        heartbeat_mark(heartbeat, false);
        for (;;) {
            heartbeat_beat(drill->fault == DRILL_STALL ? heartbeat : NULL);
            nap(0.01);
        }
    case DRILL_SLOW: {
        BUSY_IN_SCOPE(heartbeat);
        nap(drill->seconds);
        break;
    }
    default:
        spoil(run, drill);
    }
}

static bool is_armed(const Run *run, const Drill *drill)
{
    return drill->launch < 0 || drill->launch == run->options->launch;
}

static void strike_if_due(Run *run, const Drill *drill, bool due)
{
    int *drilled = &run->drilled[drill - run->config->drill];
    if (due && drill->rank == run->rank && is_armed(run, drill) && *drilled < drill->times) {
        ++*drilled;
        inflict(run, drill);
    }
}

void drill_phase(void *context, DrillPhase phase)
{
    Run *run = context;
    const Config *config = run->config;
    const int64_t step = run->working.clock.step;
    phase = run->stepper.in_trial ? PHASE_TRIAL : phase;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++) {
        const bool reached = phase == PHASE_STEP ? step == drill->step : step >= drill->step;
        strike_if_due(run, drill, phase == drill->phase && (reached || phase == PHASE_RECOVERY));
        if (phase == PHASE_STEP && reached && run->control && run_leads(run) &&
            drill->rank < run->roster->ranks && roster_shard_of(run->roster, drill->rank) < 0)
            member_cue(&run->control->member, drill->rank, step);
    }
}

void drill_idle(Run *run, DrillPhase phase)
{
    const Config *config = run->config;
    const bool recovers = phase == PHASE_RECOVERY;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++)
        strike_if_due(run, drill,
                      recovers == (drill->phase == PHASE_RECOVERY) &&
                          (recovers || run->control->member.cue >= drill->step));
}

bool drill_wants_commit(const Run *run)
{
    const Config *config = run->config;
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++)
        if (drill->step == run->working.clock.step &&
            (drill->phase == PHASE_MIRROR || drill->phase == PHASE_COMMIT))
            return true;
    return false;
}
