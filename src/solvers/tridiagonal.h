/* Many tridiagonal systems side by side, one in each column of an array:
 *
 *     (2 + shift) x[j] - x[j - 1] - x[j + 1] = f[j]
 *
 * Between walls, x is 0 in the first row and past the last, and the method is Gaussian
 * elimination. In a cyclic column, with r + 1/r = 2 + shift, it is the pair of recurrences
 * y[j] = f[j] + r y[j - 1] and x[j] = r (y[j] + x[j + 1]).
 *
 * Only the first column may have no shift. Between walls its first row is then free, with
 * x[0] - x[1] = f[0]. If it is cyclic, the means of its f and x are taken as 0. */
#pragma once

#include "kernels/base/box.h"

/* Compiles a function for AVX2 as well. That changes no bit: nothing is reordered or fused. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define ALSO_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ALSO_AVX2
#endif

/* The caller provides the arrays, as zeros. */
typedef struct Tridiagonal {
    int64_t count, rows; /* `count` is of the columns */
    bool cyclic, has_means;
    double *values;   /* [rows][count] */
    double *factor;   /* cyclic: r, [count]; else the inverse pivots, [rows][count] */
    double *wrap;     /* [count]: 1 / (1 - r^rows) */
    int64_t *reached; /* [rows]: in how many columns a value still matters that many rows on */
    double *carry;    /* [count] */
} Tridiagonal;

/* Call it with shifts that never fall, from the first column on. A column left out gives 0. */
void tridiagonal_factorise(Tridiagonal *t, int64_t column, double shift);

/* Columns that one thread works on. */
typedef struct Columns {
    int64_t lo, hi;
    bool has_means; /* the cyclic column with no shift goes with them, and is solved apart */
} Columns;

Columns tridiagonal_columns(const Tridiagonal *t, int64_t lo, int64_t hi);

/* Turns f into x, in `values`. */
void tridiagonal_solve(const Tridiagonal *t, Columns c);

/* The same a row at a time: forward through all the rows, a turn, and backward through them. */
void tridiagonal_forward(const Tridiagonal *t, Columns c, int64_t j, const double *f);
void tridiagonal_turn(const Tridiagonal *t, Columns c);
void tridiagonal_backward(const Tridiagonal *t, Columns c, int64_t j, double *x);
