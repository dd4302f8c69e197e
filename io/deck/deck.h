/* A YAML (and so JSON) document as a tree that remembers where each value was written.
 * It knows nothing of keys, except where they are names that the deck declares. All scalars are
 * text, and a value left blank is the empty text; only `null` and `~` are DECK_NULL. Aliases become
 * copies. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>

enum {
    DECK_MAX_BYTES = 4 << 20,
    DECK_MAX_NODES = 200000, /* counting the copies that aliases make */
    DECK_MAX_DEPTH = 32,
    DECK_MAX_KEYS = 256, /* in one map */
    DECK_MAX_ANCHORS = 256
};

/* The `line` of a node that was not read from the text. */
enum { DECK_OVERRIDDEN = 0, DECK_ADDED = -1 };

typedef enum DeckKind { DECK_NULL, DECK_SCALAR, DECK_LIST, DECK_MAP } DeckKind;

typedef struct DeckNode {
    DeckKind kind;
    const char *key;  /* its name in the map that holds it, or NULL */
    const char *text; /* of a scalar, or NULL */
    int line;         /* from 1, of the key if it has one */
    int count;        /* of children */
    struct DeckNode *parent, *first, *last, *next;
    bool is_new; /* an override added this key to its map */
} DeckNode;

/* Owns its nodes and strings. */
typedef struct Deck Deck;

/* The text is UTF-8, or UTF-16 with a byte order mark. `name` stands for it in messages. */
Status deck_read(const char *path, Deck **deck, Error *error);
Status deck_parse(const char *name, const char *text, size_t length, Deck **deck, Error *error);
void deck_free(Deck *deck); /* accepts NULL */
#define AUTO_DECK AUTO(deck_free_variable)
void deck_free_variable(Deck *const *deck);

/* An empty document gives an empty map. */
DeckNode *deck_root(const Deck *deck);

/* Whether a map's entry has this key. A name that the deck declares must match exactly: that of a
 * constant, a `let`, a column of history, a derived field, an average, a scalar, or a field of a
 * model whose deck declares them. Any other key matches in any letter case. */
bool deck_key_matches(const DeckNode *entry, const char *key);

/* The same for at most `length` characters of two dotted paths from `root`. */
bool deck_paths_match(const DeckNode *root, const char *a, const char *b, size_t length);

/* Whether the node is the path of an input file, in a resolved deck or among swept values. */
bool deck_names_file(const DeckNode *node);

/* The entry whose key matches, or NULL. `map` may be NULL or not a map. */
DeckNode *deck_child(const DeckNode *map, const char *key);

/* The text of that entry, or NULL unless it is a scalar. */
const char *deck_text(const DeckNode *map, const char *key);

/* "deck.yaml:12: initial.u", or "command line: initial.u" for what an override gave. */
enum { DECK_WHERE = 512 };
const char *deck_where(const Deck *deck, const DeckNode *node, char where[DECK_WHERE]);

/* ---- Changing a tree. A function that gives NULL has run out of memory; deck_add passes a NULL
 * `parent` on, and deck_check reports the failure. ---- */

/* An empty map, or NULL with `error` set. */
Deck *deck_create(const char *name, Error *error);
Status deck_check(const Deck *deck, Error *error);

/* Applies KEY=VALUE: KEY is a dotted path, in which a number picks from a list; VALUE is YAML. */
Status deck_override(Deck *deck, const char *word, Error *error);

/* Appends a child, with copies of the strings. `key` is NULL in a list. */
DeckNode *deck_add(Deck *deck, DeckNode *parent, const char *key, DeckKind kind, const char *text);
void deck_remove(DeckNode *node);

/* A copy of `text` that lives as long as the deck. */
const char *deck_keep(Deck *deck, const char *text);

/* YAML that reads back as the same tree, for free(). The first `block_depth` levels take a line for
 * each entry; deeper ones stand in brackets. */
Status deck_emit(const DeckNode *node, int block_depth, char **text, Error *error);
