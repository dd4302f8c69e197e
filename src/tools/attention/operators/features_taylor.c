/* Taylor features: weights 1 + s + s^2 / 2 >= 1/2, with s = scale q . k, normalised to sum 1.
 *
 * With the code y = (1, x), the features are the products y_i y_j for i <= j: the moments of order
 * 0, 1 and 2. In s^2 / 2 a mixed product occurs twice and a square once, so a query's squares are
 * halved. */
#include "kernels/base/bits.h"
#include "src/tools/attention/operators/features.h"

static int count(int dim)
{
    return (dim + 1) * (dim + 2) / 2;
}

static int code_rows(int dim)
{
    return dim + 1;
}

VECTORISED static void encode(Matrix x, float scale, Matrix table, Matrix code)
{
    (void)table;
    for (int p = 0; p < x.columns; p++)
        code.data[p] = 1;
    for (int i = 0; i < x.rows; i++) {
        const float *from = matrix_row(x, i);
        float *to = matrix_row(code, i + 1);
        for (int p = 0; p < x.columns; p++)
            to[p] = scale * from[p];
    }
}

/* The product of two codes is 1 + s. */
VECTORISED static void weigh(float *products, int length)
{
    for (int p = 0; p < length; p++)
        products[p] = 0.5F * products[p] * products[p] + 0.5F;
}

VECTORISED static Matrix expand(Matrix code, int first, bool query, Matrix buffer)
{
    int i = 0, j = first;
    while (j >= code.rows)
        j -= code.rows - ++i;
    for (int feature = 0; feature < buffer.rows; feature++) {
        const float *restrict a = matrix_row(code, i), *restrict b = matrix_row(code, j);
        float *restrict to = matrix_row(buffer, feature);
        const float share = query && i == j && i > 0 ? 0.5F : 1;
        for (int p = 0; p < code.columns; p++)
            to[p] = share * a[p] * b[p];
        if (++j == code.rows)
            j = ++i;
    }
    return buffer;
}

/* A query that has seen no key gives 0. A total that overflowed gives NaN, and so is noticed. */
VECTORISED static void finish(Matrix sums)
{
    float *restrict total = matrix_row(sums, sums.rows - 1);
    for (int p = 0; p < sums.columns; p++)
        total[p] = total[p] == 0 ? 0 : 1 / total[p] + 0 * total[p];
    for (int i = 0; i < sums.rows - 1; i++) {
        float *restrict row = matrix_row(sums, i);
        for (int p = 0; p < sums.columns; p++)
            row[p] *= total[p];
    }
}

const Features features_taylor = {.name = "taylor",
                                  .counts = true,
                                  .count = count,
                                  .code_rows = code_rows,
                                  .encode = encode,
                                  .weigh = weigh,
                                  .expand = expand,
                                  .finish = finish};
