/* Buffers the unread part of a text file or pipe for the CSV reader. UTF-16 is turned into UTF-8
 * and a byte order mark is dropped; other bytes pass as they are. */
#pragma once

#include "io/base/encoding.h"

#include <stdbool.h>
#include <stdint.h>

enum { CSV_BLOCK = 1 << 16 };

typedef struct CsvSource {
    char *text; /* unread from `start` to `end`, where the only NUL stands; readers move `start` */
    size_t start, end, capacity;
    bool ended;
    bool regular; /* not a pipe */
    bool has_bom;
    int file;
    Encoding encoding;
    int64_t offset; /* in the file, of the first byte that is not decoded yet */
    size_t pending; /* bytes in `undecoded` */
    char undecoded[CSV_BLOCK];
} CsvSource;

/* Initialises `source`, which must be closed even if this fails. With `rereadable`, a pipe is
 * first copied to a temporary file. Messages name no file. */
Status csv_source_open(CsvSource *source, const char *path, bool rereadable, Error *error);
void csv_source_close(CsvSource *source);

/* Reads another block, or sets `ended`. The unread text may move. */
Status csv_source_more(CsvSource *source, Error *error);

/* Forgets the unread text that follows the last line end. */
void csv_source_drop_open_line(CsvSource *source);

/* Whether a pipe has no whole line to give, even after a short wait. */
bool csv_source_is_idle(const CsvSource *source);

/* The offset in the file of the first unread character. */
int64_t csv_source_tell(const CsvSource *source);
Status csv_source_seek(CsvSource *source, int64_t offset, Error *error);
