/* Reads the description and the fields of a checkpoint or snapshot through HDF5. */
#include "io/store/state.h"

#include "io/base/file.h"
#include "io/base/h5_encoding.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int state_find(const State *state, const char *name)
{
    for (int field = 0; field < state->fields; field++)
        if (strcmp(state->field[field].name, name) == 0)
            return field;
    return -1;
}

hid_t state_field_type(const StateField *field)
{
    return field->integer ? H5T_NATIVE_UINT32 : field->wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
}

bool state_is_wide(const State *state)
{
    bool wide = false;
    for (int field = 0; field < state->fields; field++)
        wide |= state->field[field].wide;
    return wide;
}

const char *state_precision(const State *state)
{
    return state_is_wide(state) ? "double" : "single";
}

int state_cell_bytes(const State *state)
{
    return state->fields * (state_is_wide(state) ? 8 : 4);
}

const char *state_word_name(int word)
{
    static const char *const names[CURLEW_WORDS] = {"param_w",       "spatial_u",   "spatial_v",
                                                    "adaptive_gain", "cell_status", "coordinate_id",
                                                    "spare_0",       "spare_1"};
    return names[word];
}

const char *state_member_name(const State *state, int field)
{
    return state->pinn_cells ? state_word_name(field) : state->field[field].name;
}

const char *state_value_text(double value, bool wide, char text[NUMBER_TEXT])
{
    if (wide && isfinite(value))
        return text_number(value, text);
    snprintf(text, NUMBER_TEXT, "%.9g", value);
    return text;
}

const char *state_grid_text(const Grid *grid, char text[GRID_TEXT])
{
    for (int axis = 0, used = 0; axis < grid->dims; axis++)
        used += snprintf(text + used, (size_t)(GRID_TEXT - used), "%s%" PRId64, axis ? " x " : "",
                         grid->cells[axis]);
    return text;
}

void state_shape(const Grid *grid, hsize_t shape[3])
{
    for (int axis = 0; axis < grid->dims; axis++)
        shape[grid->dims - 1 - axis] = (hsize_t)grid->cells[axis];
}

