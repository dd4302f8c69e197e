#include "io/deck/deck.h"
#include "tests/support/expect.h"

#include <stdio.h>
#include <stdlib.h>

static Deck *parse(const char *text, size_t length)
{
    Error error;
    Deck *deck = NULL;
    expect_ok(deck_parse("a.yaml", text, length, &deck, &error), &error);
    return deck;
}

static void expect_tree(const Deck *deck, const char *expected)
{
    Error error;
    char *text = NULL;
    expect_ok(deck_emit(deck_root(deck), 0, &text, &error), &error);
    text[strcspn(text, "\n")] = '\0';
    assert_string_equal(text, expected);
    free(text);
}

static void expect_bad(const char *text, const char *words)
{
    Error error;
    Deck *deck = NULL;
    expect_refusal(deck_parse("a.yaml", text, strlen(text), &deck, &error), &error, words);
    assert_null(deck);
}

static void nodes_know_their_place(void **state)
{
    (void)state;
    const char *text = "# note\nTop:\n  list:\n    - 1\n    - {deep: 2}\n";
    Deck *deck = parse(text, strlen(text));
    const DeckNode *item = deck_child(deck_child(deck_root(deck), "top"), "list")->last;
    char where[DECK_WHERE];
    assert_string_equal(deck_text(item, "deep"), "2");
    assert_string_equal(deck_where(deck, item->first, where), "a.yaml:5: Top.list.1.deep");
    deck_free(deck);
}

static void only_declared_names_match_exactly(void **state)
{
    (void)state;
    const char *const cases[][3] = {
        {"Constants: {E: 1, e: 2}", "constants.e=3", "{Constants: {E: 1, e: 3}}"},
        {"constants: {E: {file: a}}", "constants.E.FILE=b", "{constants: {E: {file: b}}}"},
        {"initial: {E: 1}", "initial.e=3", "{initial: {E: 3}}"},
        {"{initial: {E: 1, u: 0, U: 0}, model: {name: equations}}", "initial.e=3",
         "{initial: {E: 1, u: 0, U: 0, e: 3}, model: {name: equations}}"},
        {"{model: {name: equations}, boundary: {all: {E: a}}}", "boundary.ALL.e=b",
         "{model: {name: equations}, boundary: {all: {E: a, e: b}}}"},
        {"sweep: {zip: [{constants.E: 1, constants.e: 2}]}", "model.let={F: 1, f: 2}",
         "{sweep: {zip: [{constants.E: 1, constants.e: 2}]}, model: {let: {F: 1, f: 2}}}"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error error;
        Deck *deck = parse(cases[i][0], strlen(cases[i][0]));
        expect_ok(deck_override(deck, cases[i][1], &error), &error);
        expect_tree(deck, cases[i][2]);
        deck_free(deck);
    }
    expect_bad("constants: {E: 1, E: 2}", "'E' is given twice");
    expect_bad("{initial: {E: 1, e: 2}, model: {name: burgers}}", "'e' is given twice");
    expect_bad("sweep: {constants.E: [1], Constants.E: [2]}", "is given twice");
}

static void encodings_and_layouts_give_one_tree(void **state)
{
    (void)state;
    const char *const texts[] = {
        "a: [1, 2]\nb: {c: d}", "\357\273\277a:\r\n- 1\r\n- 2\r\n\r\nb:\r\n  c: d  \r\n",
        "---\na: [1,\t2]\rb:\r  c: 'd' # note\r...\n", "a: [1, 2]\nb: {c: !!str d}\n---\n",
        "{\"a\":[1,2],\n\t\"b\":{\"c\":\"d\"}}"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        Deck *deck = parse(texts[i], strlen(texts[i]));
        expect_tree(deck, "{a: [1, 2], b: {c: d}}");
        deck_free(deck);
    }
    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char wide[64] = {0};
        wide[big_endian] = '\xff';
        wide[1 - big_endian] = '\xfe';
        for (size_t i = 0; texts[0][i]; i++)
            wide[2 + 2 * i + big_endian] = texts[0][i];
        Deck *deck = parse(wide, 2 + 2 * strlen(texts[0]));
        expect_tree(deck, "{a: [1, 2], b: {c: d}}");
        deck_free(deck);
    }
}

static void aliases_are_copies(void **state)
{
    (void)state;
    const char *text = "a: &wall {v: [1]}\nb: *wall\n";
    Deck *deck = parse(text, strlen(text));
    Error error;
    expect_ok(deck_override(deck, "b.v.0=2", &error), &error);
    expect_tree(deck, "{a: {v: [1]}, b: {v: [2]}}");
    deck_free(deck);
}

