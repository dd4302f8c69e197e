/* Finds, reads and overwrites the numeric datasets of an HDF5 file. */
#include "io/import/h5_array.h"

#include "io/base/file.h"
#include "io/base/h5_encoding.h"
#include "io/base/name_list.h"
#include "io/import/h5_axes.h"
#include "io/store/state.h"

#include <stdlib.h>
#include <string.h>

/* A compressed chunk that does not stay in the cache is unpacked again for every block. */
enum { CACHE_BYTES = 32 << 20, CACHE_SLOTS = 10007, LONGEST_PATH = 1024 };

struct H5Array {
    hid_t file, dataset;
    Shape shape;
    Path name; /* for messages */
    H5Encoding encoding;
    char member[STATE_NAME]; /* of a checkpoint's /cells; empty for any other array */
};

static H5T_class_t class_of(hid_t dataset)
{
    AUTO_HID hid_t type = H5Dget_type(dataset);
    return H5Tget_class(type);
}

/* h5py stores booleans as an enumeration. */
static bool is_numeric(hid_t dataset)
{
    const H5T_class_t kind = class_of(dataset);
    return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
}

static bool is_array(hid_t dataset)
{
    AUTO_HID hid_t space = H5Dget_space(dataset);
    return H5Sget_simple_extent_ndims(space) > 0;
}

static hid_t open_if_array(hid_t root, const char *name, const H5L_info_t *link)
{
    const hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, name, H5P_DEFAULT) : -1;
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET && is_numeric(object) && is_array(object))
        return object;
    h5_close(object);
    return H5I_INVALID_HID;
}

/* A snapshot shows its arrays again for ParaView, and at the root for NetCDF. */
static bool is_second_name(hid_t root, const char *name)
{
    if (H5Lexists(root, "fields", H5P_DEFAULT) <= 0)
        return false;
    if (strchr(name, '/'))
        return strncmp(name, "VTKHDF/", 7) == 0;
    return H5Aexists(root, "format_version") > 0 &&
           (H5Lexists(root, path_of("fields/%s", name).text, H5P_DEFAULT) > 0 ||
            H5Lexists(root, path_of("grid/%s", name).text, H5P_DEFAULT) > 0);
}

/* A snapshot's cell centres and edges. */
static bool is_grid(hid_t root, const char *name)
{
    return strncmp(name, "grid/", 5) == 0 ||
           (strncmp(name, "edges/", 6) == 0 && H5Aexists(root, "format_version") > 0);
}

typedef struct ArrayList {
    NameList names;
    int candidates;
    char candidate[LONGEST_PATH];
} ArrayList;

static herr_t note_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    ArrayList *arrays = context;
    AUTO_HID hid_t object = open_if_array(root, name, link);
    if (object >= 0 && !is_second_name(root, name)) {
        char path[LONGEST_PATH];
        snprintf(path, sizeof path, "/%s", name);
        name_list_add(&arrays->names, path);
        if (!is_grid(root, name) && !h5_is_coordinate(object, path) && arrays->candidates++ == 0)
            memcpy(arrays->candidate, path, sizeof path);
    }
    return arrays->names.truncated && arrays->candidates > 1;
}

static ArrayList list_arrays(hid_t file)
{
    ArrayList arrays = {0};
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_link, &arrays);
    return arrays;
}

static Status refuse(hid_t file, const char *path, const char *problem, const char *dataset,
                     Error *error)
{
    const ArrayList arrays = list_arrays(file);
    const char *names = arrays.names.text;
    return FAIL(error, STATUS_BAD_INPUT, "%s: %s%.200s; %s%s", path, problem, dataset,
                *names ? "its arrays of numbers are " : "it has no arrays of numbers", names);
}

static Status find_shape(H5Array *array, Error *error)
{
    hsize_t lengths[H5S_MAX_RANK];
    AUTO_HID hid_t space = H5Dget_space(array->dataset);
    const int axes = H5Sget_simple_extent_dims(space, lengths, NULL);
    const hssize_t elements = H5Sget_simple_extent_npoints(space);
    if (axes < 0 || elements <= 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the array is empty", array->name.text);
    if (axes > MOST_AXES)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the array has more than %d axes",
                    array->name.text, MOST_AXES);
    array->shape.axes = axes;
    for (int axis = 0; axis < axes; axis++)
        array->shape.length[axis] = (int64_t)lengths[axis];
    return STATUS_OK;
}

