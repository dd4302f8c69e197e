/* Writes a tree as YAML. libyaml chooses the quoting. */
#include "io/deck/deck.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

static bool emit_scalar(yaml_emitter_t *emitter, const char *text, bool quoted)
{
    /* Text of several lines is written as a block; libyaml falls back to quotes if it must. */
    const yaml_scalar_style_t style = quoted               ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                      : strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                                           : YAML_ANY_SCALAR_STYLE;
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, (int)strlen(text),
                                        1, 1, style) &&
           yaml_emitter_emit(emitter, &event);
}

static bool needs_quotes(const char *text)
{
    return !*text || strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static bool emit_node(yaml_emitter_t *emitter, const DeckNode *node, int block_depth)
{
    if (node->kind == DECK_NULL)
        return emit_scalar(emitter, "null", false);
    if (node->kind == DECK_SCALAR)
        return emit_scalar(emitter, node->text, needs_quotes(node->text));
    const bool map = node->kind == DECK_MAP, block = block_depth > 0;
    yaml_event_t event;
    bool ok =
        map ? yaml_mapping_start_event_initialize(
                  &event, NULL, NULL, 1, block ? YAML_BLOCK_MAPPING_STYLE : YAML_FLOW_MAPPING_STYLE)
            : yaml_sequence_start_event_initialize(&event, NULL, NULL, 1,
                                                   block ? YAML_BLOCK_SEQUENCE_STYLE
                                                         : YAML_FLOW_SEQUENCE_STYLE);
    ok = ok && yaml_emitter_emit(emitter, &event);
    for (const DeckNode *child = node->first; ok && child; child = child->next)
        ok = (!map || emit_scalar(emitter, child->key, false)) &&
             emit_node(emitter, child, block_depth - 1);
    ok = ok && (map ? yaml_mapping_end_event_initialize(&event)
                    : yaml_sequence_end_event_initialize(&event));
    return ok && yaml_emitter_emit(emitter, &event);
}

/* A lone scalar is written on one line, as a list or a map in brackets is. */
static bool emit_root(yaml_emitter_t *emitter, const DeckNode *node, int block_depth)
{
    if (node->kind == DECK_SCALAR && strchr(node->text, '\n'))
        return emit_scalar(emitter, node->text, true);
    return emit_node(emitter, node, block_depth);
}

static bool emit_document(FILE *stream, const DeckNode *node, int block_depth)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        return false;
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    const bool ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                    yaml_emitter_emit(&emitter, &event) &&
                    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
                    yaml_emitter_emit(&emitter, &event) && emit_root(&emitter, node, block_depth) &&
                    yaml_document_end_event_initialize(&event, 1) &&
                    yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return ok;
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
