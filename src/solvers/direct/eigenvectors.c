/* The QL iteration with implicit shifts, on the symmetric form of a line's operator. It is written
 * out, since the bits of LAPACK's depend on the BLAS, its threads and the alignment. */
#include "src/solvers/direct/eigenvectors.h"

#include "src/solvers/direct/lanes.h"

#include <float.h>
#include <stdlib.h>

enum { MOST_ITERATIONS = 100 }; /* for one eigenvalue, which needs two or three */

typedef struct Symmetric {
    int64_t n;
    double *diagonal, *beside; /* beside[j] joins j and j + 1 */
    double *vectors;
} Symmetric;

WIDE static void rotate_rows(double *restrict a, double *restrict b, int64_t n, double c, double s)
{
    for (int64_t i = 0; i < n; i++) {
        const double old = b[i];
        b[i] = s * a[i] + c * old;
        a[i] = c * a[i] - s * old;
    }
}

/* One step on the rows lo to hi, with Wilkinson's shift. */
static void iterate(const Symmetric *m, int64_t lo, int64_t hi)
{
    double *d = m->diagonal, *e = m->beside;
    const double gap = (d[lo + 1] - d[lo]) / (2 * e[lo]);
    double g = d[hi] - d[lo] + e[lo] / (gap + copysign(hypot(gap, 1), gap));
    double s = 1, c = 1, moved = 0;
    for (int64_t j = hi - 1; j >= lo; j--) {
        const double f = s * e[j], b = c * e[j], r = hypot(f, g);
        e[j + 1] = r;
        s = r == 0 ? 0 : f / r;
        c = r == 0 ? 1 : g / r;
        const double below = d[j + 1] - moved, t = (d[j] - below) * s + 2 * c * b;
        moved = s * t;
        d[j + 1] = below + moved;
        g = c * t - b;
        rotate_rows(m->vectors + j * m->n, m->vectors + (j + 1) * m->n, m->n, c, s);
    }
    d[lo] -= moved;
    e[lo] = g;
    e[hi] = 0;
}

/* The last row that is still joined to row `lo`. */
static int64_t end_of_block(const Symmetric *m, int64_t lo)
{
    const double *d = m->diagonal;
    while (lo + 1 < m->n && fabs(m->beside[lo]) > DBL_EPSILON * (fabs(d[lo]) + fabs(d[lo + 1])))
        lo++;
    return lo;
}

/* The product of a and A b. From differences, it is precise even where it is small. */
static double energy(const double *g, int64_t n, const double *a, const double *b)
{
    double sum = g[0] * a[0] * b[0] + g[n] * a[n - 1] * b[n - 1];
    for (int64_t j = 1; j < n; j++)
        sum += g[j] * (a[j] - a[j - 1]) * (b[j] - b[j - 1]);
    return sum;
}

/* The iteration's errors are in proportion to the largest eigenvalue, so on a strongly stretched
 * line it mixes the smoothest modes. Jacobi's rotations part them again. */
static void polish(const Symmetric *m, const double *g, Heartbeat *heartbeat)
{
    const int64_t n = m->n;
    double *values = m->diagonal, smooth = 0;
    for (int64_t i = 0; i < n; i++) {
        values[i] = energy(g, n, m->vectors + i * n, m->vectors + i * n);
        smooth = fmax(smooth, 1e-3 * values[i]);
    }
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i && values[i] < smooth; j++) {
            double *a = m->vectors + i * n, *b = m->vectors + j * n;
            const double coupling = values[j] < smooth ? energy(g, n, a, b) : 0;
            const double angle =
                coupling == 0 ? 0 : atan(2 * coupling / (values[j] - values[i])) / 2;
            if (angle != 0)
                rotate_rows(a, b, n, cos(angle), sin(angle));
        }
        heartbeat_beat(heartbeat);
    }
    for (int64_t i = 0; i < n; i++)
        values[i] = energy(g, n, m->vectors + i * n, m->vectors + i * n);
}

Status line_eigenvectors(const Line *line, Heartbeat *heartbeat, double *values, double *vectors,
                         Error *error)
{
    const int64_t n = line->count;
    AUTO_FREE double *beside = allocate(2 * (size_t)n + 1, sizeof *beside, error);
    if (!beside)
        return error->status;
    double *g = beside + n;
    for (int64_t j = 0; j <= n; j++)
        g[j] = line_conductance(line, j);
    for (int64_t j = 0; j < n; j++) {
        const double w = line_weight(line, j);
        values[j] = (g[j] + g[j + 1]) / w;
        beside[j] = -g[j + 1] / sqrt(w * line_weight(line, j + 1));
        vectors[j * n + j] = 1 / sqrt(w);
    }
    const Symmetric matrix = {n, values, beside, vectors};
    for (int64_t j = 0; j < n; j++) {
        for (int i = 0; end_of_block(&matrix, j) > j; i++) {
            if (i == MOST_ITERATIONS)
                return FAIL(error, STATUS_FAILED, "the eigenvalues of an axis did not converge");
            iterate(&matrix, j, end_of_block(&matrix, j));
        }
        heartbeat_beat(heartbeat);
    }
    for (int round = 0; round < 2; round++)
        polish(&matrix, g, heartbeat);
    int64_t least = 0;
    for (int64_t j = 0; j < n; j++)
        least = values[j] < values[least] ? j : least;
    if (line_is_closed(line))
        values[least] = 0;
    return STATUS_OK;
}