static hid_t open_cached(hid_t file, const char *dataset)
{
    AUTO_HID hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, CACHE_BYTES, H5D_CHUNK_CACHE_W0_DEFAULT);
    return H5Dopen2(file, dataset, access);
}

static Status open_dataset(H5Array *array, const char *path, const char *dataset, Error *error)
{
    array->dataset = open_cached(array->file, dataset);
    if (array->dataset < 0)
        return refuse(array->file, path, "no dataset ", dataset, error);
    if (!is_numeric(array->dataset))
        return refuse(array->file, path, "expected floats, integers or booleans in ", dataset,
                      error);
    array->name = path_of("%s: %s", path, dataset);
    if (h5_encoding_find(array->dataset, &array->encoding, error))
        return error_context(error, "%s", array->name.text);
    return find_shape(array, error);
}

static bool holds_cells(hid_t file)
{
    AUTO_HID hid_t cells = H5Dopen2(file, "cells", H5P_DEFAULT);
    return cells >= 0 && class_of(cells) == H5T_COMPOUND && H5Aexists(file, "format_version") > 0;
}

/* Another tool may have added one to a checkpoint. */
static bool has_other_array(hid_t file, const char *dataset)
{
    if (!dataset)
        return list_arrays(file).candidates > 0;
    AUTO_HID hid_t set = H5Dopen2(file, dataset, H5P_DEFAULT);
    return set >= 0 && is_numeric(set);
}

static Status open_member(H5Array *array, const char *path, const char *dataset, Error *error)
{
    State state;
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, &state, error));
    NameList names = {0};
    for (int field = 0; field < state.fields; field++) {
        const Path name = path_of("/cells/%s", state.field[field].name);
        name_list_add(&names, name.text);
        if (!dataset || strcmp(dataset, name.text + (*dataset != '/')) != 0)
            continue;
        snprintf(array->member, STATE_NAME, "%s", state_member_name(&state, field));
        array->dataset = open_cached(array->file, "cells");
        array->name = path_of("%s: %s", path, dataset);
        return find_shape(array, error);
    }
    return FAIL(error, STATUS_BAD_INPUT, "%s: %s%.200s; the fields of this checkpoint are %s", path,
                dataset ? "no field " : "say which dataset to read", dataset ? dataset : "",
                names.text);
}

static Status start(H5Array *array, const char *path, const char *dataset, Error *error)
{
    array->dataset = H5I_INVALID_HID;
    TRY(h5_open(path, &array->file, error));
    if (holds_cells(array->file) && !has_other_array(array->file, dataset))
        return open_member(array, path, dataset, error);
    if (dataset)
        return open_dataset(array, path, dataset, error);
    const ArrayList arrays = list_arrays(array->file);
    if (arrays.candidates != 1)
        return refuse(array->file, path, "say which dataset to read", "", error);
    return open_dataset(array, path, arrays.candidate, error);
}

Status h5_array_open(const char *path, const char *dataset, H5Array **array, Error *error)
{
    H5Array *opened = allocate(1, sizeof *opened, error);
    const Status status = opened ? start(opened, path, dataset, error) : STATUS_FAILED;
    *array = status ? NULL : opened;
    if (status)
        h5_array_close(opened);
    return status;
}

void h5_array_close(H5Array *array)
{
    if (!array)
        return;
    h5_close(array->dataset);
    h5_close(array->file);
    free(array);
}

const Shape *h5_array_shape(const H5Array *array)
{
    return &array->shape;
}

const char *h5_array_name(const H5Array *array)
{
    return array->name.text;
}

Status h5_array_axes(const H5Array *array, ArrayAxes *axes, Error *error)
{
    *axes = array_axes_unnamed(&array->shape);
    return h5_axes_find(array->dataset, array->member, axes, error)
               ? error_context(error, "%s", array->name.text)
               : STATUS_OK;
}

