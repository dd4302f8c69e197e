/* The grammar of all expressions and equations: text becomes a tree that remembers its places.
 * It knows no names, so what a name or a call means is left to the caller. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>

enum { EXPR_MAX_LENGTH = 4000, EXPR_MAX_DEPTH = 64 };

typedef enum TermKind { TERM_NUMBER, TERM_NAME, TERM_CALL } TermKind;

/* An operator is a call too, named + - * / ^ < <= > >= == != & | or =. A minus sign is "-" with
 * one argument, a plus sign leaves nothing, and `a ? b : c` is "?" with three. */
typedef struct Term {
    TermKind kind;
    const char *name; /* as it was written, in its own letter case */
    double number;
    int at, length; /* of the number, the name or the operator, in the text */
    int count;      /* of arguments */
    const struct Term *first, *next;
} Term;

/* Gives the root, which owns the whole tree, for free(). An `equation` has one "=", at the root. */
Status syntax_parse(const char *text, bool equation, Term **root, Error *error);

/* Sets a STATUS_BAD_INPUT: the cause, and on two more lines the text near `at`, with a mark under
 * `length` characters from there. */
Status syntax_fail(Error *error, const char *text, int at, int length, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
