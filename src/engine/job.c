/* One rank's life in a job: epoch after epoch, as a worker or asleep. See mpi/recovery/protocol.h
 * for how the ranks of a protected job get from one epoch to the next. An unprotected job has a
 * fixed roster, and begins a new epoch only to load damaged cells again from files. */
#include "src/engine/run.h"

#include "kernels/base/cpu.h"
#include "src/output/lease.h"

#include <stdlib.h>
#include <unistd.h>

bool job_can_protect(MPI_Comm comm)
{
    return control_available(comm);
}

static Identity identify(void)
{
    Identity identity = {.pid = (int)getpid()};
    gethostname(identity.host, sizeof identity.host - 1);
    return identity;
}

/* No other rank reads this one's buffers any more. */
static void leave_epoch(Run *run)
{
    output_close(&run->output);
    input_files_close(run);
    stepper_destroy(&run->stepper);
    lookahead_close(&run->lookahead);
    team_destroy(&run->team);
    team_destroy(&run->all);
    run->team = (Team){0};
}

static Status enter_epoch(Run *run, Error *error)
{
    const Config *config = run->config;
    const Roster *roster = run->roster;
    leave_epoch(run);
    run->all = team_of(run->options->comm);
    run->all.epoch = roster->epoch;
    run->all.heartbeat = run->options->heartbeat;
    run->all.interrupted = run->control ? control_interrupted : NULL;
    run->all.context = run->control;
    run->owns_folder = roster->settled > 0;
    const int shard = roster_shard_of(roster, run->rank);
    if (shard >= 0) {
        run->team = run->all;
        run->team.size = roster->workers;
        run->team.shard = shard;
        run->team.route = roster_tables(roster).route;
    }
    run->reporter = run_leads(run) ? run->options->reporter : (Reporter){0};
    TRY(cost_choose(config, roster->workers, run->control != NULL, &run->decomposition, error));
    run->stepper = (Stepper){{config, &run->team, &run->decomposition.layout, drill_phase, run},
                             run_log_heartbeat,
                             &run->timers};
    run->output = (Output){config,      &run->team, &run->decomposition.layout, &run->reporter,
                           drill_phase, run,        run->options->token};
    run->pace = (Pace){.stride = (int64_t)fmin(1e9, fmax(1, 1 / run->decomposition.step_seconds))};
    return STATUS_OK;
}

static Status work(Run *run, bool damaged, Error *error)
{
    const Timers before = run->timers;
    Status status = begin_work(run, damaged, error);
    run->timers = before;
    if (status == STATUS_OK) {
        run_log_begin(run);
        status = cycle_run(run, error);
    }
    if (status == STATUS_INTERRUPTED)
        return status;
    error->status = status;
    Error late = {0};
    const Status summed_up = run_log_summary(run, error, &late);
    /* The first thing that went wrong is the one to tell. */
    if (summed_up == STATUS_FAILED && (status == STATUS_OK || status == STATUS_STOPPED))
        *error = late;
    return summed_up == STATUS_INTERRUPTED ? summed_up : error->status;
}

static Status stand_by(Run *run)
{
    while (run->control->member.state == MEMBER_RUNNING) {
        control_sleep_while(run->control, MEMBER_RUNNING);
        drill_idle(run, PHASE_STEP);
    }
    if (run->control->member.state == MEMBER_HALTING &&
        roster_tables(run->roster).rank_state[run->rank].role == ROLE_COORDINATOR)
        drill_idle(run, PHASE_RECOVERY);
    return STATUS_INTERRUPTED;
}

static Status serve_epoch(Run *run, Error *error)
{
    bool damaged = false;
    TRY(enter_epoch(run, error));
    TRY(begin_hand_over(run, &damaged, error));
    return run->team.size > 0 ? work(run, damaged, error) : stand_by(run);
}

static void await_roster(Run *run)
{
    Member *member = &run->control->member;
    run->retires |= stepper_abandon(&run->stepper);
    if (run->suspicion.failures == 0 || run->log.troubled_at == 0)
        run->log.troubled_at = cpu_seconds();
    Report report = {.retires = run->retires, .identity = identify()};
    {
        BUSY_IN_SCOPE(run->options->heartbeat);
        replicas_list(&run->replicas, &run->stepper.backend, report.held);
    }
    run->retires = false;
    member_report(member, report);
    while (member->state == MEMBER_WAITING)
        control_sleep_while(run->control, MEMBER_WAITING);
}

static int fit(void *context, int most)
{
    return cost_most_workers(((const Run *)context)->config, most);
}

static bool was_fenced(void *context, int rank)
{
    return folder_was_fenced(((const Run *)context)->config->output.dir, rank);
}

