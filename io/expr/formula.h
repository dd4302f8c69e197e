/* Private to io/expr: an expression whose names and calls have all been checked. */
#pragma once

#include "io/expr/functions.h"
#include "io/expr/scope.h"

#include <stdio.h>

/* What an expression uses, through constants too. */
enum {
    USES_X = 1 << NAME_X,
    USES_Y_OR_Z = 1 << NAME_Y | 1 << NAME_Z,
    USES_T = 1 << NAME_T,
    USES_NOISE = 1 << NAME_NOISE | 1 << NAME_GAUSS,
    USES_FILE = 2 << NAME_GAUSS,
    USES_CELL = USES_NOISE | USES_FILE
};

static inline unsigned expr_depends_of(unsigned uses)
{
    return (uses & (USES_X | USES_Y_OR_Z | USES_T)) | (uses & USES_CELL ? ON_SPACE : 0);
}

typedef struct Formula {
    const char *text;
    int length;
    const Scope *scope;
    Term *root;
    const Term **term_at;           /* for each character, the term that starts there, or NULL */
    bool names[MAX_DECK_CONSTANTS]; /* the constants that the text itself names */
} Formula;

/* Free the formula even after a failure. It borrows `text` and `scope`, which may be NULL. */
Status formula_read(const char *text, const Scope *scope, Formula *formula, Error *error);
void formula_free(Formula *formula);

/* NAME_X to NAME_PI for a name that is not a constant's. */
int formula_variable(const Term *name);

/* These take the characters of the text from `first` up to `end`. */
unsigned formula_uses(const Formula *formula, int first, int end);

/* Writes them in one fixed spelling, which is muparser's. Constant number n is called Kn. */
void formula_spell(const Formula *formula, int first, int end, FILE *stream);
