/* Finds a run's deck, and evaluates its solid on the cells of a snapshot. */
#include "src/tools/plot/solid.h"

#include "io/store/checkpoint.h"
#include "src/config/solid.h"
#include "src/output/names.h"

#include <string.h>

static int status_field(const State *state)
{
    return strcmp(state->model, "flow") == 0 ? state_find(state, "cell_status") : -1;
}

static Status find_deck(const char *path, const State *state, Deck **deck, Error *error)
{
    if (state->kind == FILE_CHECKPOINT) {
        AUTO_FREE char *text = NULL;
        TRY(checkpoint_read(path, &(Seal){0}, &(State){0}, &(Scalar){0}, &text, error));
        return deck_parse(path, text, strlen(text), deck, error);
    }
    const Path folder = file_folder(path), above = path_of("%s/..", folder.text);
    const bool in_series =
        file_is_same(folder.text, series_folder(above.text, SERIES_SNAPSHOT).text);
    const Path found = path_of("%s/" DECK_NAME, in_series ? above.text : folder.text);
    char line[sizeof DECK_MARK];
    return file_read_line(found.text, line, sizeof line) && strcmp(line, DECK_MARK) == 0
               ? deck_read(found.text, deck, error)
               : STATUS_OK;
}

Status solid_open(const char *path, Solid *solid, Error *error)
{
    AUTO_HID hid_t file = H5I_INVALID_HID;
    State state;
    Error ignored; /* whoever reads the fields reports a bad file */
    if (state_open(path, &file, &state, &ignored) != STATUS_OK || status_field(&state) >= 0)
        return STATUS_OK;
    AUTO_DECK Deck *deck = NULL;
    TRY(find_deck(path, &state, &deck, error));
    if (deck)
        TRY(config_read_solid(deck, &solid->config, error));
    if (!solid->config)
        return STATUS_OK;
    /* One cell shows whether the files that it reads are still there. */
    Status status = expr_compile(SOLID_CONSTANT, solid->config->constants, &solid->level, error);
    if (status == STATUS_OK)
        status = expr_evaluate(solid->level, &solid->config->setup.grid, (Box){{0}, {1, 1, 1}}, 0,
                               &(double){0}, error);
    if (status != STATUS_OK)
        solid_close(solid);
    return status;
}

void solid_close(Solid *solid)
{
    expr_free(solid->level);
    config_free(solid->config);
    *solid = (Solid){0};
}

/* The output.coarsen that turns one grid into the other. It is 0 if none does. */
static int64_t stride_between(const Grid *full, const Grid *kept)
{
    const double ratio = round(kept->spacing[0] / full->spacing[0]);
    const int64_t stride = full->dims == kept->dims && ratio >= 1 && ratio < 1e9 ? (int)ratio : 0;
    for (int axis = 0; stride && axis < 3; axis++)
        if (kept->cells[axis] != (full->cells[axis] + stride - 1) / stride)
            return 0;
    return stride;
}

/* A mean over axes is NaN where all of its cells are solid. It counts as solid if it is NaN and the
 * first of those cells is. */
static Status read_for_means(const Solid *solid, hid_t file, const State *state, Box box,
                             double *level, Error *error)
{
    const Grid *grid = &solid->config->setup.grid;
    TRY(state_read(file, state, 0, box, level, error));
    for (int64_t n = 0; n < box_count(box); n++) {
        const Box kept = box_run(box, n, 1);
        Box cell = {{0}, {1, 1, 1}};
        for (int place = 0; place < state->grid.dims; place++) {
            cell.lo[state_axis(state, place) - 'x'] = kept.lo[place];
            cell.hi[state_axis(state, place) - 'x'] = kept.hi[place];
        }
        const bool may_be_solid =
            isnan(level[n]) && box_count(box_intersect(cell, grid_box(grid))) > 0;
        level[n] = 0;
        if (may_be_solid)
            TRY(expr_evaluate(solid->level, grid, cell, 0, &level[n], error));
    }
    return STATUS_OK;
}

Status solid_read(void *solid, hid_t file, const State *state, Box box, double *level, Error *error)
{
    const Solid *self = solid;
    if (status_field(state) >= 0)
        return state_read(file, state, status_field(state), box, level, error);
    const Grid *grid = self->config ? &self->config->setup.grid : NULL;
    if (grid && state->grid.dims < grid->dims)
        return read_for_means(self, file, state, box, level, error);
    const int64_t stride = grid ? stride_between(grid, &state->grid) : 0;
    if (stride == 1)
        return expr_evaluate(self->level, grid, box, 0, level, error);
    memset(level, 0, (size_t)box_count(box) * sizeof *level);
    for (int64_t n = 0; stride && n < box_count(box); n++) {
        Box cell = box_run(box, n, 1);
        for (int axis = 0; axis < 3; axis++) {
            cell.lo[axis] *= stride;
            cell.hi[axis] = cell.lo[axis] + 1;
        }
        TRY(expr_evaluate(self->level, grid, cell, 0, &level[n], error));
    }
    return STATUS_OK;
}
