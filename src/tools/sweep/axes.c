/* Reads and checks the `sweep` section of a deck, and expands its ranges into lists of values. */
#include "src/tools/sweep/axes.h"

#include "io/base/text.h"
#include "io/expr/expr.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static Status place_error(const Axes *axes, const DeckNode *node, Error *error)
{
    char where[DECK_WHERE];
    return error_context(error, "%s", deck_where(axes->deck, node, where));
}

#define REFUSE(axes, node, error, ...)                                                             \
    (error_set((error), STATUS_BAD_INPUT, __VA_ARGS__), place_error((axes), (node), (error)),      \
     STATUS_BAD_INPUT)

/* ---- Ranges ---- */

enum { FROM, TO, COUNT, STEP, SPACING, RANGE_KEYS };
static const char *const range_keys[] = {"from", "to", "count", "step", "spacing"};

typedef struct Range {
    double number[SPACING];
    bool given[RANGE_KEYS], log;
} Range;

static bool is_range(const DeckNode *node)
{
    return deck_child(node, "from") || deck_child(node, "to") || deck_child(node, "count");
}

static Status read_range_key(const Axes *axes, const DeckNode *entry, Range *range, Error *error)
{
    const int which = text_position(entry->key, range_keys, RANGE_KEYS);
    if (which < 0)
        return REFUSE(axes, entry, error,
                      "unknown key; a range has from, to, count or step, and spacing");
    range->given[which] = true;
    const char *text = entry->text ? entry->text : "";
    if (which != SPACING)
        return expr_constant(text, NULL, &range->number[which], error) == STATUS_OK
                   ? STATUS_OK
                   : place_error(axes, entry, error);
    range->log = strcasecmp(text, "log") == 0;
    if (!range->log && strcasecmp(text, "linear") != 0)
        return REFUSE(axes, entry, error, "expected linear or log, not '%.60s'", text);
    return STATUS_OK;
}

/* A step becomes a count, and an end that is a whole number of steps away. */
static Status count_steps(const Axes *axes, const DeckNode *node, Range *range, Error *error)
{
    double *number = range->number;
    if (range->log)
        return REFUSE(axes, node, error, "a range with log spacing takes count, not step");
    const double steps = (number[TO] - number[FROM]) / number[STEP];
    if (!isfinite(steps) || steps < 0)
        return REFUSE(axes, node, error, "steps of %g do not lead from %g to %g", number[STEP],
                      number[FROM], number[TO]);
    number[COUNT] = floor(steps + 1e-9) + 1;
    number[TO] = number[FROM] + (number[COUNT] - 1) * number[STEP];
    return STATUS_OK;
}

static Status read_range(const Axes *axes, const DeckNode *node, Range *range, Error *error)
{
    *range = (Range){0};
    for (const DeckNode *entry = node->first; entry; entry = entry->next)
        TRY(read_range_key(axes, entry, range, error));
    const double *number = range->number;
    if (!range->given[FROM] || !range->given[TO] || range->given[COUNT] == range->given[STEP])
        return REFUSE(axes, node, error, "a range needs from, to, and either count or step");
    if (range->given[STEP])
        TRY(count_steps(axes, node, range, error));
    else if (number[COUNT] < 2 || number[COUNT] != floor(number[COUNT]))
        return REFUSE(axes, node, error, "count must be a whole number, 2 or more");
    if (number[COUNT] > MAX_CASES)
        return REFUSE(axes, node, error, "makes %.0f values; a sweep may have %d cases at most",
                      number[COUNT], MAX_CASES);
    if (range->log && !(number[FROM] / number[TO] > 0 && number[TO] != 0))
        return REFUSE(axes, node, error, "log spacing needs from and to of one sign, and not 0");
    return STATUS_OK;
}

