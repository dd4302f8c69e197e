/* The table of every key that a deck may hold. It is plain data, from which the reader, the resume
 * check and the reference page all work. */
#pragma once

#include "io/deck/deck.h"
#include "src/config/config.h"

typedef enum KeyType {
    KEY_NUMBER, /* double */
    KEY_INT,    /* int */
    KEY_LONG,   /* int64_t */
    KEY_FLAG,   /* int: 1 or 0 */
    KEY_CHOICE, /* int or enum: the position in `choices` */
    KEY_TEXT    /* const char * */
} KeyType;

/* Any form but the first is more than one plain value, and needs a reader of its own. */
typedef enum KeyForm {
    FORM_PLAIN,
    FORM_CELLS,
    FORM_LOWER,
    FORM_UPPER,
    FORM_STRETCH,
    FORM_SHARDS,
    FORM_PROBES,
    FORM_RECEIVERS,
    FORM_FIELDS,
    FORM_FORMULAS,
    FORM_AVERAGES,
    FORM_SPECTRA,
    FORM_DIR
} KeyForm;

typedef struct Key {
    const char *name;
    KeyType type;
    size_t offset;        /* of the value in Config, or in Drill */
    const char *fallback; /* the default, as written in a deck, or NULL */
    const char *help;
    double min, max;     /* inclusive; both 0 allows any finite number */
    bool above;          /* `min` itself is not allowed */
    const char *choices; /* "a|b|c" */
    const char *word;    /* may stand in place of a value, such as "auto" ... */
    double word_value;   /* ... and is stored as this */
    bool required;
    const char *alternative; /* the key of the same section that may be given instead */
    bool resumable;          /* may change on a resume */
    KeyForm form;
    const char *takes; /* what it takes in words, if its type and range do not say */
} Key;

typedef struct Section {
    const char *name;
    const char *help;
    const char *example;
    const Key *keys; /* ends at a key with no name. The model adds its own to two sections */
    bool resumable;
} Section;

typedef enum SectionIndex {
    SECTION_CONSTANTS,
    SECTION_MODEL,
    SECTION_GRID,
    SECTION_BOUNDARY,
    SECTION_INITIAL,
    SECTION_SOURCES,
    SECTION_TIME,
    SECTION_OUTPUT,
    SECTION_CHECKPOINT,
    SECTION_PARALLEL,
    SECTION_DRILLS,
    SECTIONS
} SectionIndex;

extern const Section schema[SECTIONS];

/* A model's parameter as a key. Its `offset` is unused. */
Key schema_parameter(const CurlewParameter *parameter);

/* What a key takes, in words: "a whole number from 1 to 64, or auto". */
enum { TAKES_TEXT = 256 };
const char *schema_takes(const Key *key, char text[TAKES_TEXT]);

/* A key that the section `model` is known to have. */
const Key *schema_model_key(const char *name);
