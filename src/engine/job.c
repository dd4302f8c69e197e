/* One rank's life in a job: epoch after epoch, as a worker or asleep as a standby.
 *
 * In a protected job a fault ends the epoch on all ranks. Each reports the replicas that it holds,
 * and waits for the coordinator's next roster, which gives a lost shard to a standby. An
 * unprotected job has a fixed roster, and begins a new epoch only to reload damaged cells. */
#include "src/engine/rewind_mark.h"
#include "src/engine/run.h"
#include "src/output/folder.h"

#include <unistd.h>

bool job_can_protect(MPI_Comm comm)
{
    return control_available(comm);
}

static Status stand_by(Run *run)
{
    Control *control = run->job.control;
    while (control->member.state == MEMBER_RUNNING) {
        control_sleep_while(control, MEMBER_RUNNING);
        drill_idle(&run->drills, PHASE_STEP);
    }
    if (control->member.state == MEMBER_HALTING &&
        roster_tables(run->job.roster).rank_state[run->job.rank].role == ROLE_COORDINATOR)
        drill_idle(&run->drills, PHASE_RECOVERY);
    return STATUS_INTERRUPTED;
}

/* After the loss of a host, the ranks on the others are killed one by one. The last of them must
 * not go back to the files, and so throw away the copies that the relaunch could go on from. */
static Status await_end_of_launch(const Job *job)
{
    const Roster *roster = job->roster;
    bool deaths = false;
    for (int rank = 0; rank < roster->ranks; rank++)
        deaths |= roster_tables(roster).rank_state[rank].dead;
    if (!deaths || roster->start.version != 0 || !job->options->several_hosts)
        return STATUS_OK;
    const double end = cpu_seconds() + job->config->parallel.host_timeout + 2;
    for (; cpu_seconds() < end; usleep(10000))
        if (control_interrupted(job->control))
            return STATUS_INTERRUPTED;
    return STATUS_OK;
}

static Status serve_epoch(Run *run, Error *error)
{
    TRY(await_end_of_launch(&run->job));
    bool damaged = false;
    TRY(run_enter_epoch(run, &damaged, error));
    if (run->epoch.team.size == 0)
        return stand_by(run);
    Status status = start_work(run, damaged, error);
    if (status == STATUS_OK)
        status = cycle_run(run, INT64_MAX, error);
    /* No worker may exit while a mirror is on its way from it. */
    Error ignored;
    if (status != STATUS_INTERRUPTED && replicas_wait(&run->state.replicas, &ignored) != STATUS_OK)
        status = STATUS_INTERRUPTED;
    return status == STATUS_INTERRUPTED ? status : run_log_summary(&run->log, status, error);
}

/* Stops work, and tells the coordinator which replicas this rank can offer. `adopted` is the
 * shard that it has from an earlier launch, or -1. */
static void report_to_coordinator(Run *run, int adopted)
{
    const bool retires = fault_end_epoch(&run->faults);
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    ReplicaId held[MAX_REPLICAS];
    replicas_list(&run->state.replicas, held);
    commit_restamp(run);
    const Roster *roster = run->job.roster;
    const int shard = roster->epoch == 0 ? adopted : roster_shard_of(roster, run->job.rank);
    member_report(&run->job.control->member, held, shard, run_identity(), retires);
}

static int most_workers(void *job, int most)
{
    return cost_most_workers(((const Job *)job)->config, most);
}

static bool was_fenced(void *job, int rank)
{
    return folder_was_fenced(((const Job *)job)->config->output.dir, rank);
}

/* Returns the shard that this rank has from an earlier launch, or -1. */
static int open_replicas(Run *run)
{
    const JobOptions *options = run->job.options;
    BUSY_IN_SCOPE(options->heartbeat);
    const int shard = replicas_open(&run->state.replicas, options->store, options->resume,
                                    &run->job.config->plan.cells, sizeof(CommitMeta));
    rewind_mark_apply(&run->job, &run->state.replicas);
    return shard;
}

static Status run_protected(Run *run, int workers, bool *reports, Error *error)
{
    Job *job = &run->job;
    const int adopted = open_replicas(run);
    Control control;
    const Policy policy = {workers, most_workers, was_fenced, job};
    Status status =
        control_create(&control, job->options->comm, job->options->heartbeat, policy, error);
    Member *member = &control.member;
    job->control = &control;
    job->roster = member->roster;
    *reports = status != STATUS_OK;
    while (status == STATUS_OK && member->state != MEMBER_FINISHED) {
        report_to_coordinator(run, adopted);
        while (member->state == MEMBER_WAITING)
            control_sleep_while(&control, MEMBER_WAITING);
        if (member->state != MEMBER_RUNNING)
            continue;
        const Status outcome = serve_epoch(run, error);
        if (outcome != STATUS_INTERRUPTED)
            member_finish(member, outcome);
        /* The leader may hear of the end from a worker that it has only just told. */
        *reports = member->state == MEMBER_FINISHED && epoch_leads(&run->epoch);
    }
    if (status == STATUS_OK)
        status = member->outcome;
    control_destroy(&control);
    job->control = NULL;
    job->roster = NULL;
    return status;
}

static Status run_unprotected(Run *run, Error *error)
{
    TRY(run_make_fixed_roster(run, error));
    for (Roster *roster = run->job.roster;; roster->epoch++) {
        const Status status = serve_epoch(run, error);
        if (status != STATUS_INTERRUPTED)
            return status;
        roster->resumed_epoch = run->job.owns_folder ? roster->epoch : 0;
    }
}

Status job_run(const Config *config, const JobOptions *options, bool *reports, Error *error)
{
    const Team all = team_of(options->comm);
    const int workers = options->protect ? all.size - config->parallel.standby - 1 : all.size;
    *reports = all.shard == 0;
    if (workers < 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: parallel.standby: %d standbys, a coordinator and a worker need %d ranks, "
                    "but the job has %d",
                    config->path, config->parallel.standby, config->parallel.standby + 2, all.size);
    TRY(cost_check(config, workers, error));
    AUTO(run_destroy) Run run = {0};
    TRY(run_create(&run, config, options, error));
    return options->protect ? run_protected(&run, workers, reports, error)
                            : run_unprotected(&run, error);
}
