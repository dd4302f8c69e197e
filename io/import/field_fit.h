/* Whether what a file holds fits a grid, and if so how. Messages name no file. */
#ifndef CURLEW_FIELD_FIT_H
#define CURLEW_FIELD_FIT_H

#include "io/import/array_axes.h"
#include "kernels/base/box.h"
#include "kernels/base/error.h"

enum { FIT_NONE = -1, FIT_FRAME = AXIS_TIME, FIT_DOUBTS = 900 };

typedef struct Fit {
    int64_t frames;
    int axes;
    int role[MOST_AXES]; /* of each axis of the array: an axis of the grid, or one of the above */
    bool reversed[MOST_AXES];
    char doubts[FIT_DOUBTS]; /* what the user should be warned of, or "" */
} Fit;

/* `fit` starts as zeros, but for its doubts. Axes of length 1 count for nothing, in the array and
 * in the grid. With `interpolate`, lengths need not match. The coordinates of each reversed axis
 * are turned round, so that they rise. */
Status fit_array(ArrayAxes *axes, const CurlewGrid *grid, bool interpolate, Fit *fit, Error *error);

/* The cell along axis `d` whose centre is at `x`, or -1. */
int64_t fit_cell_at(const CurlewGrid *grid, int d, double x);

void fit_doubt(Fit *fit, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A table is one column with a row for each cell, or has a row for each row of the grid. Gives
 * the shape of the array that its values are. */
Status fit_table(int64_t rows, int64_t width, const CurlewGrid *grid, Shape *shape, Error *error);

#endif
