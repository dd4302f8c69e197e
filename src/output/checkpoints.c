/* Writes checkpoints through writer.h, keeps the newest two, and loads them for --resume and
 * --restart. A resume sets a damaged one aside and falls back to the one before it. */
#include "io/store/checkpoint.h"
#include "kernels/base/cpu.h"
#include "src/output/folder.h"
#include "src/output/history.h"
#include "src/output/members.h"
#include "src/output/names.h"
#include "src/output/reader.h"
#include "src/output/record.h"
#include "src/output/spectra.h"
#include "src/output/sums.h"
#include "src/output/traces.h"
#include "src/output/writer.h"

#include <stdlib.h>
#include <string.h>

enum { KEPT = 2, CLOCK_SCALARS = 16 };

/* The flush of a smaller checkpoint is not worth putting off. */
static const int64_t CELLS_TO_DEFER = 1 << 19;

/* A checkpoint whose cells have been written, but not yet flushed to the disk. */
typedef struct PendingCheckpoint {
    Writer writer;
    Clock clock;
    double seconds; /* spent on it so far */
} PendingCheckpoint;

typedef struct Scalars {
    Scalar scalar[CLOCK_SCALARS + 1];
} Scalars;

static_assert(sizeof(Clock) == (2 + CLOCK_SCALARS) * sizeof(double),
              "list each member of Clock in scalars_of, and mind the checkpoints that lack it");

static Scalars scalars_of(Clock *clock)
{
    return (Scalars){{{"dt", .real = &clock->dt},
                      {"previous_dt", .real = &clock->previous_dt, .optional = true},
                      {"dt_step", .integer = &clock->dt_step},
                      {"dt_time", .real = &clock->dt_time},
                      {"shortened", .integer = &clock->shortened, .optional = true},
                      {"limit", .real = &clock->limit},
                      {"rejected", .integer = &clock->rejected},
                      {"converged", .integer = &clock->converged},
                      {"history_rows", .integer = &clock->history_rows},
                      {"snapshots", .integer = &clock->snapshots},
                      {"snapshot_time", .real = &clock->snapshot_time},
                      {"spectra", .integer = &clock->spectra, .optional = true},
                      {"spectrum_time", .real = &clock->spectrum_time, .optional = true},
                      {"samples", .integer = &clock->samples, .optional = true},
                      {"averaged_from", .real = &clock->averaged_from, .optional = true},
                      {"averaged_until", .real = &clock->averaged_until, .optional = true}}};
}

/* Lays the header out, or does so again once the digest is known. */
static Status lay_out(const Config *config, Clock clock, Header *header, Error *error)
{
    State state = {.kind = FILE_CHECKPOINT,
                   .grid = config->setup.grid,
                   .step = clock.step,
                   .time = clock.time,
                   .stretched = config->setup.grid.edges != NULL};
    snprintf(state.model, STATE_NAME, "%s", config->model->name);
    members_name(&config->plan, &state);
    const Seal found = header->seal;
    const State sums = sums_state(config);
    digest_text(found.body, state.digest);
    free(header->bytes);
    TRY(checkpoint_header(&state, scalars_of(&clock).scalar, config->text,
                          clock.samples > 0 ? &sums : NULL, header, error));
    header->seal.body = found.body;
    header->seal.sums = found.sums;
    return STATUS_OK;
}

/* A checkpoint counts the rows and snapshots before it, so they must reach the disk first. */
static Status prepare_folder(Output *output, const char *path, Error *error)
{
    const Config *config = output->config;
    TRY(history_flush(output, error));
    TRY(traces_flush(output, error));
    TRY(spectra_flush(output, error));
    TRY(file_make_folder(series_folder(config->output.dir, SERIES_CHECKPOINT).text, error));
    TRY(fenced_make_bin(output_lease(output), path, error)); /* for the oldest, if the disk fills */
    return file_sync(config->output.dir, error);
}

typedef struct Source {
    const Shard *shard;
    Box grid;
} Source;

static void read_records(void *context, Box run, void *records)
{
    const Source *source = context;
    records_from_shard(
        source->shard, box_index(source->shard->box, run.lo[0], run.lo[1], run.lo[2]),
        box_length(run, 0), box_index(source->grid, run.lo[0], run.lo[1], run.lo[2]), records);
}

