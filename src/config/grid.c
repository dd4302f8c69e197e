/* Reads the grid section, and the other keys that have a value for each axis. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "kernels/base/reals.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* 320 TB of cells: beyond any run, and far from overflowing a count of bytes. */
static const double most_cells = 1e13;

enum { LONGEST_PROBE_NAME = 40 };

/* Reads a list of one value for each axis. With `spread`, a lone value serves them all. */
static Status read_axes(const Reader *reader, const Key *key, const DeckNode *node,
                        DeckNode *resolved, bool spread, double value[3])
{
    const int dims = reader->config->setup.grid.dims;
    const bool lone = node->kind == DECK_SCALAR && (spread || dims == 1);
    if (!lone && (node->kind != DECK_LIST || node->count != dims))
        return refuse_value(reader, node,
                            path_of("a list of %d, one for each axis of the grid", dims).text);
    Key entry_key = *key;
    entry_key.takes = NULL;
    DeckNode *list = deck_add(reader->resolved, resolved, key->name, DECK_LIST, NULL);
    const DeckNode *entry = lone ? node : node->first;
    for (int axis = 0; axis < dims; axis++) {
        TRY(read_value(reader, &entry_key, entry, list, &value[axis]));
        entry = lone ? node : entry->next;
    }
    return STATUS_OK;
}

/* Turns 512x256 into the list [512, 256], and a constant N into [N]. Other text is refused: 512*256
 * and 512,256 could each mean one axis or two. */
static Status split_sizes(const Reader *reader, const Key *key, const DeckNode *node,
                          DeckNode *list)
{
    *list = (DeckNode){DECK_LIST, node->key, NULL, node->line, 0, node->parent};
    const bool named = scope_find(reader->config->constants, node->text);
    for (const char *rest = node->text;;) {
        char size[2 * NUMBER_TEXT];
        const size_t length = named ? strlen(rest) : strspn(rest, "0123456789.eE^+ ");
        if (length == 0 || length >= sizeof size || list->count == 3)
            break;
        snprintf(size, sizeof size, "%.*s", (int)length, rest);
        DeckNode *entry = deck_add(reader->given, list, NULL, DECK_SCALAR, size);
        if (!entry)
            return deck_check(reader->given, reader->error);
        entry->line = node->line;
        rest += length;
        if (*rest == '\0')
            return STATUS_OK;
        if (*rest == 'x' || *rest == 'X')
            rest++;
        else if (strncmp(rest, "\u00d7", 2) == 0)
            rest += 2;
        else
            break;
    }
    return refuse_value(reader, node, key->takes);
}

static Status check_dims(const Reader *reader, const DeckNode *node, int dims)
{
    const Model *model = reader->config->model;
    if (dims >= model->min_dims && dims <= model->max_dims)
        return STATUS_OK;
    const int nearest = dims < model->min_dims ? model->min_dims : model->max_dims;
    return REFUSE(reader, node, "%s does not run in %d-D; give a size for each axis, as [%.*s]",
                  model->name, dims, 5 * nearest - 2, "256, 256, 256");
}

int peek_dims(const DeckNode *grid)
{
    const DeckNode *node = given_entry(grid, "cells");
    if (!node || !node->text)
        return node ? node->count : 0;
    int dims = 1;
    const bool named = isalpha((unsigned char)*node->text) || *node->text == '_';
    for (const char *at = node->text; *at && !named; at++)
        dims += *at == 'x' || *at == 'X' || strncmp(at, "\u00d7", 2) == 0;
    return dims;
}

Status read_cells(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    DeckNode split;
    if (node->text) {
        TRY(split_sizes(reader, key, node, &split));
        node = &split;
    }
    if (node->kind != DECK_LIST || node->count < 1 || node->count > 3)
        return refuse_value(reader, node, key->takes);
    TRY(check_dims(reader, node, node->count));
    Grid *grid = &reader->config->setup.grid;
    *grid = (Grid){node->count, .spacing = {1, 1, 1}};
    double cells[3] = {1, 1, 1};
    TRY(read_axes(reader, key, node, resolved, false, cells));
    const double total = cells[0] * cells[1] * cells[2];
    if (total > most_cells)
        return REFUSE(reader, node,
                      "%.3g cells would need %.3g TB of memory or more; the limit is %.0e cells",
                      total, total * sizeof(PinnCell32) / 1e12, most_cells);
    for (int axis = 0; axis < 3; axis++)
        grid->cells[axis] = (int64_t)cells[axis];
    return STATUS_OK;
}

