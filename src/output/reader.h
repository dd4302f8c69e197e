/* Reads each shard's part of an array in a file, with few and long reads. */
#pragma once

#include "src/output/output.h"

/* An array over every cell of the grid, collapsed along the `dropped` axes. */
typedef struct StoredArray {
    const char *path;
    int64_t offset, size; /* of the array in the file, and of one value */
    /* Given `count` values that follow each other both in the shard, from its cell `first`, and in
     * the grid, from its cell `index`. */
    void (*take)(void *context, const char *values, int64_t first, int64_t count, int64_t index);
    void *context;
    AxisSet dropped;
} StoredArray;

/* Collective. If it fails, what was taken is undefined. */
Status reader_array(const Output *output, const StoredArray *array, Error *error);
