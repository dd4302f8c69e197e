/* Numbers in data files: their spellings, their rounding, and the digits that are written. */
#include "io/base/number.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static double parsed(const char *text)
{
    double value;
    char mark;
    if (!number_parse(text, &value, &mark))
        fail_msg("'%s' was refused", text);
    return value;
}

static void expect_as_strtod(const char *text)
{
    const double found = parsed(text), expected = strtod(text, NULL);
    if (found != expected || !signbit(found) != !signbit(expected))
        fail_msg("'%s' gave %a, not %a", text, found, expected);
}

static uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

static void rounds_as_the_c_library_does(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 300000; i++) {
        char text[64];
        const unsigned long long digits = next_random(&seed) >> (i % 64);
        snprintf(text, sizeof text, "%llue%d", digits, (int)(next_random(&seed) % 71) - 35);
        expect_as_strtod(text);
        snprintf(text, sizeof text, "%.*f", i % 24, (double)digits / -7e9);
        expect_as_strtod(text);
    }
}

/* Random digits almost never come close enough to a tie to show a lost remainder. */
static void rounds_on_and_beside_ties(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 100000; i++) {
        char text[64];
        const uint64_t tie = next_random(&seed) >> 10 | 1ULL << 53 | 1;
        snprintf(text, sizeof text, "%.18Le", ldexpl((long double)tie, i % 100 - 80));
        expect_as_strtod(text);
    }
}

static void reaches_the_ends_of_the_range(void **state)
{
    (void)state;
    const char *texts[] = {"-0",
                           "0e999",
                           "4.9e-324",
                           "2.2250738585072011e-308",
                           "1e-400",
                           "1e400",
                           "1.7976931348623157e308",
                           "1e99999999999999999999",
                           "18446744073709551616",
                           "5.",
                           ".5",
                           "9007199254740993.0000000000000000000001",
                           "000000000000000000000000012",
                           "1e23"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        expect_as_strtod(texts[i]);
}

static void knows_other_spellings(void **state)
{
    (void)state;
    assert_true(parsed("1d-3") == 1e-3 && parsed("+2.5D+02") == 250 && parsed("-1,5E1") == -15);
    assert_true(parsed("\xE2\x88\x92"
                       "4") == -4);
    assert_true(parsed("Infinity") == INFINITY && parsed("-INF") == -INFINITY);
    assert_true(parsed("-1.#INF") == -INFINITY);
    const char *missing[] = {"",     "NaN",  "-nan", "NA",      "n/a",
                             "#N/A", "NULL", "None", "-1.#IND", "-"};
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        assert_true(isnan(parsed(missing[i])));
}

static void refuses_all_but_whole_numbers(void **state)
{
    (void)state;
    char endless[2000] = {0};
    memset(endless, '1', sizeof endless - 1);
    const char *texts[] = {"1e-3x", "10 20", "1e", "1e+",  ".",          "e5", "1.2.3", "1,234.5",
                           "--1",   "0x10",  "1,", "nano", "2024-01-01", "+",  endless};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        double value;
        char mark;
        if (number_parse(texts[i], &value, &mark))
            fail_msg("'%s' gave %g", texts[i], value);
    }
}

static void prints_15_digits_if_they_do_or_else_17(void **state)
{
    (void)state;
    const struct {
        double value;
        const char *text;
    } cases[] = {{0.1, "0,1"},
                 {0.1 + 0.7, "0,79999999999999993"},
                 {-1200, "-1200"},
                 {1.5e-5, "0,000015"},
                 {1 + 0x1p-17, "1,0000076293945313"}, /* a tie */
                 {1.5e15, "1,5e+15"},
                 {-0.0, "0"},
                 {NAN, "NaN"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[NUMBER_TEXT];
        assert_int_equal(number_print(cases[i].value, ',', text), strlen(cases[i].text));
        assert_string_equal(text, cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rounds_as_the_c_library_does),
                                       cmocka_unit_test(rounds_on_and_beside_ties),
                                       cmocka_unit_test(reaches_the_ends_of_the_range),
                                       cmocka_unit_test(knows_other_spellings),
                                       cmocka_unit_test(refuses_all_but_whole_numbers),
                                       cmocka_unit_test(prints_15_digits_if_they_do_or_else_17)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
