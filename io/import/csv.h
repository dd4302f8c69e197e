/* Reads a table of text row by row, from a file or a pipe, in memory that does not grow with it.
 *
 * The encoding, the separator, the decimal mark and the header are found from the first rows.
 * Comment and blank rows are skipped. Every message names the file and the line. */
#pragma once

#include "io/import/csv_split.h"
#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Csv Csv;

typedef struct CsvFormat {
    int columns;
    const char *const *names; /* one a column, or NULL if there is no header */
    bool names_in_comment;    /* as numpy.savetxt writes them; the comment may be mere prose */
    const bool *numeric;      /* for each column, whether its first rows are mostly numbers */
    char separator;           /* ',', ';', '\t', '|', or ' ' for runs of blanks */
    char decimal;             /* '.' or ',', or 0 until a number has shown which */
    const char *preamble;     /* all that stands before the first row of data, in UTF-8 */
    bool has_bom;             /* the file starts with a byte order mark */
} CsvFormat;

/* Valid until the next call of csv_next or csv_seek. */
typedef struct CsvRow {
    int64_t line;             /* where the row starts, from 1 */
    const char *const *cells; /* one a column, without quotes and outer blanks; NULL at the end */
} CsvRow;

typedef struct CsvPlace {
    int64_t offset, line;
} CsvPlace;

/* The path "-" is standard input. */
Status csv_open(const char *path, Csv **csv, Error *error);
/* The same, but a pipe is first copied to a temporary file, so that csv_seek works. */
Status csv_open_rereadable(const char *path, Csv **csv, Error *error);
/* The same as csv_open, for a file that may be growing: a last row with no line end is left out. */
Status csv_open_growing(const char *path, Csv **csv, Error *error);
void csv_close(Csv *csv); /* accepts NULL */

const CsvFormat *csv_format(const Csv *csv);

/* The column of that name: as spelled, or else in any letter case, or else followed by a unit, as
 * in "u (m/s)". The message for a name that is missing, or is NULL, lists those there are. */
Status csv_column(const Csv *csv, const char *name, int *column, Error *error);

/* The only column of that name in that very letter case, with or without a unit; else -1. */
int csv_exact_column(const Csv *csv, const char *name);

Status csv_next(Csv *csv, CsvRow *row, Error *error);

/* A row as it stands in the file, in UTF-8 and with its line end. Valid as long as a CsvRow. */
typedef struct CsvText {
    const char *bytes;
    size_t length;        /* 0 at the end */
    const CsvSpan *spans; /* one a column, or NULL in a comment or blank row */
} CsvText;

/* Like csv_next, for a caller that copies the file: it skips nothing. */
Status csv_next_text(Csv *csv, CsvText *text, Error *error);

/* Whether the next row is yet to be written into a pipe. */
bool csv_is_idle(const Csv *csv);

/* What the first rows hold, for each column. Call it before reading any row. */
typedef enum CsvTrend {
    CSV_EMPTY, /* no numbers */
    CSV_RISING,
    CSV_GROUPED, /* numbers with thousands separators, which csv_number refuses */
    CSV_OTHER
} CsvTrend;
Status csv_find_trends(Csv *csv, CsvTrend *trends, Error *error);

/* The number in a cell of the row just read; NaN if the cell is empty. Text is an error. With
 * `value` NULL the cell is only checked. */
Status csv_number(Csv *csv, int column, double *value, Error *error);

/* The place of the next row, and the way back to it. A pipe cannot go back. */
CsvPlace csv_tell(const Csv *csv);
Status csv_seek(Csv *csv, CsvPlace place, Error *error);
