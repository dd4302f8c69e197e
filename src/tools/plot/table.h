/* Reads HDF5 datasets of one or two axes, such as those of spectra.h5 and receivers.h5. */
#pragma once

#include "io/base/h5.h"

#include <stdbool.h>
#include <stdint.h>

/* False unless the dataset holds reals and has `rank` axes. With one axis, shape[1] is 1. */
bool table_shape(hid_t place, const char *name, int rank, int64_t shape[2]);

/* Reads `rows` whole rows from row `first` on. Messages name the dataset but not the file. */
Status table_read_rows(hid_t place, const char *name, int64_t first, int64_t rows, double *values,
                       Error *error);

/* Reads all of a dataset that has `rank` axes. `*values` is for free(), even after a failure. */
Status table_read(hid_t place, const char *name, int rank, int64_t shape[2], double **values,
                  Error *error);
