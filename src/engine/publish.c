/* Hands history rows, snapshots and checkpoints to the output folder, and counts them. */
#include "src/engine/publish.h"

#include "kernels/grid/records.h"
#include "src/engine/schedule.h"
#include "src/output/names.h"

typedef struct Source {
    const Epoch *epoch;
    const Shard *shard;
} Source;

/* An integer field that no stage uses has no array, and is read from the cells. */
static void read_field(void *context, int field, Box row, void *values)
{
    const Source *source = context;
    const Config *config = source->epoch->config;
    if (field >= config->model->field_count || source->epoch->stepper.arrays.array[field]) {
        formulas_show(source->epoch->formulas, field, row, values);
        return;
    }
    const Box own = source->shard->box, grid = grid_box(&config->setup.grid);
    const bool status = config->model->fields[field].word == CURLEW_CELL_STATUS;
    PinnCell32 cells[SHARD_CHUNK];
    for (int64_t at = 0; at < box_length(row, 0); at += SHARD_CHUNK) {
        const int64_t count = min64(SHARD_CHUNK, box_length(row, 0) - at), x = row.lo[0] + at;
        records_from_shard(source->shard, box_index(own, x, row.lo[1], row.lo[2]), count,
                           box_index(grid, x, row.lo[1], row.lo[2]), cells);
        for (int64_t i = 0; i < count; i++)
            ((uint32_t *)values)[at + i] = status ? cells[i].cell_status : cells[i].coordinate_id;
    }
}

static Status write_fields(Epoch *epoch, RunState *state, int64_t index, bool final, Error *error)
{
    Source source = {epoch, &state->replicas.own.shard};
    const Clock *clock = &state->working.clock;
    const Frame frame = {clock->step, clock->time, read_field, &source};
    TRY(formulas_prepare_derived(epoch->formulas, clock->time, error));
    TRY(final ? output_final(&epoch->output, &frame, state->digest, error)
              : output_snapshot(&epoch->output, index, &frame, error));
    return stepper_agree_on_devices(&epoch->stepper, error);
}

/* The copies in memory will count these rows, and may outlive the leader's host and its cache. */
static Status flush_rows(Epoch *epoch, Error *error)
{
    const double began = cpu_seconds();
    TRY(file_sync(path_of("%s/" HISTORY_NAME, epoch->config->output.dir).text, error));
    epoch->flush_seconds = cpu_seconds() - began;
    return STATUS_OK;
}

static Status write_rows(Epoch *epoch, const CommitMeta *meta, Error *error)
{
    Status status = STATUS_OK;
    if (epoch_leads(epoch))
        status = output_history(&epoch->output, meta->value, meta->rows, error);
    if (epoch_leads(epoch) && status == STATUS_OK && epoch->job->control &&
        epoch->job->options->several_hosts)
        status = flush_rows(epoch, error);
    return team_agree(&epoch->team, status, error);
}

Status publish_history(Epoch *epoch, CommitMeta *meta, Error *error)
{
    if (meta->rows > 0)
        TRY(write_rows(epoch, meta, error));
    meta->clock.history_rows += meta->rows;
    meta->rows = 0;
    return STATUS_OK;
}

Status publish_snapshot(Epoch *epoch, RunState *state, double time, Error *error)
{
    Clock *clock = &state->committed.clock;
    TRY(write_fields(epoch, state, clock->snapshots, false, error));
    clock->snapshots++;
    clock->snapshot_time = time;
    return STATUS_OK;
}

static void count_checkpoint(const Epoch *epoch, CommitMeta *meta)
{
    meta->checkpoint_due = epoch->output.pending != NULL;
    meta->checkpointed = meta->checkpoint_due ? -1 : meta->clock.step;
}

Status publish_checkpoint(Epoch *epoch, RunState *state, bool write_behind, Error *error)
{
    TRY(output_checkpoint(&epoch->output, &state->committed.clock, &state->replicas.own.shard,
                          write_behind, error));
    state->working.checkpointed = state->committed.clock.step;
    state->working.checkpoint_due = false;
    count_checkpoint(epoch, &state->committed);
    return STATUS_OK;
}

Status publish_finish_checkpoint(Epoch *epoch, RunState *state, Error *error)
{
    if (!epoch->output.pending)
        return STATUS_OK;
    BUSY_IN_SCOPE(epoch->team.heartbeat);
    TIMED_AS(&epoch->job->timers, SPENT_OUTPUT);
    TRY(output_finish_checkpoint(&epoch->output, error));
    count_checkpoint(epoch, &state->committed);
    return STATUS_OK;
}

/* What is off the schedule is not counted, so that extending the run replaces it. */
Status publish_final(Epoch *epoch, RunState *state, const ScanResults *results, Error *error)
{
    const Clock *clock = &state->committed.clock, *end = &state->working.clock;
    const bool has_row = clock->step % epoch->config->output.history_every == 0 ||
                         clock->step == state->committed.first_row;
    if (end->step != clock->step || !has_row) {
        TRY(inspect_add_row(epoch, &state->working, results, error));
        TRY(stepper_agree_on_devices(&epoch->stepper, error));
        TRY(write_rows(epoch, &state->working, error));
    }
    const Clock last_snapshot = {.time = clock->snapshot_time, .dt = clock->dt};
    const bool is_new = clock_is_before(&last_snapshot, end->time);
    if (is_new)
        TRY(write_fields(epoch, state, clock->snapshots, false, error));
    return write_fields(epoch, state, clock->snapshots - !is_new, true, error);
}