static void bad_syntax_gets_its_line_and_a_remedy(void **state)
{
    (void)state;
    expect_bad("a:\n  b: 1\n\tc: 2\n", "a.yaml:3: YAML does not allow tabs");
    expect_bad("a:\n\tb: 1\n", "a.yaml:2: YAML does not allow tabs");
    expect_bad("a: 1\nu: x > 0 ? 1 : 0\n", "a.yaml:2: put an expression with ? and : in quotes");
    expect_bad("a: [1, 2\nb: 1\nc: 2\n", "a.yaml:1: check that brackets are closed");
    expect_bad("a: 'open\nb: 1\n", "a.yaml:1: check that quotes are closed");
    expect_bad("a: \"C:\\data\"\n", "single quotes");
    expect_bad("a:\n    b: 1\n  c: 2\n", "a.yaml:3: check the indentation");
    expect_bad("a: 1\n# caf\xe9\n", "a.yaml:2: not readable as text");
    expect_bad("a: 1\nb: 2\nA: 3\n", "a.yaml:3: 'A' is given twice; it is also on line 1");
    expect_bad("```yaml\na: 1\n```\n", "a.yaml:1: remove the ``` lines");
    expect_bad("a:\u00a01\nb: 2\n", "no-break space");
    expect_bad("a: 1\n---\nb: 2\n", "second document");
    expect_bad("a: &a [*a]\n", "*a refers to no earlier");
    expect_bad("[a]: 1\n", "plain word");
    expect_bad("a: \"x\\0y\"\n", "zero byte");
    expect_bad("a: !include b.yaml\n", "tags such as !include");
    expect_bad("a: !x [1]\n", "tags such as !x");
}

/* `format` may use the line's number and that of the line before. */
static void expect_bad_lines(const char *head, const char *format, int lines, const char *words)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    fputs(head, stream);
    for (int i = 1; i <= lines; i++)
        fprintf(stream, format, i, i - 1);
    fclose(stream);
    expect_bad(text, words);
    free(text);
}

static void limits_hold(void **state)
{
    (void)state;
    expect_bad_lines("a0: &a0 [x]\n", "a%1$d: &a%1$d [*a%2$d, *a%2$d, *a%2$d]\n", 25,
                     "more than 200000 values");
    expect_bad_lines("a0: &a0 [x]\n", "a%1$d: &a%1$d [*a%2$d]\n", 40, "32 deep");
    expect_bad_lines("", "[", 100000, "32 deep");
    expect_bad_lines("", "k%d: 1\n", DECK_MAX_KEYS + 1, "more than 256 keys");
    expect_bad_lines("", "- &a%d 1\n", DECK_MAX_ANCHORS + 1, "more than 256 anchors");
    expect_bad_lines("", "# sixteen bytes\n", DECK_MAX_BYTES / 16 + 1, "larger than 4 MiB");
}

static void overrides_follow_their_paths(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"A.b=[3, 4]", "{a: {b: [3, 4]}, c: 5}"},
                                    {"a.b.1=x=y", "{a: {b: [1, x=y]}, c: 5}"},
                                    {"c.d.e=6", "{a: {b: [1, 2]}, c: {d: {e: 6}}}"},
                                    {"a=x ? 1 : 0", "{a: 'x ? 1 : 0', c: 5}"},
                                    {"a=run #2", "{a: 'run #2', c: 5}"},
                                    {"a=dirichlet: 1", "{a: {dirichlet: 1}, c: 5}"},
                                    {"a=null", "{a: null, c: 5}"},
                                    {"a='null'", "{a: \"null\", c: 5}"}};
    const char *const bad[][2] = {{"a", "expected KEY=VALUE"},
                                  {"a..b=1", "expected KEY=VALUE"},
                                  {"c=", "no value"},
                                  {"a.b.2=1", "not a position"},
                                  {"a=[1", "command line: a=[1: check that brackets"}};
    const char *text = "a: {b: [1, 2]}\nc: 5\n";
    Error error;
    for (size_t i = 0; i < COUNT(cases); i++) {
        Deck *deck = parse(text, strlen(text));
        expect_ok(deck_override(deck, cases[i][0], &error), &error);
        expect_tree(deck, cases[i][1]);
        deck_free(deck);
    }
    for (size_t i = 0; i < COUNT(bad); i++) {
        Deck *deck = parse(text, strlen(text));
        expect_refusal(deck_override(deck, bad[i][0], &error), &error, bad[i][1]);
        deck_free(deck);
    }
}

static void any_text_survives_writing(void **state)
{
    (void)state;
    const char *const texts[] = {"",        "null", "~",   " a ",
                                 "a: b",    "#",    "*a",  "it's \"so\"",
                                 "a\nb\n",  "[1]",  "- 1", "donn\u00e9es/\U0001F600",
                                 "a\\b\t\r"};
    for (size_t i = 0; i < 2 * COUNT(texts); i++) {
        const char *text = texts[i / 2];
        Error error;
        char *yaml = NULL;
        Deck *deck = parse("", 0);
        deck_add(deck, deck_root(deck), text, DECK_SCALAR, text);
        expect_ok(deck_emit(deck_root(deck), (int)(i % 2), &yaml, &error), &error);
        Deck *again = parse(yaml, strlen(yaml));
        assert_string_equal(deck_text(deck_root(again), text), text);
        free(yaml);
        deck_free(deck);
        deck_free(again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nodes_know_their_place),
                                       cmocka_unit_test(only_declared_names_match_exactly),
                                       cmocka_unit_test(encodings_and_layouts_give_one_tree),
                                       cmocka_unit_test(aliases_are_copies),
                                       cmocka_unit_test(bad_syntax_gets_its_line_and_a_remedy),
                                       cmocka_unit_test(limits_hold),
                                       cmocka_unit_test(overrides_follow_their_paths),
                                       cmocka_unit_test(any_text_survives_writing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
