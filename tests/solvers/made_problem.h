/* Linear problems made by applying the finite-volume operator, written out here on the whole grid,
 * to a known solution. */
#pragma once

#include "src/solvers/linear.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* What stands in a cell, if it is not a conductivity. Body n is FIRST_BODY - n. */
enum { INSULATOR = 0, HELD_AT_ZERO = -1, FIRST_BODY = -2, MOST_BODIES = 512 };

typedef double Material(const double at[3]); /* in the unit cube */

typedef struct Shape {
    int64_t cells[3];
    Material *material; /* NULL for k = 1 */
    const char *walls;  /* by axis: Periodic, Dirichlet, Neumann or Robin */
    double c[MAX_DEGREE + 1], absorption;
    double aspect[3], weak[3]; /* the spacings are 1 + aspect, and k is 1 - weak, times the usual */
    double stretch; /* the middle of the last axis is this many times as coarse as its ends */
    bool smooth;    /* the solution has no noise */
} Shape;

typedef struct Case {
    Shape shape;
    Layout layout;
    LinearProblem problem;
    LinearData data;
    LinearReport report;
    Error error;
    Box grid;
    int64_t count;
    double *edges, *material, *exact, *f, *u; /* all but the first two go on with the bodies */
    Contact *contact;
} Case;

static double width_of(const Case *c, int a, const int64_t *cell)
{
    return linear_width(&c->problem.axis[a], c->layout.cells[a], cell[a]);
}

static double volume_of(const Case *c, const int64_t *cell)
{
    return width_of(c, 0, cell) * width_of(c, 1, cell) * width_of(c, 2, cell);
}

static int64_t index_of(const Case *c, const int64_t *cell)
{
    return box_index(c->grid, cell[0], cell[1], cell[2]);
}

/* A cell's place among the unknowns, or -1. */
static int64_t unknown_of(const Case *c, int64_t n)
{
    const double m = c->material[n];
    return m > 0 ? n : m <= FIRST_BODY ? c->count + (int64_t)(FIRST_BODY - m) : -1;
}

typedef struct Face {
    int64_t other;      /* unknown, or -1 */
    double k;           /* between two cells */
    double inner, film; /* as in a Contact */
} Face;

static Face face_of(const Case *c, const int64_t *cell, int a, int side)
{
    int64_t next[3] = {cell[0], cell[1], cell[2]};
    const double own = c->material[index_of(c, cell)], width = width_of(c, a, cell);
    const double area = volume_of(c, cell) / width, factor = 1 - c->shape.weak[a];
    const double k = factor * (own > 0 ? own : 1), inner = k * area / (width / 2);
    const char wall = c->shape.walls[a];
    next[a] += side;
    if (own == INSULATOR || own == HELD_AT_ZERO)
        return (Face){-1};
    if (wall != 'P' && (next[a] < 0 || next[a] == c->layout.cells[a]))
        return (Face){-1, 0, wall == 'N' ? 0 : inner, wall == 'D' ? INFINITY : 3 * k * area};
    next[a] = (next[a] + c->layout.cells[a]) % c->layout.cells[a];
    const double beyond = c->material[index_of(c, next)];
    const int64_t other = unknown_of(c, index_of(c, next));
    if (own > 0 && beyond > 0) {
        const double mean = factor * 2 * own * beyond / (own + beyond);
        return (Face){other, mean, mean * area * 2 / (width + width_of(c, a, next)), INFINITY};
    }
    const bool counts_there =
        own < 0 && (beyond > 0 || (other >= 0 && (side < 0 || beyond == own)));
    return (Face){other, 0, beyond == INSULATOR || counts_there ? 0 : inner, INFINITY};
}

/* A x for cells, and the flow out of bodies. */
static void apply_a(const Case *c, const double *x, double *y)
{
    memset(y, 0, (size_t)(c->count + MOST_BODIES) * sizeof *y);
    for (int64_t n = 0; n < c->count; n++) {
        const Box cell = box_run(c->grid, n, 1);
        const int64_t own = unknown_of(c, n);
        for (int f = 0; own >= 0 && f < 2 * c->layout.dims; f++) {
            const Face face = face_of(c, cell.lo, f / 2, f % 2 ? 1 : -1);
            const double g = face.inner > 0 ? 1 / (1 / face.inner + 1 / face.film) : 0;
            const double flow = g * (x[own] - (face.other < 0 ? 0 : x[face.other]));
            y[own] += own < c->count ? flow / volume_of(c, cell.lo) : flow;
            if (face.other >= c->count)
                y[face.other] -= flow;
        }
    }
}

