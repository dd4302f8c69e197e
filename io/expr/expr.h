/* Arithmetic expressions in x, y, z, t and constants. Parsing does not depend on the locale. */
#pragma once

#include "io/expr/scope.h"
#include "io/expr/syntax.h"
#include "kernels/base/box.h"

typedef struct Expr Expr; /* for one thread at a time */

/* The text is parsed whole or refused. Messages give the cause but not the place in the deck.
 * `constants` may be NULL, here and below, and must outlive the Expr. */
Status expr_compile(const char *text, const Scope *constants, Expr **expr, Error *error);
void expr_free(Expr *expr); /* accepts NULL */

/* Whether the value can differ between cells (coordinates, noise or a file), and between times. */
bool expr_uses_space(const Expr *expr);
bool expr_uses_time(const Expr *expr);
bool expr_uses_axis(const Expr *expr, int axis); /* whether it names x, y or z */

/* ON_X and so on, through constants too. */
unsigned expr_depends(const Expr *expr);

/* Whether any text holds `name`, in that letter case, as a whole word and not as a call. */
bool expr_mentions(const char *text, const char *name);

/* Whether a valid expression spells time as T, which its author may have meant as a temperature. */
static inline bool expr_has_capital_t(const char *text, const Scope *constants)
{
    return expr_mentions(text, "T") && !scope_find(constants, "T");
}

/* Fills a dense array with the values at the cell centres of `box`, which may start at index -1.
 * A constant from a file is opened here, and gives the value of its nearest cell. */
Status expr_evaluate(Expr *expr, const Grid *grid, Box box, double time, double *values,
                     Error *error);

/* The value of an expression that uses neither space nor time. It must be finite. */
Status expr_constant(const char *text, const Scope *constants, double *value, Error *error);

/* Whether both are valid and differ at most in spelling: spaces, letter case, the way that numbers
 * and powers are written. Those that do not vary are compared by value. */
bool expr_same(const char *first, const char *second, const Scope *constants);
