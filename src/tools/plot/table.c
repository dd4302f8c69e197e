/* Checks the shapes of datasets, and reads their rows as doubles. */
#include "src/tools/plot/table.h"

bool table_shape(hid_t place, const char *name, int rank, int64_t shape[2])
{
    AUTO_HID hid_t set = H5Dopen2(place, name, H5P_DEFAULT);
    AUTO_HID hid_t space = H5Dget_space(set), type = H5Dget_type(set);
    hsize_t found[H5S_MAX_RANK] = {0, 1};
    const bool fits = H5Sget_simple_extent_dims(space, found, NULL) == rank &&
                      H5Tget_class(type) == H5T_FLOAT && (double)found[0] * (double)found[1] < 1e15;
    shape[0] = (int64_t)found[0];
    shape[1] = (int64_t)found[1];
    return fits;
}

Status table_read_rows(hid_t place, const char *name, int64_t first, int64_t rows, double *values,
                       Error *error)
{
    AUTO_HID hid_t set = H5Dopen2(place, name, H5P_DEFAULT), stored = H5Dget_space(set);
    hsize_t start[2] = {(hsize_t)first}, count[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(stored, count, NULL);
    count[0] = (hsize_t)rows;
    AUTO_HID hid_t dense = H5Screate_simple(rank, count, NULL);
    char cause[H5_CAUSE];
    if (rows > 0 && (H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
                     H5Dread(set, H5T_NATIVE_DOUBLE, dense, stored, H5P_DEFAULT, values) < 0))
        return FAIL(error, STATUS_BAD_INPUT, "could not read %s: %s", name, h5_cause(cause));
    return STATUS_OK;
}

Status table_read(hid_t place, const char *name, int rank, int64_t shape[2], double **values,
                  Error *error)
{
    if (!table_shape(place, name, rank, shape))
        return FAIL(error, STATUS_BAD_INPUT, "has no %d-D dataset '%s' of real numbers", rank,
                    name);
    *values = allocate((size_t)(shape[0] * shape[1]), sizeof **values, error);
    return *values ? table_read_rows(place, name, 0, shape[0], *values, error) : STATUS_FAILED;
}
