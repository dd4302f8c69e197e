/* How a dataset's stored numbers stand for its values, by the conventions of NetCDF (CF):
 * value = stored * scale_factor + add_offset, and a fill value or one out of range is NaN. */
#pragma once

#include "io/base/h5.h"
#include "io/base/shape.h"

#include <stdbool.h>

enum { H5_MOST_MISSING = 64 };

typedef struct H5Encoding {
    bool needed; /* false if the stored numbers are the values */
    double scale, offset;
    double wrap;      /* added to a negative integer that is meant as unsigned, or 0 */
    double low, high; /* the valid range; these and `missing` are as stored, after `wrap` */
    int missing_count;
    double missing[H5_MOST_MISSING + 1];
} H5Encoding;

/* The message names no file. */
Status h5_encoding_find(hid_t dataset, H5Encoding *encoding, Error *error);

/* H5Dread into a dense array of the shape of `in_memory`. On failure, h5_cause has the cause. */
herr_t h5_read_decoded(hid_t dataset, const H5Encoding *encoding, hid_t in_memory, hid_t in_file,
                       double *values);

/* The same for one member of a compound, which has no encoding. */
herr_t h5_read_member(hid_t dataset, const char *member, hid_t in_memory, hid_t in_file,
                      double *values);

/* A compound of that member alone, for h5_close. */
hid_t h5_member_type(const char *member, hid_t type);

/* Removes the attributes of an encoding, from a dataset that is to hold the values themselves. */
void h5_encoding_remove(hid_t dataset);
