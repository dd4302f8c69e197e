/* The state that an epoch starts from: the version in memory that the roster names, else the newest
 * checkpoint, else the checkpoint to restart from, else the deck's initial fields. The folder of an
 * earlier run is not touched until that state has been read and found good. */
#include "src/engine/run.h"

#include "kernels/grid/records.h"
#include "mpi/recovery/redistribute.h"
#include "src/engine/memory.h"
#include "src/engine/rewind_mark.h"
#include "src/engine/schedule.h"
#include "src/output/folder.h"
#include "src/output/names.h"

#include <inttypes.h>
#include <string.h>

/* Without time.limit, a value this many times the largest at the start counts as unstable. */
static const double LIMIT_FACTOR = 1e6;

/* Only the leader knows who shares its host, so that host stands for all. */
static Status check_memory(const Run *run, Error *error)
{
    const RosterTables tables = roster_tables(run->job.roster);
    int here = 0;
    for (int shard = 0; epoch_leads(&run->epoch) && shard < run->epoch.team.size; shard++)
        here +=
            !strcmp(tables.identity[tables.route[shard]].host, tables.identity[run->job.rank].host);
    const double needed = here * run->epoch.decomposition.worker_bytes;
    const Memory allowed = here > 0 ? memory_allowed(here) : (Memory){0};
    if (needed <= allowed.bytes)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: grid.cells: the run needs about %.1f GB of memory on %s, %s %.1f GB; "
                "use fewer cells or more hosts",
                run->job.config->path, needed / 1e9, tables.identity[run->job.rank].host,
                allowed.limit, allowed.bytes / 1e9);
}

static Status take_folder(Run *run, FolderMode mode, Error *error)
{
    const JobOptions *options = run->job.options;
    const bool leads = epoch_leads(&run->epoch);
    Status status = leads ? folder_spare_inputs(run->job.config, error) : STATUS_OK;
    if (leads && status == STATUS_OK)
        status =
            folder_take(run->job.config->output.dir, mode, options->token, options->restart, error);
    return team_agree(&run->epoch.team, status, error);
}

static Status check_repeat(Run *run, Error *error)
{
    Status status = STATUS_OK;
    if (epoch_leads(&run->epoch))
        status = folder_check_repeat(run->job.config, run->job.options->restart != NULL, error);
    return team_agree(&run->epoch.team, status, error);
}

/* Cells and a clock have been read from a checkpoint. A limit in the deck overrides that one's. */
static Status check_out_new(Run *run, Error *error)
{
    if (run->job.config->time.limit > 0)
        run->state.committed.clock.limit = run->job.config->time.limit;
    shard_set_checksum(&run->state.replicas.next.shard);
    return commit_check_out(run, error);
}

/* `how` says where the state came from. With `anew`, its limit is yet to be chosen. */
static Status verify(Run *run, bool anew, const char *how, ScanResults *results, Error *error)
{
    const Config *config = run->job.config;
    Clock *clock = &run->state.working.clock;
    clock->limit = anew ? real_largest(config->model->wide) : clock->limit;
    TRY(inspect(&run->epoch, clock, true, results, error));
    const BadValue *bad = &results->scan.bad;
    char cell[CELL_TEXT];
    if (bad->count == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "%s: %s: field %s starts as %g in %s", config->path, how,
                config->model->fields[bad->field].name, bad->value,
                cell_text(&config->setup.grid, bad->cell, cell));
}

static Status choose_limit_and_dt(Run *run, const ScanResults *results, Error *error)
{
    const Config *config = run->job.config;
    Clock *clock = &run->state.working.clock;
    const double end =
        config->time.steps < 0
            ? config->time.end
            : clock->time + (double)config->time.steps * stability_dt(config, results->magnitude);
    double largest =
        fmax(1, lookahead_largest(&run->epoch.lookahead, clock->time, fmax(clock->time, end)));
    for (int field = 0; field < config->model->field_count; field++) {
        largest = fmax(largest, results->magnitude[field]);
        for (int face = 0; face < 2 * config->setup.grid.dims; face++)
            largest = fmax(largest, fabs(config->setup.boundary[field][face / 2][face % 2].value));
    }
    clock->limit = config->time.limit > 0 ? config->time.limit : LIMIT_FACTOR * largest;
    clock->converged = 0;
    return check_decide(&run->checks, &run->state.working, results, true, error);
}

