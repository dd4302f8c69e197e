/* Accumulates and solves the normal equations of a fit, and derives its standard errors. */
#include "src/tools/calibrate/squares.h"

#include <math.h>

void squares_add(Squares *squares, int field, double residual, double size, const double *row)
{
    Sums *const both[] = {&squares->all, &squares->by_field[field]};
    for (int which = 0; which < 2; which++) {
        Sums *sums = both[which];
        sums->count++;
        sums->squares += residual * residual;
        sums->size += size * size;
        for (int i = 0; i < squares->unknowns; i++) {
            sums->gradient[i] += row[i] * residual;
            for (int j = 0; j < squares->unknowns; j++)
                sums->curvature[i][j] += row[i] * row[j];
        }
    }
}

bool squares_has_effect(const Squares *squares, int unknown)
{
    return sqrt(squares->all.curvature[unknown][unknown]) > squares->noise[unknown];
}

static bool is_free(const Squares *squares, int unknown)
{
    return !squares->held[unknown] && squares_has_effect(squares, unknown);
}

/* The inverse of J'J plus `diagonal` among the free unknowns, and zeros elsewhere. The matrix is
 * positive definite, so Gauss-Jordan elimination needs no pivoting. */
static void invert(const Squares *squares, const double *diagonal, Matrix inverse)
{
    const int n = squares->unknowns;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            inverse[i][j] = is_free(squares, i) && is_free(squares, j)
                                ? squares->all.curvature[i][j] + (i == j ? diagonal[i] : 0)
                                : 0;
    for (int k = 0; k < n; k++) {
        if (!is_free(squares, k))
            continue;
        const double pivot = inverse[k][k];
        inverse[k][k] = 1;
        for (int j = 0; j < n; j++)
            inverse[k][j] /= pivot;
        for (int i = 0; i < n; i++) {
            if (i == k)
                continue;
            const double factor = inverse[i][k];
            inverse[i][k] = 0;
            for (int j = 0; j < n; j++)
                inverse[i][j] -= factor * inverse[k][j];
        }
    }
}

static double solve(const Squares *squares, const double *diagonal, double limit,
                    double step[MAX_UNKNOWNS])
{
    const int n = squares->unknowns;
    const Sums *all = &squares->all;
    double longest = 1, predicted_fall = 0;
    Matrix inverse;
    invert(squares, diagonal, inverse);
    for (int i = 0; i < n; i++) {
        step[i] = 0;
        for (int j = 0; j < n; j++)
            step[i] -= inverse[i][j] * all->gradient[j];
        longest = fmax(longest, fabs(step[i]) / limit);
    }
    for (int i = 0; i < n; i++)
        step[i] /= longest;
    for (int i = 0; i < n; i++) {
        predicted_fall -= 2 * step[i] * all->gradient[i];
        for (int j = 0; j < n; j++)
            predicted_fall -= step[i] * all->curvature[i][j] * step[j];
    }
    return predicted_fall;
}

/* The gradient on the diagonal keeps an unknown with a weak effect from taking the whole step. It
 * fades as the fit converges. */
double squares_step(const Squares *squares, double damping, double step[MAX_UNKNOWNS])
{
    const Sums *all = &squares->all;
    double diagonal[MAX_UNKNOWNS] = {0};
    for (int i = 0; i < squares->unknowns; i++)
        diagonal[i] = damping * all->curvature[i][i] + (1 + damping) * fabs(all->gradient[i]);
    return solve(squares, diagonal, 1, step);
}

/* The diagonal keeps it from following rounding where unknowns are inseparable. */
double squares_full_step(const Squares *squares, double step[MAX_UNKNOWNS])
{
    const double share = squares->tolerances->least_share;
    double diagonal[MAX_UNKNOWNS] = {0};
    for (int i = 0; i < squares->unknowns; i++)
        diagonal[i] = share * share * squares->all.curvature[i][i];
    return solve(squares, diagonal, INFINITY, step);
}

/* 1 / inverse is the square of what the other columns leave unexplained of this one. */
static Verdict judge(const Squares *squares, int i, double inverse)
{
    if (!squares_has_effect(squares, i))
        return VERDICT_NO_EFFECT;
    if (squares->held[i])
        return VERDICT_ON_BOUND;
    const double least = fmax(squares->noise[i], squares->tolerances->least_share *
                                                     sqrt(squares->all.curvature[i][i]));
    return inverse * least * least < 1 ? VERDICT_FITTED : VERDICT_INSEPARABLE;
}

/* One entry of inverse (sum over fields of variance J'J) inverse. */
static double covariance(const Squares *squares, Matrix inverse, int i, int j)
{
    const int n = squares->unknowns;
    const double least = squares->tolerances->least_error;
    int64_t freedom = squares->all.count;
    for (int k = 0; k < n; k++)
        freedom -= is_free(squares, k);
    double sum = 0;
    for (const Sums *field = squares->by_field; field < squares->by_field + OBSERVABLES; field++)
        for (int k = 0; field->count > 0 && k < n; k++)
            for (int l = 0; l < n; l++)
                sum += inverse[i][k] * field->curvature[k][l] * inverse[l][j] *
                       fmax(field->squares, least * least * field->size) / (double)field->count;
    return freedom > 0 ? sum * (double)squares->all.count / (double)freedom : NAN;
}

Uncertainty squares_uncertainty(const Squares *squares)
{
    const int n = squares->unknowns;
    double ridge[MAX_UNKNOWNS] = {0};
    for (int i = 0; i < n; i++)
        ridge[i] = squares->tolerances->ridge * squares->all.curvature[i][i];
    Matrix inverse;
    invert(squares, ridge, inverse);
    Uncertainty found = {0};
    for (int i = 0; i < n; i++) {
        found.verdict[i] = judge(squares, i, inverse[i][i]);
        found.error[i] =
            found.verdict[i] == VERDICT_FITTED ? sqrt(covariance(squares, inverse, i, i)) : NAN;
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            found.correlation[i][j] =
                covariance(squares, inverse, i, j) / (found.error[i] * found.error[j]);
    double left[MAX_UNKNOWNS];
    squares_full_step(squares, left);
    for (int i = 0; i < n; i++)
        if (!isnan(found.error[i]))
            found.error[i] =
                fmax(found.error[i], fmax(squares->tolerances->least_error, fabs(left[i])));
    return found;
}
