/* Binned sums are as good as rounded exact ones, and the same in any order or grouping. */
#include "kernels/reduce/binned_sum.h"
#include "kernels/reduce/wide_sum.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { COUNT = 300, SUM_WORDS = BINNED_SUM_BYTES / 8 };

static double sum_of(const double *terms, int count)
{
    uint64_t words[SUM_WORDS] = {0};
    binned_add((BinnedSums){words, 1}, 0, false, terms, count);
    return binned_value((BinnedSums){words, 1}, 0);
}

static void order_and_grouping_change_no_bit(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 2000; trial++) {
        double terms[COUNT], largest = 0;
        for (int i = 0; i < COUNT; i++) {
            const int exponent = (int)(erand48(seed) * (trial % 150)) + trial * 8 / 10 - 900;
            terms[i] = ldexp(erand48(seed) - 0.5, exponent);
            largest = fmax(largest, fabs(terms[i]));
        }
        uint64_t first[SUM_WORDS] = {0}, second[SUM_WORDS] = {0};
        const int split = trial % COUNT;
        for (int i = split - 1; i >= 0; i--)
            binned_add((BinnedSums){first, 1}, 0, true, &terms[i], 1);
        binned_add((BinnedSums){second, 1}, 0, false, terms + split, COUNT - split);
        binned_merge(first, second, sizeof first);
        const double found = sum_of(terms, COUNT);
        assert_true(binned_value((BinnedSums){first, 1}, 0) == found);

        WideSum exact = {0};
        wide_sum_add(&exact, terms, COUNT);
        assert_true(fabs(found - wide_sum_value(&exact)) <=
                    COUNT * 0x1p-56 * largest + 0x1p-51 * fabs(found));
    }
}

static void what_is_out_of_range_gives_nan(void **state)
{
    (void)state;
    assert_true(sum_of((double[]){0, -0.0}, 2) == 0);
    assert_true(sum_of((double[]){1e299, 1e299}, 2) == 2e299);
    assert_true(isnan(sum_of((double[]){1, 1e300}, 2)));
    assert_true(isnan(sum_of((double[]){-INFINITY, 1}, 2)));
    assert_true(isnan(sum_of((double[]){1, NAN}, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(order_and_grouping_change_no_bit),
                                       cmocka_unit_test(what_is_out_of_range_gives_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