static Status run_protected(Run *run, int workers, bool *speaks, Error *error)
{
    Control control;
    const Policy policy = {workers, fit, was_fenced, run};
    Status status =
        control_create(&control, run->options->comm, run->options->heartbeat, policy, error);
    Member *member = &control.member;
    run->control = &control;
    run->roster = member->roster;
    *speaks = status != STATUS_OK;
    while (status == STATUS_OK && member->state != MEMBER_FINISHED) {
        await_roster(run);
        if (member->state != MEMBER_RUNNING)
            continue;
        const Status outcome = serve_epoch(run, error);
        if (outcome != STATUS_INTERRUPTED)
            member_finish(member, outcome);
        /* The leader may hear of the end from a worker that it has only just told. */
        *speaks = member->state == MEMBER_FINISHED && run_leads(run);
    }
    if (status == STATUS_OK)
        status = member->outcome;
    control_destroy(&control);
    run->control = NULL;
    run->roster = NULL;
    return status;
}

static Status seat_everyone(Run *run, int workers, Error *error)
{
    Roster *roster = run->roster = roster_create(workers, error);
    if (!roster)
        return error->status;
    const Tables tables = roster_tables(roster);
    const Identity identity = tables.identity[0] = identify();
    BUSY_IN_SCOPE(run->options->heartbeat);
    if (workers > 1)
        MPI_Gather(&identity, sizeof identity, MPI_BYTE, tables.identity, sizeof identity, MPI_BYTE,
                   0, run->options->comm);
    for (roster->workers = 0; roster->workers < workers; roster->workers++) {
        tables.route[roster->workers] = roster->workers;
        tables.rank_state[roster->workers].role = ROLE_WORKER;
    }
    return STATUS_OK;
}

static Status run_unprotected(Run *run, int workers, bool *speaks, Error *error)
{
    *speaks = run->rank == 0;
    TRY(seat_everyone(run, workers, error));
    Roster *roster = run->roster;
    Status status;
    do {
        roster->settled = run->owns_folder ? roster->epoch : 0;
        roster->epoch++;
        status = serve_epoch(run, error);
    } while (status == STATUS_INTERRUPTED);
    return status;
}

static Run *create_run(const Config *config, const JobOptions *options, Error *error)
{
    const Team all = team_of(options->comm);
    Run *run = allocate(1, sizeof *run, error);
    bool *mourned = allocate((size_t)all.size, sizeof *mourned, error);
    if (!run || !mourned) {
        free(mourned);
        free(run);
        return NULL;
    }
    const double now = cpu_seconds();
    run->config = config;
    run->options = options;
    run->rank = all.shard;
    run->pause_at = INT64_MAX;
    run->log = (RunLog){.began = now, .checkpointed_at = now, .mourned = mourned};
    return run;
}

void job_close(Run *run)
{
    leave_epoch(run);
    replicas_destroy(&run->replicas);
    free(run->roster);
    free(run->log.mourned);
    free(run);
}

static Status open_epoch(Run *run, int workers, Error *error)
{
    TRY(seat_everyone(run, workers, error));
    run->roster->epoch = 1;
    TRY(enter_epoch(run, error));
    const Status status = begin_work(run, false, error);
    run->timers = (Timers){0};
    if (status == STATUS_OK)
        run_log_begin(run);
    return status == STATUS_INTERRUPTED ? STATUS_FAILED : status;
}

Status job_open(const Config *config, const JobOptions *options, Run **run, Error *error)
{
    const int workers = team_of(options->comm).size;
    *run = NULL;
    TRY(cost_check(config, workers, error));
    Run *opened = create_run(config, options, error);
    if (!opened)
        return STATUS_FAILED;
    const Status status = open_epoch(opened, workers, error);
    if (status == STATUS_OK) {
        *run = opened;
        return STATUS_OK;
    }
    /* The caller's process lives on, and so would its claim. */
    if (run_leads(opened) && !options->no_folder)
        lease_release(config->output.dir, options->token);
    job_close(opened);
    return status;
}

Status job_run(const Config *config, const JobOptions *options, bool *speaks, Error *error)
{
    const Team all = team_of(options->comm);
    const int workers = options->protect ? all.size - config->parallel.standby - 1 : all.size;
    *speaks = all.shard == 0;
    if (workers < 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: parallel.standby: %d standbys, a coordinator and a worker need %d ranks, "
                    "but the job has %d",
                    config->path, config->parallel.standby, config->parallel.standby + 2, all.size);
    TRY(cost_check(config, workers, error));
    Run *run = create_run(config, options, error);
    if (!run)
        return STATUS_FAILED;
    const Status status =
        (options->protect ? run_protected : run_unprotected)(run, workers, speaks, error);
    job_close(run);
    return status;
}
