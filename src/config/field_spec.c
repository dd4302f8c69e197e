/* Reads a value for every cell: an expression or a file, and its filter. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "src/tools/filter/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool looks_like_file(const char *text)
{
    static const char *const endings[] = {".h5", ".hdf5", ".nc", ".mat", ".npy", ".csv"};
    const char *ending = strrchr(text, '.');
    return ending && text_position(ending, endings, sizeof endings / sizeof *endings) >= 0;
}

Status check_wording(const Reader *reader, const DeckNode *node)
{
    if (looks_like_file(node->text))
        return REFUSE(reader, node, "to read a file, write {file: %.200s}", node->text);
    if (expr_has_capital_t(node->text, reader->config->constants))
        reader_warn(reader, node,
                    "T is taken for the time t, since names ignore letter case; an expression "
                    "cannot use a temperature or any other field. Write t if time is meant");
    return STATUS_OK;
}

Status check_expression(const Reader *reader, const DeckNode *node, bool *varies)
{
    TRY(check_wording(reader, node));
    Expr *expr = NULL;
    Error cause;
    if (expr_compile(node->text, reader->config->constants, &expr, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    const int dims = reader->config->setup.grid.dims;
    int absent = dims;
    while (absent < 3 && !expr_uses_axis(expr, absent))
        absent++;
    *varies = expr_uses_space(expr) || expr_uses_time(expr);
    expr_free(expr);
    if (absent < 3)
        return REFUSE(reader, node, "the expression uses %c, which a %d-D grid does not have",
                      'x' + absent, dims);
    return STATUS_OK;
}

/* The filter's stages are one string, or a list of strings. */
static Status read_filter(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                          FieldSpec *spec)
{
    char text[FILTER_TEXT + 1] = "";
    if (reader->config->setup.grid.edges)
        return REFUSE(reader, node,
                      "a filter needs evenly spaced values, and the grid has grid.stretch; run "
                      "`curlew filter` on the file first");
    const bool lone = node->kind != DECK_LIST || node->count == 0;
    for (const DeckNode *entry = lone ? node : node->first; entry;
         entry = lone ? NULL : entry->next) {
        if (!entry->text || !*entry->text)
            return refuse_value(reader, entry,
                                "a preset or stages, as clean or [gate, smooth:nu=0.1]");
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%s%s", used ? "," : "", entry->text);
    }
    FilterChain chain;
    Error cause;
    if (filter_parse(text, &chain, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    spec->filter = deck_keep(reader->resolved, filter_to_text(&chain, text));
    deck_add(reader->resolved, resolved, "filter", DECK_SCALAR, text);
    return STATUS_OK;
}

static Status read_expression(const Reader *reader, const char *name, const DeckNode *node,
                              DeckNode *resolved, FieldSpec *spec, bool *varies)
{
    if (!node->text || !*node->text)
        return refuse_value(reader, node, "a number, an expression or {file: PATH}");
    TRY(check_expression(reader, node, varies));
    return read_text(reader, &(Key){name}, node, resolved, &spec->expression);
}

static const Key field_keys[] = {{"file"},       {"dataset"}, {"column"},
                                 {"expression"}, {"filter"},  {"interpolate", KEY_FLAG},
                                 {NULL}};

Status read_file(const Reader *reader, const DeckNode *map, DeckNode *resolved, FieldSpec *spec)
{
    const DeckNode *file = given_entry(map, "file");
    if (!file)
        return REFUSE(reader, map, "file is required, as {file: start.h5, dataset: /u}");
    TRY(read_input_path(reader, file, &spec->file));
    deck_add(reader->resolved, resolved, "file", DECK_SCALAR, spec->file);
    const DeckNode *dataset = given_entry(map, "dataset"), *column = given_entry(map, "column");
    if (dataset && column)
        return REFUSE(reader, map, "give dataset for HDF5 or column for CSV, not both");
    if (dataset)
        TRY(read_text(reader, &field_keys[1], dataset, resolved, &spec->dataset));
    if (column)
        TRY(read_text(reader, &field_keys[2], column, resolved, &spec->column));
    /* Only `true` is recorded, so that a deck that spells out the default can still resume. */
    const DeckNode *interpolate = given_entry(map, "interpolate");
    double flag = 0;
    if (interpolate)
        TRY(read_value(reader, &field_keys[5], interpolate, NULL, &flag));
    spec->interpolate = flag != 0;
    if (spec->interpolate)
        deck_add(reader->resolved, resolved, "interpolate", DECK_SCALAR, "true");
    return STATUS_OK;
}

Status read_field_spec(const Reader *reader, const char *name, const DeckNode *node,
                       DeckNode *resolved, FieldSpec *spec, bool *varies)
{
    char where[DECK_WHERE];
    spec->where = deck_keep(reader->resolved, deck_where(reader->given, node, where));
    spec->single = !reader->config->model->wide;
    spec->constants = reader->config->constants;
    *varies = true;
    if (node->kind != DECK_MAP)
        return read_expression(reader, name, node, resolved, spec, varies);
    TRY(check_keys(reader, node, field_keys));
    DeckNode *map = deck_add(reader->resolved, resolved, name, DECK_MAP, NULL);
    const DeckNode *expression = given_entry(node, "expression"),
                   *filter = given_entry(node, "filter");
    if (expression &&
        (given_entry(node, "file") || given_entry(node, "dataset") || given_entry(node, "column")))
        return REFUSE(reader, node, "give an expression or a file, not both");
    if (expression && given_entry(node, "interpolate"))
        return REFUSE(reader, node,
                      "interpolate is for a file; an expression has a value anywhere");
    if (expression && expression->text && strcasecmp(expression->text, FEED_WORD) == 0)
        return REFUSE(reader, node,
                      "write `" FEED_WORD "` alone, and filter frames before feeding them");
    bool ignored = false;
    TRY(expression ? read_expression(reader, "expression", expression, map, spec, &ignored)
                   : read_file(reader, node, map, spec));
    return filter ? read_filter(reader, filter, map, spec) : STATUS_OK;
}
