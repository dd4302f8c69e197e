/* Interval arithmetic: the operators and functions that an expression may use. */
#include "io/expr/interval.h"

#include <math.h>

/* Every result passes through here. An undefined end, as of the logarithm of a negative number,
 * leaves that side unbounded. */
static Interval bounded(double lo, double hi, double change, double rough)
{
    Interval a = {isnan(lo) ? -INFINITY : lo, isnan(hi) ? INFINITY : hi};
    a.change = a.lo == a.hi ? 0 : fmin(change, a.hi - a.lo);
    a.rough = fmin(rough, a.change);
    return a;
}

Interval interval_any(double lo, double hi, bool varies)
{
    return bounded(lo, hi, varies ? INFINITY : 0, INFINITY);
}

Interval interval_exact(double value)
{
    return interval_any(value, value, false);
}

double interval_most(Interval a)
{
    return fmax(-a.lo, a.hi);
}

double interval_least(Interval a)
{
    return fmax(0, fmax(a.lo, -a.hi));
}

static bool either_varies(Interval a, Interval b)
{
    return a.change > 0 || b.change > 0;
}

/* ---- Arithmetic ---- */

Interval interval_negate(Interval a)
{
    return (Interval){-a.hi, -a.lo, a.change, a.rough};
}

Interval interval_add(Interval a, Interval b)
{
    return bounded(a.lo + b.lo, a.hi + b.hi, a.change + b.change, a.rough + b.rough);
}

Interval interval_subtract(Interval a, Interval b)
{
    return interval_add(a, interval_negate(b));
}

