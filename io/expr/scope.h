/* A deck's constants: the names that all its expressions may use besides x, y, z, t and pi. */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/error.h"

enum { MAX_DECK_CONSTANTS = 256 };

/* What a value depends on. */
enum { ON_X = 1, ON_Y = 2, ON_Z = 4, ON_SPACE = 7, ON_TIME = 8 };

/* A function of time that is linear between rows, and holds its end values outside them. */
typedef struct TimeTable {
    int64_t rows;
    struct TableRow {
        double time, value; /* finite, and the times rise */
    } * row;
} TimeTable;

/* A file with a value for each cell of `grid`. The layer that reads files supplies the functions.
 */
typedef struct CellFile {
    const Grid *grid;
    Status (*open)(const struct CellFile *file, void **reader, Error *error);
    Status (*read)(void *reader, Box box, double *values, Error *error); /* within the grid */
    void (*close)(void *reader);                                         /* accepts NULL */
    struct Extremes *extremes; /* for free(); made when interval bounds first need them */
} CellFile;

typedef struct Constant {
    const char *name;
    const char *where;      /* for messages: "deck.yaml:3: constants.k" */
    unsigned depends;       /* through other constants too. A file or noise is ON_SPACE */
    double number;          /* if it depends on nothing */
    const char *expression; /* NULL for a file or a table */
    CellFile *file;         /* or NULL */
    const TimeTable *table; /* or NULL */
    unsigned uses;          /* `depends` in more detail, for io/expr */
} Constant;

typedef struct Scope {
    int count;
    Constant constant[MAX_DECK_CONSTANTS];
} Scope;

/* The constant with exactly this name, or NULL. `scope` may be NULL. */
const Constant *scope_find(const Scope *scope, const char *name);

/* Checks the expressions, which may use each other in any order, and sets `depends`, `number` and
 * `uses`. A message starts with the constant's place. */
Status scope_resolve(Scope *scope, Error *error);
