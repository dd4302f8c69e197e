/* Parses the lists of --columns and --along, and recognises angles by their column's name. */
#include "src/tools/filter/names.h"

#include "io/base/file.h"
#include "io/import/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Status filter_each_name(const char *list, FilterNameVisit *take, void *context, Error *error)
{
    for (const char *next = list;; next++) {
        next += strspn(next, " ");
        const size_t length = strcspn(next, ",");
        Path name = path_of("%.*s", (int)length, next);
        for (char *end = name.text + strlen(name.text); end > name.text && end[-1] == ' ';)
            *--end = '\0';
        TRY(take(context, name.text, error));
        next += length;
        if (!*next)
            return STATUS_OK;
    }
}

int64_t filter_whole_number(const char *text)
{
    const size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 18 && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

void filter_set_period_by_name(FilterChain *chain, const char *name)
{
    if (!label_is_direction(name))
        return;
    for (FilterStage *stage = chain->stage; stage < chain->stage + chain->stages; stage++)
        if (stage->kind == FILTER_DESPIKE && isnan(stage->period))
            stage->period = 360;
}