/* Verifies a state that begins a run, and gives it its row of history. With `anew`, also its limit
 * and time step. */
static Status open_history(Run *run, bool anew, Error *error)
{
    ScanResults results;
    TRY(verify(run, anew, "initial", &results, error));
    run->state.working.first_row = run->state.working.clock.step;
    TRY(inspect_add_row(&run->epoch, &run->state.working, &results, error));
    return anew ? choose_limit_and_dt(run, &results, error) : STATUS_OK;
}

Status start_after_edit(Run *run, Error *error)
{
    CommitMeta *meta = &run->state.working;
    ScanResults results;
    TRY(verify(run, true, "after a write to the cells", &results, error));
    meta->checkpointed = -1;
    if (meta->rows == 1 && meta->first_row == meta->clock.step) {
        meta->rows = 0; /* the first row has yet to be published */
        TRY(inspect_add_row(&run->epoch, &run->state.working, &results, error));
    }
    return choose_limit_and_dt(run, &results, error);
}

static Status start_afresh(Run *run, Error *error)
{
    Stepper *stepper = &run->epoch.stepper;
    records_number(&run->state.replicas.next.shard, &run->job.config->setup.grid);
    shard_set_checksum(&run->state.replicas.next.shard);
    run->state.working = run->state.committed;
    double magnitude[MAX_FIELDS];
    TRY(team_agree(&run->epoch.team, inputs_load_initial(&stepper->inputs, false, magnitude, error),
                   error));
    TRY(stepper_start(stepper, &run->state.working.clock, error));
    return open_history(run, true, error);
}

static Status restart(Run *run, Error *error)
{
    Clock *clock = &run->state.committed.clock;
    bool changed = false;
    TRY(output_restart(&run->epoch.output, run->job.options->restart, clock,
                       &run->state.replicas.next.shard, &changed, error));
    clock->history_rows = clock->snapshots = clock->spectra = 0;
    const Plan *plan = &run->job.config->plan;
    const Slots kept = plan->start.writes & ~plan->step.writes & ~plan->observe.writes;
    if (changed && slots_any(kept) && plan->model->interface > 1)
        report(&run->epoch.reporter, TONE_WARNING,
               "a restart runs no kernel for CURLEW_AT_START, so '%s' keeps its values from the "
               "checkpoint, whatever the parameters are now",
               plan->slot[slots_first(kept)].name);
    TRY(check_out_new(run, error));
    return open_history(run, changed, error);
}

Status start_refuse_past_end(const Config *config, const Clock *clock, Error *error)
{
    if (!schedule_is_past(config, clock))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: time.%s: the checkpoint is at step %" PRId64 " (t = %.6g), past that already",
                config->path, config->time.steps >= 0 ? "steps" : "end", clock->step, clock->time);
}

static Status create_empty_shard(Run *run, Error *error)
{
    Shard *shard = &run->state.replicas.next.shard;
    const Box box = run->epoch.stepper.arrays.patch.box;
    const CellLayout *layout = &run->job.config->plan.cells;
    layout = run->job.options->embedded ? cells_whole(layout) : layout;
    shard_destroy(shard);
    return team_agree(&run->epoch.team, shard_create(shard, box, layout, error), error);
}

static Status load_from_files(Run *run, Error *error)
{
    const JobOptions *options = run->job.options;
    Shard *shard = &run->state.replicas.next.shard;
    TRY(create_empty_shard(run, error));
    run->state.committed = (CommitMeta){.first_row = -1, .checkpointed = -1};
    const bool owned = run->job.owns_folder;
    bool found = false;
    if (options->resume && !owned)
        TRY(take_folder(run, FOLDER_RESUME, error));
    if (options->resume || owned)
        TRY(output_resume(&run->epoch.output, &run->state.committed.clock, shard, &found, error));
    if (found) {
        run->state.committed.checkpointed = run->state.committed.clock.step;
        TRY(check_out_new(run, error));
        return start_refuse_past_end(run->job.config, &run->state.working.clock, error);
    }
    if (options->resume && !owned)
        TRY(check_repeat(run, error));
    if (options->resume && !owned && !options->restart)
        report(&run->epoch.reporter, TONE_NOTE,
               "%s has no checkpoint to resume from; starting afresh", run->job.config->output.dir);
    /* A checkpoint that was passed over may have left cells behind. */
    run->state.committed.clock = (Clock){0};
    TRY(create_empty_shard(run, error));
    TRY(options->restart ? restart(run, error) : start_afresh(run, error));
    TRY(start_refuse_past_end(run->job.config, &run->state.working.clock, error));
    if (options->resume || owned || options->no_folder)
        return STATUS_OK;
    return take_folder(run, options->force ? FOLDER_FORCE : FOLDER_NEW, error);
}

