/* Messages for unknown names, and finding a built-in model by name. */
#include "src/config/names.h"

#include "io/base/text.h"
#include "src/equations/fluid.h"

#include <stdio.h>
#include <string.h>

enum { MOST_MODELS = 64, ADVICE_TEXT = 512 };

Status name_unknown(const char *what, const char *word, const char *const *names, int count,
                    Error *error)
{
    char advice[ADVICE_TEXT] = "";
    const int nearest = text_nearest(word, names, count);
    if (strchr(word, ':'))
        snprintf(advice, sizeof advice, "a key's colon needs a space after it");
    else if (strstr(word, "\u00a0"))
        snprintf(advice, sizeof advice, "it holds a no-break space; retype the line");
    else if (nearest >= 0)
        snprintf(advice, sizeof advice, "did you mean '%s'?", names[nearest]);
    else
        for (int i = 0; i < count; i++)
            snprintf(advice + strlen(advice), sizeof advice - strlen(advice), "%s%s",
                     i ? ", " : "expected one of ", names[i]);
    return FAIL(error, STATUS_BAD_INPUT, "unknown %s '%.60s'; %s", what, word, advice);
}

Status name_model(const char *word, Precision precision, Model *model, Error *error)
{
    const char *names[MOST_MODELS + 2];
    int count = 0;
    for (; count < MOST_MODELS && builtin_name(count); count++)
        names[count] = builtin_name(count);
    const int position = text_position(word, names, count);
    names[count] = FLUID_MODEL;
    names[count + 1] = "equations";
    if (position < 0)
        return name_unknown("model", word, names, count + 2, error);
    builtin_model(names[position], precision, model);
    return STATUS_OK;
}
