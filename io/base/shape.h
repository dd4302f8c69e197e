/* Shapes and blocks of arrays with any number of axes. */
#pragma once

#include <stdint.h>

enum { MOST_AXES = 8 };

/* Slowest axis first, as in NumPy and HDF5. */
typedef struct Shape {
    int axes;
    int64_t length[MOST_AXES];
} Shape;

/* A block of an array: `count` elements from `start` along each axis. */
typedef struct Slab {
    int64_t start[MOST_AXES], count[MOST_AXES];
} Slab;
