/* Reads grid.stretch, and places the edges of the cells along the last axis. */
#include "src/config/reader.h"

#include "io/expr/expr.h"
#include "kernels/base/reals.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* A checkpoint holds the edges in its header. */
enum { MOST_CELLS = 1 << 22 };

/* NOLINTNEXTLINE(misc-no-recursion): a tree is at most EXPR_MAX_DEPTH deep */
static Status check_names_in(const char *text, const Term *term, const Scope *constants,
                             Error *error)
{
    const Constant *constant = term->kind == TERM_NAME ? scope_find(constants, term->name) : NULL;
    if (term->kind == TERM_NAME &&
        (constant ? constant->depends != 0
                  : strcmp(term->name, "s") != 0 && strcasecmp(term->name, "pi") != 0))
        return syntax_fail(
            error, text, term->at, term->length,
            "the map may use only s, which goes from 0 to 1, and constants that are numbers");
    for (const Term *argument = term->first; argument; argument = argument->next)
        TRY(check_names_in(text, argument, constants, error));
    return STATUS_OK;
}

/* Gives the map at s = j / cells, for j from 0 to `cells`. There s is one more constant. */
static Status evaluate_map(const char *text, const Scope *constants, int64_t cells, double *value,
                           Error *error)
{
    if (scope_find(constants, "s"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "s is the variable of this map; rename the constant s");
    TRY(model_check_limit("constants, with s", constants->count + 1, MAX_DECK_CONSTANTS, error));
    AUTO_FREE Term *root = NULL;
    TRY(syntax_parse(text, false, &root, error));
    TRY(check_names_in(text, root, constants, error));
    AUTO_FREE Scope *scope = allocate(1, sizeof *scope, error);
    if (!scope)
        return STATUS_FAILED;
    const Path share = path_of("x/%" PRId64, cells);
    *scope = *constants;
    scope->constant[scope->count++] = (Constant){"s", "s", .expression = share.text};
    TRY(scope_resolve(scope, error));
    Expr *map = NULL;
    TRY(expr_compile(text, scope, &map, error));
    const Grid whole_numbers = {1, {cells + 1, 1, 1}, {-0.5}, {1, 1, 1}};
    const Status status =
        expr_evaluate(map, &whole_numbers, grid_box(&whole_numbers), 0, value, error);
    expr_free(map);
    return status;
}

static Status check_map(const Reader *reader, const DeckNode *node, int64_t cells,
                        const double *value)
{
    for (int64_t j = 0; j <= cells; j++) {
        const double s = (double)j / (double)cells;
        if (!isfinite(value[j]))
            return REFUSE(reader, node, "the map is %s at s = %g",
                          isnan(value[j]) ? "NaN" : "infinite", s);
        if (j > 0 && value[j] <= value[j - 1])
            return REFUSE(reader, node,
                          "the map must rise with s, but is %.9g at s = %g and %.9g at s = %g",
                          value[j - 1], (double)(j - 1) / (double)cells, value[j], s);
    }
    return STATUS_OK;
}

static Status place_edges(const Reader *reader, const DeckNode *node)
{
    Grid *grid = &reader->config->setup.grid;
    const int axis = grid->dims - 1;
    const int64_t cells = grid->cells[axis];
    if (cells > MOST_CELLS)
        return REFUSE(reader, node, "a stretched axis may have %d cells, not %" PRId64, MOST_CELLS,
                      cells);
    double *edge = allocate((size_t)cells + 1, sizeof *edge, reader->error);
    grid->edges = edge;
    if (!edge)
        return STATUS_FAILED;
    Error cause;
    if (evaluate_map(node->text, reader->config->constants, cells, edge, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    TRY(check_map(reader, node, cells, edge));
    const double first = edge[0], range = edge[cells] - first;
    const double lower = grid->lower[axis], upper = reader->upper[axis];
    for (int64_t j = 0; j <= cells; j++)
        edge[j] = j == cells ? upper : lower + (upper - lower) * ((edge[j] - first) / range);
    for (int64_t j = 0; j < cells; j++) {
        const double width = edge[j + 1] - edge[j], centre = grid_centre(grid, axis, j);
        if (!(width * width >= real_least(reader->config->model->wide) && edge[j] < centre &&
              centre < edge[j + 1]))
            return REFUSE(reader, node,
                          "the cell at %c = %g has the width %g, which is too narrow to compute "
                          "with; stretch less",
                          'x' + axis, edge[j], width);
    }
    return STATUS_OK;
}

bool peek_stretch(const DeckNode *grid)
{
    const DeckNode *node = given_entry(grid, "stretch");
    return node && node->kind == DECK_MAP &&
           (given_entry(node, "x") || given_entry(node, "y") || given_entry(node, "z"));
}

Status read_stretch(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    const int dims = reader->config->setup.grid.dims;
    const char last[] = {(char)('x' + dims - 1), '\0'};
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    for (const DeckNode *entry = node->first; entry; entry = entry->next) {
        if (entry->kind == DECK_NULL)
            continue;
        if (strcmp(entry->key, last) != 0)
            return REFUSE(reader, entry,
                          "only the last axis can be stretched, which is %s on a %d-D grid", last,
                          dims);
        if (!entry->text || !*entry->text)
            return refuse_value(reader, entry, "an expression in s");
        const char *text = NULL;
        TRY(read_text(reader, &(Key){last}, entry,
                      deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL), &text));
        TRY(place_edges(reader, entry));
    }
    return STATUS_OK;
}
