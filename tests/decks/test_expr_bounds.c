/* The bounds are held against muparser's values. */
#include "io/expr/bounds.h"
#include "io/expr/parser.h"
#include "tests/support/expect.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const Grid grid = {3, {6, 4, 3}, {-1, -0.6, 0}, {0.4, 0.5, 0.7}};
enum { CELLS = 6 * 4 * 3, TIMES = 9, LONGEST = 3000 };

static unsigned short seed[3] = {1, 2, 3};

static int draw(int count)
{
    return (int)(nrand48(seed) % count);
}

static void put(char **at, const char *text)
{
    *at = stpcpy(*at, text);
}

static int arguments_of(const char *function)
{
    if (!strcmp(function, "if") || !strcmp(function, "max"))
        return 3;
    char word[20];
    snprintf(word, sizeof word, " %s ", function);
    return strstr(" min mod atan2 pow hypot ricker ", word) ? 2 : 1;
}

/* Every name of the language, and sums and products without brackets, to try the precedence. */
/* NOLINTNEXTLINE(misc-no-recursion): to a given depth */
static void write_expression(char **at, int depth)
{
    static const char *const leaves[] = {"t",  "t", "t", "x",  "y",    "z",
                                         "pi", "2", "3", ".5", "25e-2"};
    static const char *const arithmetic[] = {"+", "-", "*", "/", "^", "*-", " and ", "||"};
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "==", "!="};
    const char *names[MOST_NAMES];
    const int functions = expr_names(names) - NAME_NOISE, kind = depth == 0 ? 0 : draw(9);
    if (kind == 0) {
        put(at, leaves[draw(COUNT(leaves))]);
    } else if (kind < 4) {
        write_expression(at, depth - 1);
        put(at, arithmetic[draw(COUNT(arithmetic))]);
        write_expression(at, depth - 1);
    } else if (kind < 6) {
        put(at, "(");
        write_expression(at, depth - 1);
        put(at, comparisons[draw(COUNT(comparisons))]);
        write_expression(at, 0);
        for (int branch = 0; branch < 2 && kind == 5; branch++) {
            put(at, branch ? " : " : " ? -");
            write_expression(at, depth - 1);
        }
        put(at, ")");
    } else {
        const char *function = names[NAME_NOISE + draw(functions)];
        put(at, function);
        for (int i = 0; i < arguments_of(function); i++) {
            put(at, i ? ", " : "(");
            write_expression(at, depth - 1);
        }
        put(at, ")");
    }
}

static Interval bounds_of(const char *text, Box box, double from, double to)
{
    Error error;
    ExprBounds *bounds = NULL;
    expect_ok(expr_bounds_compile(text, NULL, &bounds, &error), &error);
    const Interval found = expr_bounds(bounds, &grid, box, from, to);
    free(bounds);
    return found;
}

/* Returns how many values it has compared with finite bounds. */
static int compare(const char *text, Expr *expr, Box box, double from, double to)
{
    Error error;
    double values[TIMES][CELLS];
    const Interval f = bounds_of(text, box, from, to);
    feclearexcept(FE_INVALID);
    for (int n = 0; n < TIMES; n++)
        expect_ok(expr_evaluate(expr, &grid, box, from + (to - from) * (n + 0.5) / TIMES, values[n],
                                &error),
                  &error);
    int compared = 0;
    const bool defined = !fetestexcept(FE_INVALID);
    for (int n = 0; n < TIMES && defined; n++)
        for (int cell = 0; cell < box_count(box); cell++) {
            const double value = values[n][cell], first = values[0][cell];
            const double slack = 1e-6 * (1 + fabs(value) + fabs(first));
            if (!isfinite(value) || !isfinite(first))
                continue;
            if (value < f.lo - slack || value > f.hi + slack ||
                fabs(value - first) > f.change + slack)
                fail_msg(
                    "%s goes from %g to %g for t in [%g, %g], but is bounded by [%g, %g] and a "
                    "change of %g",
                    text, first, value, from, to, f.lo, f.hi, f.change);
            compared += isfinite(f.hi - f.lo);
        }
    return compared;
}

static void bounds_hold_the_values_of_random_expressions(void **state)
{
    (void)state;
    int compared = 0;
    for (int round = 0; round < 3000; round++) {
        char text[LONGEST], *at = text;
        put(&at, "0*t + ");
        write_expression(&at, 1 + round % 3);
        Error error;
        Expr *expr = NULL;
        feclearexcept(FE_INVALID);
        const bool valid = expr_compile(text, NULL, &expr, &error) == STATUS_OK;
        const int trials = valid && !fetestexcept(FE_INVALID) ? 6 : 0;
        for (int trial = 0; trial < trials; trial++) {
            const double from = 3 * erand48(seed), to = from + pow(10, 1 - 3 * erand48(seed));
            const Box box = trial ? box_run(grid_box(&grid), draw(CELLS), 1) : grid_box(&grid);
            compared += compare(text, expr, box, from, to);
        }
        expr_free(expr);
    }
    assert_true(compared > 1000000);
}

static void a_pulse_is_seen_where_and_when_it_is(void **state)
{
    (void)state;
    const char *pulse = "sin(y) + (x > 0.9) * exp(-((t - 300) / 1e-6)^2)";
    const Box low = {{0, 0, 0}, {5, 4, 3}}, high = {{5, 0, 0}, {6, 4, 3}};
    assert_true(bounds_of(pulse, high, 0, 1e6).change == 1);
    assert_true(bounds_of(pulse, low, 0, 1e6).change == 0);
    assert_true(bounds_of(pulse, high, 0, 299.999).change == 0);
}

static void jumps_and_kinks_are_rough_and_slow_waves_are_not(void **state)
{
    (void)state;
    const Box cell = box_run(grid_box(&grid), 0, 1);
    const char *rough[] = {"t > 1",       "abs(t - 1)",        "floor(t)",
                           "sin(1000*t)", "tanh(1e4*(t - 1))", "ricker(100, t - 1)"};
    for (size_t i = 0; i < COUNT(rough); i++) {
        const Interval f = bounds_of(rough[i], cell, 0.99, 1.02);
        assert_true(f.change > 0 && f.rough == f.change);
    }
    const char *smooth[] = {"sin(t)", "exp(t)"};
    for (size_t i = 0; i < COUNT(smooth); i++) {
        const Interval f = bounds_of(smooth[i], cell, 0.99, 1.02);
        assert_float_equal(f.rough / f.change, 0.03 * 0.03 / 6, 1e-6);
    }
    const Interval slow = bounds_of("ricker(1, t - 0.8)", cell, 0.99, 1.02);
    assert_true(slow.rough > 0 && slow.rough < 0.02 * slow.change);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_hold_the_values_of_random_expressions),
        cmocka_unit_test(a_pulse_is_seen_where_and_when_it_is),
        cmocka_unit_test(jumps_and_kinks_are_rough_and_slow_waves_are_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