/* Selects the slab in `in_file`, and returns its space in memory. */
static hid_t select_slab(const H5Array *array, const Slab *slab, hid_t in_file)
{
    const int axes = array->shape.axes;
    hsize_t first[MOST_AXES], count[MOST_AXES];
    for (int axis = 0; axis < axes; axis++) {
        first[axis] = (hsize_t)slab->start[axis];
        count[axis] = (hsize_t)slab->count[axis];
    }
    if (axes > 0 && H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first, NULL, count, NULL) < 0)
        return H5I_INVALID_HID;
    return H5Screate_simple(axes, count, NULL);
}

static Status read_failure(const H5Array *array, Error *error)
{
    char cause[H5_CAUSE];
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: cannot be read (%s); it is damaged, or packed with a filter other than gzip",
                array->name.text, h5_cause(cause));
}

Status h5_array_read_doubles(H5Array *array, const Slab *slab, double *values, Error *error)
{
    AUTO_HID hid_t in_file = H5Dget_space(array->dataset);
    AUTO_HID hid_t in_memory = select_slab(array, slab, in_file);
    if ((*array->member
             ? h5_read_member(array->dataset, array->member, in_memory, in_file, values)
             : h5_read_decoded(array->dataset, &array->encoding, in_memory, in_file, values)) < 0)
        return read_failure(array, error);
    return STATUS_OK;
}

Status h5_array_read(H5Array *array, const Slab *slab, float *values, Error *error)
{
    AUTO_HID hid_t in_file = H5Dget_space(array->dataset);
    AUTO_HID hid_t in_memory = select_slab(array, slab, in_file);
    if (!array->encoding.needed && !*array->member)
        return H5Dread(array->dataset, H5T_NATIVE_FLOAT, in_memory, in_file, H5P_DEFAULT, values) <
                       0
                   ? read_failure(array, error)
                   : STATUS_OK;
    const int64_t count = H5Sget_simple_extent_npoints(in_memory);
    AUTO_FREE double *decoded = allocate((size_t)count, sizeof *decoded, error);
    TRY(decoded ? h5_array_read_doubles(array, slab, decoded, error) : STATUS_FAILED);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)decoded[i];
    return STATUS_OK;
}

typedef struct Visitor {
    H5Visit *visit;
    void *context;
    Error *error;
} Visitor;

static bool is_empty(hid_t dataset)
{
    AUTO_HID hid_t space = H5Dget_space(dataset);
    return H5Sget_simple_extent_npoints(space) == 0;
}

static bool holds_measurements(hid_t dataset)
{
    return class_of(dataset) == H5T_FLOAT || H5Aexists(dataset, "scale_factor") > 0;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    const Visitor *visitor = context;
    const hid_t dataset = open_if_array(root, name, link);
    const bool filled = dataset >= 0 && !is_empty(dataset);
    const H5Content content = !filled || h5_is_coordinate(dataset, name) ? H5_COORDINATES
                              : holds_measurements(dataset)              ? H5_MEASUREMENTS
                                                                         : H5_INTEGERS;
    h5_close(dataset); /* while it is open, opening it again cannot set its chunk cache */
    if (!filled || is_grid(root, name) || is_second_name(root, name))
        return 0;
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "/%s", name);
    return (herr_t)visitor->visit(visitor->context, path, content, visitor->error);
}

Status h5_array_each(const char *path, H5Visit *visit, void *context, Error *error)
{
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(h5_open(path, &file, error));
    const herr_t outcome =
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &(Visitor){visit, context, error});
    if (outcome < 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: its list of datasets is damaged", path);
    return (Status)outcome;
}

/* ---- Writing ---- */

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *about, void *to)
{
    (void)about;
    AUTO_HID hid_t old = H5Aopen(from, name, H5P_DEFAULT), stored = H5Aget_type(old);
    AUTO_HID hid_t type = H5Tcopy(stored), space = H5Aget_space(old);
    AUTO_FREE void *bytes =
        calloc((size_t)H5Sget_simple_extent_npoints(space) + 1, H5Tget_size(type));
    AUTO_HID hid_t made = H5Acreate2(*(hid_t *)to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (!bytes || H5Aread(old, type, bytes) < 0 || H5Awrite(made, type, bytes) < 0)
        return -1;
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, bytes);
    return 0;
}

