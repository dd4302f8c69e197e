/* The fields and constants of navier_stokes, and differences on its staggered grid.
 *
 * src/equations/fluid.c defines these for a deck:
 *
 *     DIMS, SCALARS              how many axes and scalars there are
 *     STRETCHED, SOLID, SUBGRID  0 or 1
 *     IS_FORCED                  whether a force or a source depends on the fields
 *     PERIODIC, HELD             a bit for each axis; the second has a bulk velocity
 *     INFLOWS, OUTFLOWS, OPEN    a bit for each face, 2 axis + side; at most one is an outflow
 *     BOUNDED, FIXED_ON_SOLID    a bit for each scalar
 *     EACH_SCALAR_NAME(X)        X(name) for each scalar; EACH_TOTAL_NAME has the first TOTALS
 *     parameters                 with LEVEL_SET, and VISCOSITY followed by the diffusivities
 *     timed_force, timed_bulk    by axis: the parameter that has their dependence on t, or -1
 *     DECK_CONSTANTS             the entries of plan->k that set_deck_constants takes
 *     deck_...                   the deck's expressions */
#pragma once

enum { LAST = DIMS - 1, LOW = 0, HIGH = 1 };
enum { DIFFUSIVITY = VISCOSITY + 1 };

/* Whether the velocity diffuses implicitly along the last axis. An open face has to diffuse with
 * the rest, and a solve cannot reach the values on the low side of x or of y. */
enum { IMPLICIT = STRETCHED && !(OPEN & (DIMS == 3 ? 5 : 1)) };

/* Q has the rates that one substep hands to the next: those of the velocity, then of the scalars.
 */
enum {
    U,
    P = U + DIMS,
    SCALAR,
    EDDY = SCALAR + SCALARS,
    PHI = EDDY + SUBGRID,
    DRIVE,
    Q = DRIVE + 3
};

#define SCALAR_FIELD(label) {.name = #label, .initial = "0", .help = "a scalar"},
#define SCALAR_RATE(label) {.name = "rate of " #label, .temporary = true},
/* clang-format off */
CURLEW_FIELDS(
    {.name = "u", .initial = "0", .help = "velocity along x", .staggered = "x"},
    {.name = "v", .initial = "0", .help = "velocity along y", .staggered = "y"},
#if DIMS == 3
    {.name = "w", .initial = "0", .help = "velocity along z", .staggered = "z"},
#endif
    {.name = "p", .initial = NULL, .help = "pressure over density"},
    EACH_SCALAR_NAME(SCALAR_FIELD)
#if SUBGRID
    {.name = "nu_t", .initial = NULL, .help = "eddy viscosity", .optional = true},
#endif
    {.name = "the potential", .temporary = true},
    {.name = "drive along x", .temporary = true, .optional = true},
    {.name = "drive along y", .temporary = true, .optional = true},
    {.name = "drive along z", .temporary = true, .optional = true},
    {.name = "rate of u", .staggered = "x", .temporary = true},
    {.name = "rate of v", .staggered = "y", .temporary = true},
#if DIMS == 3
    {.name = "rate of w", .staggered = "z", .temporary = true},
#endif
    EACH_SCALAR_NAME(SCALAR_RATE))
/* clang-format on */

/* The first seven have an entry for each substep, and plan.h gives them. */
enum {
    K_MEMORY = DECK_CONSTANTS,
    K_WEIGHT = K_MEMORY + 3,
    K_SPAN = K_WEIGHT + 3,
    K_IMPLICIT = K_SPAN + 3,
    K_PRESSURE = K_IMPLICIT + 3,
    K_BOUNDED_SPAN = K_PRESSURE + 3,
    K_BOUNDED_START = K_BOUNDED_SPAN + 3,
    K_LAST_CELL = K_BOUNDED_START + 3, /* by axis */
    K_AREA = K_LAST_CELL + 3,          /* of a face across each axis, over that of the outflow */
    K_CREEP = K_AREA + 3,  /* the rate at which a slow outflow follows the fluid inside */
    K_BULK = K_CREEP + 3,  /* the mean of each component */
    K_THROUGH = K_BULK + 3 /* by face: the mean of the component that crosses it */
};

