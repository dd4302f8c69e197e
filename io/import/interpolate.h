/* Interpolation from data on a rectilinear grid to the centres of cells, one axis after another.
 * Messages name no file. */
#pragma once

#include "io/import/array_axes.h"
#include "kernels/base/box.h"
#include "kernels/base/error.h"

typedef struct Interpolation {
    const Grid *grid;
    ArrayAxis axis[3]; /* the data's, along x, y and z */
    bool wraps[3];
    bool keeps_detail; /* the caller may set this, for polynomials in place of straight lines */
} Interpolation;

/* Refuses data that does not cover the grid. An axis without coordinates is taken to divide the
 * box evenly. `snapshot` allows for the way that output.coarsen shifts the cells. `grid` and the
 * lists of coordinates, which must rise, are borrowed. */
Status interpolation_init(Interpolation *interpolation, const Grid *grid, const bool periodic[3],
                          const ArrayAxis axes[3], bool snapshot, Error *error);

/* Fills a dense array with the data in `box`. An index beyond an axis wraps round. */
typedef Status InterpolationRead(void *context, Box box, int64_t frame, double *values,
                                 Error *error);

/* Fills a dense array, in bounded memory. A cell's value does not depend on `box`. */
Status interpolate(const Interpolation *interpolation, InterpolationRead *read, void *context,
                   Box box, int64_t frame, double *values, Error *error);