/* Rounded to 14 digits, so that the third of 0.1, 0.2, ... is 0.3 and not its neighbour. */
static double range_value(const Range *range, int index)
{
    const double from = range->number[FROM], to = range->number[TO];
    if (index == 0)
        return from;
    const long double part = index / (long double)(range->number[COUNT] - 1);
    const double value = (double)(range->log ? from * powl((long double)to / from, part)
                                             : from + ((long double)to - from) * part);
    const double scale = range->log ? fabs(value) : fmax(fabs(from), fabs(to));
    const double decimals = 13 - (floor(log10(scale)) - floor(log10(fabs(value))));
    if (!(decimals >= 0))
        return 0;
    char text[NUMBER_TEXT];
    snprintf(text, sizeof text, "%.*e", (int)fmin(decimals, 13), value);
    return part == 1 && range->given[COUNT] ? to : strtod(text, NULL);
}

/* Gives a list of the range's values. */
static Status expand_range(Axes *axes, DeckNode **node, Error *error)
{
    Range range;
    TRY(read_range(axes, *node, &range, error));
    DeckNode *list = deck_add(axes->deck, *node, "values", DECK_LIST, NULL);
    char text[NUMBER_TEXT];
    for (int i = 0; i < (int)range.number[COUNT]; i++)
        deck_add(axes->deck, list, NULL, DECK_SCALAR, text_number(range_value(&range, i), text));
    *node = list;
    return deck_check(axes->deck, error);
}

/* ---- Keys ---- */

/* Whether one dotted path, which ends at its first `=`, is the other or lies within it. */
static bool lies_in(const Axes *axes, const char *inner, const char *outer)
{
    const size_t length = strcspn(outer, "=");
    return deck_paths_match(deck_root(axes->deck), inner, outer, length) &&
           strchr(".=", inner[length]);
}

/* The command line replaces the values of a key that the deck sweeps, and keeps its place. */
static Status find_place(Axes *axes, const char *path, const DeckNode *node, int axis,
                         SweptKey **key, Error *error)
{
    if (lies_in(axes, "output.dir", path) || lies_in(axes, path, "sweep"))
        return REFUSE(axes, node, error, "cannot be swept; each case gets a folder in output.dir");
    for (*key = axes->key; *key < axes->key + axes->keys; ++*key) {
        if (deck_paths_match(deck_root(axes->deck), (*key)->path, path, strlen(path) + 1) &&
            node->line == DECK_OVERRIDDEN)
            return STATUS_OK;
        if (lies_in(axes, path, (*key)->path) || lies_in(axes, (*key)->path, path))
            return REFUSE(axes, node, error, "%s is swept already", (*key)->path);
    }
    if (axes->keys == MAX_SWEPT_KEYS)
        return REFUSE(axes, node, error, "a sweep may have %d keys at most", MAX_SWEPT_KEYS);
    axes->key[axes->keys++] = (SweptKey){.path = deck_keep(axes->deck, path), .axis = axis};
    return deck_check(axes->deck, error);
}

static Status add_key(Axes *axes, const char *path, DeckNode *node, int axis, Error *error)
{
    SweptKey *key = NULL;
    TRY(find_place(axes, path, node, axis, &key, error));
    key->node = node;
    Range range = {.number[COUNT] = node->count};
    if (is_range(node))
        TRY(read_range(axes, node, &range, error));
    else if (node->kind != DECK_LIST || node->count == 0)
        return REFUSE(axes, node, error,
                      "expected a list such as [0.1, 0.2], or a range such as {from: 0.1, to: 1, "
                      "count: 10}");
    key->count = (int)range.number[COUNT];
    return STATUS_OK;
}

static Status list_values(Axes *axes, SweptKey *key, Error *error)
{
    DeckNode *list = key->node;
    if (is_range(list))
        TRY(expand_range(axes, &list, error));
    key->value = allocate((size_t)key->count, sizeof(DeckNode *), error);
    if (!key->value)
        return error->status;
    DeckNode **next = key->value;
    for (DeckNode *value = list->first; value; value = value->next)
        *next++ = value;
    return STATUS_OK;
}

