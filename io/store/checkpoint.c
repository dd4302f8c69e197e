/* Lays out the header of a checkpoint, and reads it back. */
#include "io/store/checkpoint.h"

#include "io/base/file.h"

#include <stdlib.h>
#include <string.h>

static void add_words(Header *header, const State *state)
{
    char words[STATE_FIELDS][STATE_NAME] = {{0}};
    for (int word = 0; word < state->fields; word++)
        memcpy(words[word], state->field[word].name, strlen(state->field[word].name));
    AUTO_HID hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, STATE_NAME);
    header_attribute(header, "/", "words", type, state->fields, words);
}

static void add_deck(Header *header, const char *deck)
{
    AUTO_HID hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(deck) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    header_dataset(header, "deck", type, 0, deck);
}

static void add_edges(Header *header, const Grid *grid)
{
    const int axis = grid->dims - 1;
    header_group(header, "edges");
    header_dataset(header, path_of("edges/%c", 'x' + axis).text, H5T_NATIVE_DOUBLE,
                   (int)grid->cells[axis] + 1, grid->edges);
}

static void add_sums(Header *header, const State *sums)
{
    const int64_t before = header->seal.bytes;
    hsize_t shape[3];
    state_shape(&sums->grid, shape);
    header_group(header, "sums");
    for (int i = 0; i < sums->fields; i++)
        header_array(header, path_of("sums/%s", sums->field[i].name).text, H5T_NATIVE_DOUBLE,
                     sums->grid.dims, shape);
    header->seal.sums_bytes = header->seal.bytes - before;
}

static hid_t pinn_cell_type(void)
{
    const hid_t cell = H5Tcreate(H5T_COMPOUND, sizeof(PinnCell32));
    for (int word = 0; word < CURLEW_WORDS; word++)
        H5Tinsert(cell, state_word_name(word), 4 * (size_t)word,
                  curlew_word_is_integer((CurlewWord)word) ? H5T_NATIVE_UINT32 : H5T_NATIVE_FLOAT);
    return cell;
}

static hid_t record_type(Header *header, const State *state)
{
    const size_t size = state_is_wide(state) ? sizeof(double) : sizeof(float);
    const hid_t cell = header_check(header, H5Tcreate(H5T_COMPOUND, (size_t)state->fields * size));
    for (int i = 0; i < state->fields; i++)
        header_check(header, H5Tinsert(cell, state->field[i].name, (size_t)i * size,
                                       state_field_type(&state->field[i])));
    return cell;
}

static bool is_of_one_width(const State *state)
{
    const bool wide = state_is_wide(state);
    for (int i = 0; wide && i < state->fields; i++)
        if (state->pinn_cells || !state->field[i].wide || state->field[i].integer)
            return false;
    return true;
}

Status checkpoint_header(const State *state, const Scalar *scalars, const char *deck,
                         const State *sums, Header *header, Error *error)
{
    *header = (Header){0};
    if (!is_of_one_width(state))
        return FAIL(error, STATUS_FAILED, "a checkpoint cannot hold fields of both 4 and 8 bytes");
    header_begin(header, state, sums ? sums->fields : 0);
    header_scalars(header, scalars);
    add_words(header, state);
    if (!state->pinn_cells)
        header_text(header, "/", "precision", state_precision(state));
    add_deck(header, deck);
    if (state->stretched)
        add_edges(header, &state->grid);

    const hid_t cell = state->pinn_cells ? pinn_cell_type() : record_type(header, state);
    hsize_t shape[3];
    state_shape(&state->grid, shape);
    header_array(header, "cells", cell, state->grid.dims, shape);
    header_staggering(header, "cells", state->field, state->fields);
    h5_close(cell);
    if (sums)
        add_sums(header, sums);
    return header_end(header, error);
}

static char *read_deck(hid_t file)
{
    AUTO_HID hid_t set = H5Dopen2(file, "deck", H5P_DEFAULT);
    AUTO_HID hid_t type = H5Dget_type(set), space = H5Dget_space(set);
    if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
        H5Sget_simple_extent_npoints(space) != 1 || H5Tget_size(type) >= LONGEST_HEADER)
        return NULL;
    char *deck = calloc(H5Tget_size(type) + 1, 1);
    if (deck && H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, deck) >= 0)
        return deck;
    free(deck);
    return NULL;
}

static Status unreadable(const char *path, const char *name, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "%s: damaged: its `%s` cannot be read", path, name);
}

Status checkpoint_read(const char *path, Seal *seal, State *state, const Scalar *scalars,
                       char **deck, Error *error)
{
    *deck = NULL;
    TRY(seal_read(path, seal, error));
    if (seal->kind != FILE_CHECKPOINT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is a snapshot, not a checkpoint; those are in checkpoints/", path);
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, state, error));
    const int64_t body = seal_sums_offset(seal) - seal->header_bytes;
    if ((state->pinn_cells && seal->sums_bytes == 0) != (seal->version == 1) ||
        !is_of_one_width(state) || state_cell_bytes(state) != seal->cell_bytes ||
        body % seal->cell_bytes != 0 ||
        body / seal->cell_bytes != box_count(grid_box(&state->grid)))
        return unreadable(path, "cells", error);
    for (const Scalar *scalar = scalars; scalar->name; scalar++)
        if (!state_attribute(file, scalar->name, scalar_type(scalar), 1, scalar_value(scalar)) &&
            !scalar->optional)
            return unreadable(path, scalar->name, error);
    *deck = read_deck(file);
    return *deck ? STATUS_OK : unreadable(path, "deck", error);
}
