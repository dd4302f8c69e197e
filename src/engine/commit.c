/* Moves the state between the committed cells and the working field arrays. In a protected job a
 * commit takes the steps that mpi/recovery/replicas.h lists, and the workers agree after each. */
#include "src/engine/run.h"

#include "src/output/traces.h"

Status commit_check_out(Run *run, Error *error)
{
    RunState *state = &run->state;
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    double mark = cpu_seconds();
    const bool intact = epoch_check_out(&run->epoch, replicas_base(&state->replicas));
    state->working = state->committed;
    state->verified = state->working.clock.step;
    timers_add(&run->job.timers, SPENT_COMMIT, &mark);
    return fault_share_damage(&run->faults, !intact, error);
}

Status commit_verify_sums(Run *run, Error *error)
{
    const Averager *averager = &run->epoch.averager;
    return averager->sums ? fault_share_damage(&run->faults, !averages_are_intact(averager), error)
                          : STATUS_OK;
}

void commit_restamp(Run *run)
{
    replicas_restamp(&run->state.replicas, run->state.committed.version, &run->state.committed);
}

static bool is_damaged(Replica *copy)
{
    return copy->id.version && !replica_verify(copy);
}

/* Damage to own cells spoils their mirror too, so those are judged first. */
Status commit_await_mirror(Run *run, Error *error)
{
    ReplicaStore *replicas = &run->state.replicas;
    if (!run->job.control)
        return STATUS_OK;
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    TIMED_AS(&run->job.timers, SPENT_MIRROR);
    TRY(replicas_wait(replicas, error));
    const bool own = is_damaged(&replicas->own), mirror = is_damaged(&replicas->mirror);
    TRY(fault_share_damage(&run->faults, own, error));
    return fault_share_damage(&run->faults, mirror, error);
}

static Commit commit_of(Run *run, const CommitMeta *meta)
{
    return (Commit){.team = &run->epoch.team,
                    .layout = &run->epoch.decomposition.layout,
                    .partner = roster_tables(run->job.roster).partner,
                    .version = meta->version,
                    .meta = meta,
                    .meta_bytes = sizeof *meta};
}

/* An epoch has made all of its segments by its second commit. */
static Status warn_of_private_memory(Run *run, Error *error)
{
    const char *store = run->job.options->store;
    if (!store || run->epoch.commits > 2)
        return STATUS_OK;
    bool lacks_room = !replicas_are_lasting(&run->state.replicas);
    TRY(team_reduce(&run->epoch.team, &lacks_room, sizeof lacks_room, team_bitwise_or, error));
    if (lacks_room)
        report(epoch_once(&run->epoch, NOTICE_STORE), TONE_WARNING,
               "%s: has no room for the copies of the state. They will not outlive this launch, so "
               "a relaunch may have to go back to a checkpoint",
               store);
    return STATUS_OK;
}

static Status reserve(Run *run, const Commit *commit, bool own, Error *error)
{
    TIMED_AS(&run->job.timers, SPENT_MIRROR);
    Status status = replicas_reserve_mirror(&run->state.replicas, commit, error);
    if (own && status == STATUS_OK)
        status = replicas_reserve_own(&run->state.replicas, commit, error);
    TRY(team_agree(&run->epoch.team, status, error));
    return warn_of_private_memory(run, error);
}

static void start_mirror(Run *run, const Commit *commit)
{
    TIMED_AS(&run->job.timers, SPENT_MIRROR);
    replicas_start_mirror(&run->state.replicas, commit);
    drill_phase(&run->drills, PHASE_MIRROR);
}

/* The new version counts the receivers' samples up to its step, and may outlive the leader's host.
 * publish_history does the same for the rows of history. */
static Status flush_samples(Run *run, Error *error)
{
    const Output *output = &run->epoch.output;
    if (!run->job.options->several_hosts || run->job.config->output.receivers.count == 0)
        return STATUS_OK;
    TIMED_AS(&run->job.timers, SPENT_OUTPUT);
    const bool begun = output->traces.heading_bytes > 0;
    return team_agree(&run->epoch.team, begun ? traces_flush(output, error) : STATUS_OK, error);
}

/* `commit` is NULL for a commit in place. */
static Status write_cells(Run *run, const Commit *commit, Error *error)
{
    RunState *state = &run->state;
    const Working working = {&run->epoch.stepper.backend, run->epoch.averager.sums};
    TIMED_AS(&run->job.timers, SPENT_COMMIT);
    drill_phase(&run->drills, PHASE_COMMIT);
    const bool intact = commit ? replicas_write_own(&state->replicas, commit, &working)
                               : replicas_commit_in_place(&state->replicas, &working);
    const Shard *own = &state->replicas.own.shard;
    const bool changed_since_audit =
        run->audited_checksum && run->audited_checksum != own->checksum + own->sums_checksum;
    if (commit && changed_since_audit)
        replica_forget(&state->replicas.own);
    run->audited_checksum = 0;
    state->committed = state->working;
    run->epoch.cells_overwritten = false;
    return fault_share_damage(&run->faults, !intact || changed_since_audit, error);
}

/* `*setup_seconds` is the part of its time that later commits will not take again. */
static Status commit_and_mirror(Run *run, double *setup_seconds, Error *error)
{
    const Commit commit = commit_of(run, &run->state.working);
    commit_restamp(run);
    TRY(flush_samples(run, error));
    TRY(commit_await_mirror(run, error));
    const double began = cpu_seconds();
    TRY(reserve(run, &commit, true, error));
    *setup_seconds = run->epoch.commits > 2 ? 0 : cpu_seconds() - began;
    TRY(write_cells(run, &commit, error));
    start_mirror(run, &commit);
    return STATUS_OK;
}

Status commit_working_state(Run *run, Error *error)
{
    const Job *job = &run->job;
    Epoch *epoch = &run->epoch;
    BUSY_IN_SCOPE(job->options->heartbeat);
    run->state.working.version = epoch_version(epoch, ++epoch->commits);
    const double began = cpu_seconds();
    double setup_seconds = 0;
    TRY(commit_verify_sums(run, error));
    TRY(job->control ? commit_and_mirror(run, &setup_seconds, error)
                     : write_cells(run, NULL, error));
    run->pace.commit_seconds = cpu_seconds() - began - setup_seconds;
    return STATUS_OK;
}

Status commit_restore(Run *run, Error *error)
{
    ReplicaStore *replicas = &run->state.replicas;
    Commit commit = commit_of(run, &run->state.committed);
    commit.mirrored = roster_tables(run->job.roster).mirrored;
    const bool received = replicas->next.shard.cells != NULL;
    TRY(reserve(run, &commit, received, error));
    if (received)
        replicas_write_own(replicas, &commit, NULL);
    start_mirror(run, &commit);
    return STATUS_OK;
}
