/* The largest magnitude in an array of floats, found with integer comparisons. */
#include "kernels/base/bits.h"

VECTORISED static uint32_t largest_of(const float *values, int64_t count)
{
    uint32_t largest = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        largest = magnitude_bits(values[i]) > largest ? magnitude_bits(values[i]) : largest;
    return largest;
}

uint32_t bits_largest_magnitude(const float *values, int64_t count)
{
    return largest_of(values, count);
}
