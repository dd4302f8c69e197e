/* Splits one row of CSV text into cells. */
#include "io/import/csv_split.h"

#include <stdlib.h>
#include <string.h>

static bool ends_row(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

/* The bytes of the blank at `text`: a space, a tab that separates nothing, the end-of-file mark
 * of DOS, or a no-break space. */
static int blank_at(const char *text, char separator)
{
    if (*text == '\xC2')
        return text[1] == '\xA0' ? 2 : 0;
    return *text == ' ' || *text == '\x1A' || (*text == '\t' && separator != '\t');
}

static const char *skip_blanks(const char *text, char separator)
{
    while (blank_at(text, separator))
        text += blank_at(text, separator);
    return text;
}

/* A spreadsheet's error values, such as #N/A, are cells. */
static bool is_comment(const char *text)
{
    static const char *const errors[] = {"#N/A",    "#NV",    "#DIV/0!", "#NUM!",
                                         "#VALUE!", "#REF!",  "#NAME?",  "#NULL!",
                                         "#WERT!",  "#ZAHL!", "#BEZUG!"};
    if (*text != '#')
        return (text[0] == '%' && text[1] == ' ') || (text[0] == '/' && text[1] == '/');
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (strncmp(text, errors[i], strlen(errors[i])) == 0)
            return false;
    return true;
}

/* Copies from after the opening quote, and returns the place after the closing one. */
static const char *take_quoted(CsvSplit *split, const char *text, char **out)
{
    for (; *text; text++) {
        if (*text == '"' && *++text != '"')
            return text;
        split->lines += *text == '\n' || (*text == '\r' && text[1] != '\n');
        *(*out)++ = *text;
    }
    split->open_quote = true;
    return text;
}

static bool ends_cell(char c, char separator)
{
    return c == separator || ends_row(c) || (c == '\t' && separator == ' ');
}

/* Adds a cell at `*store`, and returns the place of the separator or line end after it. */
static const char *take_cell(CsvSplit *split, const char *text, char separator, char **store)
{
    char *out = *store;
    const bool quoted = *text == '"';
    if (quoted) {
        text = take_quoted(split, text + 1, &out);
        /* With more behind the quote, as in "1"2, the cell must not turn into a number. */
        if (!ends_cell(*text, separator) && !ends_cell(*skip_blanks(text, separator), separator))
            *out++ = '"';
    }
    while (!ends_cell(*text, separator))
        *out++ = *text++;
    *out = '\0';
    const char *cell = skip_blanks(*store, ' ');
    while (out > cell && blank_at(out - 1, ' ') == 1)
        *--out = '\0';
    while (out - cell >= 2 && blank_at(out - 2, ' ') == 2)
        *(out -= 2) = '\0';
    split->cells[split->count++] = cell;
    /* A lone "" is how a table of one column writes an empty cell. */
    if (*cell || (quoted && split->count == 1 && ends_row(*text)))
        split->filled = split->count;
    *store = out + 1;
    return text;
}

static Status widen(CsvSplit *split, Error *error)
{
    if (split->cell_capacity >= CSV_MOST_CELLS)
        return FAIL(error, STATUS_BAD_INPUT, "a row has more than %d cells; use .npy or HDF5",
                    CSV_MOST_CELLS);
    const int capacity = split->cell_capacity ? 2 * split->cell_capacity : 64;
    const char **cells =
        (const char **)realloc((void *)split->cells, (size_t)capacity * sizeof *cells);
    split->cells = cells ? cells : split->cells;
    CsvSpan *spans = realloc(split->spans, (size_t)capacity * sizeof *spans);
    split->spans = spans ? spans : split->spans;
    if (!cells || !spans)
        return FAIL(error, STATUS_FAILED, "out of memory");
    split->cell_capacity = capacity;
    return STATUS_OK;
}

/* Moves `*text` to the end of the row. */
static Status take_cells(CsvSplit *split, const char *row, const char **text, char separator,
                         Error *error)
{
    char *store = split->store;
    for (const char *next = *text;; next = skip_blanks(next + 1, separator)) {
        if (split->count == split->cell_capacity)
            TRY(widen(split, error));
        CsvSpan *span = &split->spans[split->count];
        span->start = (uint32_t)(next - row);
        next = take_cell(split, next, separator, &store);
        span->end = (uint32_t)(next - row);
        *text = separator == ' ' ? skip_blanks(next, separator) : next;
        if (ends_row(**text))
            return STATUS_OK;
    }
}

Status csv_split(CsvSplit *split, const char *text, size_t length, char separator, Error *error)
{
    if (length >= split->store_capacity) {
        free(split->store);
        split->store_capacity = 0;
        split->store = allocate(length + 1, 2, error);
        if (!split->store)
            return error->status;
        split->store_capacity = 2 * (length + 1);
    }
    split->count = split->filled = split->lines = 0;
    split->open_quote = false;
    const char *next = skip_blanks(text, separator);
    split->comment = is_comment(next);
    if (split->comment)
        next += strcspn(next, "\r\n");
    else
        TRY(take_cells(split, text, &next, separator, error));
    split->complete = *next == '\n' || (*next == '\r' && next[1]);
    if (*next) {
        next += next[0] == '\r' && next[1] == '\n' ? 2 : 1;
        split->lines++;
    }
    split->length = (size_t)(next - text);
    return STATUS_OK;
}

void csv_split_free(CsvSplit *split)
{
    free((void *)split->cells);
    free(split->spans);
    free(split->store);
}
