/* What a point update, a function of one cell, can read and write. Include <curlew/model2.h>.
 *
 * Every processor gives the same bits, provided that an update uses only + - * /, comparisons and
 * the functions here and in maths.h. A literal such as 0.5 is a double in C, so write (real)0.5 to
 * keep single precision fast. */
#ifndef CURLEW_POINT_H
#define CURLEW_POINT_H

#include <curlew/binary.h>
#ifdef CURLEW_ON_DEVICE
#include <curlew/access_cuda.h>
#endif

#ifdef CURLEW_SINGLE
typedef float real;
#define CURLEW_MATH(function) function##f
#define CURLEW_TINY CURLEW_TINY_SINGLE
#else
typedef double real;
#define CURLEW_MATH(function) function
#define CURLEW_TINY CURLEW_TINY_DOUBLE
#endif

/* A model that is right on a grid with grid.stretch defines CURLEW_STRETCHES before it includes
 * anything. Such a grid does not run on a GPU. */
#if defined(CURLEW_STRETCHES) && !defined(CURLEW_ON_DEVICE)
#define CURLEW_TAKES_STRETCH 1
#else
#define CURLEW_TAKES_STRETCH 0
#endif

/* Put before a short loop in a point update, so that the loop over cells can be vectorised. */
#define CURLEW_UNROLL CURLEW_UNROLL_UP_TO(64)
#define CURLEW_PRAGMA(text) _Pragma(#text)
#if defined(__CUDACC__)
#define CURLEW_UNROLL_UP_TO(count) CURLEW_PRAGMA(unroll)
#elif defined(CURLEW_ON_DEVICE)
#define CURLEW_UNROLL_UP_TO(count)
#elif defined(__clang__) /* given a count, it would unroll before it knew the loop's length */
#define CURLEW_UNROLL_UP_TO(count) CURLEW_PRAGMA(clang loop unroll(full))
#else
#define CURLEW_UNROLL_UP_TO(count) CURLEW_PRAGMA(GCC unroll count)
#endif

/* How curlew_rate advances a field y, with u its value at the start of the step and k = dt rate.
 * RK3 is Shu and Osher's method. Blended, with w = 1, 1/4 and 2/3, it needs no array for the sum of
 * the k; summed, it rounds the state only once a step; and compensated, it keeps what that rounding
 * lost for the next step (Kahan's method).
 *
 * RK4 is the classical method, with w1 = 1/2, 1/2, 1 and 1/6. Its last stage has w0 = 1/3, and
 * recovers the earlier k from the results y1 and y2 of the first two; the others have w0 = 0.
 *
 * IMEX has a solve after each of its three stages. The first two are half steps of Euler's method,
 * forward in the rates and backward in the implicit terms, with w0 = 0 and 1. The third, with
 * w0 = -1 and w1 = 2/3, corrects them to second order.
 *
 * In every form, the field gains a Stage's weight[1] times k. */
typedef enum CurlewForm {
    CURLEW_EULER_FORM,   /* y + k */
    CURLEW_BLENDED_FORM, /* u + w (y - u + k) */
    CURLEW_SUMMED_FORM,  /* u + w0 sum + w1 k, and sum += k */
    CURLEW_COMPENSATED_FORM,
    CURLEW_RK4_FORM, /* u + w0 (y1 - u + 2 (y2 - u) + y - u) + w1 k */
    CURLEW_IMEX_FORM /* u + w0 (y - u) + w1 k, and in the end + 3 (y1 - u) - k1 / 3 + k2 / 6 */
} CurlewForm;

/* The ports that one cell has used. Unless that depends on its values, the compiler knows it. */
typedef struct CurlewUse {
    unsigned inputs, outputs; /* sums of CURLEW_MARK */
    int stray;                /* it has read what the trace did not */
} CurlewUse;

