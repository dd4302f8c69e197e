/* The `sweep` section of a deck, as keys with their values. The cases are the product of the axes,
 * of which the last changes fastest. An axis is one key, or several that are zipped. */
#pragma once

#include "io/deck/deck.h"

enum { MAX_CASES = 10000, MAX_SWEPT_KEYS = 32 };

typedef struct SweptKey {
    const char *path; /* dotted, as in an override */
    DeckNode *node;   /* where it was given */
    DeckNode **value;
    int count;
    int axis;
} SweptKey;

typedef struct Axes {
    Deck *deck; /* owns the strings and nodes */
    SweptKey key[MAX_SWEPT_KEYS];
    int keys, cases;
} Axes;

/* Applies the KEY=VALUE words that start with "sweep". Call axes_free after a failure too. */
Status axes_read(const char *path, int overrides, char *const *override, Axes *axes, Error *error);
void axes_free(Axes *axes);

/* Whether axes_read applies this word. */
bool axes_take_override(const char *word);

/* Which of a key's values a case has. */
int axes_choice(const Axes *axes, int key, int number);
