/* The fixed-point numbers behind exact sums: `count` limbs, of which limb n counts units of
 * 2^(32 n + lowest). A limb can take many additions between carries. */
#pragma once

#include "kernels/base/bits.h"

#include <math.h>

enum { LIMB_BITS = 32, LIMB_SLICE = 50 };
static const int64_t LIMB = (int64_t)1 << LIMB_BITS;

/* Leaves every limb but the top one in [0, LIMB), so that equal numbers look the same. */
static inline void limbs_carry(int64_t *limb, int count)
{
    for (int n = 0; n + 1 < count; n++) {
        const int64_t kept = limb[n] & (LIMB - 1);
        limb[n + 1] += (limb[n] - kept) / LIMB;
        limb[n] = kept;
    }
}

static inline void limbs_add(int64_t *into, const int64_t *part, int count)
{
    for (int n = 0; n < count; n++)
        into[n] += part[n];
    limbs_carry(into, count);
}

/* The value of carried limbs, which are left as its magnitude. */
static inline double limbs_take_value(int64_t *limb, int count, int lowest)
{
    const int sign = limb[count - 1] < 0 ? -1 : 1;
    for (int n = 0; n < count; n++)
        limb[n] *= sign;
    limbs_carry(limb, count);
    double value = 0;
    for (int n = 0; n < count; n++)
        value += ldexp((double)limb[n], n * LIMB_BITS + lowest);
    return sign * value;
}

/* Adds value * 2^exponent. */
static inline void limbs_deposit(int64_t *limb, int lowest, int64_t value, int exponent)
{
    const unsigned place = (unsigned)(exponent - lowest);
    const int64_t scale = (int64_t)1 << place % LIMB_BITS;
    const int64_t low = value % LIMB * scale, high = value / LIMB * scale;
    limb += place / LIMB_BITS;
    limb[0] += low % LIMB;
    limb[1] += low / LIMB + high % LIMB;
    limb[2] += high / LIMB;
}

static inline double one_and_a_half_times_two_to(int exponent)
{
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52 | (uint64_t)1 << 51;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Adds up to 1024 terms, which are multiples of 2^bottom and below 2^top, and leaves them 0. */
__attribute__((always_inline)) static inline void
limbs_add_slices(int64_t *limb, int lowest, double *rest, int count, int top, int bottom)
{
    for (int q = top; q > bottom;) {
        q = q - LIMB_SLICE > bottom ? q - LIMB_SLICE : bottom;
        const double shift = one_and_a_half_times_two_to(q + 52);
        uint64_t total = 0;
        for (int i = 0; i < count; i++) {
            const double shifted = rest[i] + shift;
            total += double_bits(shifted);
            rest[i] -= shifted - shift;
        }
        limbs_deposit(limb, lowest, (int64_t)(total - (uint64_t)count * double_bits(shift)), q);
    }
}
