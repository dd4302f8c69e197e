/* Solves many tridiagonal systems at once, in loops that vectorise across the systems. */
#include "src/solvers/tridiagonal.h"

#include <float.h>
#include <string.h>

void tridiagonal_factorise(Tridiagonal *t, int64_t column, double shift)
{
    double *factor = t->factor + column;
    if (!t->cyclic) {
        factor[0] = shift == 0;
        for (int64_t j = 1; j < t->rows; j++)
            factor[j * t->count] = 1 / (2 + shift - factor[(j - 1) * t->count]);
    } else if (shift == 0) {
        t->has_means = true;
    } else {
        const double r = *factor = 1 / (1 + shift / 2 + sqrt(shift + shift * shift / 4));
        const double range = log(DBL_EPSILON / 64) / log(r);
        t->wrap[column] = 1 / (1 - pow(r, (double)t->rows));
        for (int64_t j = 0; j < t->rows && (double)j <= range; j++)
            t->reached[j] = column + 1;
    }
}

Columns tridiagonal_columns(const Tridiagonal *t, int64_t lo, int64_t hi)
{
    const bool has_means = t->has_means && lo == 0 && hi > lo;
    return (Columns){lo + has_means, hi, has_means};
}

static double *row_of(const Tridiagonal *t, double *array, int64_t j)
{
    return array + j * t->count;
}

/* Leaves y in row j. `f` may be that row. */
ALSO_AVX2 void tridiagonal_forward(const Tridiagonal *t, Columns c, int64_t j, const double *f)
{
    double *y = row_of(t, t->values, j), *carry = t->carry;
    const double *factor = row_of(t, t->factor, t->cyclic ? 0 : j);
    if (j == 0)
        memset(carry + c.lo, 0, (size_t)(c.hi - c.lo) * sizeof *carry);
    if (c.has_means)
        y[0] = f[0];
    if (t->cyclic) {
        CURLEW_INDEPENDENT
        for (int64_t k = c.lo; k < c.hi; k++)
            y[k] = carry[k] = f[k] + factor[k] * carry[k];
    } else {
        CURLEW_INDEPENDENT
        for (int64_t k = c.lo; k < c.hi; k++)
            y[k] = carry[k] = factor[k] * (f[k] + carry[k]);
    }
}

/* `x` may be row j. */
ALSO_AVX2 void tridiagonal_backward(const Tridiagonal *t, Columns c, int64_t j, double *x)
{
    const double *y = row_of(t, t->values, j);
    const double *factor = row_of(t, t->factor, t->cyclic ? 0 : j);
    double *carry = t->carry;
    if (c.has_means)
        x[0] = y[0];
    if (t->cyclic) {
        CURLEW_INDEPENDENT
        for (int64_t k = c.lo; k < c.hi; k++)
            x[k] = carry[k] = factor[k] * (y[k] + carry[k]);
    } else {
        CURLEW_INDEPENDENT
        for (int64_t k = c.lo; k < c.hi; k++)
            x[k] = carry[k] = y[k] + factor[k] * carry[k];
    }
}

/* Adds to y what comes round the end, and finds the same for x. Only small shifts carry far. */
ALSO_AVX2 static void close_cycle(const Tridiagonal *t, Columns c)
{
    const double *restrict r = t->factor;
    double *restrict carry = t->carry;
    for (int64_t k = c.lo; k < c.hi; k++)
        carry[k] *= t->wrap[k];
    for (int64_t j = 0; j < t->rows; j++) {
        double *restrict y = row_of(t, t->values, j);
        for (int64_t k = c.lo, end = min64(c.hi, t->reached[j]); k < end; k++) {
            carry[k] *= r[k];
            y[k] += carry[k];
        }
    }
    memset(carry + c.lo, 0, (size_t)(c.hi - c.lo) * sizeof *carry);
    for (int64_t j = t->rows - 1; j >= 0; j--) {
        const double *restrict y = row_of(t, t->values, j);
        for (int64_t k = c.lo, end = min64(c.hi, t->reached[j]); k < end; k++)
            carry[k] = r[k] * (y[k] + carry[k]);
    }
    for (int64_t k = c.lo; k < c.hi; k++)
        carry[k] *= t->wrap[k];
}

static void remove_mean(double *x, int64_t count, ptrdiff_t stride)
{
    double sum = 0;
    for (int64_t j = 0; j < count; j++)
        sum += x[j * stride];
    for (int64_t j = 0; j < count; j++)
        x[j * stride] -= sum / (double)count;
}

/* The cyclic column of row means has r = 1, and is solved only up to constants. */
static void solve_means(double *x, int64_t count, ptrdiff_t stride)
{
    remove_mean(x, count, stride);
    for (int64_t j = 1; j < count; j++)
        x[j * stride] += x[(j - 1) * stride];
    remove_mean(x, count, stride);
    for (int64_t j = count - 2; j >= 0; j--)
        x[j * stride] += x[(j + 1) * stride];
    remove_mean(x, count, stride);
}

void tridiagonal_turn(const Tridiagonal *t, Columns c)
{
    if (c.has_means)
        solve_means(t->values, t->rows, t->count);
    if (t->cyclic)
        close_cycle(t, c);
    else
        memset(t->carry + c.lo, 0, (size_t)(c.hi - c.lo) * sizeof *t->carry);
}

void tridiagonal_solve(const Tridiagonal *t, Columns c)
{
    for (int64_t j = 0; j < t->rows; j++)
        tridiagonal_forward(t, c, j, row_of(t, t->values, j));
    tridiagonal_turn(t, c);
    for (int64_t j = t->rows - 1; j >= 0; j--)
        tridiagonal_backward(t, c, j, row_of(t, t->values, j));
}
