/* Maps the value of a fitted key to and from the optimisers' coordinate. */
#include "src/tools/calibrate/unknown.h"

#include <math.h>

bool unknown_is_logarithmic(const Unknown *unknown)
{
    return unknown->min > 0 || unknown->max < 0;
}

double unknown_scale(const Unknown *unknown)
{
    if (unknown_is_logarithmic(unknown))
        return fmin(fabs(unknown->min), fabs(unknown->max)) / 4;
    if (unknown->scale > 0)
        return unknown->scale;
    const double range = unknown->max - unknown->min;
    return unknown->start != 0 ? fabs(unknown->start) : isfinite(range) ? range / 10 : 1;
}

/* Linear below the scale, and logarithmic above it. */
static double warp(const Unknown *unknown, double value)
{
    return asinh(value / unknown_scale(unknown));
}

/* Narrow bounds are 1 apart. */
static double unit(const Unknown *unknown)
{
    return fmin(1, warp(unknown, unknown->max) - warp(unknown, unknown->min));
}

double unknown_coordinate(const Unknown *unknown, double value)
{
    return (warp(unknown, value) - warp(unknown, unknown->start)) / unit(unknown);
}

double unknown_value(const Unknown *unknown, double coordinate)
{
    if (coordinate == 0)
        return unknown->start;
    if (coordinate <= unknown_coordinate(unknown, unknown->min))
        return unknown->min;
    if (coordinate >= unknown_coordinate(unknown, unknown->max))
        return unknown->max;
    const double warped = warp(unknown, unknown->start) + coordinate * unit(unknown);
    return fmin(fmax(unknown_scale(unknown) * sinh(warped), unknown->min), unknown->max);
}

double unknown_slope(const Unknown *unknown, double value)
{
    return hypot(value, unknown_scale(unknown)) * unit(unknown);
}

/* A value that has come far towards a bound of 0 may act by its ratios, as a diffusivity does, and
 * gets less. */
double unknown_difference_share(const Unknown *unknown, double value)
{
    const bool nears_zero = value != 0 && (unknown->min == 0 || unknown->max == 0);
    return nears_zero ? fmax(0.1, fmin(1, fabs(value) / unknown_scale(unknown))) : 1;
}
