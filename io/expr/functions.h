/* The functions and operators that every expression knows, and what they compute on the host. */
#pragma once

#include "io/expr/syntax.h"

typedef struct ExprFunction {
    const char *name;
    int arguments; /* 0 for min and max, which take one or more, two at a time from the left */
    /* It ignores the arguments that it does not take. NULL for noise and gauss, whose values depend
     * on the cell. */
    double (*value)(double, double, double);
} ExprFunction;

/* A function by its name in any letter case, or an operator by its name in a Term; else NULL.
 * + - * / and = are not among them. */
const ExprFunction *expr_function(const char *name);

/* x, y, z, t, pi and then the functions, without the operators. Returns their count. */
enum { NAME_X, NAME_Y, NAME_Z, NAME_T, NAME_PI, NAME_NOISE, NAME_GAUSS, MOST_NAMES = 64 };
int expr_names(const char *names[MOST_NAMES]);

/* Refuses a `call` of `function` in `text` that has too few or too many arguments. */
static inline Status expr_check_arguments(const ExprFunction *function, const char *text,
                                          const Term *call, Error *error)
{
    if (function->arguments == 0 || function->arguments == call->count)
        return STATUS_OK;
    return syntax_fail(
        error, text, call->at, call->length, "too %s arguments for %s, which takes %d",
        call->count < function->arguments ? "few" : "many", function->name, function->arguments);
}
