/* A model that is not built in: a C file, or a shared object that was made from one.
 * Opening either runs its code. */
#pragma once

#include "src/config/compile.h"

enum { LONGEST_SOURCE = 512 << 10 };

typedef struct UserModel {
    Model model; /* checked */
    /* The source as plain UTF-8 with LF line ends. For a shared object that does not hold its
     * source, a comment with the object's checksum. */
    char *code;
    Variant variant;
    Path object;
    void *handle;
} UserModel;

/* By the ending: .so for the first, and .c or .so for the second. */
bool user_model_is_prebuilt(const char *path);
bool user_model_is_meant(const char *word);

/* Unless it is NULL, `code` is what the file held on an earlier run. It stands in for a C file,
 * which then need not exist; a shared object must still agree with it. The model is in the
 * variant's precision if it has that. */
Status user_model_open(const char *path, const char *code, Variant variant, UserModel *user,
                       Error *error);
void user_model_close(UserModel *user); /* also after a failure; accepts a zeroed one */

/* ---- declaration.c: what the compiler cannot check, and the engine takes for granted ---- */

Status declaration_check_name(const char *what, const char *name, Error *error);
Status declaration_check(const Model *model, bool exact_names, Error *error);