/* A path may also be spelled as maps within maps. A `zip` below 0 gives each key its own axis. */
/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static Status add_keys(Axes *axes, const char *above, DeckNode *node, int zip, Error *error)
{
    char path[256];
    if (snprintf(path, sizeof path, "%s%s%s", above, *above ? "." : "", node->key) >=
            (int)sizeof path ||
        strchr(path, '='))
        return REFUSE(axes, node, error, "is not the dotted path of a deck key");
    if (node->kind == DECK_NULL && node->line == DECK_OVERRIDDEN)
        return REFUSE(axes, node, error, "to hold a swept key still, give it a list of one value");
    if (node->kind != DECK_MAP || node->count == 0 || is_range(node))
        return add_key(axes, path, node, zip < 0 ? axes->keys : zip, error);
    for (DeckNode *entry = node->first; entry; entry = entry->next)
        TRY(add_keys(axes, path, entry, zip, error));
    return STATUS_OK;
}

static Status add_zip(Axes *axes, const DeckNode *zip, Error *error)
{
    if (zip->kind != DECK_MAP || zip->count == 0)
        return REFUSE(axes, zip, error, "expected keys that change together, each with its values");
    const int axis = axes->keys;
    for (DeckNode *entry = zip->first; entry; entry = entry->next)
        TRY(add_keys(axes, "", entry, axis, error));
    return STATUS_OK;
}

static Status add_entry(Axes *axes, DeckNode *entry, Error *error)
{
    if (strcasecmp(entry->key, "zip") != 0)
        return add_keys(axes, "", entry, -1, error);
    if (entry->kind != DECK_LIST || entry->count == 0)
        return add_zip(axes, entry, error);
    for (const DeckNode *zip = entry->first; zip; zip = zip->next)
        TRY(add_zip(axes, zip, error));
    return STATUS_OK;
}

/* An axis is identified by the number of its first key. */
static Status count_cases(Axes *axes, const DeckNode *section, Error *error)
{
    double cases = 1;
    for (int k = 0; k < axes->keys; k++) {
        const SweptKey *key = &axes->key[k], *first = &axes->key[key->axis];
        if (key->count != first->count)
            return REFUSE(axes, key->node, error,
                          "has %d values, but is zipped with %s, which has %d", key->count,
                          first->path, first->count);
        cases *= key == first ? key->count : 1;
    }
    if (cases > MAX_CASES)
        return REFUSE(axes, section, error, "makes %.15g cases; a sweep may have %d at most", cases,
                      MAX_CASES);
    axes->cases = (int)cases;
    return STATUS_OK;
}

static Status refuse_clash(const Axes *axes, const char *word, Error *error)
{
    for (const SweptKey *key = axes->key; key < axes->key + axes->keys; key++)
        if (lies_in(axes, word, key->path))
            return FAIL(error, STATUS_BAD_INPUT,
                        "command line: %s is swept; to change its values, give 'sweep.%s=[...]'",
                        key->path, key->path);
    return STATUS_OK;
}

bool axes_take_override(const char *word)
{
    return strncasecmp(word, "sweep", 5) == 0 && strchr(".=", word[5]);
}

Status axes_read(const char *path, int overrides, char *const *override, Axes *axes, Error *error)
{
    *axes = (Axes){0};
    TRY(deck_read(path, &axes->deck, error));
    for (int i = 0; i < overrides; i++)
        if (axes_take_override(override[i]))
            TRY(deck_override(axes->deck, override[i], error));
    const DeckNode *section = deck_child(deck_root(axes->deck), "sweep");
    if (!section || section->kind != DECK_MAP || section->count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has nothing to sweep; add a section such as `sweep: {model.viscosity: "
                    "[0.01, 0.003]}`",
                    path);
    for (DeckNode *entry = section->first; entry; entry = entry->next)
        TRY(add_entry(axes, entry, error));
    for (int i = 0; i < overrides; i++)
        TRY(refuse_clash(axes, override[i], error));
    TRY(count_cases(axes, section, error));
    for (int k = 0; k < axes->keys; k++)
        TRY(list_values(axes, &axes->key[k], error));
    return STATUS_OK;
}

void axes_free(Axes *axes)
{
    for (int k = 0; k < axes->keys; k++)
        free(axes->key[k].value);
    deck_free(axes->deck);
}

int axes_choice(const Axes *axes, int key, int number)
{
    for (int k = axes->keys - 1; k > axes->key[key].axis; k--)
        if (axes->key[k].axis == k)
            number /= axes->key[k].count;
    return number % axes->key[key].count;
}