/* Copies do not hold their deck, as a checkpoint does. The folder does, once it has a history. */
static Status check_deck(Run *run, Error *error)
{
    const Config *config = run->job.config;
    const char *dir = config->output.dir;
    const bool begun =
        epoch_leads(&run->epoch) && file_exists(path_of("%s/" HISTORY_NAME, dir).text);
    AUTO_FREE char *deck = begun ? folder_read_deck(dir) : NULL;
    Status status = deck ? config_check_resume(config, deck, error) : STATUS_OK;
    if (deck && status == STATUS_OK && run->state.committed.clock.samples > 0)
        status = config_check_averages(config, deck, error);
    if (status != STATUS_OK)
        status = error_context(error, "%s/" DECK_NAME, dir);
    return team_agree(&run->epoch.team, status, error);
}

/* The stamps must all agree with the leader's metadata before the folder is rewound to it. */
static Status load_from_memory(Run *run, bool damaged, Error *error)
{
    TRY(team_broadcast(&run->epoch.team, &run->state.committed, sizeof(CommitMeta), error));
    const bool adopted = run->job.options->resume && run->job.roster->resumed_epoch == 0;
    /* mpirun may have told the earlier launch to stop, as it ended it. */
    run->state.committed.stopping &= !adopted;
    commit_restamp(run);
    drill_phase(&run->drills, PHASE_RECOVERY);
    TRY(fault_share_damage(&run->faults, damaged, error));
    if (adopted) {
        TRY(take_folder(run, FOLDER_RESUME, error));
        TRY(check_deck(run, error));
    }
    return commit_check_out(run, error);
}

/* From here on, a recovery that finds nothing in memory resumes from this folder's checkpoints. */
static Status own_folder(Run *run, Error *error)
{
    const CommitMeta *committed = &run->state.committed;
    run->job.owns_folder = true;
    if (run->job.control)
        member_on_resumed(&run->job.control->member);
    TRY(rewind_mark_write(&run->epoch, committed, error));
    TRY(output_rewind(&run->epoch.output, &committed->clock, &committed->inputs, error));
    fault_begin_epoch(&run->faults);
    return STATUS_OK;
}

/* If all the workers of the earlier epochs have died, only the folder can tell that they took it.
 */
static Status recall_folder(Run *run, Error *error)
{
    Job *job = &run->job;
    if (job->owns_folder || !job->control || job->options->resume)
        return STATUS_OK;
    job->owns_folder = epoch_leads(&run->epoch) &&
                       folder_is_taken_by(job->config->output.dir, job->options->token);
    return team_broadcast(&run->epoch.team, &job->owns_folder, sizeof job->owns_folder, error);
}

Status start_work(Run *run, bool damaged, Error *error)
{
    BUSY_IN_SCOPE(run->epoch.team.heartbeat);
    TIMED_AS(&run->job.timers, SPENT_SETUP);
    Team *team = &run->epoch.team;
    TRY(team_broadcast(team, &run->faults.suspicion, sizeof(Suspicion), error));
    TRY(team_agree(team, check_memory(run, error), error));
    TRY(recall_folder(run, error));
    TRY(input_files_open(&run->input_files, &run->epoch, &run->state, error));
    TRY(epoch_create_stepper(&run->epoch, error));
    TRY(run->job.roster->start.version ? load_from_memory(run, damaged, error)
                                       : load_from_files(run, error));
    TRY(input_files_compare(&run->input_files, error));
    run->state.committed.inputs = run->state.working.inputs;
    TRY(keeps_layout(run->job.roster, &run->epoch.decomposition.layout)
            ? commit_restore(run, error)
            : commit_working_state(run, error));
    TRY(commit_await_mirror(run, error));
    if (!run->job.options->no_folder)
        TRY(own_folder(run, error));
    run_log_begin_epoch(&run->log);
    return STATUS_OK;
}
