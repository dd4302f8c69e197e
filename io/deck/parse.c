/* Parses YAML into a deck's tree, and applies KEY=VALUE overrides to it. The tree is built from
 * libyaml's events, so that the size limits apply before the memory is spent. */
#include "io/deck/deck.h"

#include "io/base/file.h"
#include "io/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

typedef struct Builder {
    Deck *deck;
    const char *name, *text;
    size_t length;
    bool override; /* the text is the value of an override, and has no lines */
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    int nodes, anchors;
    size_t repeated; /* bytes of text, by aliases */
    struct {
        const char *name;
        const DeckNode *node;
    } anchor[DECK_MAX_ANCHORS];
    Error *error;
} Builder;

static int current_line(const Builder *builder)
{
    return builder->override ? DECK_OVERRIDDEN : (int)builder->event.start_mark.line + 1;
}

static void add_place(const Builder *builder, int line)
{
    if (builder->override)
        error_context(builder->error, "command line: %.200s", builder->name);
    else
        error_context(builder->error, "%s:%d", builder->name, line);
}
#define REFUSE(builder, line, ...)                                                                 \
    (error_set((builder)->error, STATUS_BAD_INPUT, __VA_ARGS__), add_place(builder, line),         \
     STATUS_BAD_INPUT)

/* ---- Syntax errors ---- */

/* Whether `line` (from 0) holds `bytes`. A single ASCII byte is found in UTF-16 too. */
static bool line_holds(const Builder *builder, size_t line, const char *bytes)
{
    for (size_t i = 0, at = 0; i < builder->length && at <= line; i++) {
        if (at == line && builder->length - i >= strlen(bytes) &&
            memcmp(builder->text + i, bytes, strlen(bytes)) == 0)
            return true;
        at += builder->text[i] == '\n';
    }
    return false;
}

static const char *remedy(const Builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    const size_t line = parser->problem_mark.line;
    if (parser->error == YAML_SCANNER_ERROR && line_holds(builder, line, "\t"))
        return "YAML does not allow tabs here; indent with spaces";
    if (line_holds(builder, line, "```"))
        return "remove the ``` lines around the deck";
    if (line_holds(builder, line, "\u00a0") || line_holds(builder, line - 1, "\u00a0"))
        return "this line or the one before holds a no-break space; retype it";
    if (strstr(parser->problem, "escape") || strstr(parser->problem, "hexdecimal"))
        return "put text with backslashes in single quotes";
    if (line_holds(builder, line, "?"))
        return "put an expression with ? and : in quotes";
    if (parser->context && strstr(parser->context, "flow"))
        return "check that brackets are closed, and quote an expression inside them";
    if (parser->context && strstr(parser->context, "quoted"))
        return "check that quotes are closed";
    return "check the indentation, and that each key has a colon and a space after it";
}

static Status refuse_syntax(const Builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return FAIL(builder->error, STATUS_FAILED, "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        int line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < builder->length; i++)
            line += builder->text[i] == '\n';
        return REFUSE(builder, line, "not readable as text (%s); a deck is YAML, saved as UTF-8",
                      parser->problem);
    }
    /* An unclosed bracket or quote is noticed far from where it began, so report its start. */
    const bool open = parser->context && !strstr(parser->context, "block") &&
                      !line_holds(builder, parser->problem_mark.line, "\t");
    const yaml_mark_t mark = open ? parser->context_mark : parser->problem_mark;
    return REFUSE(builder, (int)mark.line + 1, "%s (%s)", remedy(builder), parser->problem);
}

static Status advance(Builder *builder)
{
    yaml_event_delete(&builder->event);
    return yaml_parser_parse(&builder->parser, &builder->event) ? STATUS_OK
                                                                : refuse_syntax(builder);
}

/* ---- Nodes ---- */

/* NOLINTBEGIN(misc-no-recursion): add_child bounds the depth */

