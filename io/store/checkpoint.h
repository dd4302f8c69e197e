/* The checkpoint format: an HDF5 file with the grid, step and time as root attributes, the resolved
 * deck in /deck, and every cell in /cells. This builds and reads all but the cells, which the
 * workers write and read directly.
 *
 * Format 1 is for a state with `pinn_cells`. The members of /cells are named after the words of
 * PinnCell32. In format 2 the members are the fields themselves, packed in order, and the attribute
 * `precision` is "single" or "double". In both, the attribute `words` has the model's names. */
#pragma once

#include "io/store/header.h"

/* A number that the run needs besides step and time, kept as a root attribute. */
typedef struct Scalar {
    const char *name; /* NULL ends a list */
    int64_t *integer; /* set either this or `real` */
    double *real;
    bool optional; /* a checkpoint may lack it, and then it is left as it is */
} Scalar;

/* The header's length does not depend on the value of state->digest. */
Status checkpoint_header(const State *state, const Scalar *scalars, const char *deck,
                         Header *header, Error *error);

/* Checks the seal, and reads all but the cells. `*deck` is for free(). Fails as seal_read does. */
Status checkpoint_read(const char *path, Seal *seal, State *state, const Scalar *scalars,
                       char **deck, Error *error);
