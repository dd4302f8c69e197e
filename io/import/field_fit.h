/* Decides which axis of an array in a file is x, y, z or the frame number, and which run backwards,
 * or refuses an array that does not fit the grid. Messages name no file. */
#pragma once

#include "io/import/array_axes.h"
#include "kernels/base/box.h"
#include "kernels/base/error.h"

enum { FIT_NONE = -1, FIT_FRAME = AXIS_TIME, FIT_WARNINGS = 900 };

typedef struct Fit {
    int64_t frames;
    int axes;
    int role[MOST_AXES]; /* of each axis of the array: an axis of the grid, or one of the above */
    bool reversed[MOST_AXES];
    char warnings[FIT_WARNINGS]; /* what the user should be warned of, or "" */
} Fit;

/* Sets all of `fit`, and adds to its warnings. Axes of length 1 are ignored, in the array and
 * in the grid. With `interpolate`, lengths need not match. The coordinates of each reversed axis
 * are reordered, so that they rise. */
Status fit_array(ArrayAxes *axes, const Grid *grid, bool interpolate, Fit *fit, Error *error);

/* The cell along axis `d` whose centre is at `x`, or -1. */
int64_t fit_cell_at(const Grid *grid, int d, double x);

void fit_warn(Fit *fit, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A table is one column with a row for each cell, or has a row for each row of the grid. Gives
 * the shape of the array that its values are. */
Status fit_table(int64_t rows, int64_t width, const Grid *grid, Shape *shape, Error *error);
