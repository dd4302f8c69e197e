/* Reads and writes blocks of a numeric dataset in any HDF5 file. Packed values are unpacked, and
 * missing ones are NaN, by the conventions of NetCDF. Messages name the file. */
#pragma once

#include "io/base/h5.h"
#include "io/import/array_axes.h"

typedef struct H5Array H5Array;

/* Without a `dataset`, the file must hold just one numeric array, coordinates aside. A field of a
 * checkpoint is the dataset "cells/NAME". */
Status h5_array_open(const char *path, const char *dataset, H5Array **array, Error *error);
void h5_array_close(H5Array *array); /* accepts NULL */

const Shape *h5_array_shape(const H5Array *array);
const char *h5_array_name(const H5Array *array); /* "a.h5: /u" */

/* The caller frees `axes` with array_axes_free, even after a failure. */
Status h5_array_axes(const H5Array *array, ArrayAxes *axes, Error *error);

/* Fills a dense array, last axis fastest. */
Status h5_array_read(H5Array *array, const Slab *slab, float *values, Error *error);
Status h5_array_read_doubles(H5Array *array, const Slab *slab, double *values, Error *error);

/* Calls `visit` for each numeric array, until one call fails. Empty ones, a snapshot's /grid and
 * /edges, and /VTKHDF with its views of the fields, are left out. */
typedef enum H5Content {
    H5_MEASUREMENTS, /* floats, or integers that pack them */
    H5_INTEGERS,
    H5_COORDINATES
} H5Content;
typedef Status H5Visit(void *context, const char *dataset, H5Content content, Error *error);
Status h5_array_each(const char *path, H5Visit *visit, void *context, Error *error);

/* Opens a dataset of `copy`, a copy of the file that is open for writing, to take new values. One
 * that cannot hold them, being of integers or stored in other files, is recreated with doubles.
 * It loses the attributes that packed its values or marked the missing ones. */
Status h5_array_replace(const H5Array *original, hid_t copy, const char *path, const char *dataset,
                        H5Array **array, Error *error);
Status h5_array_write(H5Array *array, const Slab *slab, const double *values, Error *error);
Status h5_array_flush(H5Array *array, Error *error);
