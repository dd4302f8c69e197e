/* Makes an HDF5 file a NetCDF-4 file too, by naming the dimensions of its arrays. */
#pragma once

#include "io/store/header.h"

/* A dataset, with the coordinate of each dimension as a position in the list of variables. A
 * coordinate is its own dimension. */
typedef struct Variable {
    char path[2 * STATE_NAME];
    int rank, dimension[3];
} Variable;

/* HDF5 keeps lists of dimensions among the raw data, where they would follow the arrays. So call
 * the first of these before any array is added, and the second after the last, once for each group.
 */
void netcdf_reserve(Header *header, int variables);
void netcdf_name_dimensions(Header *header, const Variable *variables, int count);
