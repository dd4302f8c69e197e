#include "io/expr/expr.h"
#include "tests/support/expect.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const Grid grid = {3, {13, 7, 5}, {-1, 2, 10}, {0.25, 0.5, 2}};
enum { CELLS = 13 * 7 * 5 };

static void evaluate(const char *text, const Grid *on, Box box, double time, double *values)
{
    Error error;
    Expr *expr = NULL;
    expect_ok(expr_compile(text, NULL, &expr, &error), &error);
    expect_ok(expr_evaluate(expr, on, box, time, values, &error), &error);
    expr_free(expr);
}

static void a_bare_number_is_read_as_the_parser_reads_it(void **state)
{
    (void)state;
    const char *texts[] = {"0.1",
                           "9007199254740993",
                           "4.9e-324",
                           "1e-400",
                           "1e400",
                           "1.e+2",
                           "1e",
                           "1e+",
                           "1.2.3",
                           "2-1",
                           "1e2e3",
                           "007",
                           "1.7976931348623157e308"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        char bracketed[64];
        snprintf(bracketed, sizeof bracketed, "(%s)", texts[i]);
        Error error;
        double bare = 0, parsed = 0;
        const Status status = expr_constant(texts[i], NULL, &bare, &error);
        assert_int_equal(status, expr_constant(bracketed, NULL, &parsed, &error));
        assert_true(status != STATUS_OK || bare == parsed);
    }
}

static void constants_have_their_exact_values(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double value;
    } cases[] = {{"pi", M_PI},
                 {"0.01/PI", 0.01 / M_PI},
                 {"1d-3", 1e-3},
                 {"1.5D+2", 150},
                 {".5", 0.5},
                 {"5.", 5},
                 {"+3", 3},
                 {"010", 10},
                 {"2**10", 1024},
                 {"2^3^2", 512},
                 {"-2^2", -4},
                 {"2^-1", 0.5},
                 {"2*-3", -6},
                 {"1 - -1", 2},
                 {"7/2", 3.5},
                 {"log(exp(2))", 2},
                 {"log10(1000)", 3},
                 {"log2(8)", 3},
                 {"Sqrt (16)", 4},
                 {"mod(-1, 4)", 3},
                 {"mod(5, -4)", -3},
                 {"floor(-0.5)", -1},
                 {"ceil(0.5)", 1},
                 {"round(2.5)", 3},
                 {"sign(-3)", -1},
                 {"hypot(3, 4)", 5},
                 {"pow(2, 5)", 32},
                 {"atan2(1, 0)", M_PI / 2},
                 {"erf(0) + erfc(0)", 1},
                 {"ricker(0.5, 2/pi)", -exp(-1)},
                 {"max(1, 7, 3)", 7},
                 {"1 < 2 ? 10 : 20", 10},
                 {"1 >= 2 || 3 != 4", 1},
                 {"(1 < 2) == (3 < 4)", 1},
                 {"0.5 && 0.5", 1},
                 {"0.5 || 0", 1},
                 {"1||0&&0", 1},
                 {"2<1&&-1<2?5:6", 6},
                 {"(1<2)&(2<3)", 1},
                 {"1 ? 0||0 : 1", 0},
                 {"1&&pi>3", 1},
                 {"1 < 2 AND 0.5", 1},
                 {"1 or 0 and 0", 1},
                 {"(2<1)or(3<2)", 0},
                 {"not(0.5) + 2*not (0)", 2},
                 {"if(0.5, 2, 1/0)", 2},
                 {"if(1 > 2, 2, if(0, 3, 4))", 4},
                 {"1 +\n\t2", 3},
                 {"0.30000000000000004", 0.1 + 0.2}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error error;
        double value = NAN;
        expect_ok(expr_constant(cases[i].text, NULL, &value, &error), &error);
        if (value != cases[i].value)
            fail_msg("%s gave %.17g", cases[i].text, value);
    }
}

