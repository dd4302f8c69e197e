/* Writes a tree as YAML. libyaml chooses the quoting. */
#include "io/deck/deck.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

/* This and add_node return the number of the new node, or 0 on failure. */
static int add_scalar(yaml_document_t *document, const char *text, bool quoted)
{
    /* Text of several lines is written as a block; libyaml falls back to quotes if it must. */
    const yaml_scalar_style_t style = quoted               ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                      : strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                                           : YAML_ANY_SCALAR_STYLE;
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, (int)strlen(text), style);
}

static bool needs_quotes(const char *text)
{
    return !*text || strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static int add_node(yaml_document_t *document, const DeckNode *node, int block_depth)
{
    if (node->kind == DECK_NULL)
        return add_scalar(document, "null", false);
    if (node->kind == DECK_SCALAR)
        return add_scalar(document, node->text, needs_quotes(node->text));
    const bool map = node->kind == DECK_MAP, block = block_depth > 0;
    const int added =
        map ? yaml_document_add_mapping(document, NULL,
                                        block ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE)
            : yaml_document_add_sequence(
                  document, NULL, block ? YAML_BLOCK_SEQUENCE_STYLE : YAML_FLOW_SEQUENCE_STYLE);
    for (const DeckNode *child = node->first; added && child; child = child->next) {
        const int key = map ? add_scalar(document, child->key, false) : 0;
        const int value = add_node(document, child, block_depth - 1);
        if (!value || !(map ? key && yaml_document_append_mapping_pair(document, added, key, value)
                            : yaml_document_append_sequence_item(document, added, value)))
            return 0;
    }
    return added;
}

static bool emit_document(FILE *stream, const DeckNode *node, int block_depth)
{
    AUTO(yaml_emitter_delete) yaml_emitter_t emitter = {0};
    AUTO(yaml_document_delete) yaml_document_t document = {0};
    if (!yaml_emitter_initialize(&emitter) ||
        !yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1))
        return false;
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    /* A lone scalar is written on one line, as a list or a map in brackets is. */
    const int root = node->kind == DECK_SCALAR && strchr(node->text, '\n')
                         ? add_scalar(&document, node->text, true)
                         : add_node(&document, node, block_depth);
    return root && yaml_emitter_dump(&emitter, &document);
}

Status deck_emit(const DeckNode *node, int block_depth, char **text, Error *error)
{
    size_t length = 0;
    *text = NULL;
    FILE *stream = open_memstream(text, &length);
    if (!stream)
        return FAIL(error, STATUS_FAILED, "out of memory");
    const bool ok = emit_document(stream, node, block_depth);
    if (fclose(stream) == 0 && ok)
        return STATUS_OK;
    free(*text);
    *text = NULL;
    return FAIL(error, STATUS_BAD_INPUT,
                "a value or a path is not valid UTF-8, and cannot be written as YAML; retype the "
                "value, or rename the file or folder");
}