static Status add_child(Builder *builder, DeckNode *parent, int depth, DeckNode **child)
{
    if (depth >= DECK_MAX_DEPTH)
        return REFUSE(builder, current_line(builder), "values nest more than %d deep",
                      DECK_MAX_DEPTH);
    if (++builder->nodes > DECK_MAX_NODES)
        return REFUSE(builder, current_line(builder),
                      "more than %d values, counting what aliases repeat", DECK_MAX_NODES);
    *child = deck_add(builder->deck, parent, NULL, DECK_NULL, NULL);
    if (!*child)
        return FAIL(builder->error, STATUS_FAILED, "out of memory");
    (*child)->line = current_line(builder);
    return STATUS_OK;
}

/* The copy shares the strings, but they count: writing the tree out repeats each in full. */
static Status copy_value(Builder *builder, const DeckNode *from, DeckNode *node, int depth)
{
    builder->repeated +=
        (from->text ? strlen(from->text) : 0) + (node->key ? strlen(node->key) : 0);
    if (builder->repeated > DECK_MAX_BYTES)
        return REFUSE(builder, current_line(builder), "aliases repeat more than %d MiB of text",
                      DECK_MAX_BYTES >> 20);
    node->kind = from->kind;
    node->text = from->text;
    for (const DeckNode *original = from->first; original; original = original->next) {
        DeckNode *child = NULL;
        TRY(add_child(builder, node, depth, &child));
        child->key = original->key;
        child->line = original->line;
        TRY(copy_value(builder, original, child, depth + 1));
    }
    return STATUS_OK;
}

static Status read_alias(Builder *builder, DeckNode *node, int depth)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    for (int i = builder->anchors - 1; i >= 0; i--)
        if (strcmp(builder->anchor[i].name, name) == 0)
            return copy_value(builder, builder->anchor[i].node, node, depth);
    return REFUSE(builder, current_line(builder), "*%.60s refers to no earlier, complete &%.60s",
                  name, name);
}

static Status keep_scalar(Builder *builder, const char **text)
{
    const char *value = (const char *)builder->event.data.scalar.value;
    if (strlen(value) != builder->event.data.scalar.length)
        return REFUSE(builder, current_line(builder), "text may not hold a zero byte");
    *text = deck_keep(builder->deck, value);
    return *text ? STATUS_OK : FAIL(builder->error, STATUS_FAILED, "out of memory");
}

static bool spells_null(const char *text)
{
    return strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0;
}

static Status read_scalar(Builder *builder, DeckNode *node)
{
    const char *text = NULL;
    TRY(keep_scalar(builder, &text));
    const bool null =
        builder->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && spells_null(text);
    node->kind = null ? DECK_NULL : DECK_SCALAR;
    node->text = null ? NULL : text;
    return STATUS_OK;
}

static Status refuse_repeat(const Builder *builder, const DeckNode *earlier, const char *key,
                            int line)
{
    if (earlier->line != line)
        return REFUSE(builder, line, "'%.60s' is given twice; it is also on line %d", key,
                      earlier->line);
    return REFUSE(builder, line, "'%.60s' is given twice", key);
}

static Status read_key(Builder *builder, const DeckNode *map, const char **key)
{
    const int line = current_line(builder);
    if (builder->event.type != YAML_SCALAR_EVENT)
        return REFUSE(builder, line, "a key must be a plain word");
    if (map->count == DECK_MAX_KEYS)
        return REFUSE(builder, line, "more than %d keys in one map", DECK_MAX_KEYS);
    TRY(keep_scalar(builder, key));
    for (const DeckNode *earlier = map->first; earlier; earlier = earlier->next)
        if (strcmp(earlier->key, *key) == 0)
            return refuse_repeat(builder, earlier, *key, line);
    return STATUS_OK;
}

/* Whether keys that differ in letter case are the same depends on the model, which may come last.
 */
static Status check_letter_case(const Builder *builder, const DeckNode *node)
{
    for (const DeckNode *child = node->first; child; child = child->next) {
        const DeckNode *first = deck_child(node, child->key);
        if (first && first != child)
            return refuse_repeat(builder, first, child->key, child->line);
        TRY(check_letter_case(builder, child));
    }
    return STATUS_OK;
}

/* How many parentheses the current event leaves open, if it is a scalar without quotes. */
static int open_parentheses(const Builder *builder)
{
    const yaml_event_t *event = &builder->event;
    if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return 0;
    int open = 0;
    for (const yaml_char_t *at = event->data.scalar.value; *at; at++)
        open += (*at == '(') - (*at == ')');
    return open;
}

