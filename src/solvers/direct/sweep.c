/* Tridiagonal solves, in loops that vectorise across the lines. */
#include "src/solvers/direct/sweep.h"

#include "src/solvers/direct/lanes.h"

#include <stdlib.h>

enum { AHEAD = 8 }; /* rows that are fetched early, as the processor cannot foresee the stride */

Status sweep_create(Sweep *sweep, const Line *line, Error *error)
{
    *sweep = (Sweep){*line, allocate(2 * (size_t)line->count + 1, sizeof *sweep->w, error)};
    if (!sweep->w)
        return error->status;
    sweep->g = sweep->w + line->count;
    for (int64_t j = 0; j < line->count; j++)
        sweep->w[j] = line_weight(line, j);
    for (int64_t j = 0; j <= line->count; j++)
        sweep->g[j] = line_conductance(line, j);
    return STATUS_OK;
}

void sweep_destroy(Sweep *sweep)
{
    free(sweep->w);
}

/* `leak` is the conductance from a cell to the value 0 through all the cells before it. Pivots made
 * from it are sums of positive terms, so they lose no digits, and only a singular line has a 0. */
WIDE static void eliminate(const Sweep *sweep, double c, const double *restrict shift, int lines,
                           double *values, ptrdiff_t stride, double *work)
{
    const int64_t count = sweep->line.count;
    double leak[SWEEP_LINES], carry[SWEEP_LINES];
    for (int i = 0; i < lines; i++) {
        leak[i] = c * sweep->g[0];
        carry[i] = 0;
    }
    for (int64_t j = 0; j < count; j++) {
        const double w = sweep->w[j], g = c * sweep->g[j + 1];
        double *restrict u = values + j * stride, *restrict ratio = work + j * lines;
        for (int i = 0; i < lines && j + AHEAD < count; i += LANES)
            __builtin_prefetch(u + AHEAD * stride + i);
        for (int i = 0; i < lines; i++) {
            const double own = shift[i] * w + leak[i], pivot = own + g;
            const double inverse = pivot == 0 ? 0 : 1 / pivot;
            ratio[i] = g * inverse;
            leak[i] = own * ratio[i];
            u[i] = (w * u[i] + carry[i]) * inverse;
            carry[i] = g * u[i];
        }
    }
    for (int64_t j = count - 2; j >= 0; j--) {
        double *restrict u = values + j * stride;
        const double *restrict next = u + stride, *restrict ratio = work + j * lines;
        for (int i = 0; i < lines; i++)
            u[i] += ratio[i] * next[i];
    }
}

static void remove_means(const Sweep *sweep, const double *shift, int lines, double *values,
                         ptrdiff_t stride)
{
    for (int i = 0; i < lines; i++) {
        if (shift[i] != 0 || !line_is_closed(&sweep->line))
            continue;
        double sum = 0, length = 0;
        for (int64_t j = 0; j < sweep->line.count; j++) {
            sum += sweep->w[j] * values[j * stride + i];
            length += sweep->w[j];
        }
        for (int64_t j = 0; j < sweep->line.count; j++)
            values[j * stride + i] -= sum / length;
    }
}

/* Solves u[j] - r u[j - 1] = scale f[j] round periodic lines, in place, with gap = 1 - r. A first
 * round finds the last value, from the cells that are near enough to show in its digits. A
 * singular line may start from any, and takes 0. */
WIDE static void go_round(int64_t count, const double *restrict r, const double *gap,
                          const double *restrict scale, int lines, double *values, ptrdiff_t stride)
{
    static const double NEAR = 42; /* r^n is below exp(-n gap), and exp(-42) is below 1e-18 */
    double last[SWEEP_LINES] = {0}, powers[SWEEP_LINES] = {0}, least = 1;
    for (int i = 0; i < lines; i++)
        least = gap[i] < least ? gap[i] : least;
    for (int64_t j = (int64_t)fmax(0, (double)count - NEAR / least - 1); j < count; j++)
        for (int i = 0; i < lines; i++) {
            const double counts = (double)(count - j) * gap[i] < NEAR;
            last[i] = counts * values[j * stride + i] + r[i] * last[i];
            powers[i] = counts + r[i] * powers[i];
        }
    for (int i = 0; i < lines; i++)
        last[i] = gap[i] == 0 ? 0 : last[i] / (gap[i] * powers[i]);
    for (int64_t j = 0; j < count; j++) {
        for (int i = 0; i < lines && j + AHEAD < count; i += LANES)
            __builtin_prefetch(values + (j + AHEAD) * stride + i);
        for (int i = 0; i < lines; i++) {
            last[i] = values[j * stride + i] + r[i] * last[i];
            values[j * stride + i] = scale[i] * last[i];
        }
    }
}

/* With S a shift by one cell and a = c k / h^2, the operator is (a / r) (1 - r / S) (1 - r S). */
static void solve_periodic(const Sweep *sweep, double c, const double *shift, int lines,
                           double *values, ptrdiff_t stride)
{
    const Line *line = &sweep->line;
    const double a = c * line->axis.k / (line->axis.spacing * line->axis.spacing);
    double r[SWEEP_LINES], gap[SWEEP_LINES], scale[SWEEP_LINES];
    for (int i = 0; i < lines; i++) {
        const double root = sqrt(shift[i]);
        scale[i] = 2 / (root + sqrt(4 * a + shift[i]));
        gap[i] = root * scale[i];
        r[i] = 1 - gap[i];
    }
    go_round(line->count, r, gap, scale, lines, values, stride);
    remove_means(sweep, shift, lines, values, stride);
    go_round(line->count, r, gap, scale, lines, values + (line->count - 1) * stride, -stride);
}

void sweep_solve(const Sweep *sweep, double c, const double *shift, int lines, double *values,
                 ptrdiff_t stride, double *work)
{
    values += sweep->line.first * stride;
    remove_means(sweep, shift, lines, values, stride);
    if (sweep->line.periodic)
        solve_periodic(sweep, c, shift, lines, values, stride);
    else
        eliminate(sweep, c, shift, lines, values, stride, work);
    remove_means(sweep, shift, lines, values, stride);
}