/* One cell. An update may use the first five members directly. */
typedef struct CurlewPoint {
    int dims;      /* known at compile time, so a loop over the axes costs nothing */
    bool flushes;  /* model.subnormals is flush */
    real dt, time; /* the length of this step (0 outside a step), and the time of this stage */
    const real *k; /* the plan's constants */

    int fields;
    CurlewForm form;
    real weight[2], leap[3];
    const CurlewBlock2 *block;
    CurlewTrace *trace;
    ptrdiff_t at;
    int index[3];
    real *value; /* by output port: what has been put, until the kernel stores it */
    bool *put;
    CurlewUse *use;
    bool stretched;
    const real *metric;
    const CurlewField2 *declared;
#ifdef CURLEW_ON_DEVICE
    CurlewAccess access; /* which does all reading and writing there */
#endif
} CurlewPoint;

CURLEW_POINT void curlew_claim(CurlewPoint p, CurlewClaim claim, int index, int of)
{
#ifdef CURLEW_ON_DEVICE
    (void)p, (void)claim, (void)index, (void)of;
#else
    if (p.trace)
        p.trace->claim(p.trace, claim, index, of);
#endif
}

/* ---- Arithmetic ---- */

/* a b + c, rounded once. */
CURLEW_POINT real curlew_fma(real a, real b, real c)
{
    return CURLEW_MATH(fma)(a, b, c);
}

CURLEW_POINT real curlew_abs(real a)
{
    return CURLEW_MATH(fabs)(a);
}

CURLEW_POINT real curlew_sqrt(real a)
{
    return CURLEW_MATH(sqrt)(a);
}

/* Unlike fmin and fmax these vectorise, and they pass on a NaN in `b`. */
CURLEW_POINT real curlew_min(real a, real b)
{
    return a < b ? a : b;
}

CURLEW_POINT real curlew_max(real a, real b)
{
    return a > b ? a : b;
}

CURLEW_POINT real curlew_flush(real a, real least)
{
    return curlew_abs(a) < least ? 0 : a;
}

/* For a value that is about to be squared: 0 if the run would flush that square. The root is taken
 * either way, or nvcc would branch round it. */
CURLEW_POINT real curlew_flush_factor(CurlewPoint p, real a)
{
    const real flushed = curlew_flush(a, curlew_sqrt(CURLEW_TINY));
    return p.flushes ? flushed : a;
}

/* ---- Parameters and places ---- */

/* The value of a parameter that is a number, a flag or a choice. */
CURLEW_POINT real curlew_number(CurlewPoint p, int parameter)
{
    curlew_claim(p, CURLEW_IS_PARAMETER, parameter, 0);
    return p.k[CURLEW_AT_PARAMETERS - CURLEW_AT_K + parameter];
}

/* The number that curlew_add_to_substep gave this kernel. */
CURLEW_POINT int curlew_substep(CurlewPoint p)
{
    return (int)p.weight[0];
}

/* In a step: the length of the one before, to within rounding; or 0. */
CURLEW_POINT real curlew_previous_dt(CurlewPoint p)
{
    return 2 * p.leap[2] / p.dt - p.dt;
}

/* Known at compile time, like p.dims. */
CURLEW_POINT bool curlew_is_stretched(CurlewPoint p, int axis)
{
    return CURLEW_TAKES_STRETCH && p.stretched && axis == p.dims - 1;
}

/* An entry of the table for the cell that is `by` cells along an axis, or `even` if that axis is
 * not stretched. It is the same for a whole row of cells, and so is read once for the row. */
CURLEW_POINT real curlew_metric(CurlewPoint p, CurlewMetric which, int axis, int by, real even)
{
    if (!curlew_is_stretched(p, axis))
        return even;
    curlew_claim(p, CURLEW_IS_NEAR, by, 0);
    return p.trace ? even : p.metric[which * p.block->metric_stride + p.index[axis] + by];
}

/* h and 1 / h. Along a stretched axis, h is the mean width of the cells. */
CURLEW_POINT real curlew_spacing(CurlewPoint p, int axis)
{
    return p.k[CURLEW_AT_SPACING - CURLEW_AT_K + axis];
}

