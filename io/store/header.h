/* Lays out an HDF5 file in memory, with space for arrays that are later written straight to disk.
 *
 * HDF5 never touches the disk here, because it does not recover from a failed write. So a full
 * disk is one plain error from pwrite. All its structures come before the first array, so that
 * only they are ever in memory, and the same content always gives the same bytes.
 *
 * Between header_begin and header_end nothing returns a status: the first failure is kept. */
#pragma once

#include "io/store/state.h"

typedef struct Header {
    Seal seal;   /* complete but for `body`, the checksum of the arrays */
    char *bytes; /* seal.header_bytes of them, for free() */
    /* The rest is private. */
    hid_t file;
    size_t image_bytes;
    char failure[H5_CAUSE];
} Header;

/* Starts with the root attributes that state_open reads. `header` must not move until the end. A
 * checkpoint may have `more_arrays` after its cells. */
void header_begin(Header *header, const State *state, int more_arrays);
void header_begin_bare(Header *header, int arrays); /* with none, for a file that is not a state */
Status header_end(Header *header, Error *error);

/* Returns the result of an HDF5 call, and records a failure for header_end to report. */
hid_t header_check(Header *header, hid_t result);

/* A creation property list of the given class that records no timestamps, for h5_close. */
hid_t header_list(hid_t class);

void header_group(Header *header, const char *path);
void header_link(Header *header, const char *path, const char *second_name);

/* Attributes of the object at `owner`. A `count` of 0 gives a scalar. */
void header_attribute(Header *header, const char *owner, const char *name, hid_t type, int count,
                      const void *values);
void header_text(Header *header, const char *owner, const char *name, const char *text);

/* A number besides step and time, kept as a root attribute. */
typedef struct Scalar {
    const char *name; /* NULL ends a list */
    int64_t *integer; /* set either this or `real` */
    double *real;
    bool optional; /* a file may lack it, and then it is left as it is */
} Scalar;

static inline hid_t scalar_type(const Scalar *scalar)
{
    return scalar->integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
}

static inline void *scalar_value(const Scalar *scalar)
{
    return scalar->integer ? (void *)scalar->integer : (void *)scalar->real;
}

void header_scalars(Header *header, const Scalar *scalars); /* accepts NULL */

/* Gives a dataset the attribute `staggered` of the `count` fields that it holds, if any has one. */
void header_staggering(Header *header, const char *path, const StateField *fields, int count);

/* A dataset whose values, zeros for NULL, are part of the header. These come before any array. */
void header_dataset(Header *header, const char *path, hid_t type, int count, const void *values);

/* Adds an array to the end of the body, and returns its offset in the file. */
int64_t header_array(Header *header, const char *path, hid_t type, int rank, const hsize_t *shape);
