/* Builds the header of an HDF5 file in memory, with HDF5's core driver. */
#include "io/store/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What is set aside at the start of the file for HDF5's structures: STRUCTURE_BYTES for the first
 * FEW_FIELDS, and FIELD_BYTES for each other. Fields with the longest names take about half. */
enum { STRUCTURE_BYTES = 32 << 10, FEW_FIELDS = 12, FIELD_BYTES = 3 << 9 };

/* HDF5's core driver keeps the file in a buffer that these callbacks manage, and hands the buffer
 * over when the file is closed. H5Fget_file_image would need memory for the arrays too. */
static void *grow_image(void *image, size_t bytes, H5FD_file_image_op_t why, void *context)
{
    (void)why;
    void *grown = bytes <= LONGEST_HEADER ? realloc(image, bytes) : NULL;
    if (grown)
        ((Header *)context)->image_bytes = bytes;
    return grown;
}

static herr_t keep_image(void *image, H5FD_file_image_op_t why, void *context)
{
    (void)why;
    ((Header *)context)->bytes = image;
    return 0;
}

static void *share_context(void *context)
{
    return context;
}

static herr_t leave_context(void *context)
{
    (void)context;
    return 0;
}

hid_t header_check(Header *header, hid_t result)
{
    if (result < 0 && !header->failure[0])
        h5_cause(header->failure);
    return result;
}

hid_t header_list(hid_t class)
{
    const hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, 0);
    return list;
}

static void begin(Header *header, Seal seal, int fields)
{
    *header = (Header){.seal = seal};
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = grow_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_context,
                                             .udata_free = leave_context,
                                             .udata = header};
    AUTO_HID hid_t access = h5_access(), create = header_list(H5P_FILE_CREATE);
    H5Pset_fapl_core(access, SEAL_BYTES, 0);
    H5Pset_file_image_callbacks(access, &callbacks);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110);
    H5Pset_meta_block_size(
        access, (hsize_t)(STRUCTURE_BYTES + max64(0, fields - FEW_FIELDS) * FIELD_BYTES));
    H5Pset_small_data_block_size(access, 0); /* no gaps between arrays */
    H5Pset_userblock(create, (hsize_t)seal_length(&seal));
    /* The driver would load an existing file, so this is a name that cannot exist. */
    header->file =
        header_check(header, H5Fcreate("/dev/null/header", H5F_ACC_TRUNC, create, access));
}

void header_begin_bare(Header *header, int arrays)
{
    begin(header, (Seal){FILE_SNAPSHOT, 1}, arrays);
}

void header_begin(Header *header, const State *state, int more_arrays)
{
    const bool records = state->kind == FILE_CHECKPOINT && !state->pinn_cells;
    begin(header,
          (Seal){state->kind, records || more_arrays > 0 ? 2 : 1,
                 .cell_bytes = records ? state_cell_bytes(state) : (int)sizeof(PinnCell32)},
          state->fields + more_arrays);
    const Grid *grid = &state->grid;
    header_attribute(header, "/", "format_version", H5T_NATIVE_INT, 0, &header->seal.version);
    header_text(header, "/", "model", state->model);
    header_attribute(header, "/", "step", H5T_NATIVE_INT64, 0, &state->step);
    header_attribute(header, "/", "time", H5T_NATIVE_DOUBLE, 0, &state->time);
    if (grid->dims == 0)
        return;
    header_attribute(header, "/", "cells", H5T_NATIVE_INT64, grid->dims, grid->cells);
    header_attribute(header, "/", "lower", H5T_NATIVE_DOUBLE, grid->dims, grid->lower);
    header_attribute(header, "/", "spacing", H5T_NATIVE_DOUBLE, grid->dims, grid->spacing);
    if (strncmp(state->axes, "xyz", strlen(state->axes)) != 0)
        header_text(header, "/", "axes", state->axes);
    if (state->stretched)
        header_text(header, "/", "stretched", (char[]){state_axis(state, grid->dims - 1), '\0'});
    if (state->digest[0])
        header_text(header, "/", "digest", state->digest);
}

