/* A deck's tree: its memory, and finding and adding nodes. */
#include "io/deck/deck.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Block {
    struct Block *previous;
    max_align_t data[];
} Block;

struct Deck {
    const char *name;
    DeckNode *root;
    Block *blocks;
    bool exhausted;
};

static void *deck_allocate(Deck *deck, size_t bytes)
{
    Block *block = calloc(1, sizeof *block + bytes);
    if (!block) {
        deck->exhausted = true;
        return NULL;
    }
    block->previous = deck->blocks;
    deck->blocks = block;
    return block->data;
}

Deck *deck_create(const char *name, Error *error)
{
    Deck *deck = allocate(1, sizeof *deck, error);
    if (!deck)
        return NULL;
    deck->name = deck_keep(deck, name);
    deck->root = deck_allocate(deck, sizeof *deck->root);
    if (deck_check(deck, error) != STATUS_OK) {
        deck_free(deck);
        return NULL;
    }
    *deck->root = (DeckNode){.kind = DECK_MAP, .line = DECK_ADDED};
    return deck;
}

Status deck_check(const Deck *deck, Error *error)
{
    return deck->exhausted ? FAIL(error, STATUS_FAILED, "out of memory") : STATUS_OK;
}

void deck_free(Deck *deck)
{
    while (deck && deck->blocks) {
        Block *block = deck->blocks;
        deck->blocks = block->previous;
        free(block);
    }
    free(deck);
}

void deck_free_variable(Deck *const *deck)
{
    deck_free(*deck);
}

const char *deck_keep(Deck *deck, const char *text)
{
    char *kept = text ? deck_allocate(deck, strlen(text) + 1) : NULL;
    return kept ? memcpy(kept, text, strlen(text) + 1) : NULL;
}

DeckNode *deck_root(const Deck *deck)
{
    return deck->root;
}

DeckNode *deck_child(const DeckNode *map, const char *key)
{
    DeckNode *child = map && map->kind == DECK_MAP ? map->first : NULL;
    while (child && !deck_key_matches(child, key))
        child = child->next;
    return child;
}

const char *deck_text(const DeckNode *map, const char *key)
{
    const DeckNode *child = deck_child(map, key);
    return child ? child->text : NULL;
}

DeckNode *deck_add(Deck *deck, DeckNode *parent, const char *key, DeckKind kind, const char *text)
{
    const DeckNode made = {kind,  deck_keep(deck, key), deck_keep(deck, text), DECK_ADDED, 0,
                           parent};
    DeckNode *node = deck_allocate(deck, sizeof *node);
    if (!parent || deck->exhausted)
        return NULL;
    *node = made;
    *(parent->last ? &parent->last->next : &parent->first) = node;
    parent->last = node;
    parent->count++;
    return node;
}

void deck_remove(DeckNode *node)
{
    DeckNode *parent = node->parent, *before = NULL;
    for (DeckNode *child = parent->first; child != node; child = child->next)
        before = child;
    *(before ? &before->next : &parent->first) = node->next;
    if (parent->last == node)
        parent->last = before;
    parent->count--;
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static void append_path(const DeckNode *node, char *where)
{
    if (!node->parent)
        return;
    append_path(node->parent, where);
    int position = 0;
    for (const DeckNode *child = node->parent->first; child && child != node; child = child->next)
        position++;
    const size_t used = strlen(where);
    const char *separator = node->parent->parent ? "." : ": ";
    if (node->key)
        snprintf(where + used, DECK_WHERE - used, "%s%.60s", separator, node->key);
    else
        snprintf(where + used, DECK_WHERE - used, "%s%d", separator, position);
}

const char *deck_where(const Deck *deck, const DeckNode *node, char where[DECK_WHERE])
{
    /* A very long path is shortened to its end. */
    const size_t length = strlen(deck->name), skip = length > 300 ? length - 300 : 0;
    const char *ellipsis = skip ? "..." : "";
    if (node->line == DECK_OVERRIDDEN)
        snprintf(where, DECK_WHERE, "command line");
    else if (node->line == DECK_ADDED)
        snprintf(where, DECK_WHERE, "%s%s", ellipsis, deck->name + skip);
    else
        snprintf(where, DECK_WHERE, "%s%s:%d", ellipsis, deck->name + skip, node->line);
    append_path(node, where);
    return where;
}
