/* Interval arithmetic for a quantity that depends on place and time. Over a box of cells and a span
 * of time, it bounds the value, and how much the value at one place can vary in time. Bounds may be
 * too wide. They are never too narrow, except by rounding or where an operand is NaN. */
#pragma once

#include <stdbool.h>

typedef struct Interval {
    double lo, hi;
    double change; /* the most by which two values at one place can differ */
    /* An estimate of the part of that change which a parabola in t cannot follow: all of a jump or
     * a kink, and about (w dt)^2 / 6 of the change of sin(w t) in a span dt. Only for one cell. */
    double rough;
} Interval;

/* Anything from `lo` to `hi`. If it `varies` in time, it may jump between them. */
Interval interval_any(double lo, double hi, bool varies);
Interval interval_exact(double value);

/* The largest and the smallest magnitude within it. */
double interval_most(Interval a);
double interval_least(Interval a);

Interval interval_negate(Interval a);
Interval interval_abs(Interval a);
Interval interval_add(Interval a, Interval b);
Interval interval_subtract(Interval a, Interval b);
Interval interval_multiply(Interval a, Interval b);
Interval interval_divide(Interval a, Interval b);
Interval interval_power(Interval a, Interval b);
Interval interval_min(Interval a, Interval b);
Interval interval_max(Interval a, Interval b);
Interval interval_mod(Interval a, Interval b);
Interval interval_hypot(Interval a, Interval b);
Interval interval_atan2(Interval y, Interval x);
Interval interval_sin(Interval a);
Interval interval_cos(Interval a);
Interval interval_tan(Interval a);
Interval interval_ricker(Interval frequency, Interval time);

/* A function that only rises or only falls: smoothly, or in steps as floor does. */
Interval interval_monotone(double (*function)(double), Interval a);
Interval interval_staircase(double (*function)(double), Interval a);

/* These give 1 or 0, and take any value but 0 as true. */
Interval interval_less(Interval a, Interval b);
Interval interval_not(Interval a);

/* condition ? a : b */
Interval interval_choose(Interval condition, Interval a, Interval b);