static bool holds_own_floats(hid_t dataset)
{
    AUTO_HID hid_t creation = H5Dget_create_plist(dataset);
    return H5Pget_layout(creation) != H5D_VIRTUAL && H5Pget_external_count(creation) == 0 &&
           class_of(dataset) == H5T_FLOAT;
}

static bool member_holds_floats(const H5Array *array)
{
    AUTO_HID hid_t type = H5Dget_type(array->dataset);
    return H5Tget_member_class(type, (unsigned)H5Tget_member_index(type, array->member)) ==
           H5T_FLOAT;
}

static hid_t recreate(const H5Array *original, hid_t file, const char *dataset)
{
    hsize_t lengths[MOST_AXES];
    for (int axis = 0; axis < original->shape.axes; axis++)
        lengths[axis] = (hsize_t)original->shape.length[axis];
    AUTO_HID hid_t space = H5Screate_simple(original->shape.axes, lengths, NULL);
    if (H5Ldelete(file, dataset, H5P_DEFAULT) < 0)
        return H5I_INVALID_HID;
    hid_t made =
        H5Dcreate2(file, dataset, H5T_IEEE_F64LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    if (made >= 0 &&
        H5Aiterate2(original->dataset, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &made) < 0)
        made = H5I_INVALID_HID; /* it closes with the file */
    return made;
}

static Status write_failure(const char *name, Error *error)
{
    char cause[H5_CAUSE];
    return FAIL(error, STATUS_FAILED, "%s: could not write (%s)", name, h5_cause(cause));
}

/* A path through an external link leads out of the copy, to a file that must not change. */
static bool is_elsewhere(const H5Array *array)
{
    char name[2][LONGEST_PATH] = {"", ""};
    H5Fget_name(array->file, name[0], LONGEST_PATH);
    H5Fget_name(array->dataset, name[1], LONGEST_PATH);
    return strcmp(name[0], name[1]) != 0;
}

Status h5_array_replace(const H5Array *original, hid_t copy, const char *path, const char *dataset,
                        H5Array **array, Error *error)
{
    *array = NULL;
    if (is_elsewhere(original))
        return FAIL(error, STATUS_BAD_INPUT, "%s: is a link into another file; name that file",
                    original->name.text);
    if (*original->member && !member_holds_floats(original))
        return FAIL(error, STATUS_BAD_INPUT, "%s: holds integers, and cannot take filtered values",
                    original->name.text);
    H5Array *made = allocate(1, sizeof *made, error);
    if (!made)
        return STATUS_FAILED;
    *made = (H5Array){H5I_INVALID_HID, H5I_INVALID_HID, original->shape,
                      path_of("%s: %s", path, dataset)};
    memcpy(made->member, original->member, STATE_NAME);
    made->dataset = *made->member                         ? open_cached(copy, "cells")
                    : holds_own_floats(original->dataset) ? open_cached(copy, dataset)
                                                          : recreate(original, copy, dataset);
    if (made->dataset >= 0) {
        if (original->encoding.needed)
            h5_encoding_remove(made->dataset);
        *array = made;
        return STATUS_OK;
    }
    const Status status = write_failure(made->name.text, error);
    h5_array_close(made);
    return status;
}

Status h5_array_write(H5Array *array, const Slab *slab, const double *values, Error *error)
{
    AUTO_HID hid_t in_file = H5Dget_space(array->dataset);
    AUTO_HID hid_t in_memory = select_slab(array, slab, in_file);
    AUTO_HID hid_t type = *array->member ? h5_member_type(array->member, H5T_NATIVE_DOUBLE)
                                         : H5Tcopy(H5T_NATIVE_DOUBLE);
    if (H5Dwrite(array->dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0)
        return write_failure(array->name.text, error);
    return STATUS_OK;
}

Status h5_array_flush(H5Array *array, Error *error)
{
    return H5Dflush(array->dataset) < 0 ? write_failure(array->name.text, error) : STATUS_OK;
}
