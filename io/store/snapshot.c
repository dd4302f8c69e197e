/* Lays out the header of a snapshot, with its VTKHDF groups and its NetCDF names. */
#include "io/store/snapshot.h"

#include "io/base/file.h"
#include "io/store/netcdf.h"

static void add_image(Header *header, const State *state)
{
    static const int64_t version[] = {1, 0};
    static const double direction[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    int64_t extent[6] = {0};
    double origin[3] = {0, 0, 0}, spacing[3] = {1, 1, 1};
    for (int axis = 0; axis < state->grid.dims; axis++) {
        extent[2 * axis + 1] = state->grid.cells[axis];
        origin[axis] = state->grid.lower[axis];
        spacing[axis] = state->grid.spacing[axis];
    }
    header_attribute(header, "VTKHDF", "Version", H5T_NATIVE_INT64, 2, version);
    header_text(header, "VTKHDF", "Type", "ImageData");
    header_attribute(header, "VTKHDF", "WholeExtent", H5T_NATIVE_INT64, 6, extent);
    header_attribute(header, "VTKHDF", "Origin", H5T_NATIVE_DOUBLE, 3, origin);
    header_attribute(header, "VTKHDF", "Spacing", H5T_NATIVE_DOUBLE, 3, spacing);
    header_attribute(header, "VTKHDF", "Direction", H5T_NATIVE_DOUBLE, 9, direction);
}

/* A virtual dataset interleaves the components when it is read, so it takes no disk space. */
static void add_vector(Header *header, const State *state, const int component[3])
{
    const int dims = state->grid.dims;
    hsize_t shape[4], start[4] = {0};
    state_shape(&state->grid, shape);
    shape[dims] = 3;
    AUTO_HID hid_t source = H5Screate_simple(dims, shape, NULL);
    AUTO_HID hid_t whole = H5Screate_simple(dims + 1, shape, NULL), part = H5Scopy(whole);
    AUTO_HID hid_t list = header_list(H5P_DATASET_CREATE);
    const hid_t type = state_is_wide(state) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    const double zero = 0; /* which is all zero bytes in either type */
    H5Pset_fill_value(list, type, &zero);
    shape[dims] = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (component[axis] < 0)
            continue;
        start[dims] = (hsize_t)axis;
        const Path name = path_of("/fields/%s", state->field[component[axis]].name);
        H5Sselect_hyperslab(part, H5S_SELECT_SET, start, NULL, (hsize_t[]){1, 1, 1, 1}, shape);
        header_check(header, H5Pset_virtual(list, part, ".", name.text, source));
    }
    h5_close(header_check(header, H5Dcreate2(header->file, "VTKHDF/CellData/" STATE_VECTOR, type,
                                             whole, H5P_DEFAULT, list, H5P_DEFAULT)));
    header_text(header, "VTKHDF/CellData", "Vectors", STATE_VECTOR);
}

static void add_vtk_groups(Header *header, const State *state, const int component[3])
{
    header_group(header, "VTKHDF");
    if (!state->stretched)
        add_image(header, state);
    header_group(header, "VTKHDF/CellData");
    header_group(header, "VTKHDF/FieldData");
    header_dataset(header, "VTKHDF/FieldData/TimeValue", H5T_NATIVE_DOUBLE, 1, &state->time);
    if (state->vector)
        add_vector(header, state, component);
}

/* NetCDF readers look at the root. A field gets a '_' there if its own name is taken. */
static void add_root_names(Header *header, const State *state)
{
    Variable variable[3 + STATE_FIELDS];
    const int dims = state->grid.dims;
    for (int axis = 0; axis < dims; axis++) {
        variable[axis] = (Variable){{state_axis(state, axis)}, 1, {axis}};
        header_link(header, path_of("grid/%s", variable[axis].path).text, variable[axis].path);
    }
    for (int i = 0; i < state->fields; i++) {
        Variable *field = &variable[dims + i];
        *field = (Variable){"", dims, {dims - 1, dims - 2, dims - 3}};
        snprintf(field->path, sizeof field->path, "fields/%s", state->field[i].name);
        Path name = path_of("%s", state->field[i].name);
        while (H5Lexists(header->file, name.text, H5P_DEFAULT) > 0)
            name = path_of("%s_", name.text);
        header_link(header, field->path, name.text);
        header_text(header, field->path, "coordinates", "time");
    }
    netcdf_name_dimensions(header, variable, dims + state->fields);
}

Status snapshot_header(const State *state, const int component[3], const Scalar *scalars,
                       Header *header, SnapshotOffsets *offsets, Error *error)
{
    header_begin(header, state, 0);
    header_scalars(header, scalars);
    add_vtk_groups(header, state, component);
    header_dataset(header, "time", H5T_NATIVE_DOUBLE, 0, &state->time);
    netcdf_reserve(header, state->fields);
    header_group(header, "grid");
    header_group(header, "edges");
    header_group(header, "fields");
    for (int axis = 0; axis < state->grid.dims; axis++) {
        const hsize_t cells = (hsize_t)state->grid.cells[axis], edges = cells + 1;
        const char name = state_axis(state, axis);
        offsets->axis[axis] =
            header_array(header, path_of("grid/%c", name).text, H5T_NATIVE_DOUBLE, 1, &cells);
        offsets->edges[axis] =
            header_array(header, path_of("edges/%c", name).text, H5T_NATIVE_DOUBLE, 1, &edges);
    }
    hsize_t shape[3];
    state_shape(&state->grid, shape);
    for (int i = 0; i < state->fields; i++) {
        const StateField *field = &state->field[i];
        const Path name = path_of("fields/%s", field->name);
        offsets->field[i] =
            header_array(header, name.text, state_field_type(field), state->grid.dims, shape);
        header_staggering(header, name.text, field, 1);
        header_link(header, name.text, path_of("VTKHDF/CellData/%s", field->name).text);
    }
    add_root_names(header, state);
    return header_end(header, error);
}
