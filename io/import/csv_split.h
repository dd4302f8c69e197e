/* Splits the first row of a text into cells. Quoting follows RFC 4180, and a row ends with LF,
 * CRLF or CR. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { CSV_MOST_CELLS = 1 << 20, CSV_LONGEST_ROW = 32 << 20 };

/* Where a cell stands in the text of its row, with its quotes. */
typedef struct CsvSpan {
    uint32_t start, end;
} CsvSpan;

/* Starts zeroed, and is reused for each row. */
typedef struct CsvSplit {
    const char **cells;
    CsvSpan *spans;
    int count;
    int filled;      /* the cells up to the last that is not empty; 0 in a blank or comment row */
    bool comment;    /* then there are no cells */
    bool complete;   /* no text that follows could change the row */
    bool open_quote; /* the text ends inside quotes */
    int lines;       /* the line ends taken */
    size_t length;   /* the bytes taken */
    char *store;
    size_t store_capacity;
    int cell_capacity;
} CsvSplit;

/* `text` is `length` bytes and a NUL. The separator ' ' stands for any run of blanks. */
Status csv_split(CsvSplit *split, const char *text, size_t length, char separator, Error *error);
void csv_split_free(CsvSplit *split);
