/* The files that a deck reads, and their checksums. These are stored as comments above a resolved
 * deck, so that it still loads and compares as any other:
 *
 *   # Checksum of model.source: 0123456789abcdef */
#pragma once

#include "io/base/file.h"
#include "src/config/config.h"

/* The model's parameters come first, then the initial fields, and then the constants. */
enum {
    FIRST_CONSTANT_FILE = MAX_PARAMETERS + MAX_FIELDS,
    INPUT_FILES = FIRST_CONSTANT_FILE + MAX_CONSTANT_FILES
};

/* The others are needed for as long as the run goes on. */
static inline bool input_is_initial(int input)
{
    return input >= MAX_PARAMETERS && input < FIRST_CONSTANT_FILE;
}

/* NULL if that input is not a file. */
static inline const char *input_file(const Config *config, int input)
{
    if (input >= FIRST_CONSTANT_FILE)
        return config->constant_file[input - FIRST_CONSTANT_FILE].field.spec.file;
    const int field = input - MAX_PARAMETERS;
    return field < 0 ? config->input[input].file : config->initial[field].file;
}

/* 0 stands for unknown. */
typedef struct InputSums {
    uint64_t checksum[INPUT_FILES];
    uint64_t stamp[INPUT_FILES]; /* file_stamp when the checksum was taken; not stored */
} InputSums;

/* The comments and then the resolved deck, for free(). */
char *input_sums_text(const Config *config, const InputSums *sums, Error *error);
InputSums input_sums_parse(const Config *config, const char *text);

/* STATUS_FAILED, for a file that changed under a job. */
Status input_refuse_change(const Config *config, int input, Error *error);

/* The warning for a file that changed before a resume. */
Path input_describe_change(const Config *config, int input);
