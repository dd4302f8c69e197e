/* The feature maps of linear attention. A map f is such that f(q) . f(k) is a position's weight.
 * Then sum_j (f(q) . f(k_j)) v_j = S f(q), with the state S = sum_j v_j f(k_j)^T.
 *
 * Matrices here have one column for each position, so that every loop vectorises along a row. */
#pragma once

#include "src/tools/attention/operators/blas.h"

#include <curlew/wave.h>

typedef struct Features {
    const char *name;
    bool counts;   /* values get a last row of ones, whose attention is the sum of the weights */
    bool even_dim; /* dim must be even */
    int (*count)(int dim);
    /* A table for `encode`, of count(dim) x dim. May be NULL. */
    void (*tabulate)(Matrix table);
    /* A position's code is the short vector from which its weights and features are computed. */
    int (*code_rows)(int dim);
    void (*encode)(Matrix x, float scale, Matrix table, Matrix code); /* may overwrite x */
    /* Turns products of a key's code and a query's into weights. May be NULL. */
    void (*weigh)(float *products, int count);
    /* Features `first` onwards: a view of `code`, or else computed into `buffer`. */
    Matrix (*expand)(Matrix code, int first, bool query, Matrix buffer);
    /* Turns weighted sums into outputs, in the first value_dim rows. */
    void (*finish)(Matrix sums);
} Features;

/* No matrix has more columns than this. */
enum { CHUNK = 256 };

extern const Features features_taylor, features_wave;
