/* Matrix products, by any CBLAS with 32-bit indices. */
#pragma once

#include <stdbool.h>

/* Row-major: element (i, j) is data[i * pitch + j]. */
typedef struct Matrix {
    float *data;
    int rows, columns, pitch;
    bool transposed; /* a product takes its transpose */
} Matrix;

static inline float *matrix_row(Matrix matrix, int row)
{
    return matrix.data + (long)row * matrix.pitch;
}

static inline Matrix matrix_columns(Matrix matrix, int first, int count)
{
    return (Matrix){matrix.data + first, matrix.rows, count, matrix.pitch};
}

static inline Matrix matrix_transpose(Matrix matrix)
{
    matrix.transposed = true;
    return matrix;
}

/* c = a b, or with `add` c += a b. Call it between the next two. */
void blas_multiply(Matrix a, Matrix b, bool add, Matrix c);

/* The products are too small to split, so threads take whole heads instead. Between these two
 * calls, BLIS and OpenBLAS use only the calling thread. The first returns `before`. */
int blas_use_one_thread(void);
void blas_restore_threads(int before);
