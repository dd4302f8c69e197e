/* Finds a CSV file's separator, decimal mark, header and first row of data from its first rows. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { CSV_HEAD_ROWS = 1024, CSV_MOST_HEADERS = 4 };

typedef struct CsvLayout {
    char separator;
    char decimal; /* 0 if the head does not show it */
    int columns;
    bool *numeric; /* for free() */
    /* Where the rows start that may hold the names, the likeliest first. */
    size_t header_at[CSV_MOST_HEADERS];
    int headers;
    bool header_in_comment;
    size_t data_at;
    int64_t data_line;
} CsvLayout;

/* `head` is `length` bytes and a NUL, and `whole` says that the file ends there. Messages start
 * with `path`. */
Status csv_find_layout(const char *path, const char *head, size_t length, bool whole,
                       CsvLayout *layout, Error *error);
