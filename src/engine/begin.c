/* The state that an epoch starts from: the version in memory that the roster names, else the newest
 * checkpoint, else the checkpoint to restart from, else the deck's initial fields. The folder of an
 * earlier run is not touched until that state has been read and found good. */
#include "src/engine/run.h"

#include "mpi/recovery/redistribute.h"
#include "src/engine/memory.h"
#include "src/engine/schedule.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

static const double LIMIT_FACTOR = 1e6;

Status begin_hand_over(Run *run, bool *damaged, Error *error)
{
    BUSY_IN_SCOPE(run->all.heartbeat);
    const Tables tables = roster_tables(run->roster);
    const int64_t version = run->roster->start.version;
    replicas_keep(&run->replicas, version);
    if (version == 0)
        return STATUS_OK;
    if (run->committed.version != version && run->working.version == version)
        run->committed = run->working;
    const int giver = tables.source[0], leader = tables.route[0];
    if (run->rank == giver && giver != leader) {
        team_send(&run->all, leader, TAG_RESTORE, &run->committed, sizeof(CommitMeta));
        team_send(&run->all, leader, TAG_RESTORE, &run->suspicion, sizeof(Suspicion));
    } else if (run->rank == leader && giver != leader) {
        team_receive(&run->all, giver, TAG_RESTORE, &run->working, sizeof(CommitMeta));
        team_receive(&run->all, giver, TAG_RESTORE, &run->suspicion, sizeof(Suspicion));
    }
    const Status status = redistribute(&run->replicas, &run->all, run->roster,
                                       &run->decomposition.layout, damaged, error);
    if (status == STATUS_OK && run->rank == leader && giver != leader)
        run->committed = run->working;
    return status;
}

/* The leader knows who shares its host, and speaks for the others. */
static Status check_memory(const Run *run, Error *error)
{
    const Tables tables = roster_tables(run->roster);
    int here = 0;
    for (int shard = 0; run_leads(run) && shard < run->team.size; shard++)
        here += !strcmp(tables.identity[tables.route[shard]].host, tables.identity[run->rank].host);
    const double needed = here * run->decomposition.worker_bytes;
    const Memory allowed = here > 0 ? memory_allowed(here) : (Memory){0};
    if (needed <= allowed.bytes)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: grid.cells: the run needs about %.1f GB of memory on %s, %s %.1f GB; "
                "use fewer cells or more hosts",
                run->config->path, needed / 1e9, tables.identity[run->rank].host, allowed.limit,
                allowed.bytes / 1e9);
}

static Status take_as_leader(const Run *run, FolderMode mode, Error *error)
{
    TRY(folder_spare_inputs(run->config, error));
    return folder_take(run->config->output.dir, mode, run->options->token, run->options->restart,
                       error);
}

static Status take_folder(Run *run, FolderMode mode, Error *error)
{
    Status status = STATUS_OK;
    if (run_leads(run))
        status = take_as_leader(run, mode, error);
    return team_agree(&run->team, status, error);
}

static Status check_repeat(Run *run, Error *error)
{
    Status status = STATUS_OK;
    if (run_leads(run))
        status = folder_check_repeat(run->config, run->options->restart != NULL, error);
    return team_agree(&run->team, status, error);
}

/* Cells and a clock have been read from a checkpoint. A limit in the deck overrides that one's. */
static Status check_out_new(Run *run, Error *error)
{
    if (run->config->time.limit > 0)
        run->committed.clock.limit = run->config->time.limit;
    shard_set_checksum(&run->replicas.next.shard);
    return cycle_check_out(run, error);
}

/* `how` says where the state came from. With `anew`, its limit is yet to be chosen. */
static Status verify(Run *run, bool anew, const char *how, ScanResults *results, Error *error)
{
    const Config *config = run->config;
    Clock *clock = &run->working.clock;
    clock->limit = anew ? FLT_MAX : clock->limit;
    TRY(inspect(run, true, results, error));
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
    const Config *config = run->config;
    Clock *clock = &run->working.clock;
    double largest = 1;
    for (int field = 0; field < model_field_count(config->model); field++) {
        largest = fmax(largest, results->magnitude[field]);
        for (int face = 0; face < 2 * config->setup.grid.dims; face++)
            largest = fmax(largest, fabs(config->setup.boundary[field][face / 2][face % 2].value));
    }
    clock->limit = config->time.limit > 0 ? config->time.limit : LIMIT_FACTOR * largest;
    clock->converged = 0;
    return inspect_check(run, results, true, error);
}

/* Verifies a state that begins a run, and gives it its row of history. With `anew`, also its limit
 * and time step. */
static Status open_history(Run *run, bool anew, Error *error)
{
    ScanResults results;
    TRY(verify(run, anew, "initial", &results, error));
    run->working.first_row = run->working.clock.step;
    TRY(inspect_add_row(run, &results, error));
    return anew ? choose_limit_and_dt(run, &results, error) : STATUS_OK;
}

