/* Evaluates expressions over boxes of cells, with muparser doing the arithmetic.
 *
 * Most of the time would go to function calls that repeat from cell to cell, as in sin(x)*cos(y).
 * Such calls are hoisted out of the text and become parts, each with a parser of its own. A part
 * without x is evaluated once for each row; one with x but no y or z, once for each column. What is
 * hoisted depends on the text alone, so a cell has the same value in any box. */
#include "io/expr/parser.h"

#include "io/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PARTS = 26, STRIP = 8192 };

typedef struct Part {
    muParserHandle_t parser;
    double value;    /* what the whole expression reads, as the variable A, B, ... */
    double *columns; /* its values along the current strip; NULL if it does not use x */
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
    int parts;
    Part part[MAX_PARTS];
    Strip tabulated; /* kept between calls, for callers that ask row by row */
};

/* ---- Compiling ---- */

static Status set_text(muParserHandle_t parser, const char *clean, Error *error)
{
    mupSetExpr(parser, clean);
    mupEval(parser); /* muparser parses on first use */
    if (!mupError(parser))
        return STATUS_OK;
    const char *cause = mupGetErrorMsg(parser);
    return FAIL(error, STATUS_BAD_INPUT, "%c%.200s", tolower((unsigned char)*cause), cause + 1);
}

/* The length of the function call at the start of valid `text`, or 0 if there is none. */
static size_t call_length(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (length == 0 || text[length] != '(')
        return 0;
    for (int depth = 0; text[length];) {
        depth += (text[length] == '(') - (text[length] == ')');
        length++;
        if (depth == 0)
            break;
    }
    return length;
}

/* If the call repeats between cells, makes a part of it and leaves the part's name in its place. */
static Status hoist_call(Expr *expr, char *start, size_t length, Error *error)
{
    char call[EXPR_MAX_LENGTH + 1] = "", clean[EXPR_MAX_LENGTH + 1];
    unsigned uses = 0;
    memcpy(call, start, length);
    TRY(expr_normalize(call, clean, &uses, error));
    const bool repeats = (uses & (USES_X | USES_Y_OR_Z | USES_T)) && !(uses & USES_NOISE) &&
                         !((uses & USES_X) && (uses & USES_Y_OR_Z));
    if (!repeats)
        return STATUS_OK;
    const char name[] = {(char)('A' + expr->parts), '\0'};
    memset(start, ' ', length);
    *start = *name;
    Part *part = &expr->part[expr->parts++];
    mupDefineVar(expr->parser, name, &part->value);
    part->parser = expr_parser(&expr->point);
    if (uses & USES_X) {
        part->columns = allocate(STRIP, sizeof *part->columns, error);
        if (!part->columns)
            return STATUS_FAILED;
    }
    return set_text(part->parser, clean, error);
}

static Status hoist_calls(Expr *expr, char *text, Error *error)
{
    for (char *at = text; *at && expr->parts < MAX_PARTS; at++) {
        const size_t length = at > text && isalnum(at[-1]) ? 0 : call_length(at);
        if (length > 0)
            TRY(hoist_call(expr, at, length, error));
    }
    return set_text(expr->parser, text, error);
}

static bool varies_along(const Expr *expr, int axis)
{
    return expr->uses & (1U << axis | USES_NOISE);
}

static Status parse(const char *text, Expr *expr, Error *error)
{
    char clean[EXPR_MAX_LENGTH + 1];
    TRY(expr_normalize(text, clean, &expr->uses, error));
    expr->parser = expr_parser(&expr->point);
    TRY(set_text(expr->parser, clean, error));
    const bool every_cell =
        varies_along(expr, 0) && (varies_along(expr, 1) || varies_along(expr, 2));
    return every_cell ? hoist_calls(expr, clean, error) : STATUS_OK;
}

