/* Exact sums of floats, in a long fixed-point number.
 *
 * Terms are taken a block at a time. Adding 1.5 * 2^(q + 52) to a double rounds it to a multiple of
 * 2^q and leaves that multiple, as an integer, in the low bits. So one vector pass peels a slice
 * off every term and sums them as integers; most blocks span few enough binades to need only one.
 */
#include "kernels/reduce/exact_sum.h"

#include "kernels/base/bits.h"
#include "kernels/reduce/limbs.h"

#include <math.h>

enum { BLOCK = 1024, LOWEST = -149 };

/* The exponent of the last bit of a float with this magnitude. */
static int last_place(uint32_t magnitude)
{
    const int biased = (int)(magnitude >> 23);
    return (biased > 1 ? biased - 1 : 0) + LOWEST;
}

VECTORISED static void add_block(ExactSum *sum, const float *terms, int count)
{
    uint32_t largest = 0, below_smallest = UINT32_MAX; /* zeros wrap round, and so do not count */
    for (int i = 0; i < count; i++) {
        const uint32_t magnitude = magnitude_bits(terms[i]);
        largest = magnitude > largest ? magnitude : largest;
        below_smallest = magnitude - 1 < below_smallest ? magnitude - 1 : below_smallest;
    }
    for (int i = 0; largest >= INFINITY_BITS && i < count; i++)
        sum->special += isfinite(terms[i]) ? 0 : terms[i];
    if (largest == 0 || largest >= INFINITY_BITS)
        return;

    const int top = last_place(largest) + 24, bottom = last_place(below_smallest + 1);
    if (top - bottom <= LIMB_SLICE) {
        const double shift = one_and_a_half_times_two_to(bottom + 52);
        uint64_t total = 0;
#pragma GCC unroll 2
        for (int i = 0; i < count; i++)
            total += double_bits(terms[i] + shift);
        limbs_deposit(sum->limb, LOWEST, (int64_t)(total - (uint64_t)count * double_bits(shift)),
                      bottom);
        return;
    }
    double rest[BLOCK];
    for (int i = 0; i < count; i++)
        rest[i] = terms[i];
    limbs_add_slices(sum->limb, LOWEST, rest, count, top, bottom);
}

void exact_sum_add(ExactSum *sum, const float *terms, int64_t count)
{
    for (int64_t at = 0; at < count; at += BLOCK)
        add_block(sum, terms + at, count - at < BLOCK ? (int)(count - at) : BLOCK);
    limbs_carry(sum->limb, EXACT_SUM_LIMBS);
}

void exact_sum_merge(ExactSum *into, const ExactSum *part)
{
    into->special += part->special;
    limbs_add(into->limb, part->limb, EXACT_SUM_LIMBS);
}

double exact_sum_value(const ExactSum *sum)
{
    if (sum->special != 0)
        return isnan(sum->special) ? NAN : sum->special;
    ExactSum copy = *sum;
    return limbs_take_value(copy.limb, EXACT_SUM_LIMBS, LOWEST);
}
