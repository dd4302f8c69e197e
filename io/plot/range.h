/* The stretch of numbers that an axis or a colour bar covers. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>

typedef struct Range {
    double low, high;
} Range;

#define RANGE_EMPTY ((Range){INFINITY, -INFINITY})

static inline bool range_holds(Range range, double value)
{
    return value >= range.low && value <= range.high;
}

/* The least range that holds both. An end that is NaN is ignored. */
static inline Range range_join(Range a, Range b)
{
    return (Range){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* Half its length, which cannot overflow. */
static inline double range_radius(Range range)
{
    return range.high / 2 - range.low / 2;
}

/* 0 at the low end, and 1 at the high one. */
static inline double range_share(Range range, double value)
{
    const double shrink = isinf(range.high - range.low) ? 0.5 : 1, low = shrink * range.low;
    return (shrink * value - low) / (shrink * range.high - low);
}

/* Longer at each end by a share of its length. One that has no length is given some. */
static inline Range range_widen(Range range, double share)
{
    if (range.low > range.high)
        return (Range){-1, 1};
    double margin = 2 * share * range_radius(range);
    if (range.low == range.high)
        margin = fabs(range.low) >= DBL_MIN ? 0.1 * fabs(range.low) : 1;
    return (Range){fmax(-DBL_MAX, range.low - margin), fmin(DBL_MAX, range.high + margin)};
}
