/* Exact sums lose nothing, and do not depend on the order or grouping of their terms. */
#include "kernels/base/bits.h"
#include "kernels/reduce/exact_sum.h"
#include "kernels/reduce/wide_sum.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { COUNT = 5003 };

static uint32_t draw(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32);
}

static double sum_of(const float *terms, int64_t count)
{
    ExactSum sum = {0};
    exact_sum_add(&sum, terms, count);
    return exact_sum_value(&sum);
}

static void nothing_is_lost_to_cancellation(void **state)
{
    (void)state;
    const float terms[] = {FLT_MAX, FLT_TRUE_MIN, FLT_MAX, -FLT_MAX, -3 * FLT_TRUE_MIN, -FLT_MAX};
    assert_true(sum_of(terms, 6) == -2 * (double)FLT_TRUE_MIN);
    assert_true(sum_of(terms, 3) == 2 * (double)FLT_MAX);
    assert_true(sum_of(terms, 0) == 0);
}

static void agrees_with_integer_arithmetic(void **state)
{
    (void)state;
    for (int exponent = -149; exponent < 70; exponent += 7) {
        float terms[COUNT];
        int64_t total = 0;
        uint64_t seed = (uint64_t)exponent;
        for (int i = 0; i < COUNT; i++) {
            const int64_t mantissa = (int64_t)(draw(&seed) >> 8) - (1 << 23);
            const int64_t whole = mantissa * (1 << draw(&seed) % 16);
            terms[i] = ldexpf((float)whole, exponent);
            total += whole;
        }
        assert_true(sum_of(terms, COUNT) == ldexp((double)total, exponent));
    }
}

static void any_split_gives_the_same_bits(void **state)
{
    (void)state;
    float terms[2 * COUNT + 1];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        terms[i] = float_of(draw(&seed) % INFINITY_BITS);
        terms[2 * COUNT - i] = -terms[i];
    }
    terms[COUNT] = 0.1F;
    for (int64_t split = 0; split < 2 * COUNT; split += 701) {
        ExactSum low = {0}, high = {0};
        exact_sum_add(&low, terms, split);
        exact_sum_add(&high, terms + split, 2 * COUNT + 1 - split);
        exact_sum_merge(&high, &low);
        assert_true(exact_sum_value(&high) == 0.1F);
    }
}

static void keeps_nan_and_infinity(void **state)
{
    (void)state;
    const float terms[] = {1, INFINITY, 2, -INFINITY};
    assert_true(sum_of(terms, 3) == INFINITY);
    assert_true(isnan(sum_of(terms, 4)));
}

/* Terms within 2^spread of each other cancel in pairs, but for one of the least significant bit. */
static void doubles_cancel_exactly_at_any_spread(void **state)
{
    (void)state;
    static double terms[2 * COUNT + 1];
    uint64_t seed = 1;
    for (int least = -1074; least < 970; least += 47)
        for (int spread = 1; least + spread < 970; spread += 1 + spread / 2) {
            for (int i = 0; i < COUNT; i++) {
                const uint64_t mantissa = (uint64_t)draw(&seed) << 21 ^ draw(&seed);
                terms[i] = ldexp((double)mantissa, least + (int)(draw(&seed) % (uint32_t)spread));
                terms[2 * COUNT - i] = -terms[i];
            }
            terms[COUNT] = ldexp(1, least);
            const int64_t split = draw(&seed) % COUNT;
            WideSum low = {0}, high = {0};
            wide_sum_add(&low, terms, split);
            wide_sum_add(&high, terms + split, 2 * COUNT + 1 - split);
            wide_sum_merge(&high, &low);
            assert_true(wide_sum_value(&high) == terms[COUNT]);
        }
}

static void doubles_agree_with_integer_arithmetic(void **state)
{
    (void)state;
    for (int exponent = -1074; exponent < 900; exponent += 31) {
        double terms[COUNT];
        __int128 total = 0;
        uint64_t seed = (uint64_t)exponent;
        for (int i = 0; i < COUNT; i++) {
            const int64_t mantissa = (int64_t)((uint64_t)draw(&seed) << 21 ^ draw(&seed));
            const __int128 whole = (mantissa - (1LL << 52)) * ((__int128)1 << draw(&seed) % 50);
            terms[i] = ldexp((double)whole, exponent);
            total += whole;
        }
        WideSum sum = {0};
        wide_sum_add(&sum, terms, COUNT);
        assert_true(wide_sum_value(&sum) == ldexp((double)total, exponent));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_lost_to_cancellation),
                                       cmocka_unit_test(agrees_with_integer_arithmetic),
                                       cmocka_unit_test(any_split_gives_the_same_bits),
                                       cmocka_unit_test(keeps_nan_and_infinity),
                                       cmocka_unit_test(doubles_cancel_exactly_at_any_spread),
                                       cmocka_unit_test(doubles_agree_with_integer_arithmetic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
