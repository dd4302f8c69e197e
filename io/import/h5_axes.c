/* Finds the names and coordinates of an HDF5 dataset's axes. The sources, in order of preference,
 * are a snapshot's own grid; dimension scales and labels, which is how NetCDF-4 stores dimensions;
 * and vectors with names such as x and lat in the dataset's group. */
#include "io/import/h5_axes.h"

#include "io/base/file.h"
#include "io/base/h5_encoding.h"
#include "io/base/text.h"
#include "io/store/state.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MOST_COORDINATES = 1 << 28 };

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* The kind of axis that the attributes of the CF conventions give a coordinate. */
static int declared_kind(hid_t coordinate)
{
    static const char *const letters[] = {"X", "Y", "Z", "T"};
    char text[H5_TEXT];
    const int kind = text_position(h5_text(coordinate, "axis", 0, text), letters, AXIS_KINDS);
    const char *units = h5_text(coordinate, "units", 0, text);
    if (kind >= 0)
        return kind;
    if (starts_with(units, "degrees_e") || starts_with(units, "degree_e"))
        return AXIS_X;
    if (starts_with(units, "degrees_n") || starts_with(units, "degree_n"))
        return AXIS_Y;
    return strstr(units, " since ") ? AXIS_TIME : AXIS_UNKNOWN;
}

bool h5_is_coordinate(hid_t dataset, const char *path)
{
    char text[H5_TEXT];
    const char *ending = strrchr(path, '_');
    return strcmp(h5_text(dataset, "CLASS", 0, text), "DIMENSION_SCALE") == 0 ||
           declared_kind(dataset) != AXIS_UNKNOWN ||
           (ending && (!strcmp(ending, "_bnds") || !strcmp(ending, "_bounds")) &&
            H5Aexists(dataset, "DIMENSION_LIST") > 0);
}

static Path path_in_file(hid_t object)
{
    Path path = {""};
    H5Iget_name(object, path.text, sizeof path.text);
    return path;
}

static const char *last_name(const Path *path)
{
    const char *slash = strrchr(path->text, '/');
    return slash ? slash + 1 : path->text;
}

/* The first dimension scale that is attached to an axis, for h5_close; negative if none is. */
static hid_t open_scale(hid_t dataset, int axis)
{
    hvl_t lists[MOST_AXES];
    hid_t scale = H5I_INVALID_HID;
    AUTO_HID hid_t attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT);
    AUTO_HID hid_t space = H5Aget_space(attribute), type = H5Tvlen_create(H5T_STD_REF_OBJ);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if (axis < count && count <= MOST_AXES && H5Aread(attribute, type, lists) >= 0) {
        if (lists[axis].len > 0)
            scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, lists[axis].p);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, lists);
    }
    return scale;
}

/* The number of values in a numeric dataset, or -1 if it has several long axes; else 0. */
static int64_t vector_length(hid_t dataset)
{
    char text[H5_TEXT];
    hsize_t lengths[H5S_MAX_RANK];
    AUTO_HID hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const H5T_class_t class = H5Tget_class(type);
    int64_t length = 1;
    for (int a = H5Sget_simple_extent_dims(space, lengths, NULL); a-- > 0;)
        length = lengths[a] == 1 ? length : length == 1 ? (int64_t)lengths[a] : -1;
    const bool placeholder =
        starts_with(h5_text(dataset, "NAME", 0, text), "This is a netCDF dimension but not");
    return (class == H5T_FLOAT || class == H5T_INTEGER) && !placeholder ? length : 0;
}

