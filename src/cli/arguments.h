/* Parses a subcommand's words into flags, operands and KEY=VALUE overrides.
 *
 * Flags may stand anywhere, and may not be abbreviated. A value follows its flag as the next word
 * or after `=`; a count may follow a letter directly (-n4). After `--` every word is an operand. */
#pragma once

#include "src/config/config.h"

enum { MAX_FLAGS = 16, MAX_OPERANDS = 4, MAX_FLAG_COUNT = 1 << 20 };

/* One of the pointers is set. What it points at is left alone if the flag is not given. A long flag
 * may have `given` as well as another, and then its value is optional: the next word is its value
 * if that is a number, or is neither a flag nor needed as an operand. */
typedef struct Flag {
    const char *name;  /* with its dashes: -n, which must take a value, or --name */
    bool *given;       /* takes no value */
    int *count;        /* takes a whole number from 1 to MAX_FLAG_COUNT */
    const char **text; /* takes any word */
} Flag;

/* Each list ends at its first empty entry. For example:
 *
 *     const Syntax syntax = {.flags = {{"-n", .count = &workers}, {"--force", .given = &force}},
 *                            .operands = {"DECK"},
 *                            .overrides = true}; */
typedef struct Syntax {
    Flag flags[MAX_FLAGS];
    const char *operands[MAX_OPERANDS]; /* their names, for messages */
    int optional;                       /* how many of the last operands may be left out */
    bool overrides;                     /* whether KEY=VALUE words are taken */
} Syntax;

/* The words point into argv. */
typedef struct Arguments {
    const char *operand[MAX_OPERANDS]; /* NULL where left out */
    int overrides;
    char *override[MAX_OVERRIDES];
} Arguments;

/* argv[0] is the command's name, and argv[argc] is NULL. Bad usage is STATUS_BAD_INPUT. */
Status arguments_parse(int argc, char **argv, const Syntax *syntax, Arguments *arguments,
                       Error *error);
