/* Exact sums of floats, in a long fixed-point number.
 *
 * Terms are taken a block at a time. Adding 1.5 * 2^(q + 52) to a double rounds it to a multiple of
 * 2^q and leaves that multiple, as an integer, in the low bits. So one vector pass peels SLICE bits
 * off every term and sums them as integers; most blocks span few enough binades to need only one.
 */
#include "kernels/reduce/exact_sum.h"

#include "kernels/base/bits.h"
#include "kernels/reduce/limbs.h"

#include <math.h>

enum { BLOCK = 1024, SLICE = 50, LOWEST = -149 };

/* Adds value * 2^exponent. */
static void deposit(ExactSum *sum, int64_t value, int exponent)
{
    const unsigned place = (unsigned)(exponent - LOWEST);
    const int64_t scale = (int64_t)1 << place % LIMB_BITS;
    const int64_t low = value % LIMB * scale, high = value / LIMB * scale;
    int64_t *limb = &sum->limb[place / LIMB_BITS];
    limb[0] += low % LIMB;
    limb[1] += low / LIMB + high % LIMB;
    limb[2] += high / LIMB;
}

static uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double one_and_a_half_times_two_to(int exponent)
{
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52 | (uint64_t)1 << 51;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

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
    if (top - bottom <= SLICE) {
        const double shift = one_and_a_half_times_two_to(bottom + 52);
        uint64_t total = 0;
#pragma GCC unroll 2
        for (int i = 0; i < count; i++)
            total += double_bits(terms[i] + shift);
        deposit(sum, (int64_t)(total - (uint64_t)count * double_bits(shift)), bottom);
        return;
    }
    double rest[BLOCK];
    for (int i = 0; i < count; i++)
        rest[i] = terms[i];
    for (int q = top; q > bottom;) {
        q = q - SLICE > bottom ? q - SLICE : bottom;
        const double shift = one_and_a_half_times_two_to(q + 52);
        uint64_t total = 0;
        for (int i = 0; i < count; i++) {
            const double shifted = rest[i] + shift;
            total += double_bits(shifted);
            rest[i] -= shifted - shift;
        }
        deposit(sum, (int64_t)(total - (uint64_t)count * double_bits(shift)), q);
    }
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