static bool opens_brackets(const yaml_event_t *event)
{
    return event->type == YAML_MAPPING_START_EVENT
               ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
               : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
}

static Status read_value(Builder *builder, DeckNode *node, int depth);

static Status read_children(Builder *builder, DeckNode *node, int depth)
{
    node->kind = builder->event.type == YAML_MAPPING_START_EVENT ? DECK_MAP : DECK_LIST;
    const bool bracketed = opens_brackets(&builder->event);
    const DeckNode *unclosed = NULL; /* a value that may be the start of a function call */
    for (;;) {
        TRY(advance(builder));
        if (builder->event.type == YAML_MAPPING_END_EVENT ||
            builder->event.type == YAML_SEQUENCE_END_EVENT)
            return STATUS_OK;
        if (unclosed && open_parentheses(builder) < 0)
            return REFUSE(builder, unclosed->line,
                          "'%.60s' is cut short, since a comma ends a value inside {} or []; put "
                          "the whole expression in quotes",
                          unclosed->text);
        const char *key = NULL;
        if (node->kind == DECK_MAP)
            TRY(read_key(builder, node, &key));
        DeckNode *child = NULL;
        TRY(add_child(builder, node, depth, &child));
        child->key = key;
        if (key)
            TRY(advance(builder));
        TRY(read_value(builder, child, depth + 1));
        if (bracketed && !unclosed && open_parentheses(builder) > 0)
            unclosed = child;
        /* To YAML, {a: 0,5} has a second key, 5, with no value. */
        if (key && *key >= '0' && *key <= '9' && child->text && !*child->text)
            return REFUSE(builder, child->line,
                          "'%.60s' stands alone, since a comma ends a value inside {}; write "
                          "decimals with a point, and quote an expression that has commas",
                          key);
    }
}

/* Fills `node` from the value that starts at the current event. */
static Status read_value(Builder *builder, DeckNode *node, int depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(builder, node, depth);
    /* Scalars, lists and maps all start with an anchor and a tag, and so share these members. */
    const char *anchor = deck_keep(builder->deck, (const char *)event->data.scalar.anchor);
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag && *tag == '!')
        return REFUSE(builder, current_line(builder),
                      "tags such as %.60s are not supported; quote text that starts with !", tag);
    TRY(event->type == YAML_SCALAR_EVENT ? read_scalar(builder, node)
                                         : read_children(builder, node, depth));
    if (!anchor)
        return STATUS_OK;
    if (builder->anchors == DECK_MAX_ANCHORS)
        return REFUSE(builder, node->line, "more than %d anchors", DECK_MAX_ANCHORS);
    builder->anchor[builder->anchors].name = anchor;
    builder->anchor[builder->anchors++].node = node;
    return STATUS_OK;
}

/* NOLINTEND(misc-no-recursion) */

static Status read_stream(Builder *builder, DeckNode *node, int depth)
{
    for (bool found = false;;) {
        TRY(advance(builder));
        const yaml_event_t *event = &builder->event;
        if (event->type == YAML_STREAM_END_EVENT)
            return deck_check(builder->deck, builder->error);
        const bool blank = event->type == YAML_SCALAR_EVENT && event->data.scalar.length == 0 &&
                           event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        if (blank || event->type == YAML_STREAM_START_EVENT ||
            event->type == YAML_DOCUMENT_START_EVENT || event->type == YAML_DOCUMENT_END_EVENT)
            continue;
        if (found)
            return REFUSE(builder, current_line(builder),
                          "a second document starts here; remove the --- line");
        found = true;
        TRY(read_value(builder, node, depth));
    }
}

static Status build(Builder *builder, const char *text, size_t length, DeckNode *node, int depth)
{
    builder->text = text;
    builder->length = length;
    if (!yaml_parser_initialize(&builder->parser))
        return FAIL(builder->error, STATUS_FAILED, "out of memory");
    yaml_parser_set_input_string(&builder->parser, (const unsigned char *)text, length);
    const Status status = read_stream(builder, node, depth);
    yaml_event_delete(&builder->event);
    yaml_parser_delete(&builder->parser);
    return status == STATUS_OK ? check_letter_case(builder, node) : status;
}

