/* The fixed-point numbers behind exact sums: `count` limbs, of which limb n counts units of
 * 2^(32 n + lowest). A limb can take many additions between carries. */
#pragma once

#include <math.h>
#include <stdint.h>

enum { LIMB_BITS = 32 };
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