static Status read_coordinates(hid_t vector, ArrayAxis *axis, Error *error)
{
    H5Encoding encoding;
    char cause[H5_CAUSE];
    if (axis->length > MOST_COORDINATES)
        return FAIL(error, STATUS_BAD_INPUT, "an axis may have %d coordinates, found %" PRId64,
                    MOST_COORDINATES, axis->length);
    TRY(h5_encoding_find(vector, &encoding, error));
    axis->at = allocate((size_t)axis->length, sizeof *axis->at, error);
    if (!axis->at)
        return STATUS_FAILED;
    AUTO_HID hid_t space = H5Dget_space(vector);
    if (h5_read_decoded(vector, &encoding, space, space, axis->at) < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot be read (%s)", h5_cause(cause));
    return STATUS_OK;
}

static Status describe(hid_t vector, ArrayAxis *axis, Error *error)
{
    static const char *const pressures[] = {"Pa", "hPa", "mb", "mbar", "millibar", "millibars"};
    const Path path = path_in_file(vector);
    char text[H5_TEXT];
    snprintf(axis->name, AXIS_NAME, "%.*s", AXIS_NAME - 1, last_name(&path));
    const int clues[] = {declared_kind(vector), axis->kind, axis_kind(axis->name),
                         axis_kind(h5_text(vector, "NAME", 0, text)),
                         axis_kind(h5_text(vector, "standard_name", 0, text))};
    for (size_t i = sizeof clues / sizeof *clues; i-- > 0;)
        axis->kind = clues[i] == AXIS_UNKNOWN ? axis->kind : clues[i];
    axis->downward = starts_with(h5_text(vector, "positive", 0, text), "down") ||
                     text_position(h5_text(vector, "units", 0, text), pressures,
                                   sizeof pressures / sizeof *pressures) >= 0;
    if (vector_length(vector) == axis->length && read_coordinates(vector, axis, error))
        return error_context(error, "its coordinate %s", path.text);
    return STATUS_OK;
}

/* The axis that a vector of that kind belongs to, or NULL. Among axes of one length, its own
 * dimension decides, or else the usual order, which has x last as the file's users see it. */
static ArrayAxis *owner_of(hid_t vector, int kind, ArrayAxes *axes)
{
    AUTO_HID hid_t scale = open_scale(vector, 0);
    const Path dimension = path_in_file(scale);
    const int64_t length = vector_length(vector);
    ArrayAxis *owner = NULL;
    for (int i = 0; i < axes->count; i++) {
        ArrayAxis *axis = &axes->axis[axes->matlab ? axes->count - 1 - i : i];
        if (axis->kind == kind)
            return axis->length == length && !axis->at ? axis : NULL;
        if (axis->length == length && axis->kind == AXIS_UNKNOWN && !axis->at &&
            (scale < 0 || strcmp(last_name(&dimension), axis->name) == 0))
            owner = axis;
    }
    return owner;
}

static Status try_neighbour(const Path *own, hid_t dataset, const char *name, ArrayAxes *axes,
                            Error *error)
{
    const int kind = axis_kind(name);
    const Path path = path_of("%.*s%s", (int)(last_name(own) - own->text), own->text, name);
    AUTO_HID hid_t vector = H5Dopen2(dataset, path.text, H5P_DEFAULT);
    if (vector < 0 || strcmp(path.text, own->text) == 0)
        return STATUS_OK;
    const int64_t length = vector_length(vector);
    if (length < 0 && kind != AXIS_Z)
        snprintf(axes->curved, AXIS_NAME, "%s", name);
    ArrayAxis *axis = length > 1 ? owner_of(vector, kind, axes) : NULL;
    return axis ? describe(vector, axis, error) : STATUS_OK;
}

/* A lone `height` or `depth` is more likely to be data, so along z only `z` is looked for. */
static Status try_neighbours(hid_t dataset, ArrayAxes *axes, Error *error)
{
    const Path own = path_in_file(dataset);
    for (int kind = AXIS_X; kind <= AXIS_Y; kind++) {
        for (const char *const *name = axis_aliases(kind); *name; name++)
            TRY(try_neighbour(&own, dataset, *name, axes, error));
        TRY(try_neighbour(&own, dataset, kind == AXIS_X ? "X" : "Y", axes, error));
    }
    return try_neighbour(&own, dataset, "z", axes, error);
}

/* A snapshot lists its centres, which output.coarsen does not leave midway between the edges. */
static Status read_stretched(hid_t root, const Grid *grid, ArrayAxis *axis, Error *error)
{
    AUTO_HID hid_t centres = H5Dopen2(root, path_of("grid/%s", axis->name).text, H5P_DEFAULT);
    axis->first = axis->step = 0;
    if (vector_length(centres) == axis->length)
        return read_coordinates(centres, axis, error);
    AUTO(state_free) State state = {.grid = *grid, .stretched = true};
    TRY(state_read_edges(root, &state, error));
    axis->at = allocate((size_t)axis->length, sizeof *axis->at, error);
    const Grid places = grid_on_faces(state.grid, (unsigned)axis->on_faces << (grid->dims - 1));
    for (int64_t i = 0; axis->at && i < axis->length; i++)
        axis->at[i] = grid_centre(&places, grid->dims - 1, i);
    return axis->at ? STATUS_OK : STATUS_FAILED;
}

/* As in StateField. */
static unsigned staggering_of(hid_t dataset, const char *member)
{
    uint8_t axes[STATE_FIELDS];
    AUTO_HID hid_t type = H5Dget_type(dataset);
    const int count = *member ? H5Tget_nmembers(type) : 1;
    const int own = *member ? H5Tget_member_index(type, member) : 0;
    return own >= 0 && count <= STATE_FIELDS &&
                   state_attribute(dataset, "staggered", H5T_NATIVE_UINT8, count, axes)
               ? axes[own]
               : 0;
}

static Status try_snapshot(hid_t dataset, const char *member, ArrayAxes *axes, Error *error)
{
    Grid grid;
    AUTO_HID hid_t root = H5Gopen2(dataset, "/", H5P_DEFAULT);
    /* An average that keeps other axes than the first is read as NetCDF, by their names. */
    axes->snapshot =
        state_read_grid(root, &grid) && grid.dims == axes->count && H5Aexists(root, "axes") <= 0;
    for (int d = 0; axes->snapshot && d < grid.dims; d++)
        axes->snapshot = axes->axis[grid.dims - 1 - d].length == grid.cells[d];
    const unsigned staggered = axes->snapshot ? staggering_of(dataset, member) : 0;
    const unsigned on_faces = *member ? staggered : 0, of_means = *member ? 0 : staggered;
    const Grid places = grid_on_faces(grid, on_faces);
    for (int d = 0; axes->snapshot && d < grid.dims; d++)
        axes->axis[grid.dims - 1 - d] = (ArrayAxis){grid.cells[d],
                                                    d,
                                                    {"xyz"[d]},
                                                    NULL,
                                                    grid_centre(&places, d, 0),
                                                    grid.spacing[d],
                                                    .on_faces = on_faces >> d & 1,
                                                    .of_means = of_means >> d & 1};
    return axes->snapshot && state_is_stretched(root)
               ? read_stretched(root, &grid, &axes->axis[0], error)
               : STATUS_OK;
}

Status h5_axes_find(hid_t dataset, const char *member, ArrayAxes *axes, Error *error)
{
    TRY(try_snapshot(dataset, member, axes, error));
    if (axes->snapshot)
        return STATUS_OK;
    axes->matlab = H5Aexists(dataset, "MATLAB_class") > 0;
    for (int a = 0; a < axes->count; a++) {
        ArrayAxis *axis = &axes->axis[a];
        char label[H5_TEXT];
        snprintf(axis->name, AXIS_NAME, "%s", h5_text(dataset, "DIMENSION_LABELS", a, label));
        axis->kind = axis_kind(label);
        AUTO_HID hid_t scale = axis->length > 1 ? open_scale(dataset, a) : H5I_INVALID_HID;
        if (scale >= 0)
            TRY(describe(scale, axis, error));
    }
    return try_neighbours(dataset, axes, error);
}
