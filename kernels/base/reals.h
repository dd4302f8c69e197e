/* Arrays of reals, which are doubles if `wide` and otherwise floats. */
#pragma once

#include <curlew/binary.h>

#include <float.h>
#include <string.h>

static inline size_t real_bytes(bool wide)
{
    return wide ? sizeof(double) : sizeof(float);
}

static inline double real_get(const void *values, bool wide, ptrdiff_t at)
{
    return wide ? ((const double *)values)[at] : ((const float *)values)[at];
}

static inline void real_set(void *values, bool wide, ptrdiff_t at, double value)
{
    if (wide)
        ((double *)values)[at] = value;
    else
        ((float *)values)[at] = (float)value;
}

/* An integer field keeps the bits of a uint32_t in place of a float, and its value in a double. */
static inline void integer_set(void *values, bool wide, ptrdiff_t at, uint32_t value)
{
    if (wide)
        ((double *)values)[at] = value;
    else
        memcpy((float *)values + at, &value, sizeof value);
}

/* The address of the value `at` places on. */
static inline void *real_at(const void *values, bool wide, ptrdiff_t at)
{
    return (char *)values + at * (ptrdiff_t)real_bytes(wide);
}

/* A sum or a product of two floats that is taken in double and rounded by this is the float one. */
static inline double real_round(double value, bool wide)
{
    return wide ? value : (float)value;
}

static inline double real_epsilon(bool wide)
{
    return wide ? DBL_EPSILON : FLT_EPSILON;
}

static inline double real_largest(bool wide)
{
    return wide ? DBL_MAX : FLT_MAX;
}

/* The smallest that is not subnormal, and the smallest that flushing keeps. */
static inline double real_least(bool wide)
{
    return wide ? DBL_MIN : FLT_MIN;
}

static inline double real_tiny(bool wide)
{
    return wide ? CURLEW_TINY_DOUBLE : CURLEW_TINY_SINGLE;
}

static inline const char *real_name(bool wide)
{
    return wide ? "f64" : "f32";
}

/* The larger, or NaN if either is. */
static inline double real_larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

/* NaN if any is. */
double reals_largest_magnitude(const void *values, bool wide, int64_t count);

/* The largest of `sign` times each, with -0 below +0, or NaN if any is. There is at least one. */
double reals_highest(const void *values, bool wide, int64_t count, int sign);

/* The higher of two such results. */
static inline double real_higher(double a, double b)
{
    return a == b && signbit(b) ? a : real_larger(a, b);
}

/* Copies bit for bit. The strides are in bytes. */
void reals_copy(void *to, int64_t to_stride, const void *from, int64_t from_stride, bool wide,
                int64_t count);

/* Rounds doubles to reals, and makes those below `least` 0. */
void reals_from_doubles(void *values, bool wide, const double *from, int64_t count, double least);

void reals_subtract(void *values, const void *others, bool wide, int64_t count);

int64_t reals_count_subnormal(const void *values, bool wide, int64_t count);
