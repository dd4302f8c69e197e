/* Turns the swept values of a case into text for the table and into the name of its folder. */
#include "src/tools/sweep/labels.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "kernels/grid/digest.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { READABLE = 128, LONGEST_VALUE = 40 };

Status label_yaml(const DeckNode *value, char **text, Error *error)
{
    TRY(deck_emit(value, 0, text, error));
    (*text)[strcspn(*text, "\n")] = '\0';
    return STATUS_OK;
}

static const char *evaluated(const char *text, char number[NUMBER_TEXT])
{
    double value = 0;
    Error ignored;
    return expr_constant(text, NULL, &value, &ignored) == STATUS_OK ? text_number(value, number)
                                                                    : text;
}

Status label_add(json_t *parameters, const char *key, const DeckNode *value, Error *error)
{
    /* [256], as a grid of one dimension, plots best as 256. */
    if (value->kind == DECK_LIST && value->count == 1 && value->first->text)
        value = value->first;
    char *yaml = NULL, number[NUMBER_TEXT];
    if (!value->text)
        TRY(label_yaml(value, &yaml, error));
    json_t *label = json_from_text(value->text ? evaluated(value->text, number) : yaml);
    free(yaml);
    /* A key that is not UTF-8 is left for the deck reader to refuse. */
    if (json_object_set_new_nocheck(parameters, key, label) != 0)
        return FAIL(error, STATUS_FAILED, "out of memory for the values of %s", key);
    return STATUS_OK;
}

typedef struct Name {
    char *text;
    size_t length;
    bool lossy;
} Name;

static void put(Name *name, char letter)
{
    if (name->length < READABLE)
        name->text[name->length++] = letter;
    else
        name->lossy = true;
}

/* Keeps only characters that are safe in a shell, a file name and a CSV cell. */
static void put_words(Name *name, const char *text)
{
    const bool numbers = *text == '[' && !text[strspn(text, "[]0123456789.e+-, ")];
    const size_t start = name->length;
    for (; *text && name->length - start < LONGEST_VALUE; text++) {
        const bool plain = isalnum((unsigned char)*text) || strchr("._+-", *text);
        name->lossy |= !plain && !numbers;
        if (plain)
            put(name, *text);
        else if (numbers && *text == ',')
            put(name, 'x');
        else if (!numbers && name->length > start && name->text[name->length - 1] != '_')
            put(name, '_');
    }
    name->lossy |= *text != '\0';
}

/* The key without "model.", "grid." or "constants." in front. */
static const char *short_key(const char *key)
{
    const char *dot = strchr(key, '.');
    const bool shortened = strncmp(key, "model.", 6) == 0 || strncmp(key, "grid.", 5) == 0 ||
                           strncmp(key, "constants.", 10) == 0;
    return dot && shortened ? dot + 1 : key;
}

/* The key that follows `after` in alphabetical order, or NULL. */
static const char *next_key(json_t *parameters, const char *after)
{
    const char *key, *next = NULL;
    json_t *value;
    json_object_foreach (parameters, key, value)
        if ((!after || strcmp(key, after) > 0) && (!next || strcmp(key, next) < 0))
            next = key;
    return next;
}

void label_name(json_t *parameters, char text[CASE_NAME_TEXT])
{
    Name name = {text};
    uint64_t hash = 0;
    for (const char *key = NULL; (key = next_key(parameters, key));) {
        const char *value = json_text_at(parameters, key, "");
        if (name.length > 0)
            put(&name, ',');
        put_words(&name, short_key(key));
        put(&name, '=');
        put_words(&name, value);
        hash = checksum_text(key, hash);
        hash = checksum_text(value, hash);
    }
    text[name.length] = '\0';
    if (name.lossy)
        snprintf(text + name.length, CASE_NAME_TEXT - name.length, "@%010" PRIx64, hash >> 24);
}