CURLEW_POINT real curlew_inverse_h(CurlewPoint p, int axis)
{
    return p.k[CURLEW_AT_INVERSE - CURLEW_AT_K + axis];
}

/* The width of the cell that is `by` cells along an axis. A ghost is as wide as its mirror image.
 */
CURLEW_POINT real curlew_width(CurlewPoint p, int axis, int by)
{
    return curlew_metric(p, CURLEW_WIDTH, axis, by, curlew_spacing(p, axis));
}

CURLEW_POINT real curlew_inverse_width(CurlewPoint p, int axis, int by)
{
    return curlew_metric(p, CURLEW_INVERSE_WIDTH, axis, by, curlew_inverse_h(p, axis));
}

/* 1 over the distance from the centre of that cell to the centre of the next. */
CURLEW_POINT real curlew_inverse_distance(CurlewPoint p, int axis, int by)
{
    return curlew_metric(p, CURLEW_INVERSE_DISTANCE, axis, by, curlew_inverse_h(p, axis));
}

CURLEW_POINT int curlew_wrap(int index, int period)
{
    return index + (period & -(index < 0)) - (period & -(index >= period));
}

/* The coordinate of the centre of the cell that is `by` cells along an axis. It wraps around a
 * periodic axis, which must have at least that many cells. */
CURLEW_POINT real curlew_place(CurlewPoint p, int axis, int by)
{
    const int period = p.block->period[axis];
    const int own = curlew_wrap(p.block->first[axis] + p.index[axis], period);
    const real even =
        curlew_fma((real)(by == 0 ? own : curlew_wrap(own + by, period)), curlew_spacing(p, axis),
                   p.k[CURLEW_AT_CENTRE - CURLEW_AT_K + axis]);
    return curlew_metric(p, CURLEW_CENTRE, axis, by, even);
}

/* The coordinate of the cell's own centre. */
CURLEW_POINT real curlew_centre(CurlewPoint p, int axis)
{
    return curlew_place(p, axis, 0);
}

/* That of its high face, where a field that is staggered along that axis lies. */
CURLEW_POINT real curlew_face(CurlewPoint p, int axis)
{
    return curlew_metric(p, CURLEW_HIGH_FACE, axis, 0,
                         curlew_fma((real)0.5, curlew_spacing(p, axis), curlew_centre(p, axis)));
}

/* ---- Reading. Every read gives the value from before this kernel. ---- */

/* In place of a field: a parameter of type CURLEW_FIELD. */
#define CURLEW_INPUT(parameter) (-1 - (parameter))

CURLEW_POINT real curlew_load(CurlewPoint p, int port, int dx, int dy, int dz)
{
#ifdef CURLEW_ON_DEVICE
    return curlew_access_read(p.access, port, dx, dy, dz);
#else
    const int x = dx < 0 ? -dx : dx, y = dy < 0 ? -dy : dy, z = dz < 0 ? -dz : dz;
    const int reach = x > y && x > z ? x : y > z ? y : z;
    p.use->inputs += CURLEW_MARK(port * (CURLEW_MAX_RADIUS + 1) + reach);
    if (p.trace)
        return (real)p.trace->read(p.trace, port, dx, dy, dz);
    p.use->stray |= reach >= p.block->reach[port];
    const ptrdiff_t *stride = p.block->stride;
    return ((const real *)p.block->in[port])[p.at + dx + dy * stride[1] + dz * stride[2]];
#endif
}

/* A field at the neighbour (dx, dy, dz). */
CURLEW_POINT real curlew_at(CurlewPoint p, int field, int dx, int dy, int dz)
{
    const int port = field < 0          ? CURLEW_INPUT_PORT(p.fields, CURLEW_INPUT(field))
                     : field < p.fields ? field
                                        : -1; /* which the trace refuses */
    return curlew_load(p, port, dx, dy, dz);
}

CURLEW_POINT real curlew_get(CurlewPoint p, int field)
{
    return curlew_at(p, field, 0, 0, 0);
}

