/* The snapshot format: an HDF5 file with one array for each field in /fields, the cell centres in
 * /grid, and their edges in /edges. Links present the same arrays as a VTKHDF image, for ParaView,
 * and at the root as NetCDF variables. An image has even spacing, so a stretched grid is not
 * declared as one. An average over all axes has a grid of no dimensions. */
#pragma once

#include "io/store/header.h"

/* Where the arrays start in the file. Those of the axes and the edges hold f64. */
typedef struct SnapshotOffsets {
    int64_t axis[3], edges[3], field[STATE_FIELDS];
} SnapshotOffsets;

/* If state->vector, `component` gives the fields that make it up, or -1 for zero. */
Status snapshot_header(const State *state, const int component[3], const Scalar *scalars,
                       Header *header, SnapshotOffsets *offsets, Error *error);