static Status write_body(Writer *writer, bool in_folder, const Clock *clock, const Shard *shard,
                         Error *error)
{
    Team *team = writer->output->team;
    Status prepared = team->shard == 0 && in_folder
                          ? prepare_folder(writer->output, writer->path.text, error)
                          : STATUS_OK;
    if (team->shard == 0 && prepared == STATUS_OK)
        prepared = lay_out(writer->output->config, *clock, &writer->header, error);
    TRY(writer_begin(writer, prepared, error));
    Source source = {shard, grid_box(&writer->output->config->setup.grid)};
    const Array array = {writer->header.seal.header_bytes, cells_record_bytes(shard->layout), 1,
                         .read = read_records, .context = &source};
    TRY(writer_array(writer, &array, error));
    return clock->samples > 0 ? sums_write(writer, shard, error) : STATUS_OK;
}

/* `status` is that of write_body. */
static Status flush_and_publish(Writer *writer, const Clock *clock, Status status, Error *error)
{
    if (status == STATUS_OK)
        status = writer_flush(writer, error);
    if (status == STATUS_OK && writer->output->team->shard == 0)
        status = lay_out(writer->output->config, *clock, &writer->header, error);
    return writer_end(writer, status, error);
}

static Status log_and_rotate(Lease lease, int64_t step, double seconds, Error *error)
{
    const char *dir = lease.dir;
    AUTO(numbers_free) Numbers steps = {0};
    TRY(series_list(dir, SERIES_CHECKPOINT, &steps, error));
    for (int64_t i = 0; i < steps.count - KEPT && steps.number[i] < step; i++)
        TRY(fenced_remove(lease, series_path(dir, SERIES_CHECKPOINT, steps.number[i]).text, error));
    const Path name = series_path(NULL, SERIES_CHECKPOINT, step);
    return record_event(lease, &(Event){"checkpoint", NULL, -1, step, seconds, name.text}, error);
}

static Status finish(PendingCheckpoint *checkpoint, Status status, Error *error)
{
    const double began = cpu_seconds() - checkpoint->seconds;
    const Output *output = checkpoint->writer.output;
    Team *team = output->team;
    const Status published = status =
        flush_and_publish(&checkpoint->writer, &checkpoint->clock, status, error);
    if (team->shard == 0 && published == STATUS_OK)
        status = log_and_rotate(output_lease(output), checkpoint->clock.step, cpu_seconds() - began,
                                error);
    if (team->shard == 0 && published != STATUS_INTERRUPTED)
        fenced_drop_bin(output_lease(output), checkpoint->writer.path.text);
    TRY(published);
    return team_agree(team, status, error);
}

Status output_checkpoint(Output *output, const Clock *clock, const Shard *shard, bool write_behind,
                         Error *error)
{
    const double began = cpu_seconds();
    const Config *config = output->config;
    const Path path = series_path(config->output.dir, SERIES_CHECKPOINT, clock->step);
    PendingCheckpoint checkpoint = {writer_of(output, PHASE_CHECKPOINT, path.text), *clock};
    const Status status = write_body(&checkpoint.writer, true, clock, shard, error);
    checkpoint.seconds = cpu_seconds() - began;
    if (status != STATUS_OK || !write_behind ||
        box_count(grid_box(&config->setup.grid)) < CELLS_TO_DEFER)
        return finish(&checkpoint, status, error);
    output->pending = team_allocate(output->team, 1, sizeof checkpoint, error);
    if (!output->pending)
        return finish(&checkpoint, error->status, error);
    *output->pending = checkpoint;
    return STATUS_OK;
}

Status output_finish_checkpoint(Output *output, Error *error)
{
    AUTO_FREE PendingCheckpoint *checkpoint = output->pending;
    output->pending = NULL;
    return checkpoint ? finish(checkpoint, STATUS_OK, error) : STATUS_OK;
}

void output_drop_checkpoint(Output *output)
{
    if (output->pending)
        writer_abandon(&output->pending->writer);
    free(output->pending);
    output->pending = NULL;
}

Status output_save(const Output *output, const char *path, const Clock *clock, const Shard *shard,
                   Error *error)
{
    Error unreadable;
    Seal old;
    const bool harmless =
        output->team->shard > 0 ||
        (seal_read(path, &old, &unreadable) == STATUS_OK && old.kind == FILE_CHECKPOINT);
    TRY(team_agree(output->team, harmless ? STATUS_OK : folder_spare_result(path, error), error));
    Output unfenced = *output;
    unfenced.token = NULL;
    Writer writer = writer_of(&unfenced, PHASE_CHECKPOINT, path);
    return flush_and_publish(&writer, clock, write_body(&writer, false, clock, shard, error),
                             error);
}

static void note_change(void *context, const char *text)
{
    report(((const Output *)context)->reporter, TONE_NOTE, "%s", text);
}

