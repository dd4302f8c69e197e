/* Binned sums. Digits are peeled off in vector passes, as in kernels/reduce/exact_sum.c. */
#include "src/solvers/multigrid/tally.h"

#include "kernels/reduce/limbs.h"

enum { BIN_BITS = 40, LOWEST_UNIT = -1074, TOO_HIGH = 50, BLOCK = 512 };

static void raise_to(Tally *tally, int lowest)
{
    const int by = lowest - tally->lowest;
    if (by <= 0)
        return;
    for (int b = 0; b < TALLY_BINS; b++)
        tally->bin[b] = b + by < TALLY_BINS ? tally->bin[b + by] : 0;
    tally->lowest = lowest;
}

VECTORISED static void add_block(Tally *tally, const double *x, const double *y, int count)
{
    double term[BLOCK];
    int biased = 0;
    for (int i = 0; i < count; i++) {
        term[i] = y ? x[i] * y[i] : x[i];
        const int exponent = (int)(double_bits(term[i]) >> 52) & 0x7ff;
        biased = exponent > biased ? exponent : biased;
    }
    /* Every term is below half a unit of the bin above the highest, so has no digit there. */
    raise_to(tally, (biased + 52) / BIN_BITS - (TALLY_BINS - 1));
    if (tally->lowest >= TOO_HIGH)
        return;
    double shift[TALLY_BINS];
    uint64_t total[TALLY_BINS] = {0};
    for (int b = 0; b < TALLY_BINS; b++)
        shift[b] = one_and_a_half_times_two_to(LOWEST_UNIT + (tally->lowest + b) * BIN_BITS + 52);
    for (int i = 0; i < count; i++) {
        double rest = term[i];
        for (int b = TALLY_BINS - 1; b >= 0; b--) {
            const double shifted = rest + shift[b];
            total[b] += double_bits(shifted);
            rest -= shifted - shift[b];
        }
    }
    for (int b = 0; b < TALLY_BINS; b++)
        tally->bin[b] += (int64_t)(total[b] - (uint64_t)count * double_bits(shift[b]));
}

void tally_add(Tally *tally, const double *x, const double *y, int64_t count)
{
    for (int64_t at = 0; at < count; at += BLOCK)
        add_block(tally, x + at, y ? y + at : NULL, (int)(count - at < BLOCK ? count - at : BLOCK));
}

void tally_merge(void *into, const void *from, size_t bytes)
{
    for (size_t t = 0; t < bytes / sizeof(Tally); t++) {
        Tally *sum = (Tally *)into + t, part = ((const Tally *)from)[t];
        raise_to(sum, part.lowest);
        raise_to(&part, sum->lowest);
        for (int b = 0; b < TALLY_BINS; b++)
            sum->bin[b] += part.bin[b];
    }
}

double tally_value(const Tally *tally)
{
    if (tally->lowest >= TOO_HIGH)
        return NAN;
    const int64_t bin = (int64_t)1 << BIN_BITS;
    const double units =
        (double)(tally->bin[2] * bin + tally->bin[1]) * (double)bin + (double)tally->bin[0];
    return ldexp(units, LOWEST_UNIT + tally->lowest * BIN_BITS);
}