/* A field, `by` cells along one axis. */
CURLEW_POINT real curlew_along(CurlewPoint p, int field, int axis, int by)
{
    curlew_claim(p, CURLEW_IS_AXIS, axis, 0);
    return curlew_at(p, field, axis == 0 ? by : 0, axis == 1 ? by : 0, axis == 2 ? by : 0);
}

/* ---- Differences of second order, also along a stretched axis ---- */

/* Whether a field is staggered along the last axis. */
CURLEW_POINT bool curlew_is_staggered(CurlewPoint p, int field)
{
#if CURLEW_TAKES_STRETCH
    const char *axes = field >= 0 && field < p.fields ? p.declared[field].staggered : NULL;
    return axes && __builtin_strchr(axes, 'x' + p.dims - 1);
#else
    (void)p, (void)field;
    return false;
#endif
}

/* 2h times the first derivative. */
CURLEW_POINT real curlew_d1(CurlewPoint p, int field, int axis)
{
    const real rise = curlew_along(p, field, axis, 1) - curlew_along(p, field, axis, -1);
    if (!curlew_is_stretched(p, axis))
        return rise;
    const real per_half_span = curlew_is_staggered(p, field)
                                   ? curlew_inverse_distance(p, axis, 0)
                                   : 2 * curlew_metric(p, CURLEW_INVERSE_SPAN, axis, 0, 1);
    return curlew_spacing(p, axis) * per_half_span * rise;
}

/* The change in slope from one side of a value to the other, over the length that it stands for. */
CURLEW_POINT real curlew_stretched_d2(CurlewPoint p, int field, int axis)
{
    const bool staggered = curlew_is_staggered(p, field);
    const real h = curlew_spacing(p, axis), own = curlew_get(p, field);
    const real per_width = curlew_inverse_width(p, axis, 0);
    const real per_distance = curlew_inverse_distance(p, axis, 0);
    const real scale = h * (staggered ? per_distance : per_width);
    const real below = h * (staggered ? per_width : curlew_inverse_distance(p, axis, -1));
    const real above = h * (staggered ? curlew_inverse_width(p, axis, 1) : per_distance);
    return curlew_fma(scale * above, curlew_along(p, field, axis, 1) - own,
                      scale * below * (curlew_along(p, field, axis, -1) - own));
}

/* h^2 times the second derivative. Both operations are exact while the three values are close and
 * in one binade, so a large offset in the field costs nothing. */
CURLEW_POINT real curlew_d2(CurlewPoint p, int field, int axis)
{
    if (curlew_is_stretched(p, axis))
        return curlew_stretched_d2(p, field, axis);
    return curlew_fma(-2, curlew_get(p, field), curlew_along(p, field, axis, -1)) +
           curlew_along(p, field, axis, 1);
}

/* The sum over the axes of weight[axis] * curlew_d2. */
CURLEW_POINT real curlew_weighted_d2(CurlewPoint p, int field, const real *weight)
{
    real sum = weight[0] * curlew_d2(p, field, 0);
    if (p.dims > 1)
        sum = curlew_fma(weight[1], curlew_d2(p, field, 1), sum);
    if (p.dims > 2)
        sum = curlew_fma(weight[2], curlew_d2(p, field, 2), sum);
    return sum;
}

CURLEW_POINT real curlew_laplacian(CurlewPoint p, int field)
{
    return curlew_weighted_d2(p, field, p.k + (CURLEW_AT_INVERSE_SQUARE - CURLEW_AT_K));
}

/* The first derivative: where the field lies; on the high face, of a field at the centres; and at
 * the centre, of a field on the faces. */
CURLEW_POINT real curlew_derivative(CurlewPoint p, int field, int axis)
{
    return (real)0.5 * curlew_inverse_h(p, axis) * curlew_d1(p, field, axis);
}

CURLEW_POINT real curlew_derivative_on_face(CurlewPoint p, int field, int axis)
{
    return curlew_inverse_distance(p, axis, 0) *
           (curlew_along(p, field, axis, 1) - curlew_get(p, field));
}

