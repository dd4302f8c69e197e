/* Moves the state between the committed cells and the working field arrays. A commit has two
 * phases: all workers mirror their new state and agree that the mirrors are good, and only then
 * does each overwrite its cells. A death at any moment thus leaves one version whole. */
#include "src/engine/run.h"

Status commit_check_out(Run *run, Error *error)
{
    RunState *state = &run->state;
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    double mark = cpu_seconds();
    const bool intact = stepper_check_out(&run->epoch.stepper, replicas_base(&state->replicas));
    state->working = state->committed;
    state->verified = state->working.clock.step;
    timers_add(&run->job.timers, SPENT_COMMIT, &mark);
    return fault_share_damage(&run->faults, !intact, error);
}

static void drill_mirror(void *drills)
{
    drill_phase(drills, PHASE_MIRROR);
}

Status commit_working_state(Run *run, Error *error)
{
    Job *job = &run->job;
    Epoch *epoch = &run->epoch;
    RunState *state = &run->state;
    BUSY_IN_SCOPE(job->options->heartbeat);
    state->working.version = ((int64_t)epoch->team.epoch << 40) + ++epoch->commits;
    const Commit commit = {.team = &epoch->team,
                           .layout = &epoch->decomposition.layout,
                           .backend = &epoch->stepper.backend,
                           .partner = job->control ? roster_tables(job->roster).partner : NULL,
                           .version = state->working.version,
                           .fault_hook = drill_mirror,
                           .context = &run->drills};
    const double began = cpu_seconds();
    double mark = began;
    bool damaged = false;
    TRY(replicas_prepare(&state->replicas, &commit, &damaged, error));
    if (job->control)
        TRY(fault_share_damage(&run->faults, damaged, error));
    timers_add(&job->timers, SPENT_MIRROR, &mark);

    drill_phase(&run->drills, PHASE_COMMIT);
    replicas_apply(&state->replicas, &commit, &damaged);
    state->committed = state->working;
    epoch->cells_overwritten = false;
    TRY(fault_share_damage(&run->faults, damaged, error));
    timers_add(&job->timers, SPENT_COMMIT, &mark);
    run->pace.commit_seconds = mark - began;
    return STATUS_OK;
}

Status commit_await_mirror(Run *run, Error *error)
{
    const Replica *mirror = &run->state.replicas.mirror;
    return fault_share_damage(&run->faults, mirror->id.version && !shard_is_intact(&mirror->shard),
                              error);
}
