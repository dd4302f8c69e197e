/* Plots fields that have one axis: averages, and the snapshots of a 1-D run. */
#include "io/plot/section.h"
#include "src/output/names.h"
#include "src/tools/plot/subject.h"

#include <stdlib.h>

typedef struct Profile {
    hid_t file;
    State state;
} Profile;

static void profile_close(Profile *profile)
{
    h5_close(profile->file);
    state_free(&profile->state);
}

static Status profile_open(const char *path, Profile *profile, Error *error)
{
    TRY(state_open(path, &profile->file, &profile->state, error));
    if (profile->state.grid.dims != 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: a profile has one axis, but these fields have %d; `curlew render` draws "
                    "them, and with --slice a line through a plane",
                    path, profile->state.grid.dims);
    if (state_read_edges(profile->file, &profile->state, error) != STATUS_OK)
        return error_context(error, "%s", path);
    return STATUS_OK;
}

/* Flags and indices are left out unless they are asked for. */
static bool wants_field(Plot *plot, const StateField *field, int *order)
{
    return plot_wants(plot, field->name, order) && (plot->choices->columns || !field->integer);
}

/* The file is number `index` of the `count` times that are shown. */
static Status add_curves(Plot *plot, const char *path, int index, int count, Error *error)
{
    AUTO(profile_close) Profile profile = {H5I_INVALID_HID};
    TRY(profile_open(path, &profile, error));
    const State *state = &profile.state;
    const int64_t cells = state->grid.cells[0];
    AUTO_FREE double *values = allocate((size_t)min64(cells, STATE_PIECE), sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    for (int field = 0, order; field < state->fields; field++) {
        if (!wants_field(plot, &state->field[field], &order))
            continue;
        Curve *curve;
        TRY(plot_curve_at(plot, state->field[field].name, (char[]){state_axis(state, 0), 0}, order,
                          index, count, &curve, error));
        for (int64_t first = 0; first < cells; first += STATE_PIECE) {
            const Box piece = state_piece(&state->grid, first);
            if (state_read(profile.file, state, field, piece, values, error) != STATUS_OK)
                return error_context(error, "%s", path);
            for (int64_t i = first; i < piece.hi[0]; i++)
                TRY(curve_add(curve, grid_centre(&state->grid, 0, i), values[i - first], error));
        }
    }
    const Path caption = section_time_text(profile.file, state);
    if (!plot->is_sweep && *plot->run.file.text)
        chart_text(plot->chart->subtitle, "%s", caption.text);
    return STATUS_OK;
}

/* ---- The snapshots of a run ---- */

typedef struct Snapshots {
    const char *folder;
    Numbers numbers;
    double *time;
} Snapshots;

static void snapshots_free(Snapshots *snapshots)
{
    numbers_free(&snapshots->numbers);
    free(snapshots->time);
}

static Path snapshot_path(const Snapshots *snapshots, int64_t i)
{
    return series_path(snapshots->folder, SERIES_SNAPSHOT, snapshots->numbers.number[i]);
}

static Status snapshots_list(Snapshots *snapshots, Error *error)
{
    TRY(series_list(snapshots->folder, SERIES_SNAPSHOT, &snapshots->numbers, error));
    snapshots->time = allocate((size_t)snapshots->numbers.count, sizeof(double), error);
    for (int64_t i = 0; snapshots->time && i < snapshots->numbers.count; i++) {
        AUTO(profile_close) Profile profile = {H5I_INVALID_HID};
        TRY(profile_open(snapshot_path(snapshots, i).text, &profile, error));
        snapshots->time[i] = profile.state.time;
    }
    return snapshots->time ? STATUS_OK : STATUS_FAILED;
}

/* A resume may have changed the fields or their coarsening, so each file is binned on its own. */
static Status add_row(const char *path, const char *name, Panel *panel, Error *error)
{
    AUTO(profile_close) Profile profile = {H5I_INVALID_HID};
    TRY(profile_open(path, &profile, error));
    Section line = section_of(&profile.state, state_find(&profile.state, name), -1, 0);
    const int across = panel->image.count[0];
    if (line.field < 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: lacks %s, which later snapshots have; choose "
                    "those with --time",
                    path, name);
    const Status status = section_read(&line, profile.file, (int[]){across, 1}, error);
    Bin *row = plot_image_row(panel, profile.state.time);
    for (int64_t i = 0; status == STATUS_OK && i < across; i++)
        bin_merge(&row[i], &line.bins.at[(2 * i + 1) * line.bins.count[0] / (2 * across)]);
    bins_free(&line.bins);
    return status == STATUS_OK ? status : error_context(error, "%s", path);
}

static Status add_images(Plot *plot, const Snapshots *snapshots, Error *error)
{
    int64_t first;
    const int64_t rows = plot_window(plot, snapshots->time, snapshots->numbers.count, &first);
    if (rows == 0)
        return STATUS_OK;
    AUTO(profile_close) Profile last = {H5I_INVALID_HID};
    TRY(profile_open(snapshot_path(snapshots, first + rows - 1).text, &last, error));
    const Grid *grid = &last.state.grid;
    for (int field = 0, order; field < last.state.fields; field++) {
        const char *name = last.state.field[field].name;
        if (!wants_field(plot, &last.state.field[field], &order))
            continue;
        Panel *panel;
        TRY(plot_image(plot, name, order, grid->edges ? INT_MAX : grid->cells[0],
                       snapshots->time + first, rows, &panel, error));
        chart_text(panel->across, "x");
        panel->image_spans[0] = (Range){grid_edge(grid, 0, 0), grid_edge(grid, 0, grid->cells[0])};
        for (int64_t i = first; i < first + rows; i++)
            TRY(add_row(snapshot_path(snapshots, i).text, name, panel, error));
        TRY(plot_finish_image(plot, panel, error));
    }
    return STATUS_OK;
}

Status plot_profiles(Plot *plot, Error *error)
{
    if (*plot->run.file.text)
        return add_curves(plot, plot->run.file.text, 0, 1, error);
    AUTO(snapshots_free) Snapshots snapshots = {plot->run.folder.text};
    TRY(snapshots_list(&snapshots, error));
    if (plot->choices->image)
        return add_images(plot, &snapshots, error);
    int64_t chosen[MOST_TIMES];
    const int count = plot_choose_times(plot, snapshots.time, snapshots.numbers.count, chosen);
    for (int i = 0; i < count; i++)
        TRY(add_curves(plot, snapshot_path(&snapshots, chosen[i]).text, i, count, error));
    return STATUS_OK;
}
