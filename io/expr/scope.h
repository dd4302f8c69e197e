/* A deck's constants: the names that all its expressions may use besides x, y, z, t and pi. */
#pragma once

enum { MAX_DECK_CONSTANTS = 256 };

/* What a value depends on. */
enum { ON_X = 1, ON_Y = 2, ON_Z = 4, ON_SPACE = 7, ON_TIME = 8 };

typedef struct Constant {
    const char *name;
    const char *where;      /* for messages: "deck.yaml:3: constants.k" */
    unsigned depends;       /* through other constants too. A file or noise is ON_SPACE */
    double number;          /* if it depends on nothing */
    const char *expression; /* NULL for a file or a table */
} Constant;

typedef struct Scope {
    int count;
    Constant constant[MAX_DECK_CONSTANTS];
} Scope;
