/* Reads blocks of a NumPy .npy file of floats, integers or booleans, and writes blocks of floats.
 * Messages about reading name no file. */
#pragma once

#include "io/base/shape.h"
#include "kernels/base/error.h"

#include <stdbool.h>

typedef struct Npy {
    int file;
    Shape shape;
    char kind; /* 'f', 'i', 'u' or 'b' */
    int size;  /* bytes an element */
    bool big_endian, fortran_order;
    int64_t data_at;
} Npy;

/* Checks that the file holds all that its header promises. On failure nothing is left to close. */
Status npy_open(const char *path, Npy *npy, Error *error);
void npy_close(Npy *npy);

/* `values` has the last axis fastest, whatever the order in the file. */
Status npy_read(const Npy *npy, const Slab *slab, double *values, Error *error);

/* Starts an array of floats of `size` bytes, 4 or 8, in an empty file that stays the caller's. */
Status npy_create(int file, const char *path, const Shape *shape, int size, Npy *npy, Error *error);
Status npy_write(const Npy *npy, const char *path, const Slab *slab, const double *values,
                 Error *error);