/* ---- Documents ---- */

Status deck_parse(const char *name, const char *text, size_t length, Deck **deck, Error *error)
{
    *deck = NULL;
    if (length > DECK_MAX_BYTES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: larger than %d MiB, the limit for a deck; data belongs in an input file",
                    name, DECK_MAX_BYTES >> 20);
    Builder builder = {deck_create(name, error), name, .error = error};
    if (!builder.deck)
        return STATUS_FAILED;
    const Status status = build(&builder, text, length, deck_root(builder.deck), 0);
    if (status == STATUS_OK)
        *deck = builder.deck;
    else
        deck_free(builder.deck);
    return status;
}

Status deck_read(const char *path, Deck **deck, Error *error)
{
    *deck = NULL;
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".c") == 0)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s: expected a YAML deck, found a model's source; a deck names it as model.file",
            path);
    AUTO_FREE char *text = allocate(DECK_MAX_BYTES + 1, 1, error);
    if (!text)
        return STATUS_FAILED;
    AUTO_STREAM FILE *file = fopen(path, "rb");
    const size_t length = file ? fread(text, 1, DECK_MAX_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    return deck_parse(path, text, length, deck, error);
}

/* ---- Overrides ---- */

static void clear(DeckNode *node, DeckKind kind)
{
    *node = (DeckNode){kind,
                       node->key,
                       NULL,
                       DECK_OVERRIDDEN,
                       0,
                       node->parent,
                       .next = node->next,
                       .is_new = node->is_new};
}

/* Moves `*node` to its child `name`, which is made if a map lacks it. */
static Status descend(Builder *builder, DeckNode **node, const char *name)
{
    DeckNode *parent = *node;
    if (*name == '\0')
        return REFUSE(builder, 0, "expected KEY=VALUE with a key such as grid.cells");
    if (parent->kind == DECK_LIST) {
        char *end = NULL;
        long position = strtol(name, &end, 10);
        if (*end || position < 0 || position >= parent->count)
            return REFUSE(builder, 0,
                          "'%.60s' is not a position in this list of %d, counted from 0", name,
                          parent->count);
        for (*node = parent->first; position > 0; position--)
            *node = (*node)->next;
        return STATUS_OK;
    }
    if (parent->kind != DECK_MAP)
        clear(parent, DECK_MAP);
    *node = deck_child(parent, name);
    if (*node)
        return STATUS_OK;
    *node = deck_add(builder->deck, parent, name, DECK_NULL, NULL);
    if (!*node)
        return FAIL(builder->error, STATUS_FAILED, "out of memory");
    (*node)->line = DECK_OVERRIDDEN;
    (*node)->is_new = true;
    return STATUS_OK;
}

/* Only what opens as a list, a map or a quotation is parsed. The rest is taken as it stands, so
 * that an expression with ?: or a folder with # in its name needs no second pair of quotes. */
static bool needs_parsing(const char *value)
{
    const size_t word = strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return strchr("[{\"'", *value) || spells_null(value) || strncmp(value + word, ": ", 2) == 0;
}

Status deck_override(Deck *deck, const char *word, Error *error)
{
    Builder builder = {deck, word, .override = true, .error = error};
    const char *equals = strchr(word, '=');
    if (!equals)
        return REFUSE(&builder, 0, "expected KEY=VALUE, such as grid.cells=[512,512]");
    AUTO_FREE char *path = text_format(error, "%.*s", (int)(equals - word), word);
    if (!path)
        return STATUS_FAILED;
    DeckNode *node = deck_root(deck);
    int depth = 0;
    for (char *rest = path; rest; depth++) {
        if (depth == DECK_MAX_DEPTH)
            return REFUSE(&builder, 0, "values nest more than %d deep", DECK_MAX_DEPTH);
        TRY(descend(&builder, &node, strsep(&rest, ".")));
    }
    const char *value = equals + 1 + strspn(equals + 1, " ");
    if (*value == '\0')
        return REFUSE(&builder, 0, "there is no value after the =; null asks for the default");
    clear(node, DECK_SCALAR);
    if (needs_parsing(value))
        return build(&builder, value, strlen(value), node, depth);
    node->text = deck_keep(deck, value);
    return deck_check(deck, error);
}
