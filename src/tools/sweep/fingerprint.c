/* Hashes a case's resolved deck and input files, to tell whether its results are still valid. */
#include "src/tools/sweep/fingerprint.h"

#include "io/base/file_sum.h"
#include "io/deck/deck.h"
#include "kernels/grid/digest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Status hash_file(const char *path, char text[FINGERPRINT_TEXT], Error *error)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (!stream)
        return file_failure(path, "open", error);
    char block[1 << 16];
    uint64_t hash = 0;
    for (size_t got = sizeof block; got == sizeof block;) {
        got = fread(block, 1, sizeof block, stream);
        hash = checksum_bytes(block, got, hash);
    }
    snprintf(text, FINGERPRINT_TEXT, "%016" PRIx64, hash);
    return ferror(stream) ? file_failure(path, "read", error) : STATUS_OK;
}

/* Puts the hash of a file in place of its path. */
static Status replace_path(DeckNode *node, json_t *files, Error *error)
{
    const Path key = path_of("%016" PRIx64 " %s", file_stamp(node->text), node->text);
    if (!json_object_get(files, key.text)) {
        char text[FINGERPRINT_TEXT];
        TRY(hash_file(node->text, text, error));
        json_object_set_new_nocheck(files, key.text, json_string(text));
    }
    node->text = json_text_at(files, key.text, NULL);
    return node->text ? STATUS_OK : FAIL(error, STATUS_FAILED, "out of memory");
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static Status replace_paths(DeckNode *node, json_t *files, Error *error)
{
    if (deck_names_file(node))
        return replace_path(node, files, error);
    for (DeckNode *child = node->first; child; child = child->next)
        TRY(replace_paths(child, files, error));
    return STATUS_OK;
}

static void drop(const DeckNode *map, const char *key)
{
    DeckNode *entry = deck_child(map, key);
    if (entry)
        deck_remove(entry);
}

Status fingerprint_make(const char *resolved, bool with_model, json_t *files,
                        char text[FINGERPRINT_TEXT], Error *error)
{
    AUTO_DECK Deck *deck = NULL;
    TRY(deck_parse("a resolved deck", resolved, strlen(resolved), &deck, error));
    DeckNode *root = deck_root(deck);
    drop(root, "parallel");
    drop(root, "checkpoint");
    drop(root, "drills");
    if (!with_model)
        drop(deck_child(root, "model"), "file");
    drop(deck_child(root, "output"), "dir");
    drop(deck_child(root, "time"), "wall_minutes");
    const char *unit = deck_text(deck_child(root, "time"), "steps") ? "steps" : "end";
    const char *end = deck_text(deck_child(root, "time"), unit);
    drop(deck_child(root, "time"), unit);
    TRY(replace_paths(root, files, error));
    AUTO_FREE char *yaml = NULL;
    TRY(deck_emit(root, 0, &yaml, error));
    snprintf(text, FINGERPRINT_TEXT, "%016" PRIx64 " %s %s", checksum_text(yaml, 0), unit, end);
    return STATUS_OK;
}

bool fingerprint_extends(const char *later, const char *earlier)
{
    const char *end = strrchr(later, ' ');
    return end && strncmp(later, earlier, (size_t)(end - later) + 1) == 0 &&
           strtod(end, NULL) > strtod(earlier + (end - later), NULL);
}