static double absorption_at(const Case *c, const int64_t *cell)
{
    return 2 * cell[0] < c->layout.cells[0] ? c->shape.absorption : 0;
}

static void apply_polynomial(const Case *c, const double *x, double *y)
{
    const int64_t size = c->count + MOST_BODIES;
    double *power = calloc(2 * (size_t)size, sizeof *power), *next = power + size;
    memcpy(power, x, (size_t)size * sizeof *x);
    for (int64_t n = 0; n < size; n++)
        y[n] =
            n < c->count ? (c->data.c[0] + absorption_at(c, box_run(c->grid, n, 1).lo)) * x[n] : 0;
    for (int p = 1; p <= c->problem.degree; p++) {
        apply_a(c, power, next);
        for (int64_t n = 0; n < size; n++) {
            power[n] = next[n];
            y[n] += c->data.c[p] * next[n];
        }
    }
    free(power);
}

/* What is read in a cell that is left out must not count. */
static void read_part(const void *context, LinearArray what, Box part, StridedArray to)
{
    const Case *c = context;
    for (int64_t at = 0; at < box_count(part); at++) {
        const Box run = box_run(part, at, 1);
        const int64_t *cell = run.lo, n = index_of(c, cell);
        double value = c->material[n] > 0;
        if (what >= LINEAR_K)
            value = face_of(c, cell, (int)(what - LINEAR_K), 1).k;
        else if (what != LINEAR_INCLUDED && !value)
            value = NAN;
        else if (what != LINEAR_INCLUDED)
            value = what == LINEAR_ABSORPTION ? absorption_at(c, cell)
                                              : (what == LINEAR_SOURCE ? c->f : c->u)[n];
        ((double *)to.first)[strided_offset(to, cell[0], cell[1], cell[2])] = value;
    }
}

static void write_part(const void *context, Box part, StridedArray from)
{
    const Case *c = context;
    for (int64_t at = 0; at < box_count(part); at++) {
        const Box run = box_run(part, at, 1);
        c->u[index_of(c, run.lo)] =
            ((double *)from.first)[strided_offset(from, run.lo[0], run.lo[1], run.lo[2])];
    }
}

static Box own_box(const Case *c)
{
    return layout_box(&c->layout, c->problem.team->shard);
}

static void list_contacts(Case *c)
{
    const Box own = own_box(c);
    int64_t count = 0;
    for (int64_t at = 0; at < box_count(own); at++) {
        const Box run = box_run(own, at, 1);
        const int64_t *cell = run.lo, from = unknown_of(c, index_of(c, cell));
        for (int f = 0; f < 2 * c->layout.dims; f++) {
            const Face face = face_of(c, cell, f / 2, f % 2 ? 1 : -1);
            if (face.inner == 0 || face.k > 0)
                continue;
            if (count % 1024 == 0)
                c->contact = reallocarray(c->contact, (size_t)count + 1024, sizeof(Contact));
            c->contact[count++] = (Contact){{cell[0], cell[1], cell[2]},
                                            f / 2,
                                            (int)max64(from - c->count, NO_BODY),
                                            (int)max64(face.other - c->count, NO_BODY),
                                            face.inner,
                                            face.film};
        }
    }
    c->data.medium.contact = c->contact;
    c->data.medium.contacts = count;
}

/* Shares the grid among `team`, in `parts`, and forgets the last solution. */
static void share(Case *c, Team *team, const int parts[3])
{
    memcpy(c->layout.parts, parts, sizeof c->layout.parts);
    memset(c->u, 0, (size_t)(c->count + MOST_BODIES) * sizeof *c->u);
    c->problem.team = team;
    list_contacts(c);
}

static void lay_out(Case *c)
{
    const Shape *s = &c->shape;
    const int dims = c->layout.dims = (int)strlen(s->walls);
    for (int a = 0; a < 3; a++) {
        c->grid.hi[a] = c->layout.cells[a] = a < dims ? s->cells[a] : 1;
        c->layout.periodic[a] = a < dims && s->walls[a] == 'P';
        c->problem.axis[a].spacing = a < dims ? (1 + s->aspect[a]) / (double)s->cells[0] : 1;
    }
    c->count = box_count(c->grid);
    if (!s->stretch)
        return;
    const double n = (double)s->cells[dims - 1], steepness = acosh(sqrt(s->stretch));
    c->edges = calloc((size_t)n + 1, sizeof *c->edges);
    for (int i = 0; i <= (int)n; i++)
        c->edges[i] = tanh(steepness * (2 * i / n - 1)) / tanh(steepness) / 2;
    c->problem.axis[dims - 1].edges = c->edges;
}

