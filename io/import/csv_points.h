/* Reads a CSV file that has a row for each grid point, in any order, and coordinate columns. */
#pragma once

#include "io/import/field.h"
#include "io/import/field_fit.h"

typedef struct CsvPoints {
    ArrayAxes axes; /* (frame, z, y, x), with rising coordinates; for array_axes_free */
    double *values; /* for free() */
} CsvPoints;

/* Gathers spec->column from a file of `rows` rows. `points` stays empty if the rows are to be taken
 * in their order: if there are no coordinates, if they are the grid's cells in order, or, with a
 * warning added to `fit`, if they seem to be something else and the number of rows `fits`. */
Status csv_points_read(const FieldSpec *spec, const Grid *grid, int64_t rows, bool fits,
                       CsvPoints *points, Fit *fit, Error *error);
