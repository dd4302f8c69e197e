#include "io/expr/syntax.h"
#include "tests/support/expect.h"

#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(misc-no-recursion): the trees are small */
static char *write_prefix(char *at, const Term *term)
{
    if (term->kind == TERM_NUMBER)
        return at + sprintf(at, "%g", term->number);
    if (term->kind == TERM_NAME)
        return stpcpy(at, term->name);
    at += sprintf(at, "(%s", term->name);
    for (const Term *argument = term->first; argument; argument = argument->next)
        at = write_prefix(stpcpy(at, " "), argument);
    return stpcpy(at, ")");
}

static void operators_bind_as_on_paper(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"U = -a*b**-c^2 - 1d-3 - +d", "(= U (- (- (* (- a) (^ b (- (^ c 2)))) 0.001) d))"},
        {"a < b AND order || 1 ? 2 : 3 ? 4 : 5 = 0",
         "(= (? (| (& (< a b) order) 1) 2 (? 3 4 5)) 0)"},
        {"dt (u) = flux(F, (G)) / 2 / E", "(= (dt u) (/ (/ (flux F G) 2) E))"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error error;
        Term *root = NULL;
        char text[100];
        expect_ok(syntax_parse(cases[i][0], true, &root, &error), &error);
        write_prefix(text, root);
        assert_string_equal(text, cases[i][1]);
        free(root);
    }
}

static void a_refusal_marks_its_place(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"u = 1\t+ abc 25", "unexpected '25'\n    u = 1 + abc 25\n                ^^"},
        {"dt(u = 3", "never closed\n    dt(u = 3\n      ^"},
        {"dt(u)", "needs an '='"},
        {"a = b = c", "has one '='"},
        {"a = --b", "unexpected '-'"},
        {"a = 1+2+3+4+5+6+7+8+9+10+11+12+13+14+15+16+17+18+19+20+21+22+23+24+25+26+27 $ 1",
         "\n    ...+15+16+17+18+19+20+21+22+23+24+25+26+27 $ 1"
         "\n                                               ^"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error error;
        Term *root = NULL;
        expect_refusal(syntax_parse(cases[i][0], true, &root, &error), &error, cases[i][1]);
    }
}

static void the_longest_chains_fit_on_the_stack(void **state)
{
    (void)state;
    const char *const links[] = {"1^", "1^-", "1?1:", "1?"};
    for (size_t i = 0; i < COUNT(links); i++) {
        char text[EXPR_MAX_LENGTH + 1], *at = text;
        while (at + 5 < text + EXPR_MAX_LENGTH)
            at = stpcpy(at, links[i]);
        memcpy(at, "1", 2);
        Error error;
        Term *root = NULL;
        assert_int_equal(syntax_parse(text, false, &root, &error),
                         i < 3 ? STATUS_OK : STATUS_BAD_INPUT);
        free(root);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(operators_bind_as_on_paper),
                                       cmocka_unit_test(a_refusal_marks_its_place),
                                       cmocka_unit_test(the_longest_chains_fit_on_the_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