CURLEW_POINT real curlew_derivative_at_centre(CurlewPoint p, int field, int axis)
{
    return curlew_inverse_width(p, axis, 0) *
           (curlew_get(p, field) - curlew_along(p, field, axis, -1));
}

/* ---- Writing. What a kernel writes in one cell, it must write in all. ---- */

/* Sets a field or, in a measure, this cell's term of a quantity. */
CURLEW_POINT void curlew_put(CurlewPoint p, int field, real value)
{
#ifdef CURLEW_ON_DEVICE
    curlew_access_write(p.access, field, value);
#else
    if (p.trace) {
        p.trace->write(p.trace, field);
        p.use->outputs += CURLEW_MARK(field);
        return;
    }
    p.use->outputs += p.put[field] ? 0 : CURLEW_MARK(field);
    p.put[field] = true;
    p.value[field] = value;
#endif
}

/* In the update of a CURLEW_RATES: gives a field's time derivative. */
CURLEW_POINT void curlew_rate(CurlewPoint p, int field, real rate)
{
    curlew_claim(p, CURLEW_HAS_RATE, field, 0);
    if (p.form == CURLEW_EULER_FORM) {
        curlew_put(p, field, curlew_fma(p.dt, rate, curlew_get(p, field)));
        return;
    }
    const real start =
        curlew_load(p, CURLEW_ROLE_PORT(p.fields, CURLEW_START_VALUE, field), 0, 0, 0);
    if (p.form == CURLEW_BLENDED_FORM) {
        const real change = curlew_fma(p.dt, rate, curlew_get(p, field) - start);
        curlew_put(p, field, curlew_fma(p.weight[1], change, start));
        return;
    }
    const int sums = CURLEW_ROLE_PORT(p.fields, CURLEW_SUM, field);
    const int carries = CURLEW_ROLE_PORT(p.fields, CURLEW_CARRY, field);
    const real stored = curlew_load(p, sums, 0, 0, 0);
    if (p.form == CURLEW_RK4_FORM) { /* those two ports have y1 and y2 */
        const real earlier =
            curlew_fma(2, curlew_load(p, carries, 0, 0, 0) - start, stored - start);
        const real changes = p.weight[0] * (earlier + (curlew_get(p, field) - start));
        curlew_put(p, field, start + curlew_fma(p.weight[1] * p.dt, rate, changes));
        return;
    }
    const real sum = p.weight[0] != 0 ? stored : 0, k = p.dt * rate;
    if (p.form == CURLEW_IMEX_FORM) {
        const real change = curlew_get(p, field) - start, share = p.weight[0] < 0 ? (real)1 / 6 : 0;
        const real earlier = curlew_fma(share, sum, p.weight[0] * change);
        curlew_put(p, field, start + curlew_fma(p.weight[1], k, earlier));
        curlew_put(p, sums, curlew_fma(18, change, curlew_fma(-2, sum, k)));
        return;
    }
    real increment = curlew_fma(p.weight[0], sum, p.weight[1] * k);
    if (p.form == CURLEW_COMPENSATED_FORM) {
        increment += curlew_load(p, carries, 0, 0, 0);
        curlew_put(p, carries, increment - ((start + increment) - start));
    }
    curlew_put(p, field, start + increment);
    curlew_put(p, sums, sum + k);
}

/* Takes a leapfrog step of u_tt = acceleration, of second order even where dt changes. `previous`
 * is the temporary with .previous for this field. Before the first step it holds u_t instead. */
CURLEW_POINT void curlew_leapfrog(CurlewPoint p, int field, int previous, real acceleration)
{
    curlew_claim(p, CURLEW_IS_PREVIOUS, previous, field);
    const real coasted =
        curlew_fma(p.leap[1], curlew_get(p, previous), p.leap[0] * curlew_get(p, field));
    curlew_put(p, field, curlew_fma(p.leap[2], acceleration, coasted));
}

#endif
