/* Writes a filtered copy of a CSV, .npy or HDF5 file, in memory that does not grow with its length.
 * What is not filtered is copied as it stands. */
#pragma once

#include "io/base/name_list.h"
#include "io/base/shape.h"
#include "src/tools/filter/filter.h"

typedef struct FilterSummary {
    const char *name; /* of a column or an array */
    const char *how;  /* such as "as 1 field of 64 x 64 samples"; NULL for a column */
    int64_t samples;
    FilterCount count[FILTER_MOST_STAGES];
    FilterWarning warning;
    const char *unlike_spikes; /* for a CSV column, from filter_unlike_spikes */
} FilterSummary;

typedef struct FilterJob {
    const char *in, *out; /* "-" is a standard stream */
    FilterChain chain;
    /* With commas between: CSV columns by name or number, HDF5 datasets, or the numbers of a .npy
     * table's columns. Numbers start at 1. NULL takes all that look like measurements. */
    const char *columns;
    const char *along; /* the axes of an array, from 0, or "all"; NULL goes by the shape */
    void (*report)(void *context, const FilterSummary *summary); /* for each column or array */
    void *context;
    /* Results, set by filter_file. */
    NameList passed;        /* what was left as it is */
    bool numbers_as_header; /* a CSV file's first row of numbers was taken for one */
} FilterJob;

/* A regular file appears whole or not at all. */
Status filter_file(FilterJob *job, Error *error);

/* ---- Called by filter_file, one for each format ---- */

Status filter_csv(FilterJob *job, FILE *out, Error *error);
Status filter_npy(FilterJob *job, int out, Error *error);
Status filter_hdf5(FilterJob *job, FILE *out, const char *out_path, Error *error);

/* An array in a .npy or HDF5 file, and how to read and write its blocks. */
typedef struct FilterArray {
    const char *name, *label; /* in messages, and in the summary */
    Shape shape;
    const char *columns; /* of a table, or NULL */
    Status (*read)(void *context, const Slab *slab, double *values, Error *error);
    Status (*write)(void *context, const Slab *slab, const double *values, Error *error);
    void *context;
} FilterArray;

Status filter_array(FilterJob *job, const FilterArray *array, Error *error);
