/* Finds a deck's keys, checks plain values against them, and writes the error messages. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "kernels/base/reals.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_KEYS = 32, LONGEST_CHOICE = 64 };

/* Whole numbers pass through a double, and step numbers are added to one another. */
static const double largest_whole = 1e15;

void reader_fail(const Reader *reader, const DeckNode *node, const char *format, ...)
{
    char where[DECK_WHERE], cause[sizeof reader->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(reader->error, STATUS_BAD_INPUT, "%s: %s", deck_where(reader->given, node, where),
              cause);
}

void reader_warn(const Reader *reader, const DeckNode *node, const char *format, ...)
{
    char where[DECK_WHERE], text[sizeof reader->error->message + DECK_WHERE];
    const int used = snprintf(text, sizeof text, "%s: ", deck_where(reader->given, node, where));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    va_end(arguments);
    Config *config = reader->config;
    if (config->warnings < MAX_WARNINGS)
        config->warning[config->warnings++] = deck_keep(reader->resolved, text);
}

Status refuse_value(const Reader *reader, const DeckNode *node, const char *expected)
{
    if (node->kind == DECK_LIST)
        return REFUSE(reader, node, "expected %s; found a list of %d", expected, node->count);
    if (node->kind == DECK_MAP)
        return REFUSE(reader, node, "expected %s; found a map", expected);
    if (!node->text || !*node->text)
        return REFUSE(reader, node, "expected %s; found no value", expected);
    return REFUSE(reader, node, "expected %s; found '%.60s'%s", expected, node->text,
                  strchr(node->text, ':') ? " (a key's colon needs a space after it)" : "");
}

/* ---- Names ---- */

Status refuse_name(const Reader *reader, const DeckNode *node, const char *what, const char *word,
                   const char *const *names, int count)
{
    Error cause;
    name_unknown(what, word, names, count, &cause);
    return REFUSE(reader, node, "%s", cause.message);
}

static int key_names(const Key *keys, const char *names[MOST_KEYS])
{
    int count = 0;
    for (; keys[count].name && count < MOST_KEYS; count++)
        names[count] = keys[count].name;
    return count;
}

/* The sections are checked before the model is read; until then only a built-in one is known. */
static const Model *model_so_far(const Reader *reader)
{
    const char *name = deck_text(deck_child(deck_root(reader->given), "model"), "name");
    Model *model = &reader->config->loaded;
    Error ignored;
    return reader->config->model ||
                   (name && name_model(name, PRECISION_DEFAULT, model, &ignored) == STATUS_OK)
               ? model
               : NULL;
}

static Status check_misplaced_in_model(const Reader *reader, const DeckNode *entry)
{
    const Model *model = model_so_far(reader);
    if (!model)
        return STATUS_OK;
    for (const CurlewParameter *parameter = model->parameters; parameter->name; parameter++)
        if (strcasecmp(entry->key, parameter->name) == 0)
            return REFUSE(reader, entry, "unknown key here; did you mean 'model.%s'?",
                          parameter->name);
    for (const ModelField *field = model->fields; field->name; field++)
        if (field->initial && strcasecmp(entry->key, field->name) == 0)
            return REFUSE(reader, entry, "unknown key here; did you mean 'initial.%s'?",
                          field->name);
    return STATUS_OK;
}

/* Recognises a valid key that wrong indentation has put in the wrong place. */
static Status check_misplaced(const Reader *reader, const DeckNode *entry)
{
    for (const Section *section = schema; section < schema + SECTIONS; section++) {
        const size_t length = strlen(section->name);
        const bool dotted =
            strncasecmp(entry->key, section->name, length) == 0 && entry->key[length] == '.';
        if (dotted)
            return REFUSE(reader, entry,
                          "dotted keys are for the command line; in a deck, indent '%.60s:' under "
                          "'%s:'",
                          entry->key + length + 1, section->name);
        if (strcasecmp(entry->key, section->name) == 0)
            return REFUSE(reader, entry, "unknown key here; '%s' is a section, and is not indented",
                          section->name);
        const char *names[MOST_KEYS];
        const int position = text_position(entry->key, names, key_names(section->keys, names));
        /* A stray `file` is more likely a field's than the model's. */
        if (position >= 0 && entry->parent != deck_child(deck_root(reader->given), section->name) &&
            section != &schema[SECTION_DRILLS] && section != &schema[SECTION_SOURCES] &&
            strcmp(names[position], "file") != 0)
            return REFUSE(reader, entry, "unknown key here; did you mean '%s.%s'?", section->name,
                          names[position]);
    }
    return check_misplaced_in_model(reader, entry);
}

Status check_names(const Reader *reader, const DeckNode *map, const char *const *names, int count)
{
    for (const DeckNode *entry = map->first; entry; entry = entry->next) {
        const int position = text_position(entry->key, names, count);
        if (position >= 0 && deck_key_matches(entry, names[position]))
            continue;
        TRY(check_misplaced(reader, entry));
        return refuse_name(reader, entry, "key", entry->key, names, count);
    }
    return STATUS_OK;
}

Status check_keys(const Reader *reader, const DeckNode *map, const Key *keys)
{
    const char *names[MOST_KEYS];
    return check_names(reader, map, names, key_names(keys, names));
}

DeckNode *given_entry(const DeckNode *map, const char *name)
{
    DeckNode *entry = deck_child(map, name);
    return entry && entry->kind != DECK_NULL ? entry : NULL;
}

DeckNode *entry_or(const Reader *reader, DeckNode *map, const char *name, const char *fallback)
{
    DeckNode *entry = given_entry(map, name);
    return entry || !fallback ? entry : deck_add(reader->given, map, name, DECK_SCALAR, fallback);
}

/* ---- Values ---- */

/* The position of `word` in "a|b|c", or -1. */
static int choose(const char *choices, const char *word, char spelling[LONGEST_CHOICE])
{
    for (int position = 0; *choices; position++) {
        const size_t length = strcspn(choices, "|");
        snprintf(spelling, LONGEST_CHOICE, "%.*s", (int)length, choices);
        if (strcasecmp(spelling, word) == 0)
            return position;
        choices += length + (choices[length] != '\0');
    }
    return -1;
}

static bool in_range(const Key *key, double value)
{
    if (key->type != KEY_NUMBER && value != floor(value))
        return false;
    if (key->min == 0 && key->max == 0)
        return true;
    return (key->above ? value > key->min : value >= key->min) && value <= key->max;
}

static Status read_number(const Reader *reader, const Key *key, const DeckNode *node, double *value)
{
    char takes[TAKES_TEXT];
    Error cause;
    if (expr_constant(node->text, reader->config->constants, value, &cause) != STATUS_OK)
        return REFUSE(reader, node, "expected %s; %s", schema_takes(key, takes), cause.message);
    if (!in_range(key, *value))
        return refuse_value(reader, node, schema_takes(key, takes));
    const bool wide = reader->config->model && reader->config->model->wide;
    const double largest = key->type == KEY_NUMBER ? real_largest(wide) : largest_whole;
    if (fabs(*value) > largest)
        return REFUSE(reader, node, "'%.60s' is too large; the limit is %.2g", node->text, largest);
    if (key->above && key->min == 0 && *value > 0 && real_round(*value, wide) == 0)
        return REFUSE(reader, node, "'%.60s' is too small; in single precision it is 0",
                      node->text);
    *value += 0.0; /* -0 is 0 */
    return STATUS_OK;
}

Status read_value(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                  double *value)
{
    char takes[TAKES_TEXT], buffer[LONGEST_CHOICE];
    const char *spelling = buffer;
    if (!node->text || !*node->text)
        return refuse_value(reader, node, schema_takes(key, takes));
    if (key->word && strcasecmp(node->text, key->word) == 0) {
        *value = key->word_value;
        spelling = key->word;
    } else if (key->type == KEY_CHOICE || key->type == KEY_FLAG) {
        const bool flag = key->type == KEY_FLAG;
        const int position =
            choose(flag ? "false|true|no|yes|off|on|0|1" : key->choices, node->text, buffer);
        if (position < 0)
            return refuse_value(reader, node, schema_takes(key, takes));
        *value = flag ? position % 2 : position;
        if (flag)
            spelling = position % 2 ? "true" : "false";
    } else {
        TRY(read_number(reader, key, node, value));
        text_number(*value, buffer);
    }
    const bool named = resolved && resolved->kind == DECK_MAP;
    deck_add(reader->resolved, resolved, named ? key->name : NULL, DECK_SCALAR, spelling);
    return STATUS_OK;
}

Status read_text(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                 const char **text)
{
    if (!node->text)
        return refuse_value(reader, node, "text");
    const DeckNode *kept = deck_add(reader->resolved, resolved, key->name, DECK_SCALAR, node->text);
    *text = kept ? kept->text : NULL;
    return deck_check(reader->resolved, reader->error);
}

/* ---- Keys ---- */

Status find_entry(const Reader *reader, const Key *key, DeckNode *map, const DeckNode **node)
{
    const DeckNode *own = given_entry(map, key->name);
    const DeckNode *alternative = key->alternative ? given_entry(map, key->alternative) : NULL;
    if (own && alternative &&
        (own->line == DECK_OVERRIDDEN) == (alternative->line == DECK_OVERRIDDEN))
        return REFUSE(reader, own->line > alternative->line ? own : alternative,
                      "give %s or %s, not both", key->name, key->alternative);
    *node = NULL;
    if (alternative && (!own || alternative->line == DECK_OVERRIDDEN))
        return STATUS_OK;
    if (!own && key->required) {
        char takes[TAKES_TEXT];
        if (key->alternative)
            return REFUSE(reader, map, "one of %s and %s is required", key->name, key->alternative);
        return REFUSE(reader, map, "%s is required: %s", key->name, schema_takes(key, takes));
    }
    *node = entry_or(reader, map, key->name, key->fallback);
    return deck_check(reader->given, reader->error);
}

Status read_plain(const Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved,
                  void *base)
{
    void *place = (char *)base + key->offset;
    if (key->type == KEY_TEXT)
        return read_text(reader, key, node, resolved, (const char **)place);
    double value = 0;
    TRY(read_value(reader, key, node, resolved, &value));
    if (key->type == KEY_NUMBER)
        *(double *)place = value;
    else if (key->type == KEY_LONG)
        *(int64_t *)place = (int64_t)value;
    else
        *(int *)place = (int)value;
    return STATUS_OK;
}

static_assert(sizeof(Device) == sizeof(int), "choices are stored in enums as int");
