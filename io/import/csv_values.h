/* One column of a CSV file, or all of a bare table row after row, as a sequence of numbers that
 * can be read at any position. Reading forward is cheapest. */
#pragma once

#include "io/base/shape.h"
#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct CsvValues CsvValues;

typedef struct CsvExtent {
    int64_t rows, width; /* the width is 1 for a column */
    int64_t first_line, last_line;
    /* What may be the labels that pandas writes: 0, 1, 2, ... in the first row or column. Where it
     * writes both, the corner is empty. */
    bool label_row, label_column;
} CsvExtent;

/* Reads the file through, so that a bad cell is found now and by every rank alike. `path` is
 * borrowed. `*values` is for csv_values_close, also on failure. */
Status csv_values_open(const char *path, const char *column, CsvValues **values, Error *error);
void csv_values_close(CsvValues *values); /* accepts NULL */

CsvExtent csv_values_extent(const CsvValues *values);

/* Leaves the labels out of the sequence. The extent remains that of the file. */
void csv_values_skip_labels(CsvValues *values);

/* Puts them in `numbers`, from position `at`. */
Status csv_values_read(CsvValues *values, int64_t first, int64_t count, double *numbers, int64_t at,
                       Error *error);
