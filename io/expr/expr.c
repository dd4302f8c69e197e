/* Evaluates expressions over boxes of cells, with muparser doing the arithmetic.
 *
 * Most of the time would go to function calls that repeat from cell to cell, as in sin(x)*cos(y).
 * Such calls are hoisted out of the text and become parts, each with a parser of its own. A part
 * without x is evaluated once for each row; one with x but no y or z, once for each column. What is
 * hoisted depends on the text alone, so a cell has the same value in any box.
 *
 * Each constant that varies is a part too, however often it is used. */
#include "io/expr/parser.h"

#include "io/base/text.h"
#include "io/expr/cells.h"
#include "io/expr/formula.h"
#include "io/expr/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HOISTED = 26, STRIP = 8192 };

typedef struct Part {
    muParserHandle_t parser; /* NULL for a table or a file */
    const TimeTable *table;
    Cells cells;
    double value;    /* what the other parsers read, as a variable */
    double *columns; /* its values along the current strip, if it uses x alone; else NULL */
    bool every_cell;
} Part;

/* Up to STRIP cells along x, with all else that the parts' columns depend on. */
typedef struct Strip {
    int64_t first, length;
    double lower, spacing, time;
} Strip;

struct Expr {
    muParserHandle_t parser;
    ExprPoint point;
    unsigned uses;
    Strip tabulated; /* kept between calls, for callers that ask row by row */
    int parts;
    Part part[]; /* each comes after those that it reads */
};

/* ---- Compiling ---- */

typedef struct Compiler {
    Expr *expr;
    Part *of_constant[MAX_DECK_CONSTANTS];
    Error *error;
} Compiler;

static bool varies_along(const Expr *expr, int axis)
{
    return expr->uses & (1U << axis | USES_CELL);
}

static bool differs_in_every_cell(unsigned uses)
{
    return (uses & USES_CELL) || ((uses & USES_X) && (uses & USES_Y_OR_Z));
}

static Status add_part(Compiler *compiler, unsigned uses, Part **part)
{
    *part = &compiler->expr->part[compiler->expr->parts++];
    (*part)->every_cell = differs_in_every_cell(uses);
    if ((*part)->every_cell || !(uses & USES_X))
        return STATUS_OK;
    (*part)->columns = allocate(STRIP, sizeof(double), compiler->error);
    return (*part)->columns ? STATUS_OK : STATUS_FAILED;
}

static muParserHandle_t parser_for(Compiler *compiler, const Formula *formula)
{
    muParserHandle_t parser = expr_parser(&compiler->expr->point);
    for (int i = 0; i < MAX_DECK_CONSTANTS; i++) {
        if (!formula->names[i])
            continue;
        char name[NUMBER_TEXT];
        snprintf(name, sizeof name, "K%d", i);
        if (compiler->of_constant[i])
            mupDefineVar(parser, name, &compiler->of_constant[i]->value);
        else
            mupDefineConst(parser, name, formula->scope->constant[i].number);
    }
    return parser;
}

/* Where the call that starts at `at` ends, if there is one and it repeats between cells; else 0. */
static int end_of_repeating_call(const Formula *formula, int at)
{
    const Term *call = formula->term_at[at];
    if (!call || call->kind != TERM_CALL || !isalpha((unsigned char)*call->name))
        return 0;
    int end = (int)(strchr(formula->text + at, '(') - formula->text) + 1;
    for (int depth = 1; depth > 0; end++)
        depth += (formula->text[end] == '(') - (formula->text[end] == ')');
    const unsigned uses = formula_uses(formula, at, end);
    return uses && !differs_in_every_cell(uses) ? end : 0;
}

/* NOLINTBEGIN(misc-no-recursion): a part hoists nothing, and constants are not circular */
static Status compile_text(Compiler *compiler, const Formula *formula, int first, int end,
                           bool hoists, muParserHandle_t *parser);

/* Spells the whole text, with the variables A, B, ... in place of the calls that become parts. */
static Status hoist_calls(Compiler *compiler, const Formula *formula, muParserHandle_t parser,
                          FILE *stream)
{
    int spelled = 0;
    for (int at = 0, hoisted = 0; at < formula->length && hoisted < MAX_HOISTED; at++) {
        const int end = at < spelled ? 0 : end_of_repeating_call(formula, at);
        if (end == 0)
            continue;
        Part *part = NULL;
        TRY(add_part(compiler, formula_uses(formula, at, end), &part));
        TRY(compile_text(compiler, formula, at, end, false, &part->parser));
        const char name[] = {(char)('A' + hoisted++), '\0'};
        mupDefineVar(parser, name, &part->value);
        formula_spell(formula, spelled, at, stream);
        fputs(name, stream);
        spelled = end;
    }
    formula_spell(formula, spelled, formula->length, stream);
    return STATUS_OK;
}

