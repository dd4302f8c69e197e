/* Hands history rows, snapshots, statistics and checkpoints to the output folder, and counts them.
 */
#include "src/engine/publish.h"

#include "kernels/grid/records.h"
#include "src/engine/schedule.h"
#include "src/engine/spectrum.h"
#include "src/output/names.h"
#include "src/output/spectra.h"

#include <stdlib.h>

/* A file that is rewritten during a run waits this long, and this many times what it took. */
static const double REFRESH_SECONDS = 2, REFRESH_RATIO = 200;

/* The share of the averages' time that may lie past the end of the run without a warning. */
static const double LARGEST_OVERSHOOT = 0.01;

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

/* Whether copies in memory that count some output may outlive the leader's host and its cache. */
static bool outlives_host(const Epoch *epoch)
{
    return epoch->job->control && epoch->job->options->several_hosts;
}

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
    if (epoch_leads(epoch) && status == STATUS_OK && outlives_host(epoch))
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

Status publish_spectrum(Epoch *epoch, RunState *state, double time, Error *error)
{
    AUTO_FREE double *row = NULL;
    TRY(spectrum_take(epoch, state->working.clock.time, &row, error));
    Status status = epoch_leads(epoch) ? spectra_append(&epoch->output, row, error) : STATUS_OK;
    if (epoch_leads(epoch) && status == STATUS_OK && outlives_host(epoch))
        status = spectra_flush(&epoch->output, error);
    TRY(team_agree(&epoch->team, status, error));
    state->committed.clock.spectra++;
    state->committed.clock.spectrum_time = fmax(time, row[0]);
    return STATUS_OK;
}

static Status write_spectra(Epoch *epoch, const double *last, Error *error)
{
    const Status status =
        epoch_leads(epoch) ? spectra_publish(&epoch->output, last, error) : STATUS_OK;
    return team_agree(&epoch->team, status, error);
}

static Status refresh_spectra(Epoch *epoch, const Clock *clock, Error *error)
{
    (void)clock;
    return write_spectra(epoch, NULL, error);
}

static Status write_averages(Epoch *epoch, const Clock *clock, Error *error)
{
    return output_averages(&epoch->output, clock, epoch->averager.sums, error);
}

/* A file that is there already does not hold up a recovery. */
static Status refresh(Epoch *epoch, Refresh *file, const char *name, int64_t items, bool at_once,
                      Status (*write)(Epoch *, const Clock *, Error *), const Clock *clock,
                      Error *error)
{
    if (items == file->items)
        return STATUS_OK;
    const double began = cpu_seconds();
    if (file->due_at == 0 && epoch_leads(epoch) &&
        file_exists(output_path(&epoch->output, name).text))
        file->due_at = began + REFRESH_SECONDS;
    bool due = at_once || began >= file->due_at;
    TRY(team_broadcast(&epoch->team, &due, sizeof due, error));
    if (!due)
        return STATUS_OK;
    TRY(write(epoch, clock, error));
    *file =
        (Refresh){began + fmax(REFRESH_SECONDS, REFRESH_RATIO * (cpu_seconds() - began)), items};
    return STATUS_OK;
}

Status publish_statistics(Epoch *epoch, const Clock *clock, bool at_once, Error *error)
{
    const int64_t spectra = epoch->config->output.spectra.of.count > 0 ? clock->spectra : 0;
    TRY(refresh(epoch, &epoch->spectra_file, SPECTRA_NAME, spectra, at_once, refresh_spectra, clock,
                error));
    return refresh(epoch, &epoch->averages_file, AVERAGES_NAME, clock->samples, at_once,
                   write_averages, clock, error);
}

static Status publish_last_statistics(Epoch *epoch, const Clock *clock, const Clock *end,
                                      Error *error)
{
    const Config *config = epoch->config;
    if (config->output.spectra.of.count > 0) {
        AUTO_FREE double *row = NULL;
        const Clock last = {.time = clock->spectrum_time, .dt = clock->dt};
        if (clock->spectra == 0 || clock_is_before(&last, end->time))
            TRY(spectrum_take(epoch, end->time, &row, error));
        TRY(write_spectra(epoch, row, error));
    }
    if (end->samples == 0 && config->output.averages.of.count > 0)
        report(&epoch->reporter, TONE_WARNING,
               "output.averages.start is %.6g, and the run has ended before that, so there is "
               "no " AVERAGES_NAME,
               config->output.averages.start);
    const double beyond = end->averaged_until - end->time;
    if (end->samples > 0 && end->averaged_from < end->time &&
        beyond > LARGEST_OVERSHOOT * (end->averaged_until - end->averaged_from))
        report(&epoch->reporter, TONE_WARNING,
               "output.averages: the last sample stands for the time up to %.6g, which is well "
               "past the end. "
               "Lower `every`, or end the run on a multiple of it",
               end->averaged_until);
    return end->samples > 0 ? write_averages(epoch, end, error) : STATUS_OK;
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
    TRY(publish_last_statistics(epoch, clock, end, error));
    const Clock last_snapshot = {.time = clock->snapshot_time, .dt = clock->dt};
    const bool is_new = clock_is_before(&last_snapshot, end->time);
    if (is_new)
        TRY(write_fields(epoch, state, clock->snapshots, false, error));
    return write_fields(epoch, state, clock->snapshots - !is_new, true, error);
}
