/* Puts the parts of a run together, and begins each epoch. */
#include "src/engine/run.h"

#include "mpi/recovery/redistribute.h"
#include "src/engine/audit.h"
#include "src/engine/takeover.h"
#include "src/output/lease.h"

#include <stdlib.h>
#include <unistd.h>

/* For a smaller shard, a copy costs less than the commit that would save it. */
static const double LARGE_SHARD_BYTES = 4e6;

static void on_phase(void *run, DrillPhase phase)
{
    drill_phase(&((Run *)run)->drills, phase);
}

static void on_progress(void *run)
{
    team_progress(&((Run *)run)->state.replicas.transfers);
    run_log_progress(&((Run *)run)->log);
}

Status run_create(Run *run, const Config *config, const JobOptions *options, Error *error)
{
    *run = (Run){.job = {config, options, team_of(options->comm).shard, cpu_seconds()}};
    run->epoch = epoch_of(&run->job, (Hooks){on_phase, on_progress, run});
    run->faults = faults_of(&run->epoch, &run->state, &run->log);
    run->drills = drills_of(&run->epoch, &run->state);
    run->pace = pace_of(&run->epoch);
    TRY(drills_check(&run->drills, error));
    return run_log_create(&run->log, &run->epoch, &run->state, error);
}

void run_destroy(Run *run)
{
    audit_close(run);
    input_files_close(&run->input_files);
    epoch_leave(&run->epoch);
    redistribute_release(&run->state.replicas);
    replicas_destroy(&run->state.replicas);
    run_log_destroy(&run->log);
    free(run->job.roster);
}

Identity run_identity(void)
{
    Identity identity = {.pid = (int)getpid()};
    gethostname(identity.host, sizeof identity.host - 1);
    return identity;
}

Status run_make_fixed_roster(Run *run, Error *error)
{
    const JobOptions *options = run->job.options;
    const int workers = team_of(options->comm).size;
    Roster *roster = run->job.roster = roster_create(workers, error);
    if (!roster)
        return error->status;
    const RosterTables tables = roster_tables(roster);
    const Identity identity = tables.identity[0] = run_identity();
    BUSY_IN_SCOPE(options->heartbeat);
    if (workers > 1)
        MPI_Gather(&identity, sizeof identity, MPI_BYTE, tables.identity, sizeof identity, MPI_BYTE,
                   0, options->comm);
    roster->epoch = 1;
    for (roster->workers = 0; roster->workers < workers; roster->workers++) {
        tables.route[roster->workers] = roster->workers;
        tables.rank_state[roster->workers].role = ROLE_WORKER;
    }
    return STATUS_OK;
}

Status run_enter_epoch(Run *run, bool *damaged, Error *error)
{
    BUSY_IN_SCOPE(run->job.options->heartbeat);
    audit_close(run);
    input_files_close(&run->input_files);
    TRY(epoch_enter(&run->epoch, error));
    const Config *config = run->job.config;
    const double bytes =
        (double)box_count(grid_box(&config->setup.grid)) * cells_bytes(&config->plan.cells);
    if (!run->job.control && config->parallel.audit == 0 &&
        bytes > LARGE_SHARD_BYTES * run->job.roster->workers)
        run->epoch.unmirrored = &run->state.replicas;
    run->checks = checks_of(&run->epoch);
    pace_begin_epoch(&run->pace);
    return takeover(&run->epoch, &run->state, &run->faults.suspicion, damaged, error);
}

static Status reach_first_commit(Run *run, const Config *config, const JobOptions *options,
                                 Error *error)
{
    bool damaged = false;
    TRY(run_create(run, config, options, error));
    TRY(run_make_fixed_roster(run, error));
    TRY(run_enter_epoch(run, &damaged, error));
    TRY(start_work(run, damaged, error));
    return audit_open(run, error);
}

Status run_open(Run *run, const Config *config, const JobOptions *options, Error *error)
{
    TRY(cost_check(config, team_of(options->comm).size, error));
    const Status status = reach_first_commit(run, config, options, error);
    if (status == STATUS_OK)
        return STATUS_OK;
    /* The caller's process lives on, and so would its lease on the folder. */
    if (epoch_leads(&run->epoch) && !options->no_folder)
        lease_release((Lease){config->output.dir, options->token});
    run_destroy(run);
    return status == STATUS_INTERRUPTED ? STATUS_FAILED : status;
}