static void text_is_parsed_whole_or_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"1e-3x", "'x' follows the number 1e-3"},
                                    {"10 20", "unexpected"},
                                    {"1,5", "point"},
                                    {"x=1", "compare with =="},
                                    {"", "empty"},
                                    {"0 < x < 1", "do not chain"},
                                    {"2(3)", "needs a *"},
                                    {"1.2.3", "unexpected"},
                                    {"sine(1)", "did you mean 'sin'"},
                                    {"sin", "is a function"},
                                    {"(1", "never closed"},
                                    {"1)", "has no '('"},
                                    {"5 % 2", "mod(a, b)"},
                                    {"\u22121", "outside ASCII"},
                                    {"1 +", "unexpected end"},
                                    {"atan2(1)", "too few"},
                                    {"_pi", "unknown name"},
                                    {"1/0", "not a finite"},
                                    {"sqrt(-1)", "not a finite"},
                                    {"1e999", "cannot read"},
                                    {"x", "expected a constant"},
                                    {"t", "expected a constant"},
                                    {"noise(1)", "expected a constant"},
                                    {"1 ? 2", "else"},
                                    {"not 1 > 2", "write not(...)"},
                                    {"!(1 > 2)", "use not(a)"},
                                    {"and(1, 2)", "unexpected"},
                                    {"if(1, 2)", "too few"},
                                    {"1 &&& 1", "not an operator"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error error;
        double value = 0;
        expect_refusal(expr_constant(cases[i][0], NULL, &value, &error), &error, cases[i][1]);
    }
}

static void length_and_depth_are_limited(void **state)
{
    (void)state;
    char text[EXPR_MAX_LENGTH + 2] = "1";
    for (int i = 1; i < EXPR_MAX_LENGTH; i += 2)
        memcpy(text + i, i + 1 < EXPR_MAX_LENGTH ? "+1" : " ", 2);
    Error error;
    double value = 0;
    expect_ok(expr_constant(text, NULL, &value, &error), &error);
    assert_int_equal(2 * (int)value, EXPR_MAX_LENGTH);
    text[EXPR_MAX_LENGTH] = ' ';
    expect_refusal(expr_constant(text, NULL, &value, &error), &error, "4000 characters");
    memset(text, '(', EXPR_MAX_DEPTH + 1);
    text[EXPR_MAX_DEPTH + 1] = '\0';
    expect_refusal(expr_constant(text, NULL, &value, &error), &error, "64 deep");
}

static void variables_are_the_cell_centres(void **state)
{
    (void)state;
    const char *const texts[] = {"t",     "x + t",     "y + t",     "x + y + t",
                                 "z + t", "x + z + t", "y + z + t", "x + y + z + t"};
    for (int uses = 0; uses < 8; uses++) {
        double values[CELLS];
        evaluate(texts[uses], &grid, grid_box(&grid), 100, values);
        for (int n = 0; n < CELLS; n++) {
            const int i = n % 13, j = n / 13 % 7, k = n / 91;
            const double x = -0.875 + 0.25 * i, y = 2.25 + 0.5 * j, z = 11 + 2 * k;
            assert_true(values[n] ==
                        100 + (uses & 1 ? x : 0) + (uses & 2 ? y : 0) + (uses & 4 ? z : 0));
        }
    }
}

static void a_value_does_not_depend_on_the_box(void **state)
{
    (void)state;
    const char *text = "sin(x*y) + z*noise(3) + gauss(t)";
    const Box part = {{3, 2, 1}, {11, 6, 4}};
    double whole[CELLS], values[CELLS];
    evaluate(text, &grid, grid_box(&grid), 1.5, whole);
    evaluate(text, &grid, part, 1.5, values);
    for (int64_t n = 0; n < box_count(part); n++) {
        const Box cell = box_run(part, n, 1);
        assert_true(values[n] ==
                    whole[box_index(grid_box(&grid), cell.lo[0], cell.lo[1], cell.lo[2])]);
    }
}

/* The faces of the cells, from that on the low wall, as the centres of a shifted grid. */
static void a_box_may_start_at_minus_one(void **state)
{
    (void)state;
    const Grid faces = {3, {3, 2, 2}, {0.5, 0.5, 0.5}, {1, 1, 1}};
    const Box all = {{-1, -1, -1}, {3, 2, 2}};
    double place[36], noise[36], one;
    evaluate("abs(x) + 10*abs(y) + 100*z", &faces, all, 0, place);
    evaluate("noise(1)", &faces, all, 0, noise);
    for (int n = 0; n < 36; n++) {
        const int expected = n % 4 + 10 * (n / 4 % 3) + 100 * (n / 12);
        assert_true(place[n] == expected);
        evaluate("noise(1)", &faces, box_run(all, n, 1), 0, &one);
        assert_true(one == noise[n]);
        for (int other = 0; other < n; other++)
            assert_true(noise[other] != noise[n]);
    }
}

