/* Copies, differences and extremes of arrays of reals. Values are compared as integers, which
 * vectorises and treats NaN and -0 the same way always. */
#include "kernels/base/reals.h"

#include "kernels/base/bits.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot take them */

/* As signed integers, magnitudes are in order, with NaN on top. Of values of any sign, the highest
 * and the lowest are each one of three patterns. */
#define DEFINE_FOR(Real, Bits, MOST)                                                               \
    static Real Real##_from(Bits bits)                                                             \
    {                                                                                              \
        Real value;                                                                                \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }                                                                                              \
    VECTORISED static Real largest_##Real(const char *values, int64_t count)                       \
    {                                                                                              \
        Bits largest = 0;                                                                          \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)                                \
        {                                                                                          \
            Bits bits;                                                                             \
            memcpy(&bits, values + i * sizeof bits, sizeof bits);                                  \
            largest = (bits & MOST) > largest ? bits & MOST : largest;                             \
        }                                                                                          \
        return Real##_from(largest);                                                               \
    }                                                                                              \
    VECTORISED static double highest_##Real(const char *values, int64_t count, int sign)           \
    {                                                                                              \
        Bits high = ~MOST, high_flipped = ~MOST, low_flipped = MOST;                               \
        _Pragma("GCC unroll 2") for (int64_t i = 0; i < count; i++)                                \
        {                                                                                          \
            Bits bits;                                                                             \
            memcpy(&bits, values + i * sizeof bits, sizeof bits);                                  \
            const Bits flipped = bits ^ ~MOST;                                                     \
            high = bits > high ? bits : high;                                                      \
            high_flipped = flipped > high_flipped ? flipped : high_flipped;                        \
            low_flipped = flipped < low_flipped ? flipped : low_flipped;                           \
        }                                                                                          \
        return real_higher(real_higher(sign * (double)Real##_from(high),                           \
                                       sign * (double)Real##_from(high_flipped ^ ~MOST)),          \
                           sign * (double)Real##_from(low_flipped ^ ~MOST));                       \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_FOR(float, int32_t, INT32_MAX)
DEFINE_FOR(double, int64_t, INT64_MAX)

double reals_largest_magnitude(const void *values, bool wide, int64_t count)
{
    return wide ? largest_double(values, count) : largest_float(values, count);
}

double reals_highest(const void *values, bool wide, int64_t count, int sign)
{
    return (wide ? highest_double : highest_float)(values, count, sign);
}

static inline void copy_each(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             size_t size, int64_t count)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

void reals_copy(void *to, int64_t to_stride, const void *from, int64_t from_stride, bool wide,
                int64_t count)
{
    if (to_stride == (int64_t)real_bytes(wide) && from_stride == to_stride)
        memcpy(to, from, (size_t)(count * to_stride));
    else if (wide)
        copy_each(to, to_stride, from, from_stride, sizeof(double), count);
    else
        copy_each(to, to_stride, from, from_stride, sizeof(float), count);
}

VECTORISED static void from_doubles(void *restrict values, bool wide, const double *from,
                                    int64_t count, double least)
{
    for (int64_t i = 0; i < count; i++)
        real_set(values, wide, i, fabs(from[i]) < least ? 0 : from[i]);
}

void reals_from_doubles(void *values, bool wide, const double *from, int64_t count, double least)
{
    from_doubles(values, wide, from, count, least);
}

void reals_subtract(void *values, const void *others, bool wide, int64_t count)
{
    for (int64_t i = 0; wide && i < count; i++)
        ((double *)values)[i] -= ((const double *)others)[i];
    for (int64_t i = 0; !wide && i < count; i++)
        ((float *)values)[i] -= ((const float *)others)[i];
}

VECTORISED static int64_t count_subnormal(const void *values, bool wide, int64_t count)
{
    int64_t found = 0;
    for (int64_t i = 0; wide && i < count; i++)
        found += (double_bits(((const double *)values)[i]) & INT64_MAX) - 1 < (1ULL << 52) - 1;
    for (int64_t i = 0; !wide && i < count; i++)
        found += magnitude_bits(((const float *)values)[i]) - 1 < (1U << 23) - 1;
    return found;
}

int64_t reals_count_subnormal(const void *values, bool wide, int64_t count)
{
    return count_subnormal(values, wide, count);
}