static void open_case(Case *c, Shape shape, Team *alone)
{
    *c = (Case){shape};
    c->problem = (LinearProblem){
        .layout = &c->layout, .degree = 1, .threads = 1, .tolerance = 1e-8, .name = "heat"};
    lay_out(c);
    const size_t size = (size_t)c->count + MOST_BODIES;
    c->material = calloc(4 * size, sizeof(double));
    c->exact = c->material + size, c->f = c->exact + size, c->u = c->f + size;
    c->data =
        (LinearData){{0, 1}, read_part, write_part, c, true, {0}, c->f + c->count, c->u + c->count};
    for (int p = 1; p <= MAX_DEGREE; p++)
        if (shape.c[p] != 0) {
            c->problem.degree = p;
            memcpy(c->data.c, shape.c, sizeof shape.c);
        }
    for (int64_t n = 0; n < c->count; n++) {
        double at[3];
        for (int a = 0; a < 3; a++)
            at[a] = ((double)box_run(c->grid, n, 1).lo[a] + 0.5) / (double)c->layout.cells[a];
        c->material[n] = shape.material ? shape.material(at) : 1;
        const int64_t own = unknown_of(c, n);
        const double noise = shape.smooth ? 0 : 0.1 * sin((double)(n * n % 1009));
        if (own >= 0)
            c->exact[own] = sin(5 * at[0] + 1) * exp(at[1]) * cos(4 * at[2] - 2) + noise;
        c->data.medium.bodies = (int)max64(c->data.medium.bodies, own - c->count + 1);
    }
    apply_polynomial(c, c->exact, c->f);
    share(c, alone, (const int[]){1, 1, 1});
}

static void close_case(Case *c)
{
    free(c->edges);
    free(c->material);
    free(c->contact);
}

/* ---- Materials ---- */

static double from_centre(const double *p)
{
    return sqrt(pow(p[0] - 0.5, 2) + pow(p[1] - 0.5, 2) + pow(p[2] - 0.5, 2));
}

static double metal_sphere(const double *p)
{
    return from_centre(p) < 0.27 ? 1000 : 1;
}

static double foam_sphere(const double *p)
{
    return 1 / metal_sphere(p);
}

static double grains(const double *p)
{
    const double q[3] = {fmod(7 * p[0], 1), fmod(7 * p[1], 1), fmod(7 * p[2], 1)};
    return from_centre(q) < 0.33 ? 1000 : 1;
}

/* Two blocks of an almost perfect conductor, with a thin gap. */
static double split_block(const double *p)
{
    return fabs(p[0] - 0.5) < 0.3 && fabs(p[1] - 0.5) < 0.3 && fabs(p[0] - 0.555) > 0.012 ? 1e9 : 1;
}

/* Baffles from either side in turn. */
static double maze(const double *p)
{
    const bool is_gap = (int)(6 * p[0] + 0.5) % 2 ? p[1] < 0.15 : p[1] > 0.85;
    return fabs(fmod(6 * p[0] + 0.5, 1) - 0.55) < 0.1 && !is_gap ? INSULATOR : 1;
}

/* A closed shell, which leaves a pocket. */
static double shell(const double *p)
{
    return fabs(from_centre(p) - 0.3) < 0.04 ? INSULATOR : 1 + p[0];
}

static double basin(const double *p)
{
    const double x = p[0] - 0.5, y = p[1] - 0.5;
    if (hypot(x, y) > 0.45 + 0.04 * sin(5 * atan2(y, x)))
        return HELD_AT_ZERO;
    if (hypot(x + 0.1, y - 0.1) < 0.08)
        return x < -0.1 ? FIRST_BODY : FIRST_BODY - 1; /* they touch */
    return hypot(x - 0.1, y + 0.15) < 0.02 || hypot(x - 0.45, y) < 0.06 ? FIRST_BODY - 2 : 1;
}

static double archipelago(const double *p)
{
    const double q[3] = {fmod(15 * p[0], 1), fmod(15 * p[1], 1), 0.5};
    return from_centre(q) < 0.25 ? FIRST_BODY - floor(15 * p[0]) - 15 * floor(15 * p[1]) : 1;
}