Status begin_again(Run *run, Error *error)
{
    CommitMeta *meta = &run->working;
    ScanResults results;
    TRY(verify(run, true, "after a write to the cells", &results, error));
    meta->checkpointed = -1;
    if (meta->rows == 1 && meta->first_row == meta->clock.step) {
        meta->rows = 0; /* the first row has yet to be published */
        TRY(inspect_add_row(run, &results, error));
    }
    return choose_limit_and_dt(run, &results, error);
}

static Status start_afresh(Run *run, Error *error)
{
    Stepper *stepper = &run->stepper;
    shard_number(&run->replicas.next.shard, &run->config->setup.grid);
    shard_set_checksum(&run->replicas.next.shard);
    run->working = run->committed;
    double magnitude[CURLEW_MAX_FIELDS];
    TRY(team_agree(&run->team, inputs_load_initial(&stepper->inputs, false, magnitude, error),
                   error));
    TRY(stepper_start(stepper, &run->working.clock, error));
    return open_history(run, true, error);
}

static Status restart(Run *run, Error *error)
{
    Clock *clock = &run->committed.clock;
    bool changed = false;
    TRY(output_restart(&run->output, run->options->restart, clock, run->replicas.next.shard.cells,
                       &changed, error));
    clock->history_rows = clock->snapshots = 0;
    TRY(check_out_new(run, error));
    return open_history(run, changed, error);
}

Status begin_refuse_past_end(const Config *config, const Clock *clock, Error *error)
{
    if (!schedule_is_past(config, clock))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: time.%s: the checkpoint is at step %" PRId64 " (t = %.6g), past that already",
                config->path, config->time.steps >= 0 ? "steps" : "end", clock->step, clock->time);
}

static Status load_from_files(Run *run, Error *error)
{
    const JobOptions *options = run->options;
    Shard *shard = &run->replicas.next.shard;
    TRY(team_agree(&run->team, shard_create(shard, run->stepper.arrays.patch.box, error), error));
    run->committed = (CommitMeta){.first_row = -1, .checkpointed = -1};
    const bool owned = run->roster->settled > 0;
    bool found = false;
    if (options->resume && !owned)
        TRY(take_folder(run, FOLDER_RESUME, error));
    if (options->resume || owned)
        TRY(output_resume(&run->output, &run->committed.clock, shard->cells, &found, error));
    if (found) {
        run->committed.checkpointed = run->committed.clock.step;
        TRY(check_out_new(run, error));
        return begin_refuse_past_end(run->config, &run->working.clock, error);
    }
    if (options->resume && !owned)
        TRY(check_repeat(run, error));
    if (options->resume && !owned && !options->restart)
        report(&run->reporter, TONE_NOTE, "%s has no checkpoint to resume from; starting afresh",
               run->config->output.dir);
    /* A checkpoint that was passed over may have left cells behind. */
    run->committed.clock = (Clock){0};
    shard_destroy(shard);
    TRY(team_agree(&run->team, shard_create(shard, run->stepper.arrays.patch.box, error), error));
    TRY(options->restart ? restart(run, error) : start_afresh(run, error));
    TRY(begin_refuse_past_end(run->config, &run->working.clock, error));
    if (options->resume || owned || options->no_folder)
        return STATUS_OK;
    return take_folder(run, options->force ? FOLDER_FORCE : FOLDER_NEW, error);
}

Status begin_work(Run *run, bool damaged, Error *error)
{
    BUSY_IN_SCOPE(run->team.heartbeat);
    Team *team = &run->team;
    TRY(team_broadcast(team, &run->suspicion, sizeof(Suspicion), error));
    TRY(team_agree(team, check_memory(run, error), error));
    TRY(input_files_open(run, error));
    TRY(stepper_create(&run->stepper, run->decomposition.depth, error));
    TRY(team_agree(team, lookahead_open(&run->lookahead, run->config, error), error));
    if (run->roster->start.version) {
        TRY(team_broadcast(team, &run->committed, sizeof(CommitMeta), error));
        drill_phase(run, PHASE_RECOVERY);
        TRY(fault_share_damage(run, damaged, error));
        TRY(cycle_check_out(run, error));
    } else {
        TRY(load_from_files(run, error));
    }
    TRY(input_files_settle(run, error));
    TRY(cycle_commit(run, error));
    if (run->options->no_folder)
        return STATUS_OK;
    /* From here on, a recovery that finds nothing in memory must not claim the folder again. */
    run->owns_folder = true;
    if (run->control)
        member_settle(&run->control->member);
    TRY(output_rewind(&run->output, &run->committed.clock, error));
    fault_settle(run);
    return STATUS_OK;
}
