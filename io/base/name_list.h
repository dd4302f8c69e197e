/* Builds a list such as "a, b, c" for a message, and ends it with "..." if it grows too long. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { NAME_LIST_LIMIT = 500, NAME_LIST_NAME = 80 };

/* Starts zeroed. */
typedef struct NameList {
    char text[NAME_LIST_LIMIT + NAME_LIST_NAME + 16];
    bool truncated;
} NameList;

static inline void name_list_add(NameList *list, const char *name)
{
    if (list->truncated)
        return;
    const size_t used = strlen(list->text);
    list->truncated = used >= NAME_LIST_LIMIT;
    snprintf(list->text + used, sizeof list->text - used, "%s%.*s", used ? ", " : "",
             NAME_LIST_NAME, list->truncated ? "..." : name);
}