Status read_lower(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    return read_axes(reader, key, node, resolved, true, reader->config->setup.grid.lower);
}

Status read_upper(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    Grid *grid = &reader->config->setup.grid;
    double *upper = reader->upper;
    TRY(read_axes(reader, key, node, resolved, true, upper));
    const DeckNode *blamed = node->line == DECK_ADDED ? node->parent : node;
    for (int axis = 0; axis < grid->dims; axis++) {
        const double lower = grid->lower[axis];
        const double spacing = (upper[axis] - lower) / (double)grid->cells[axis];
        if (upper[axis] <= lower)
            return REFUSE(reader, blamed, "along %c, upper (%g) must be above lower (%g)",
                          'x' + axis, upper[axis], lower);
        /* Kernels hold 1 / spacing^2, and the centres must differ as f64. */
        if (spacing * spacing < real_least(reader->config->model->wide) ||
            lower + spacing == lower || upper[axis] - spacing == upper[axis])
            return REFUSE(reader, blamed,
                          "along %c, cells of width %g are too narrow to compute with; use other "
                          "units or move the origin",
                          'x' + axis, spacing);
        grid->spacing[axis] = spacing;
    }
    return STATUS_OK;
}

Status read_shards(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    if (node->text && strcasecmp(node->text, "auto") == 0) {
        deck_add(reader->resolved, resolved, key->name, DECK_SCALAR, "auto");
        return STATUS_OK;
    }
    DeckNode split;
    if (node->text) {
        TRY(split_sizes(reader, key, node, &split));
        node = &split;
    }
    double shards[3] = {1, 1, 1};
    TRY(read_axes(reader, key, node, resolved, false, shards));
    if (shards[0] * shards[1] * shards[2] > key->max)
        return REFUSE(reader, node, "more than %.0f shards in all", key->max);
    for (int axis = 0; axis < 3; axis++)
        reader->config->parallel.shards[axis] = (int)shards[axis];
    return STATUS_OK;
}

Status read_position(const Reader *reader, const char *name, const DeckNode *node,
                     DeckNode *resolved, double at[3])
{
    const Grid *grid = &reader->config->setup.grid;
    TRY(read_axes(reader, &(Key){name, KEY_NUMBER}, node, resolved, false, at));
    for (int axis = 0; axis < grid->dims; axis++)
        if (at[axis] < grid->lower[axis] || at[axis] > reader->upper[axis])
            return REFUSE(reader, node, "%c = %g is outside the grid, which spans %g to %g",
                          'x' + axis, at[axis], grid->lower[axis], reader->upper[axis]);
    return STATUS_OK;
}

static Status read_probe(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                         Probe *probe)
{
    if (!*node->key || strlen(node->key) > LONGEST_PROBE_NAME || strpbrk(node->key, "\r\n"))
        return REFUSE(reader, node, "a probe's name is one line of 1 to %d bytes",
                      LONGEST_PROBE_NAME);
    probe->name = deck_keep(reader->resolved, node->key);
    return read_position(reader, node->key, node, resolved, probe->at);
}

Status read_probes(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    Config *config = reader->config;
    DeckNode *probes = deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL);
    for (const DeckNode *entry = node->first; entry; entry = entry->next) {
        if (entry->kind == DECK_NULL)
            continue;
        if (config->output.probes == MAX_PROBES)
            return REFUSE(reader, entry, "more than %d probes", MAX_PROBES);
        TRY(read_probe(reader, entry, probes, &config->output.probe[config->output.probes++]));
    }
    return STATUS_OK;
}