static Status compile_text(Compiler *compiler, const Formula *formula, int first, int end,
                           bool hoists, muParserHandle_t *parser)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return FAIL(compiler->error, STATUS_FAILED, "out of memory");
    *parser = parser_for(compiler, formula);
    if (!hoists)
        formula_spell(formula, first, end, stream);
    const Status status = hoists ? hoist_calls(compiler, formula, *parser, stream) : STATUS_OK;
    if (fclose(stream) != 0)
        return FAIL(compiler->error, STATUS_FAILED, "out of memory");
    TRY(status);
    mupSetExpr(*parser, text);
    mupEval(*parser); /* muparser parses on first use */
    if (mupError(*parser))
        return FAIL(compiler->error, STATUS_BAD_INPUT, "cannot read '%.60s': %.200s", formula->text,
                    mupGetErrorMsg(*parser));
    return STATUS_OK;
}

/* Makes parts of the constants that the formula needs, unless they are numbers. */
static Status add_constants(Compiler *compiler, const Formula *formula)
{
    for (int i = 0; i < MAX_DECK_CONSTANTS; i++) {
        if (!formula->names[i] || compiler->of_constant[i] || !formula->scope->constant[i].uses)
            continue;
        const Constant *constant = &formula->scope->constant[i];
        AUTO(formula_free) Formula own = {0};
        if (constant->expression) {
            TRY(formula_read(constant->expression, formula->scope, &own, compiler->error));
            TRY(add_constants(compiler, &own));
        }
        TRY(add_part(compiler, constant->uses, &compiler->of_constant[i]));
        Part *part = compiler->of_constant[i];
        part->table = constant->table;
        part->cells = (Cells){constant->file, expr_uses_time(compiler->expr)};
        if (constant->expression)
            TRY(compile_text(compiler, &own, 0, own.length, false, &part->parser));
    }
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

Status expr_compile(const char *text, const Scope *constants, Expr **expr, Error *error)
{
    AUTO(formula_free) Formula formula = {0};
    *expr = NULL;
    TRY(formula_read(text, constants, &formula, error));
    const int most_parts = MAX_HOISTED + (constants ? constants->count : 0);
    Expr *made = allocate(1, sizeof *made + (size_t)most_parts * sizeof(Part), error);
    if (!made)
        return STATUS_FAILED;
    made->uses = formula_uses(&formula, 0, formula.length);
    Compiler compiler = {made, .error = error};
    Status status = add_constants(&compiler, &formula);
    if (status == STATUS_OK)
        status = compile_text(&compiler, &formula, 0, formula.length,
                              differs_in_every_cell(made->uses), &made->parser);
    if (status == STATUS_OK)
        *expr = made;
    else
        expr_free(made);
    return status;
}

void expr_free(Expr *expr)
{
    if (!expr)
        return;
    for (int i = 0; i < expr->parts; i++) {
        if (expr->part[i].parser)
            mupRelease(expr->part[i].parser);
        cells_close(&expr->part[i].cells);
        free(expr->part[i].columns);
    }
    if (expr->parser)
        mupRelease(expr->parser);
    free(expr);
}

bool expr_uses_axis(const Expr *expr, int axis)
{
    return expr->uses & 1U << axis;
}

bool expr_uses_space(const Expr *expr)
{
    return expr->uses & (USES_X | USES_Y_OR_Z | USES_CELL);
}

unsigned expr_depends(const Expr *expr)
{
    return expr_depends_of(expr->uses);
}

bool expr_uses_time(const Expr *expr)
{
    return expr->uses & USES_T;
}

/* ---- Evaluating ---- */

static void evaluate_row_parts(Expr *expr)
{
    for (Part *part = expr->part; part < expr->part + expr->parts; part++)
        if (part->table)
            part->value = table_value(part->table, expr->point.variable[NAME_T]);
        else if (!part->columns && !part->every_cell)
            part->value = mupEval(part->parser);
}

static void tabulate(Expr *expr, const Grid *grid, Strip strip)
{
    if (memcmp(&strip, &expr->tabulated, sizeof strip) == 0)
        return;
    expr->tabulated = strip;
    evaluate_row_parts(expr); /* for those of time alone, which a column may read */
    for (int64_t i = 0; expr->parts > 0 && i < strip.length; i++) {
        expr->point.variable[NAME_X] = grid_centre(grid, 0, strip.first + i);
        for (Part *part = expr->part; part < expr->part + expr->parts; part++)
            if (part->columns)
                part->value = part->columns[i] = mupEval(part->parser);
    }
}

static void evaluate_row(Expr *expr, const Grid *grid, int64_t j, int64_t k, double *row)
{
    const Strip strip = expr->tabulated;
    ExprPoint *point = &expr->point;
    Part *const end = expr->part + expr->parts;
    point->variable[NAME_Y] = grid_centre(grid, 1, j);
    point->variable[NAME_Z] = grid_centre(grid, 2, k);
    evaluate_row_parts(expr);
    for (int64_t i = 0; i < strip.length; i++) {
        point->cell = expr_cell_number(grid, strip.first + i, j, k);
        point->variable[NAME_X] = grid_centre(grid, 0, strip.first + i);
        for (Part *part = expr->part; part < end; part++)
            if (part->columns)
                part->value = part->columns[i];
            else if (part->every_cell)
                part->value = part->parser ? mupEval(part->parser)
                                           : cells_value(&part->cells, grid, strip.first + i, j, k);
        row[i] = mupEval(expr->parser);
    }
}

/* Along an axis that the expression ignores, values are copied and not evaluated again. */
static void evaluate_strip(Expr *expr, const Grid *grid, Box box, double *values)
{
    const Strip strip = expr->tabulated;
    const int64_t length = varies_along(expr, 0) ? strip.length : box_length(box, 0);
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++) {
            double *row = values + box_index(box, strip.first, j, k);
            const double *same =
                values + box_index(box, strip.first, varies_along(expr, 1) ? j : box.lo[1],
                                   varies_along(expr, 2) ? k : box.lo[2]);
            if (same != row) {
                memcpy(row, same, (size_t)length * sizeof *row);
                continue;
            }
            evaluate_row(expr, grid, j, k, row);
            for (int64_t i = strip.length; i < length; i++)
                row[i] = row[0];
        }
}

