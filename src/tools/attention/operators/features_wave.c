/* The "wave" feature map of linear attention: f(x) = B R(P(x)), with a cubic P, a soft sign R
 * and a basis B of sinusoids. With the running sum S and o = max(S f(q), 0), the output is
 * o / sqrt(max(sum o^2, 1e-4) + 1e-6). A position is encoded as its features. */
#include "kernels/base/bits.h"
#include "src/tools/attention/operators/features.h"
#include "src/tools/attention/operators/pointwise.h"

enum { MODES = 64 };

static int count(int dim)
{
    (void)dim;
    return MODES;
}

/* Row m of B is the sines, then the cosines, of w_m j / h for j < h = dim / 2. */
static void tabulate(Matrix basis)
{
    const int half = basis.columns / 2;
    for (int m = 0; m < MODES; m++) {
        const double w = M_PI * (2.0 * m / (MODES - 1) - 1);
        for (int j = 0; j < half; j++) {
            matrix_row(basis, m)[j] = (float)sin(w * j / half);
            matrix_row(basis, m)[half + j] = (float)cos(w * j / half);
        }
    }
}

VECTORISED static void encode(Matrix x, float scale, Matrix basis, Matrix code)
{
    (void)scale;
    for (int i = 0; i < x.rows; i++) {
        float *row = matrix_row(x, i);
        for (int p = 0; p < x.columns; p++)
            row[p] = rectified(cubic(row[p]), 0.01F);
    }
    blas_multiply(basis, x, false, code);
}

static Matrix expand(Matrix code, int first, bool query, Matrix buffer)
{
    (void)query;
    return (Matrix){matrix_row(code, first), buffer.rows, code.columns, code.pitch};
}

/* A sum that overflowed downwards gives NaN, and so is noticed. */
VECTORISED static void finish(Matrix sums)
{
    double factor[CHUNK] = {0};
    for (int i = 0; i < sums.rows; i++) {
        float *row = matrix_row(sums, i);
        for (int p = 0; p < sums.columns; p++) {
            row[p] = at_least(row[p], 0) + 0 * row[p];
            factor[p] += (double)row[p] * row[p];
        }
    }
    for (int p = 0; p < sums.columns; p++)
        factor[p] = 1 / sqrt((factor[p] < 1e-4 ? 1e-4 : factor[p]) + 1e-6);
    for (int i = 0; i < sums.rows; i++) {
        float *row = matrix_row(sums, i);
        for (int p = 0; p < sums.columns; p++)
            row[p] = (float)(row[p] * factor[p]);
    }
}

const Features features_wave = {.name = "wave",
                                .even_dim = true,
                                .count = count,
                                .tabulate = tabulate,
                                .code_rows = count,
                                .encode = encode,
                                .expand = expand,
                                .finish = finish};