Status expr_compile(const char *text, const Scope *constants, Expr **expr, Error *error)
{
    (void)constants;
    *expr = allocate(1, sizeof **expr, error);
    if (!*expr)
        return STATUS_FAILED;
    const Status status = parse(text, *expr, error);
    if (status != STATUS_OK) {
        expr_free(*expr);
        *expr = NULL;
        error_context(error, "cannot read '%.60s%s'", text, strlen(text) > 60 ? "..." : "");
    }
    return status;
}

void expr_free(Expr *expr)
{
    if (!expr)
        return;
    for (int i = 0; i < expr->parts; i++) {
        mupRelease(expr->part[i].parser);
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
    return expr->uses & (USES_X | USES_Y_OR_Z | USES_NOISE);
}

bool expr_uses_time(const Expr *expr)
{
    return expr->uses & USES_T;
}

/* ---- Evaluating ---- */

static void tabulate(Expr *expr, const CurlewGrid *grid, Strip strip)
{
    if (memcmp(&strip, &expr->tabulated, sizeof strip) == 0)
        return;
    expr->tabulated = strip;
    for (Part *part = expr->part; part < expr->part + expr->parts; part++)
        for (int64_t i = 0; part->columns && i < strip.length; i++) {
            expr->point.variable[NAME_X] = grid_centre(grid, 0, strip.first + i);
            part->columns[i] = mupEval(part->parser);
        }
}

static void evaluate_row(Expr *expr, const CurlewGrid *grid, int64_t j, int64_t k, double *row)
{
    const Strip strip = expr->tabulated;
    ExprPoint *point = &expr->point;
    Part *const end = expr->part + expr->parts;
    point->variable[NAME_Y] = grid_centre(grid, 1, j);
    point->variable[NAME_Z] = grid_centre(grid, 2, k);
    for (Part *part = expr->part; part < end; part++)
        if (!part->columns)
            part->value = mupEval(part->parser);
    for (int64_t i = 0; i < strip.length; i++) {
        point->cell = expr_cell_number(grid, strip.first + i, j, k);
        point->variable[NAME_X] = grid_centre(grid, 0, strip.first + i);
        for (Part *part = expr->part; part < end; part++)
            if (part->columns)
                part->value = part->columns[i];
        row[i] = mupEval(expr->parser);
    }
}

/* Along an axis that the expression ignores, values are copied and not evaluated again. */
static void evaluate_strip(Expr *expr, const CurlewGrid *grid, Box box, double *values)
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

Status expr_evaluate(Expr *expr, const CurlewGrid *grid, Box box, double time, double *values,
                     Error *error)
{
    if (box_count(box) == 0)
        return STATUS_OK;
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
                    "expected a constant, but '%.60s' uses x, y, z, t or noise", text);
    if (!isfinite(*value))
        return FAIL(error, STATUS_BAD_INPUT, "'%.60s' is not a finite number", text);
    return STATUS_OK;
}

/* ---- Comparing ---- */

static bool starts_number(char c)
{
    return isdigit((unsigned char)c) || c == '.';
}

static bool same_tokens(char *a, char *b)
{
    for (;;) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (starts_number(*a) && starts_number(*b)) {
            const char *start = a;
            if (strtod_l(a, &a, text_c_locale()) != strtod_l(b, &b, text_c_locale()) || a == start)
                return false;
        } else if (*a == '\0' || *a != *b) {
            return *a == *b;
        } else {
            a++;
            b++;
        }
    }
}

bool expr_same(const char *first, const char *second)
{
    Error ignored;
    double value[2];
    if (expr_constant(first, NULL, &value[0], &ignored) == STATUS_OK &&
        expr_constant(second, NULL, &value[1], &ignored) == STATUS_OK)
        return value[0] == value[1];
    unsigned uses = 0;
    char clean[2][EXPR_MAX_LENGTH + 1];
    return expr_normalize(first, clean[0], &uses, &ignored) == STATUS_OK &&
           expr_normalize(second, clean[1], &uses, &ignored) == STATUS_OK &&
           same_tokens(clean[0], clean[1]);
}
