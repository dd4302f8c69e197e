/* Exact sums of doubles, in a long fixed-point number. A block of terms that spans few binades is
 * summed in vector passes, as in exact_sum.c; any other, a term at a time. */
#include "kernels/reduce/wide_sum.h"

#include "kernels/base/bits.h"
#include "kernels/reduce/limbs.h"

#include <math.h>
#include <stdbool.h>

enum { LOWEST = -1074, FRACTION_BITS = 52, SPECIAL = 0x7ff };
enum { BLOCK = 1024, MOST_SLICES = 5 };

static void add_each(WideSum *sum, const double *terms, int64_t count)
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
}

/* False if the terms are too far apart, or too near the ends of the range. */
VECTORISED static bool add_in_slices(WideSum *sum, const double *terms, int count)
{
    int highest = 0, lowest = SPECIAL; /* biased exponents */
    for (int i = 0; i < count; i++) {
        const int biased = (int)(double_bits(terms[i]) >> FRACTION_BITS) & SPECIAL;
        const int unless_zero = terms[i] == 0 ? SPECIAL : biased;
        highest = biased > highest ? biased : highest;
        lowest = unless_zero < lowest ? unless_zero : lowest;
    }
    const int top = highest + LOWEST + FRACTION_BITS, bottom = lowest - 1 + LOWEST;
    if (lowest < 2 * FRACTION_BITS || highest > SPECIAL - 2 * FRACTION_BITS ||
        top - bottom > MOST_SLICES * LIMB_SLICE)
        return false;
    double rest[BLOCK];
    memcpy(rest, terms, (size_t)count * sizeof *rest);
    limbs_add_slices(sum->limb, LOWEST, rest, count, top, bottom);
    return true;
}

void wide_sum_add(WideSum *sum, const double *terms, int64_t count)
{
    for (int64_t at = 0; at < count; at += BLOCK) {
        const int some = count - at < BLOCK ? (int)(count - at) : BLOCK;
        if (some < 16 || !add_in_slices(sum, terms + at, some))
            add_each(sum, terms + at, some);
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

void wide_sums_merge(void *into, const void *from, size_t bytes)
{
    for (size_t s = 0; s < bytes / sizeof(WideSum); s++)
        wide_sum_merge((WideSum *)into + s, (const WideSum *)from + s);
}