Status header_end(Header *header, Error *error)
{
    header_check(header, H5Fclose(header->file));
    AUTO_FREE char *image = header->bytes;
    const int64_t written = (int64_t)header->image_bytes, wanted = header->seal.header_bytes;
    header->bytes = NULL;
    if (header->failure[0] || !image || written >= wanted + SEAL_BYTES)
        return FAIL(error, STATUS_FAILED, "HDF5 could not lay out a %s: %s",
                    file_kind_name(header->seal.kind),
                    header->failure[0] ? header->failure : "its structures overflow the header");
    header->bytes = allocate((size_t)wanted, 1, error);
    if (header->bytes)
        memcpy(header->bytes, image, (size_t)min64(written, wanted));
    return header->bytes ? STATUS_OK : STATUS_FAILED;
}

void header_group(Header *header, const char *path)
{
    AUTO_HID hid_t list = header_list(H5P_GROUP_CREATE);
    h5_close(header_check(header, H5Gcreate2(header->file, path, H5P_DEFAULT, list, H5P_DEFAULT)));
}

void header_link(Header *header, const char *path, const char *second_name)
{
    header_check(header, H5Lcreate_hard(header->file, path, header->file, second_name, H5P_DEFAULT,
                                        H5P_DEFAULT));
}

static hid_t space_of(int count)
{
    const hsize_t length = (hsize_t)count;
    return count ? H5Screate_simple(1, &length, NULL) : H5Screate(H5S_SCALAR);
}

void header_attribute(Header *header, const char *owner, const char *name, hid_t type, int count,
                      const void *values)
{
    AUTO_HID hid_t object = H5Oopen(header->file, owner, H5P_DEFAULT), space = space_of(count);
    AUTO_HID hid_t attribute =
        header_check(header, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    header_check(header, H5Awrite(attribute, type, values));
}

void header_text(Header *header, const char *owner, const char *name, const char *text)
{
    AUTO_HID hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, text[0] ? strlen(text) : 1);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    header_attribute(header, owner, name, type, 0, text);
}

void header_scalars(Header *header, const Scalar *scalars)
{
    for (const Scalar *scalar = scalars; scalar && scalar->name; scalar++)
        header_attribute(header, "/", scalar->name, scalar_type(scalar), 0, scalar_value(scalar));
}

void header_staggering(Header *header, const char *path, const StateField *fields, int count)
{
    uint8_t axes[STATE_FIELDS], any = 0;
    for (int i = 0; i < count; i++)
        any |= axes[i] = fields[i].staggered;
    if (any)
        header_attribute(header, path, "staggered", H5T_NATIVE_UINT8, count, axes);
}

/* Closes `space`. */
static hid_t create_contiguous(Header *header, const char *path, hid_t type, hid_t space)
{
    AUTO_HID hid_t list = header_list(H5P_DATASET_CREATE);
    H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(list, H5D_FILL_TIME_NEVER);
    const hid_t set = header_check(
        header, H5Dcreate2(header->file, path, type, space, H5P_DEFAULT, list, H5P_DEFAULT));
    h5_close(space);
    return set;
}

void header_dataset(Header *header, const char *path, hid_t type, int count, const void *values)
{
    AUTO_HID hid_t set = create_contiguous(header, path, type, space_of(count));
    if (values)
        header_check(header, H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

int64_t header_array(Header *header, const char *path, hid_t type, int rank, const hsize_t *shape)
{
    AUTO_HID hid_t set = create_contiguous(header, path, type, H5Screate_simple(rank, shape, NULL));
    const int64_t offset = (int64_t)H5Dget_offset(set);
    Seal *seal = &header->seal;
    if (seal->bytes == 0)
        seal->header_bytes = seal->bytes = offset;
    if (offset != seal->bytes && !header->failure[0])
        snprintf(header->failure, H5_CAUSE, "%s does not follow the array before it", path);
    seal->bytes += (int64_t)H5Dget_storage_size(set);
    return offset;
}