/* An edge's place between the walls, from 0 to 1. */
static double share_of(const Grid *grid, int64_t edge)
{
    const int axis = grid->dims - 1;
    const double low = grid_edge(grid, axis, 0);
    return (grid_edge(grid, axis, edge) - low) / (grid_edge(grid, axis, grid->cells[axis]) - low);
}

/* A restart may move the walls, and another maths library may round the map differently. */
static Status check_stretch(const Grid *now, const char *path, Error *error)
{
    AUTO(state_free) State state = {0};
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, &state, error));
    TRY(state_read_edges(file, &state, error));
    const Grid *before = &state.grid;
    if ((!now->edges && !before->edges) || now->dims != before->dims ||
        memcmp(now->cells, before->cells, sizeof now->cells) != 0)
        return STATUS_OK;
    for (int64_t edge = 1; edge < now->cells[now->dims - 1]; edge++)
        if (fabs(share_of(now, edge) - share_of(before, edge)) >
            1e-4 * (share_of(now, edge + 1) - share_of(now, edge)))
            return FAIL(
                error, STATUS_BAD_INPUT,
                "grid.stretch gives other cells than the checkpoint has; a run cannot go on "
                "with another grid, but can start from a snapshot with interpolate: true");
    return STATUS_OK;
}

/* Whether this run may go on from a checkpoint that has this state and deck. */
static Status check_fit(Output *output, const State *state, const char *deck, bool restart,
                        bool *changed, Error *error)
{
    const Config *config = output->config;
    TRY(restart ? config_check_restart(config, deck, changed, error)
                : config_check_resume(config, deck, error));
    if (*changed)
        config_list_changes(config, deck, note_change, output);
    if (memcmp(state->grid.cells, config->setup.grid.cells, sizeof state->grid.cells) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "grid.cells differs from the deck's");
    return STATUS_OK;
}

/* What the leader finds in a checkpoint's header, for all to know. */
typedef struct Opened {
    Seal seal;
    Clock clock;
    RecordMap map;
    bool pinn_cells, changed;
    bool damaged; /* not set if it is only unreadable just now, or does not fit this run */
} Opened;

static Status open_header(Output *output, const char *path, bool restart, const CellLayout *layout,
                          Opened *opened, Error *error)
{
    State state;
    AUTO_FREE char *deck = NULL;
    Status status = checkpoint_read(path, &opened->seal, &state, scalars_of(&opened->clock).scalar,
                                    &deck, error);
    opened->damaged =
        status == STATUS_BAD_INPUT && opened->seal.version <= seal_newest_version(FILE_CHECKPOINT);
    TRY(status);
    opened->clock.step = state.step;
    opened->clock.time = state.time;
    status = check_stretch(&output->config->setup.grid, path, error);
    if (status == STATUS_OK)
        status = check_fit(output, &state, deck, restart, &opened->changed, error);
    if (status == STATUS_OK)
        status = members_find(&output->config->plan, layout, &state, &opened->map, error);
    if (status == STATUS_OK)
        status = sums_adopt(output, deck, restart, &opened->clock, error);
    opened->pinn_cells = state.pinn_cells;
    return status == STATUS_OK ? status : error_context(error, "%s", path);
}

/* What the shards have found in a checkpoint's cells. */
typedef struct Found {
    Digest digest;
    bool left_out; /* values in words of PinnCell32 that the shard does not keep */
} Found;

static void merge_found(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    digest_merge(&((Found *)into)->digest, ((const Found *)from)->digest);
    ((Found *)into)->left_out |= ((const Found *)from)->left_out;
}

typedef struct Target {
    const Opened *opened;
    Shard *shard;
    Found *found;
} Target;

static void take_records(void *context, const char *records, int64_t first, int64_t count,
                         int64_t index)
{
    const Target *target = context;
    const Opened *opened = target->opened;
    Shard *shard = target->shard;
    Found *found = target->found;
    const int bytes = opened->map.bytes;
    for (int64_t at = 0; at < count; at += SHARD_CHUNK) {
        const int64_t some = min64(SHARD_CHUNK, count - at);
        const char *chunk = records + at * bytes;
        digest_add(&found->digest, chunk, bytes, index + at, some);
        records_to_shard(&opened->map, chunk, first + at, some, shard);
        if (!opened->pinn_cells || !shard->layout->whole)
            continue;
        PinnCell32 again[SHARD_CHUNK];
        records_from_shard(shard, first + at, some, index + at, again);
        found->left_out |= memcmp(chunk, (const char *)again, (size_t)(some * bytes)) != 0;
    }
}

