/* Reads the paths in a deck: input files and the output folder. */
#include "src/config/reader.h"

#include "io/base/file.h"
#include "io/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Stores `path`, joined to `folder` unless that is NULL or the path is absolute. A shell leaves the
 * ~ of output.dir=~/runs alone, so it is expanded here. */
static Status keep_path(const Reader *reader, const char *folder, const char *path,
                        const char **kept)
{
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0) {
        folder = home;
        path += 2;
    } else if (*path == '/') {
        folder = NULL;
    }
    while (folder && strncmp(path, "./", 2) == 0)
        path += 2;
    const bool needs_slash = folder && strcmp(folder, "/") != 0;
    AUTO_FREE char *joined =
        text_format(reader->error, "%s%s%s", folder ? folder : "", needs_slash ? "/" : "", path);
    if (!joined)
        return STATUS_FAILED;
    *kept = deck_keep(reader->resolved, joined);
    return deck_check(reader->resolved, reader->error);
}

static Status check_path(const Reader *reader, const DeckNode *node)
{
    if (!node->text || !*node->text)
        return refuse_value(reader, node, "a path");
    if (strlen(node->text) >= PATH_MAX)
        return REFUSE(reader, node, "a path may have %d bytes at most", PATH_MAX - 1);
    return STATUS_OK;
}

Status read_input_path(const Reader *reader, const DeckNode *node, const char **path)
{
    TRY(check_path(reader, node));
    const char *deck = node->line == DECK_OVERRIDDEN ? "" : reader->config->path;
    char relative[PATH_MAX], folder[PATH_MAX] = "";
    snprintf(relative, sizeof relative, "%.*s.", (int)(basename(deck) - deck), deck);
    if (*node->text != '/' && !realpath(relative, folder))
        return REFUSE(reader, node, "cannot find the folder %s: %s", relative, strerror(errno));
    return keep_path(reader, folder, node->text, path);
}

Status default_output_dir(const Reader *reader, DeckNode *output)
{
    const char *name = basename(reader->config->path), *ending = strrchr(name, '.');
    const size_t stem =
        ending && ending > name + strspn(name, ".") ? (size_t)(ending - name) : strlen(name);
    char dir[PATH_MAX];
    snprintf(dir, sizeof dir, "out/%.*s", (int)stem, name);
    entry_or(reader, output, "dir", dir);
    return deck_check(reader->given, reader->error);
}

/* An output folder's deck.yaml names that folder by its old path, which may be relative. */
static void warn_of_moved_folder(const Reader *reader, const DeckNode *node)
{
    const char *deck = reader->config->path, *dir = reader->config->output.dir;
    const Path folder = file_folder(deck);
    if (node->line != DECK_OVERRIDDEN && strcmp(basename(deck), "deck.yaml") == 0 &&
        file_exists(path_of("%s/history.csv", folder.text).text) && !file_is_same(folder.text, dir))
        reader_warn(reader, node,
                    "this deck lies among the results in %s, but writes to %s; to go on with the "
                    "former, add output.dir=%s",
                    folder.text, dir, folder.text);
}

Status read_output_dir(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    TRY(check_path(reader, node));
    TRY(keep_path(reader, NULL, node->text, &reader->config->output.dir));
    deck_add(reader->resolved, resolved, key->name, DECK_SCALAR, reader->config->output.dir);
    warn_of_moved_folder(reader, node);
    return STATUS_OK;
}