/* Zero times an unbounded factor is zero. */
static double times(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

Interval interval_multiply(Interval a, Interval b)
{
    const double end[4] = {times(a.lo, b.lo), times(a.lo, b.hi), times(a.hi, b.lo),
                           times(a.hi, b.hi)};
    const double of_a = interval_most(a), of_b = interval_most(b);
    const double of_both = times(a.change, b.change) * fmin(1, a.change / of_a + b.change / of_b);
    return bounded(fmin(fmin(end[0], end[1]), fmin(end[2], end[3])),
                   fmax(fmax(end[0], end[1]), fmax(end[2], end[3])),
                   times(of_a, b.change) + times(of_b, a.change),
                   times(of_a, b.rough) + times(of_b, a.rough) + of_both / 6);
}

Interval interval_max(Interval a, Interval b)
{
    if (a.lo >= b.hi || b.lo >= a.hi)
        return a.lo >= b.hi ? a : b;
    return bounded(fmax(a.lo, b.lo), fmax(a.hi, b.hi), fmax(a.change, b.change), INFINITY);
}

Interval interval_min(Interval a, Interval b)
{
    return interval_negate(interval_max(interval_negate(a), interval_negate(b)));
}

Interval interval_abs(Interval a)
{
    return interval_max(interval_max(a, interval_negate(a)), interval_exact(0));
}

/* ---- Functions ---- */

/* A smooth function of `a`, with values from `lo` to `hi`. The rough part of the result is the
 * fraction `bend` of its change, due to its curvature, plus the fraction that is rough in `a`. */
static Interval smooth(Interval a, double lo, double hi, double bend)
{
    const Interval result = interval_any(lo, hi, a.change > 0);
    return bounded(lo, hi, result.change, (bend + a.rough / a.change) * result.change);
}

/* One of four evenly spaced points that include the ends. */
static double point_of(Interval a, int point)
{
    return point == 0 ? a.lo : point == 3 ? a.hi : a.lo + (a.hi - a.lo) * point / 3;
}

/* A monotone function, given by its values at those points. Their third difference is the bend. */
static Interval from_samples(Interval a, const double f[4])
{
    const bool falls = f[0] > f[3];
    const double third = f[3] - f[0] + 3 * (f[1] - f[2]);
    if (isnan(f[0]) || isnan(f[3]))
        return interval_any(-INFINITY, INFINITY, a.change > 0);
    return smooth(a, f[falls ? 3 : 0], f[falls ? 0 : 3], 4.5 * fabs(third / (f[3] - f[0])));
}

/* A root or logarithm of what is partly negative is taken to be guarded by a condition. */
static Interval not_negative(Interval a)
{
    return a.hi > 0 ? interval_max(a, interval_exact(0)) : a;
}

Interval interval_monotone(double (*function)(double), Interval a)
{
    a = a.lo < 0 && isnan(function(a.lo)) && isnan(function(-0.5)) ? not_negative(a) : a;
    if (a.lo == a.hi)
        return interval_exact(function(a.lo));
    double f[4];
    for (int point = 0; point < 4; point++)
        f[point] = function(point_of(a, point));
    return from_samples(a, f);
}

Interval interval_staircase(double (*function)(double), Interval a)
{
    return interval_any(function(a.lo), function(a.hi), a.change > 0);
}

Interval interval_power(Interval a, Interval b)
{
    if (b.lo != b.hi) {
        const Interval size =
            interval_monotone(exp, interval_multiply(b, interval_monotone(log, interval_abs(a))));
        return a.lo < 0 ? interval_any(-size.hi, size.hi, either_varies(a, b)) : size;
    }
    const double odd = fmod(fabs(b.lo), 2);
    a = odd == 0 ? interval_abs(a) : odd == 1 ? a : not_negative(a);
    if (b.lo < 0 && a.lo < 0 && a.hi >= 0) /* a pole */
        return interval_any(-INFINITY, INFINITY, a.change > 0);
    double f[4];
    for (int point = 0; point < 4; point++)
        f[point] = pow(point_of(a, point) + 0.0, b.lo); /* the sum turns -0 into 0 */
    return from_samples(a, f);
}

Interval interval_divide(Interval a, Interval b)
{
    const double by = b.lo;
    if (by != b.hi || by == 0)
        return interval_multiply(a, interval_power(b, interval_exact(-1)));
    return bounded(fmin(a.lo / by, a.hi / by), fmax(a.lo / by, a.hi / by), a.change / fabs(by),
                   a.rough / fabs(by));
}

Interval interval_mod(Interval a, Interval b)
{
    const Interval turns = interval_staircase(floor, interval_divide(a, b));
    if (turns.lo == turns.hi)
        return interval_subtract(a, interval_multiply(b, turns));
    return interval_any(fmin(0, b.lo), fmax(0, b.hi), either_varies(a, b));
}

Interval interval_hypot(Interval a, Interval b)
{
    const Interval two = interval_exact(2);
    return interval_monotone(sqrt, interval_add(interval_power(a, two), interval_power(b, two)));
}

Interval interval_atan2(Interval y, Interval x)
{
    if (x.lo == x.hi && y.lo == y.hi)
        return interval_exact(atan2(y.lo, x.lo));
    if (x.lo > 0)
        return interval_monotone(atan, interval_divide(y, x));
    if (interval_least(y) == 0)
        return interval_any(-M_PI, M_PI, either_varies(y, x));
    return interval_subtract(interval_exact(copysign(M_PI_2, y.lo)),
                             interval_monotone(atan, interval_divide(x, y)));
}

/* Whether `a` contains `angle` plus any whole number of periods. */
static bool contains_angle(Interval a, double angle, double period)
{
    return floor((a.hi - angle) / period) >= ceil((a.lo - angle) / period);
}

static Interval sinusoid(double (*function)(double), double crest, Interval a)
{
    const double first = function(a.lo), last = function(a.hi);
    return smooth(a, contains_angle(a, crest + M_PI, 2 * M_PI) ? -1 : fmin(first, last),
                  contains_angle(a, crest, 2 * M_PI) ? 1 : fmax(first, last),
                  a.change * a.change / 6);
}

Interval interval_sin(Interval a)
{
    return sinusoid(sin, M_PI_2, a);
}

Interval interval_cos(Interval a)
{
    return sinusoid(cos, 0, a);
}

Interval interval_tan(Interval a)
{
    return contains_angle(a, M_PI_2, M_PI) ? interval_any(-INFINITY, INFINITY, a.change > 0)
                                           : interval_monotone(tan, a);
}

static double wavelet(double phase)
{
    const double a = phase * phase;
    return isinf(a) ? 0 : (1 - 2 * a) * exp(-a);
}

/* The wavelet falls from 1 at phase 0 to a trough at sqrt(3/2), and then rises towards 0. It bends
 * as a sinusoid whose angular frequency is sqrt(10) at the peak and twice the phase far from it. */
Interval interval_ricker(Interval frequency, Interval time)
{
    const Interval phase =
        interval_multiply(interval_multiply(interval_exact(M_PI), frequency), time);
    const double near = interval_least(phase), far = interval_most(phase);
    return smooth(phase, wavelet(fmin(fmax(sqrt(1.5), near), far)),
                  fmax(wavelet(near), wavelet(far)),
                  phase.change * phase.change * fmax(10, 4 * near * near) / 6);
}

/* ---- Conditions ---- */

Interval interval_less(Interval a, Interval b)
{
    return interval_any(a.hi < b.lo, a.lo < b.hi, either_varies(a, b));
}

Interval interval_not(Interval a)
{
    return interval_any(interval_most(a) == 0, interval_least(a) == 0, a.change > 0);
}

Interval interval_choose(Interval condition, Interval a, Interval b)
{
    const Interval fails = interval_not(condition);
    if (fails.lo == fails.hi)
        return fails.lo == 0 ? a : b;
    return bounded(fmin(a.lo, b.lo), fmax(a.hi, b.hi),
                   fails.change > 0 ? INFINITY : fmax(a.change, b.change), INFINITY);
}
