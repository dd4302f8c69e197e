/* Exact sums of doubles: each term is added, as an integer, to a long fixed-point number. */
#include "kernels/reduce/wide_sum.h"

#include "kernels/reduce/limbs.h"

#include <math.h>
#include <string.h>

enum { LOWEST = -1074, FRACTION_BITS = 52, SPECIAL = 0x7ff };

void wide_sum_add(WideSum *sum, const double *terms, int64_t count)
{
    const uint64_t hidden = (uint64_t)1 << FRACTION_BITS;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &terms[i], sizeof bits);
        const unsigned biased = (unsigned)(bits >> FRACTION_BITS) & SPECIAL;
        if (biased == SPECIAL) {
            sum->special += terms[i];
            continue;
        }
        const unsigned place = biased ? biased - 1 : 0;
        const unsigned __int128 digits =
            (unsigned __int128)((bits & (hidden - 1)) | (biased ? hidden : 0)) << place % LIMB_BITS;
        const int64_t sign = 1 - 2 * (int64_t)(bits >> 63);
        for (unsigned n = 0; n < 3; n++)
            sum->limb[place / LIMB_BITS + n] += sign * (uint32_t)(digits >> n * LIMB_BITS);
    }
    limbs_carry(sum->limb, WIDE_SUM_LIMBS);
}

void wide_sum_merge(WideSum *into, const WideSum *part)
{
    into->special += part->special;
    limbs_add(into->limb, part->limb, WIDE_SUM_LIMBS);
}

double wide_sum_value(const WideSum *sum)
{
    if (sum->special != 0)
        return isnan(sum->special) ? NAN : sum->special;
    WideSum copy = *sum;
    return limbs_take_value(copy.limb, WIDE_SUM_LIMBS, LOWEST);
}
