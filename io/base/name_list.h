/* "a, b, c" for a message, cut short with "..." when it grows long. */
#ifndef CURLEW_NAME_LIST_H
#define CURLEW_NAME_LIST_H

#include <stdio.h>
#include <string.h>

enum { NAME_LIST_ROOM = 500, NAME_LIST_NAME = 80 };

typedef struct NameList {
    char text[NAME_LIST_ROOM + NAME_LIST_NAME + 16];
    int cut;
} NameList;

static inline void name_list_add(NameList *list, const char *name)
{
    if (list->cut)
        return;
    const size_t used = strlen(list->text);
    list->cut = used >= NAME_LIST_ROOM;
    snprintf(list->text + used, sizeof list->text - used, "%s%.*s", used ? ", " : "",
             NAME_LIST_NAME, list->cut ? "..." : name);
}

#endif
