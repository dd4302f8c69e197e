/* The checkpoint format: an HDF5 file with the grid, step and time as root attributes, the resolved
 * deck in /deck, and every cell in /cells. This builds and reads all but the cells, which the
 * workers write and read directly.
 *
 * Format 1 is for a state with `pinn_cells`. The members of /cells are named after the words of
 * PinnCell32. In format 2 the members are the fields themselves, packed in order, and the attribute
 * `precision` is "single" or "double". In both, the attribute `words` has the model's names.
 *
 * The running sums of averages follow the cells, as /sums/NAME. They make the format 2, whatever
 * the cells are. */
#pragma once

#include "io/store/header.h"

/* The header's length does not depend on the value of state->digest. `sums` is NULL, or has the
 * names and the grid of the averages. */
Status checkpoint_header(const State *state, const Scalar *scalars, const char *deck,
                         const State *sums, Header *header, Error *error);

/* Checks the seal, and reads all but the cells. `*deck` is for free(). Fails as seal_read does. */
Status checkpoint_read(const char *path, Seal *seal, State *state, const Scalar *scalars,
                       char **deck, Error *error);
