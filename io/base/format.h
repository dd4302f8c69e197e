/* Tells whether a data file is CSV, .npy or HDF5, and refuses other well-known formats. */
#pragma once

#include "kernels/base/error.h"

typedef enum Format { FORMAT_UNKNOWN, FORMAT_CSV, FORMAT_NPY, FORMAT_HDF5 } Format;

Format format_by_name(const char *path);

/* Refuses, with its name and a remedy, a format that could be mistaken for one that is read. */
Status format_refuse_known(const char *path, Error *error);

/* The first bytes decide. The name counts only for a damaged file, or HDF5 with a user block. */
Status format_find(const char *path, Format *format, Error *error);
