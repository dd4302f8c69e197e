/* Arithmetic expressions in x, y, z and t. Parsing does not depend on the locale. */
#pragma once

#include "io/expr/scope.h"
#include "io/expr/syntax.h"
#include "kernels/base/box.h"

typedef struct Expr Expr; /* for one thread at a time */

/* The text is parsed whole or refused. Messages give the cause but not the place in the deck.
 * `constants` may be NULL, here and below, and must outlive the Expr. */
Status expr_compile(const char *text, const Scope *constants, Expr **expr, Error *error);
void expr_free(Expr *expr); /* accepts NULL */

/* Whether the value can differ between cells (coordinates or noise), and between times. */
bool expr_uses_space(const Expr *expr);
bool expr_uses_time(const Expr *expr);
bool expr_uses_axis(const Expr *expr, int axis); /* whether it names x, y or z */

/* Whether a valid expression spells time as T, which its author may have meant as a temperature. */
bool expr_has_capital_t(const char *text);

/* Fills a dense array with the values at the cell centres of `box`, which may start at index -1. */
Status expr_evaluate(Expr *expr, const CurlewGrid *grid, Box box, double time, double *values,
                     Error *error);

/* The value of an expression that uses neither space nor time. It must be finite. */
Status expr_constant(const char *text, const Scope *constants, double *value, Error *error);

/* Whether both are valid and differ at most in spelling: spaces, letter case, the way that numbers
 * and powers are written. Constants are compared by value. */
bool expr_same(const char *first, const char *second);