Status expr_evaluate(Expr *expr, const Grid *grid, Box box, double time, double *values,
                     Error *error)
{
    if (box_count(box) == 0)
        return STATUS_OK;
    for (Part *part = expr->part; part < expr->part + expr->parts; part++)
        if (part->cells.file)
            TRY(cells_load(&part->cells, grid, box, error));
    expr->point.variable[NAME_T] = time;
    const int64_t end = varies_along(expr, 0) ? box.hi[0] : box.lo[0] + 1;
    for (int64_t first = box.lo[0]; first < end; first += STRIP) {
        tabulate(expr, grid,
                 (Strip){first, min64(STRIP, end - first), grid->lower[0], grid->spacing[0], time});
        evaluate_strip(expr, grid, box, values);
    }
    if (mupError(expr->parser))
        return FAIL(error, STATUS_FAILED, "%s", mupGetErrorMsg(expr->parser));
    return STATUS_OK;
}

/* Most constants are bare numbers, and making a parser costs a thousand times as much. */
static bool is_bare_number(const char *text, double *value)
{
    if (!isdigit((unsigned char)*text) || text[strspn(text, "0123456789.e+-")] ||
        strlen(text) > EXPR_MAX_LENGTH)
        return false;
    char *end = NULL;
    *value = strtod_l(text, &end, text_c_locale());
    return !*end && isfinite(*value);
}

Status expr_constant(const char *text, const Scope *constants, double *value, Error *error)
{
    if (is_bare_number(text, value))
        return STATUS_OK;
    Expr *expr = NULL;
    TRY(expr_compile(text, constants, &expr, error));
    const bool varies = expr_uses_space(expr) || expr_uses_time(expr);
    *value = mupEval(expr->parser);
    expr_free(expr);
    if (varies)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected a constant, but '%.60s' uses x, y, z, t or noise%s", text,
                    constants && constants->count ? ", or a name that varies" : "");
    if (!isfinite(*value))
        return FAIL(error, STATUS_BAD_INPUT, "'%.60s' is not a finite number", text);
    return STATUS_OK;
}

/* ---- Comparing ---- */

/* For free(); NULL if the text is not valid. */
static char *spelling_of(const char *text, const Scope *constants)
{
    AUTO(formula_free) Formula formula = {0};
    Error ignored;
    char *spelling = NULL;
    size_t length = 0;
    FILE *stream = formula_read(text, constants, &formula, &ignored) == STATUS_OK
                       ? open_memstream(&spelling, &length)
                       : NULL;
    if (stream) {
        formula_spell(&formula, 0, formula.length, stream);
        fclose(stream);
    }
    return spelling;
}

bool expr_same(const char *first, const char *second, const Scope *constants)
{
    Error ignored;
    double value[2];
    if (expr_constant(first, constants, &value[0], &ignored) == STATUS_OK &&
        expr_constant(second, constants, &value[1], &ignored) == STATUS_OK)
        return value[0] == value[1];
    AUTO_FREE char *a = spelling_of(first, constants);
    AUTO_FREE char *b = spelling_of(second, constants);
    return a && b && strcmp(a, b) == 0;
}