CURLEW_POINT real of_substep(CurlewPoint p, int constant)
{
    return p.k[constant + curlew_substep(p)];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarations cannot take them */
#define EACH_AXIS(a) CURLEW_UNROLL for (int a = 0; a < DIMS; a++)
#define EACH_SIDE(side) CURLEW_UNROLL for (int side = LOW; side <= HIGH; side++)
#define EACH_SCALAR(s) CURLEW_UNROLL for (int s = 0; s < SCALARS; s++)
/* NOLINTEND(bugprone-macro-parentheses) */

CURLEW_POINT bool is_held(int axis)
{
    return HELD >> axis & 1;
}

/* ---- Places ---- */

/* From the cell that is being updated to another. A component lies on its cell's high face. */
typedef struct Offset {
    int x, y, z;
} Offset;

CURLEW_POINT Offset here(void)
{
    const Offset o = {0, 0, 0};
    return o;
}

CURLEW_POINT Offset move(Offset o, int axis, int by)
{
    const Offset moved = {o.x + by * (axis == 0), o.y + by * (axis == 1), o.z + by * (axis == 2)};
    return moved;
}

CURLEW_POINT Offset neighbour(Offset o, int axis, int side)
{
    return move(o, axis, side == HIGH ? 1 : -1);
}

/* The cell whose high face is that side of cell `o`. */
CURLEW_POINT Offset face_of(Offset o, int axis, int side)
{
    return move(o, axis, side - 1);
}

CURLEW_POINT real outward(int side)
{
    return side == HIGH ? 1 : -1;
}

CURLEW_POINT int along(Offset o, int axis)
{
    return axis == 0 ? o.x : axis == 1 ? o.y : o.z;
}

/* Whether the high face of a cell lies on one side of the box, or on either. */
CURLEW_POINT bool is_on_side(CurlewPoint p, int axis, int side, Offset o)
{
    const real wall = side == HIGH ? p.k[K_LAST_CELL + axis] : -1;
    return !(PERIODIC >> axis & 1) && curlew_cell(p, axis) == wall - (real)along(o, axis);
}

CURLEW_POINT bool is_on_wall(CurlewPoint p, int axis, Offset o)
{
    return is_on_side(p, axis, LOW, o) | is_on_side(p, axis, HIGH, o);
}

/* ---- Values and differences ---- */

CURLEW_POINT real at(CurlewPoint p, int field, Offset o)
{
    return curlew_at(p, field, o.x, o.y, o.z);
}

CURLEW_POINT real mean_of(CurlewPoint p, int field, Offset a, Offset b)
{
    return (real)0.5 * (at(p, field, a) + at(p, field, b));
}

/* On a cell's high face. Weighed by width, so that the two half cells beside it conserve mass. */
CURLEW_POINT real on_face(CurlewPoint p, int field, int axis, Offset o)
{
    if (!curlew_is_stretched(p, axis))
        return mean_of(p, field, o, move(o, axis, 1));
    const int by = along(o, axis);
    const real share =
        (real)0.5 * curlew_width(p, axis, by + 1) * curlew_inverse_distance(p, axis, by);
    return curlew_fma(share, at(p, field, move(o, axis, 1)) - at(p, field, o), at(p, field, o));
}

/* Of a field across the high face of a cell. */
CURLEW_POINT real slope(CurlewPoint p, int field, int axis, Offset o)
{
    return (at(p, field, move(o, axis, 1)) - at(p, field, o)) *
           curlew_inverse_distance(p, axis, along(o, axis));
}

/* Of component c along axis a: at the cell's centre if they are the same, and else on the edge
 * between its high faces across those two axes. */
CURLEW_POINT real gradient(CurlewPoint p, int c, int a, Offset o)
{
    if (a != c)
        return slope(p, U + c, a, o);
    return (at(p, U + c, o) - at(p, U + c, move(o, a, -1))) *
           curlew_inverse_width(p, a, along(o, a));
}

/* Those places are the sides of the volume around the value of component c in this cell. */
CURLEW_POINT Offset side_of(int c, int a, int side)
{
    return move(here(), a, side - (a != c));
}

CURLEW_POINT real inverse_extent(CurlewPoint p, int c, int a)
{
    return a == c ? curlew_inverse_distance(p, a, 0) : curlew_inverse_width(p, a, 0);
}

/* One of this cell's four edges between faces across axes c and a. */
CURLEW_POINT Offset edge_of(int c, int a, int edge)
{
    return move(move(here(), c, -(edge % 2)), a, -(edge / 2));
}

/* `vector` is the first of its components. */
CURLEW_POINT real divergence(CurlewPoint p, int vector)
{
    real sum = 0;
    EACH_AXIS (a)
        sum += curlew_derivative_at_centre(p, vector + a, a);
    return sum;
}

/* The second derivative. */
CURLEW_POINT real along_last_axis(CurlewPoint p, int field)
{
    return curlew_d2(p, field, LAST) * (curlew_inverse_h(p, LAST) * curlew_inverse_h(p, LAST));
}