/* The number of values in a root attribute; 0 if it is absent. */
static int64_t attribute_length(hid_t file, const char *name)
{
    AUTO_HID hid_t attribute = H5Aopen(file, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    return max64(0, H5Sget_simple_extent_npoints(space));
}

bool state_attribute(hid_t file, const char *name, hid_t type, int count, void *values)
{
    if (attribute_length(file, name) != count)
        return false;
    AUTO_HID hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    return H5Aread(attribute, type, values) >= 0;
}

static bool read_texts(hid_t file, const char *name, int count, size_t size, char *texts)
{
    AUTO_HID hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    const bool read = state_attribute(file, name, type, count, texts);
    for (int i = 1; i <= count; i++)
        texts[(size_t)i * size - 1] = '\0';
    return read;
}

bool state_read_grid(hid_t file, Grid *grid)
{
    const int dims = (int)min64(4, attribute_length(file, "cells"));
    *grid = (Grid){dims, {1, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    if (dims < 1 || dims > 3 ||
        !state_attribute(file, "cells", H5T_NATIVE_INT64, dims, grid->cells))
        return false;
    double count = 1;
    for (int axis = 0; axis < dims; axis++)
        count *= (double)max64(0, grid->cells[axis]);
    return count >= 1 && count < 0x1p56 &&
           state_attribute(file, "lower", H5T_NATIVE_DOUBLE, dims, grid->lower) &&
           state_attribute(file, "spacing", H5T_NATIVE_DOUBLE, dims, grid->spacing);
}

bool state_is_stretched(hid_t file)
{
    return H5Aexists(file, "stretched") > 0;
}

Status state_read_edges(hid_t file, State *state, Error *error)
{
    if (!state->stretched)
        return STATUS_OK;
    const int axis = state->grid.dims - 1;
    const int64_t cells = state->grid.cells[axis];
    const Path name = path_of("/edges/%c", state_axis(state, axis));
    AUTO_HID hid_t set = H5Dopen2(file, name.text, H5P_DEFAULT), space = H5Dget_space(set);
    bool rises = H5Sget_simple_extent_npoints(space) == cells + 1;
    double *edge = rises ? allocate((size_t)cells + 1, sizeof *edge, error) : NULL;
    if (rises && !edge)
        return STATUS_FAILED;
    state->grid.edges = edge;
    rises = rises && H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, edge) >= 0;
    for (int64_t i = 0; rises && i < cells; i++)
        rises = edge[i] < edge[i + 1] && isfinite(edge[i + 1] - edge[0]);
    return rises ? STATUS_OK
                 : FAIL(error, STATUS_BAD_INPUT,
                        "its grid is stretched, so %s must hold %" PRId64 " rising numbers",
                        name.text, cells + 1);
}

void state_free(State *state)
{
    free((double *)state->grid.edges);
    state->grid.edges = NULL;
}

/* The class of a dataset's type, or H5T_NO_CLASS unless it is shaped like the grid. */
static H5T_class_t class_on_grid(hid_t place, const char *name, const Grid *grid)
{
    AUTO_HID hid_t set = H5Dopen2(place, name, H5P_DEFAULT);
    AUTO_HID hid_t space = H5Dget_space(set), type = H5Dget_type(set);
    hsize_t wanted[3] = {0}, found[H5S_MAX_RANK] = {0};
    state_shape(grid, wanted);
    const bool fits = H5Sget_simple_extent_dims(space, found, NULL) == grid->dims &&
                      memcmp(wanted, found, sizeof wanted) == 0;
    return fits ? H5Tget_class(type) : H5T_NO_CLASS;
}

static bool list_words(hid_t file, State *state)
{
    char names[CURLEW_WORDS][STATE_NAME];
    if (!read_texts(file, "words", CURLEW_WORDS, STATE_NAME, (char *)names))
        return false;
    state->fields = CURLEW_WORDS;
    for (int word = 0; word < CURLEW_WORDS; word++) {
        memcpy(state->field[word].name, names[word], STATE_NAME);
        state->field[word].integer = curlew_word_is_integer((CurlewWord)word);
    }
    return true;
}

static bool list_members(hid_t file, State *state)
{
    AUTO_HID hid_t set = H5Dopen2(file, "cells", H5P_DEFAULT), cell = H5Dget_type(set);
    const int members = H5Tget_nmembers(cell);
    if (members < 1 || members > STATE_FIELDS)
        return false;
    for (; state->fields < members; state->fields++) {
        StateField *field = &state->field[state->fields];
        char *name = H5Tget_member_name(cell, (unsigned)state->fields);
        const bool named = name && snprintf(field->name, STATE_NAME, "%s", name) < STATE_NAME;
        H5free_memory(name);
        AUTO_HID hid_t type = H5Tget_member_type(cell, (unsigned)state->fields);
        field->integer = H5Tget_class(type) == H5T_INTEGER;
        field->wide = !field->integer && H5Tget_size(type) > sizeof(float);
        if (!named || (!field->integer && H5Tget_class(type) != H5T_FLOAT))
            return false;
    }
    return true;
}

static bool list_cells(hid_t file, State *state)
{
    state->pinn_cells = H5Aexists(file, "words") > 0 && H5Aexists(file, "precision") <= 0;
    return class_on_grid(file, "cells", &state->grid) == H5T_COMPOUND &&
           (state->pinn_cells ? list_words(file, state) : list_members(file, state));
}

static herr_t list_field(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    State *state = context;
    const H5T_class_t class = class_on_grid(group, name, &state->grid);
    if (state->fields == STATE_FIELDS || strlen(name) >= STATE_NAME ||
        (class != H5T_FLOAT && class != H5T_INTEGER))
        return -1;
    StateField *field = &state->field[state->fields++];
    snprintf(field->name, STATE_NAME, "%s", name);
    H5Encoding encoding; /* another tool may have packed the field */
    Error ignored;
    AUTO_HID hid_t set = H5Dopen2(group, name, H5P_DEFAULT), type = H5Dget_type(set);
    const Status status = h5_encoding_find(set, &encoding, &ignored);
    field->integer = class == H5T_INTEGER && !encoding.needed;
    field->wide = !field->integer && H5Tget_size(type) > sizeof(float);
    return status ? -1 : 0;
}

static bool list_fields(hid_t file, State *state)
{
    if (H5Literate_by_name(file, "fields", H5_INDEX_NAME, H5_ITER_INC, NULL, list_field, state,
                           H5P_DEFAULT) < 0)
        return false;
    state->vector = state_find(state, STATE_VECTOR) < 0 &&
                    H5Lexists(file, "VTKHDF/CellData/" STATE_VECTOR, H5P_DEFAULT) > 0;
    return true;
}

static bool describe(hid_t file, State *state)
{
    state->stretched = state_is_stretched(file);
    if (!read_texts(file, "axes", 1, sizeof state->axes, state->axes))
        memcpy(state->axes, "xyz", sizeof state->axes);
    read_texts(file, "digest", 1, DIGEST_TEXT, state->digest);
    return read_texts(file, "model", 1, STATE_NAME, state->model) &&
           state_read_grid(file, &state->grid) &&
           (int)strspn(state->axes, "xyz") >= state->grid.dims &&
           state_attribute(file, "step", H5T_NATIVE_INT64, 1, &state->step) &&
           state_attribute(file, "time", H5T_NATIVE_DOUBLE, 1, &state->time) &&
           (state->kind == FILE_CHECKPOINT ? list_cells(file, state) : list_fields(file, state));
}

Status state_open(const char *path, hid_t *file, State *state, Error *error)
{
    TRY(h5_open(path, file, error));
    *state = (State){H5Lexists(*file, "cells", H5P_DEFAULT) > 0 ? FILE_CHECKPOINT : FILE_SNAPSHOT};
    int version = 1;
    state_attribute(*file, "format_version", H5T_NATIVE_INT, 1, &version);
    Status status = seal_check_version(path, state->kind, version, error);
    char content[STATE_NAME];
    if (status == STATUS_OK && read_texts(*file, "content", 1, sizeof content, content))
        status =
            FAIL(error, STATUS_BAD_INPUT,
                 "%s: holds %s, and no fields on a grid; `curlew plot` draws them", path, content);
    if (status == STATUS_OK && H5Aexists(*file, "samples") > 0 && H5Aexists(*file, "cells") <= 0)
        status = FAIL(
            error, STATUS_BAD_INPUT,
            "%s: holds averages over all axes, which have no grid; read them with ncdump or Python",
            path);
    if (status == STATUS_OK && !describe(*file, state))
        status = FAIL(error, STATUS_BAD_INPUT,
                      "%s: not a Curlew checkpoint or snapshot, or damaged", path);
    if (status != STATUS_OK) {
        h5_close(*file);
        *file = H5I_INVALID_HID;
    }
    return status;
}

Box state_piece(const Grid *grid, int64_t first)
{
    Box piece = box_run(grid_box(grid), first, STATE_PIECE);
    for (int axis = 1; axis < 3 && box_length(piece, axis - 1) == grid->cells[axis - 1]; axis++)
        piece.hi[axis] =
            min64(grid->cells[axis], piece.lo[axis] + STATE_PIECE / max64(1, box_count(piece)));
    return piece;
}

Status state_read(hid_t file, const State *state, int field, Box box, double *values, Error *error)
{
    const int dims = state->grid.dims;
    hsize_t start[3] = {0}, count[3] = {0};
    for (int axis = 0; axis < dims; axis++) {
        start[dims - 1 - axis] = (hsize_t)box.lo[axis];
        count[dims - 1 - axis] = (hsize_t)box_length(box, axis);
    }
    const Path name = state->kind == FILE_CHECKPOINT
                          ? path_of("/cells")
                          : path_of("/fields/%s", state->field[field].name);
    AUTO_HID hid_t set = H5Dopen2(file, name.text, H5P_DEFAULT), stored = H5Dget_space(set);
    AUTO_HID hid_t dense = H5Screate_simple(dims, count, NULL);
    H5Encoding encoding = {0};
    Status status =
        state->kind == FILE_SNAPSHOT ? h5_encoding_find(set, &encoding, error) : STATUS_OK;
    char cause[H5_CAUSE];
    if (H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
        (state->kind == FILE_SNAPSHOT
             ? h5_read_decoded(set, &encoding, dense, stored, values)
             : h5_read_member(set, state_member_name(state, field), dense, stored, values)) < 0)
        status = FAIL(error, STATUS_BAD_INPUT, "could not read %s: %s", name.text, h5_cause(cause));
    /* A field that was packed stands for the f32 values that it was made from. */
    for (int64_t i = 0; encoding.needed && !state->field[field].wide && i < box_count(box); i++)
        values[i] = (float)values[i];
    return status;
}
