/* The words are four arrays, so that loops over sums vectorise: each sum's top, and its totals from
 * the top bin down. A top is the largest biased exponent that the top bin takes, less LOWEST_TOP.
 */
#include "kernels/reduce/binned_sum.h"

#include "kernels/base/bits.h"

#include <curlew/common.h>

#include <math.h>

enum { BINS = 3, BIN_BITS = 28, LOWEST_TOP = 2 * BIN_BITS, HIGHEST_TOP = 72 * BIN_BITS };

static inline int64_t exponent_of(double term)
{
    return (int64_t)(double_bits(term) >> 52 & 0x7ff) - LOWEST_TOP;
}

/* Adding this to a term rounds it to the unit of a bin, and leaves the slice in the low bits. */
static inline double shift_of(uint64_t top, int bin)
{
    const uint64_t bits = (top + (uint64_t)(LOWEST_TOP + 26 - bin * BIN_BITS)) << 52 | 1ULL << 51;
    double shift;
    memcpy(&shift, &bits, sizeof shift);
    return shift;
}

/* Takes a bin's slice off `*rest`, and returns it in the bin's units. */
static inline uint64_t slice(double *rest, double shift)
{
    const double shifted = *rest + shift;
    *rest -= shifted - shift;
    return double_bits(shifted) - double_bits(shift);
}

static void make_room(BinnedSums sums, int64_t at, int64_t exponent)
{
    uint64_t *top = sums.words + at, *total = top + sums.count;
    const int64_t up = (exponent - (int64_t)*top + BIN_BITS - 1) / BIN_BITS;
    if (up <= 0)
        return;
    *top += (uint64_t)up * BIN_BITS;
    for (int64_t bin = BINS - 1; bin >= 0; bin--)
        total[bin * sums.count] = bin < up ? 0 : total[(bin - up) * sums.count];
}

WIDE static void add_to_one(BinnedSums sums, int64_t at, const double *terms, int64_t count)
{
    int64_t highest = 0;
    for (int64_t i = 0; i < count; i++)
        highest = exponent_of(terms[i]) > highest ? exponent_of(terms[i]) : highest;
    if (highest > (int64_t)sums.words[at])
        make_room(sums, at, highest);
    const uint64_t top = sums.words[at];
    uint64_t high = 0, middle = 0, low = 0;
    for (int64_t i = 0; i < count; i++) {
        double rest = terms[i];
        high += slice(&rest, shift_of(top, 0));
        middle += slice(&rest, shift_of(top, 1));
        low += slice(&rest, shift_of(top, 2));
    }
    sums.words[at + sums.count] += high;
    sums.words[at + 2 * sums.count] += middle;
    sums.words[at + 3 * sums.count] += low;
}

WIDE static void add_to_each(BinnedSums sums, int64_t at, const double *terms, int64_t count)
{
    uint64_t *top = sums.words + at;
    int64_t lacking = 0;
    for (int64_t i = 0; i < count; i++)
        lacking |= (int64_t)top[i] - exponent_of(terms[i]);
    for (int64_t i = 0; lacking < 0 && i < count; i++)
        if (exponent_of(terms[i]) > (int64_t)top[i])
            make_room(sums, at + i, exponent_of(terms[i]));
    uint64_t *high = top + sums.count, *middle = high + sums.count, *low = middle + sums.count;
    CURLEW_INDEPENDENT
    for (int64_t i = 0; i < count; i++) {
        const uint64_t own = top[i];
        double rest = terms[i];
        high[i] += slice(&rest, shift_of(own, 0));
        middle[i] += slice(&rest, shift_of(own, 1));
        low[i] += slice(&rest, shift_of(own, 2));
    }
}

void binned_add(BinnedSums sums, int64_t at, bool to_each, const double *terms, int64_t count)
{
    if (to_each)
        add_to_each(sums, at, terms, count);
    else
        add_to_one(sums, at, terms, count);
}

double binned_value(BinnedSums sums, int64_t at)
{
    const int top = (int)sums.words[at] + LOWEST_TOP;
    double units = 0;
    for (int bin = 0; bin < BINS; bin++)
        units = units * (1 << BIN_BITS) + (double)(int64_t)sums.words[at + (1 + bin) * sums.count];
    return top > HIGHEST_TOP ? NAN : ldexp(units, top - 1021 - BINS * BIN_BITS);
}

void binned_merge(void *into, const void *from, size_t bytes)
{
    const BinnedSums all = {into, (int64_t)(bytes / BINNED_SUM_BYTES)};
    const uint64_t *part = from;
    for (int64_t at = 0; at < all.count; at++) {
        make_room(all, at, (int64_t)part[at]);
        const int64_t down = (int64_t)(all.words[at] - part[at]) / BIN_BITS;
        for (int64_t bin = down; bin < BINS; bin++)
            all.words[at + (1 + bin) * all.count] += part[at + (1 + bin - down) * all.count];
    }
}
