/* Knows where in a deck the keys are names that the user declares. Those match exactly, so that E
 * and e can differ. All other keys match in any letter case. */
#include "io/deck/deck.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { PATH_TEXT = 512 };

/* A * stands for any key. The last few hold fields, which only two models let a deck declare. */
static const char *const declaring[] = {"constants",      "model.let",          "output.history",
                                        "output.derived", "output.averages.of", "initial",
                                        "boundary.*",     "model.scalars"};
enum { DECLARING = sizeof declaring / sizeof *declaring, FOR_EVERY_MODEL = 5 };

/* What follows `start` and a dot at the beginning of `path`, or NULL. */
static const char *after(const char *path, const char *start)
{
    const size_t length = strcspn(start, "*");
    if (strncasecmp(path, start, length) != 0)
        return NULL;
    path += length + (start[length] ? strcspn(path + length, ".=") : 0);
    return *path == '.' ? path + 1 : NULL;
}

/* The keys under these are themselves the paths of keys. */
static const char *without_tool(const char *path)
{
    const char *rest = after(path, "sweep.zip");
    rest = rest ? rest : after(path, "sweep");
    rest = rest ? rest : after(path, "calibrate.parameters");
    return rest ? rest : path;
}

static const DeckNode *plain_child(const DeckNode *map, const char *key)
{
    const DeckNode *child = map && map->kind == DECK_MAP ? map->first : NULL;
    while (child && strcasecmp(child->key, key) != 0)
        child = child->next;
    return child;
}

static bool declares_fields(const DeckNode *node)
{
    while (node->parent)
        node = node->parent;
    const DeckNode *name = plain_child(plain_child(node, "model"), "name");
    return name && name->text &&
           (strcasecmp(name->text, "equations") == 0 ||
            strcasecmp(name->text, "navier_stokes") == 0);
}

/* Where a declared name starts in a dotted path, or NULL. `node` is any of the deck's. */
static const char *declared_name(const DeckNode *node, const char *path)
{
    for (int i = 0; i < DECLARING; i++) {
        const char *name = after(without_tool(path), declaring[i]);
        if (name)
            return i < FOR_EVERY_MODEL || declares_fields(node) ? name : NULL;
    }
    return NULL;
}

/* Appends the keys that lead to `node`, each with a dot, and leaves out the positions in lists. */
/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static void append_keys(const DeckNode *node, char path[PATH_TEXT])
{
    if (node->parent)
        append_keys(node->parent, path);
    if (node->key)
        snprintf(path + strlen(path), PATH_TEXT - strlen(path), "%s.", node->key);
}

bool deck_paths_match(const DeckNode *root, const char *a, const char *b, size_t length)
{
    if (strncasecmp(a, b, length) != 0)
        return false;
    const char *name = declared_name(root, a);
    const size_t start = name ? (size_t)(name - a) : length;
    if (start >= length)
        return true;
    const size_t own = strcspn(name, ".=");
    return strncmp(name, b + start, own < length - start ? own : length - start) == 0;
}

bool deck_key_matches(const DeckNode *entry, const char *key)
{
    if (strcasecmp(entry->key, key) != 0)
        return false;
    if (strcmp(entry->key, key) == 0)
        return true;
    char own[PATH_TEXT] = "", other[PATH_TEXT] = "";
    append_keys(entry, own);
    append_keys(&(DeckNode){.key = key, .parent = entry->parent}, other);
    return deck_paths_match(entry, own, other, PATH_TEXT);
}

bool deck_names_file(const DeckNode *node)
{
    char path[PATH_TEXT] = "";
    if (!node->text)
        return false;
    append_keys(node, path);
    path[strlen(path) - (*path != '\0')] = '\0';
    const char *key = without_tool(path), *dot = strrchr(key, '.'), *last = dot ? dot + 1 : key;
    int (*const compare)(const char *, const char *) = key == path ? strcmp : strcasecmp;
    return last != declared_name(node, path) &&
           (compare(last, "file") == 0 || (compare(last, "table") == 0 && after(key, "constants")));
}