/* Rows longer than a strip, and one expression used again at another time and place. */
static void hoisted_calls_keep_their_values(void **state)
{
    (void)state;
    enum { NX = 9000, NY = 3 };
    static double values[NX * NY];
    const Grid wide = {2, {NX, NY, 1}, {-1, 2}, {0.001, 0.5, 1}};
    Error error;
    Expr *expr = NULL;
    expect_ok(
        expr_compile("-sin(x + t)^2*log10(y) + atan2(exp(x), y*cos(t)) + max(x > 0 && x < 1, 0)",
                     NULL, &expr, &error),
        &error);
    const Box boxes[] = {grid_box(&wide),
                         {{5, 1, 0}, {50, 3, 1}},
                         {{5, 0, 0}, {50, 1, 1}},
                         {{5, 0, 0}, {50, 1, 1}},
                         {{6, 0, 0}, {51, 1, 1}}};
    const double times[] = {0.5, 0.5, 0.5, 2, 2};
    for (size_t i = 0; i < COUNT(boxes); i++) {
        const double t = times[i];
        expect_ok(expr_evaluate(expr, &wide, boxes[i], t, values, &error), &error);
        for (int64_t n = 0; n < box_count(boxes[i]); n++) {
            const Box cell = box_run(boxes[i], n, 1);
            const double x = grid_centre(&wide, 0, cell.lo[0]),
                         y = grid_centre(&wide, 1, cell.lo[1]);
            const double exact =
                -pow(sin(x + t), 2) * log10(y) + atan2(exp(x), y * cos(t)) + (x > 0 && x < 1);
            assert_true(fabs(values[n] - exact) <= 1e-14);
        }
    }
    expr_free(expr);
}

enum { SAMPLES = 1 << 16 };

static double mean_of(const char *text, double time)
{
    /* Far beyond 2^32 cells, where a narrow index would wrap. */
    static const Grid huge = {2, {1 << 20, 1 << 20, 1}, {0}, {1, 1, 1}};
    static double values[SAMPLES];
    evaluate(text, &huge, (Box){{0, 5000, 0}, {256, 5256, 1}}, time, values);
    double sum = 0;
    for (int i = 0; i < SAMPLES; i++)
        sum += values[i];
    return sum / SAMPLES;
}

/* Each bound is five standard errors of its mean. */
static void noise_has_its_moments_and_seeds_are_independent(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double mean, variance;
    } cases[] = {{"noise(1)", 0, 1.0 / 3},
                 {"noise(1)^2", 1.0 / 3, 4.0 / 45},
                 {"noise(1) >= -1 && noise(1) < 1", 1, 0},
                 {"gauss(1)", 0, 1},
                 {"gauss(1)^2", 1, 2},
                 {"gauss(1)^4", 3, 96},
                 {"noise(1)*noise(2)", 0, 1.0 / 9},
                 {"noise(1)*gauss(1)", 0, 1.0 / 3},
                 {"noise(t)*noise(0.25)", 0, 1.0 / 9},
                 {"noise(t) == noise(0.5)", 1, 0},
                 {"noise(-0) == noise(0)", 1, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const double mean = mean_of(cases[i].text, 0.5);
        if (fabs(mean - cases[i].mean) > 5 * sqrt(cases[i].variance / SAMPLES))
            fail_msg("the mean of %s is %g", cases[i].text, mean);
    }
}

static void spelling_does_not_count(void **state)
{
    (void)state;
    assert_true(expr_same("0.001*SIN(x)**2", "1d-3 * sin(x)^2", NULL));
    assert_true(expr_same("1/2", "0.5", NULL));
    assert_false(expr_same("0.001*x", "0.0011*x", NULL));
    assert_false(expr_same("x", "x+1", NULL));
    assert_false(expr_same("log2(x)", "log10(x)", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_number_is_read_as_the_parser_reads_it),
        cmocka_unit_test(constants_have_their_exact_values),
        cmocka_unit_test(text_is_parsed_whole_or_refused),
        cmocka_unit_test(length_and_depth_are_limited),
        cmocka_unit_test(variables_are_the_cell_centres),
        cmocka_unit_test(a_value_does_not_depend_on_the_box),
        cmocka_unit_test(a_box_may_start_at_minus_one),
        cmocka_unit_test(hoisted_calls_keep_their_values),
        cmocka_unit_test(noise_has_its_moments_and_seeds_are_independent),
        cmocka_unit_test(spelling_does_not_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
