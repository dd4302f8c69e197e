/* The loops of a multigrid cycle. Each is compiled for one, two and three axes. */
#include "src/solvers/multigrid/network.h"

#include "kernels/base/bits.h"

#include <string.h>

typedef struct Sweep {
    const double *anchor, *b, *x;
    double *y;
    int colour;
    bool from_zero;
} Sweep;

/* The faces of the cells of one row. */
typedef struct Faces {
    const double *high[3];
    ptrdiff_t stride[3];
} Faces;

#define INLINED __attribute__((always_inline)) static inline

#define FOR_AXES_OF(level, function, ...)                                                          \
    ((level)->axes == 3   ? function(3, __VA_ARGS__)                                               \
     : (level)->axes == 2 ? function(2, __VA_ARGS__)                                               \
                          : function(1, __VA_ARGS__))

INLINED Faces faces_at(int axes, const Level *level, ptrdiff_t at)
{
    Faces f = {0};
    for (int n = 0; n < axes; n++) {
        f.high[n] = level->face[level->axis[n]] + at;
        f.stride[n] = level->stride[level->axis[n]];
    }
    return f;
}

INLINED double diagonal_of(int axes, const Faces *f, const double *anchor, ptrdiff_t i)
{
    double sum = anchor[i];
    for (int n = 0; n < axes; n++)
        sum += f->high[n][i] + f->high[n][i - f->stride[n]];
    return sum;
}

double network_diagonal_at(const Level *level, ptrdiff_t at)
{
    const Faces f = faces_at(level->axes, level, 0);
    return diagonal_of(level->axes, &f, level->anchor, at);
}

/* ---- Bodies ---- */

void network_sum_links(const Level *level, const double *x)
{
    enum { BATCH = 256 };
    double term[BATCH];
    int terms = 0;
    memset(level->tally, 0, (size_t)level->bodies * sizeof(Tally));
    for (const Link *link = level->link, *end = link + level->links; link < end; link++) {
        term[terms++] = x ? link->g * x[link->at] : link->g;
        if (terms == BATCH || link + 1 == end || link[1].body != link->body) {
            tally_add(&level->tally[link->body], term, NULL, terms);
            terms = 0;
        }
    }
    level_reduce(level, level->tally, (size_t)level->bodies * sizeof(Tally), tally_merge);
    for (int body = 0; body < level->bodies; body++)
        level->body_flow[body] = tally_value(&level->tally[body]);
    for (const Link *link = level->bridge; link < level->bridge + level->bridges; link++)
        level->body_flow[link->at] +=
            link->g * (!x                     ? 1
                       : link->body == GROUND ? 0
                                              : x[level->count + link->body]);
}

/* ---- The operator ---- */

INLINED void apply_along(int axes, const Level *level, const Row *row, const Sweep *s)
{
    const Faces f = faces_at(axes, level, row->at);
    const double *anchor = s->anchor + row->at, *x = s->x + row->at;
    double *y = s->y + row->at;
    const int64_t length = row->length;
#pragma omp simd
    for (int64_t i = 0; i < length; i++) {
        double flow = anchor[i] * x[i];
        for (int n = 0; n < axes; n++)
            flow += f.high[n][i] * (x[i] - x[i + f.stride[n]]) +
                    f.high[n][i - f.stride[n]] * (x[i] - x[i - f.stride[n]]);
        y[i] = flow;
    }
    for (int64_t i = 0; s->b && i < length; i++)
        y[i] = s->b[row->at + i] - y[i];
}

VECTORISED static void apply_row(const Level *level, const Row *row, void *sweep)
{
    FOR_AXES_OF(level, apply_along, level, row, sweep);
}

void network_apply(const Level *level, const double *anchor, const double *b, const double *x,
                   double *y)
{
    level_fill_ghosts(level, x);
    level_for_rows(level, level->own, apply_row, &(Sweep){anchor, b, x, y});
    if (level->bodies == 0)
        return;
    for (const Link *link = level->link; link < level->link + level->links; link++)
        y[link->at] += (b ? link->g : -link->g) * x[level->count + link->body];
    network_sum_links(level, x);
    for (ptrdiff_t at = level->count; at < level_size(level); at++) {
        const double flow = anchor[at] * x[at] - level->body_flow[at - level->count];
        y[at] = b ? b[at] - flow : flow;
    }
}

static void diagonal_row(const Level *level, const Row *row, void *diagonal)
{
    for (ptrdiff_t at = row->at; at < row->at + row->length; at++)
        ((double *)diagonal)[at] = network_diagonal_at(level, at);
}

void network_diagonal(const Level *level, double *diagonal)
{
    for (ptrdiff_t at = 0; at < level_size(level); at++)
        diagonal[at] = at < level->count ? 0 : level->anchor[at];
    level_for_rows(level, level->own, diagonal_row, diagonal);
    for (ptrdiff_t at = 0; at < level_size(level); at++)
        diagonal[at] = diagonal[at] > 0 ? diagonal[at] : 1;
}

/* ---- The smoother ---- */

static int colour_of(const int64_t cell[3])
{
    return (int)((cell[0] + cell[1] + cell[2]) & 1);
}

INLINED void relax_along(int axes, bool from_zero, const Level *level, const Row *row,
                         const Sweep *s)
{
    const int skipped = colour_of(row->cell) ^ s->colour;
    const ptrdiff_t at = row->at + skipped;
    const Faces f = faces_at(axes, level, at);
    const double *anchor = level->anchor + at, *b = s->b + at;
    double *x = s->y + at;
    const int64_t count = (row->length - skipped + 1) / 2;

#pragma omp simd
    for (int64_t c = 0; c < count; c++) {
        const int64_t i = 2 * c;
        const double diagonal = diagonal_of(axes, &f, anchor, i);
        double flow = b[i];
        for (int n = 0; !from_zero && n < axes; n++)
            flow +=
                f.high[n][i] * x[i + f.stride[n]] + f.high[n][i - f.stride[n]] * x[i - f.stride[n]];
        x[i] = diagonal > 0 ? flow / diagonal : 0;
    }
}

VECTORISED static void relax_row(const Level *level, const Row *row, void *context)
{
    const Sweep *s = context;
    if (s->from_zero)
        FOR_AXES_OF(level, relax_along, true, level, row, s);
    else
        FOR_AXES_OF(level, relax_along, false, level, row, s);
}

/* The two ends of an odd periodic axis have the same colour. Each sees the other's old value in a
 * ghost cell, on any number of workers. */
static void relax_cells(const Level *level, const double *b, double *x, int colour, bool from_zero)
{
    if (!from_zero)
        level_fill_ghosts(level, x);
    level_for_rows(level, level->own, relax_row, &(Sweep){NULL, b, x, x, colour, from_zero});
    for (const Link *link = level->link; link < level->link + level->links; link++)
        if (colour_of(link->cell) == colour)
            x[link->at] += link->share * x[level->count + link->body];
}

static void relax_bodies(const Level *level, const double *b, double *x, bool from_zero)
{
    if (!from_zero && level->bodies > 0)
        network_sum_links(level, x);
    for (ptrdiff_t at = level->count; at < level_size(level); at++) {
        const double flow = b[at] + (from_zero ? 0 : level->body_flow[at - level->count]);
        x[at] = level->anchor[at] > 0 ? flow / level->anchor[at] : 0;
    }
}

void network_smooth(const Level *level, const double *b, double *x, int steps, bool from_zero)
{
    relax_bodies(level, b, x, from_zero);
    for (int half = 0; half <= 2 * steps; half++)
        relax_cells(level, b, x, half % 2, from_zero && half == 0);
    relax_bodies(level, b, x, false);
}