static Status read_shard(const Output *output, const char *path, const Opened *opened, Shard *shard,
                         Found *found, Error *error)
{
    const StoredArray array = {path, opened->seal.header_bytes, opened->map.bytes, take_records,
                               &(Target){opened, shard, found}};
    TRY(reader_array(output, &array, error));
    if (!opened->pinn_cells)
        records_number(shard, &output->config->setup.grid);
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): a whole cell leaves nothing out */
static Status load(Output *output, const char *path, bool restart, Shard *shard, Opened *opened,
                   Error *error)
{
    Team *team = output->team;
    memset(opened, 0, sizeof *opened);
    Status status = team->shard == 0
                        ? open_header(output, path, restart, shard->layout, opened, error)
                        : STATUS_OK;
    TRY(team_broadcast(team, opened, sizeof *opened, error));
    TRY(team_agree(team, status, error));

    Found found = {0};
    TRY(read_shard(output, path, opened, shard, &found, error));
    TRY(team_reduce(team, &found, sizeof found, merge_found, error));
    status = seal_check_sum(path, &opened->seal, found.digest, error);
    if (status == STATUS_OK && opened->clock.samples > 0)
        status = sums_read(output, path, &opened->seal, shard, error);
    else
        memset(shard_sums(shard), 0, shard_sums_bytes(shard));
    shard_set_sums(shard, NULL);
    opened->damaged = status == STATUS_BAD_INPUT;
    if (status != STATUS_OK || !found.left_out)
        return status;
    const Shard packed = *shard;
    shard_destroy(shard);
    TRY(team_agree(team, shard_create(shard, packed.box, packed.layout->whole, error), error));
    return load(output, path, restart, shard, opened, error);
}

Status output_restart(Output *output, const char *path, Clock *clock, Shard *shard, bool *changed,
                      Error *error)
{
    Opened opened;
    TRY(load(output, path, true, shard, &opened, error));
    *clock = opened.clock;
    *changed = opened.changed;
    return STATUS_OK;
}

/* Collective. The step of the newest checkpoint, or -1. */
static Status find_newest(Output *output, int64_t *step, Error *error)
{
    Team *team = output->team;
    AUTO(numbers_free) Numbers steps = {0};
    const char *dir = output->config->output.dir;
    const Status listed =
        team->shard == 0 ? series_list(dir, SERIES_CHECKPOINT, &steps, error) : STATUS_OK;
    TRY(team_agree(team, listed, error));
    *step = steps.count > 0 ? steps.number[steps.count - 1] : -1;
    return team_broadcast(team, step, sizeof *step, error);
}

/* Renamed, it is neither tried again nor rotated away, and what is left of it can be salvaged. */
static Status set_aside(const Output *output, int64_t step, const Error *damage, Error *error)
{
    const char *dir = output->config->output.dir;
    const Path aside = series_path(dir, SERIES_DAMAGED_CHECKPOINT, step);
    TRY(fenced_rename(output_lease(output), series_path(dir, SERIES_CHECKPOINT, step).text,
                      aside.text, error));
    report(output->reporter, TONE_WARNING,
           "%s. It is now %s; falling back to the checkpoint before it, or else to the start",
           damage->message, strrchr(aside.text, '/') + 1);
    return record_event(output_lease(output),
                        &(Event){"warning", NULL, -1, step, -1, damage->message}, error);
}

static void mention_unfinished(const Output *output)
{
    const char *dir = output->config->output.dir;
    AUTO(numbers_free) Numbers steps = {0};
    Error ignored;
    series_list(dir, SERIES_PARTIAL_CHECKPOINT, &steps, &ignored);
    for (int64_t i = 0; i < steps.count; i++)
        report(output->reporter, TONE_NOTE, "%s was cut short, and is passed over",
               series_path(dir, SERIES_PARTIAL_CHECKPOINT, steps.number[i]).text);
}

Status output_resume(Output *output, Clock *clock, Shard *shard, bool *found, Error *error)
{
    Team *team = output->team;
    if (team->shard == 0)
        mention_unfinished(output);
    for (*found = false;;) {
        int64_t step;
        TRY(find_newest(output, &step, error));
        if (step < 0)
            return STATUS_OK;
        const Path path = series_path(output->config->output.dir, SERIES_CHECKPOINT, step);
        Opened opened;
        Error refusal = {0};
        Status status = load(output, path.text, false, shard, &opened, &refusal);
        if (status == STATUS_OK) {
            *clock = opened.clock;
            *found = true;
            return STATUS_OK;
        }
        if (status != STATUS_BAD_INPUT || !opened.damaged) {
            *error = refusal;
            return status;
        }
        status = team->shard == 0 ? set_aside(output, step, &refusal, error) : STATUS_OK;
        TRY(team_agree(team, status, error));
    }
}
