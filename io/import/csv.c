/* The CSV reader: finds columns by name, delivers rows, and converts cells to numbers. */
#include "io/import/csv.h"

#include "io/base/encoding.h"
#include "io/base/file.h"
#include "io/base/name_list.h"
#include "io/base/number.h"
#include "io/base/quote.h"
#include "io/import/csv_layout.h"
#include "io/import/csv_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The layout is judged on this many rows that hold digits, or on a few if they are long. */
enum { SAMPLE_ROWS = 256, FEW_ROWS = 16, SAMPLE_BYTES = 1 << 20 };

typedef enum Opening { OPEN_PLAIN, OPEN_REREADABLE, OPEN_GROWING } Opening;

struct Csv {
    Path path;
    Opening opening;
    char *preamble;
    CsvFormat format;
    CsvLayout layout;
    CsvSplit headers[CSV_MOST_HEADERS], row;
    int64_t row_line, next_line;
    CsvSource source;
};

#define FAIL_AT(csv, error, format, ...)                                                           \
    FAIL(error, STATUS_BAD_INPUT, "%s:%" PRId64 ": " format, (csv)->path.text, (csv)->row_line,    \
         __VA_ARGS__)

static Status read_more(Csv *csv, Error *error)
{
    if (csv->source.end - csv->source.start > CSV_LONGEST_ROW)
        return FAIL_AT(csv, error, "a row is longer than %d MiB, or a quote is never closed",
                       CSV_LONGEST_ROW >> 20);
    if (csv_source_more(&csv->source, error))
        return error_context(error, "%s", csv->path.text);
    if (csv->opening == OPEN_GROWING && csv->source.ended)
        csv_source_drop_open_line(&csv->source);
    return STATUS_OK;
}

static Status read_head(Csv *csv, Error *error)
{
    const CsvSource *source = &csv->source;
    char first = 0; /* character of the current line */
    bool digits = false;
    for (size_t at = 0, lines = 0, rows = 0; !source->ended;) {
        for (; at < source->end; at++) {
            const char c = source->text[at];
            if (c != '\n' && c != '\r') {
                first = (char)(first ? first : c);
                digits |= c >= '0' && c <= '9';
                continue;
            }
            lines += first && first != '#';
            rows += digits && first != '#';
            first = 0;
            digits = false;
        }
        if (rows >= SAMPLE_ROWS || (at >= SAMPLE_BYTES && rows >= FEW_ROWS) ||
            lines >= CSV_HEAD_ROWS || (at > CSV_LONGEST_ROW && lines > 0))
            break;
        TRY(read_more(csv, error));
    }
    return STATUS_OK;
}

/* Names are typed and shown in UTF-8, whatever the spreadsheet saved them in. */
static Status split_header(CsvSplit *header, const char *text, char separator, Error *error)
{
    AUTO_FREE char *names = encoding_repair(text, NULL, error);
    return names ? csv_split(header, names, strlen(names), separator, error) : STATUS_FAILED;
}

static Status start(Csv *csv, const char *path, Opening opening, Error *error)
{
    CsvSource *source = &csv->source;
    const CsvLayout *layout = &csv->layout;
    csv->path = path_of("%s", strcmp(path, "-") == 0 ? "standard input" : path);
    csv->opening = opening;
    csv->row_line = 1;
    if (csv_source_open(source, path, opening == OPEN_REREADABLE, error))
        return error_context(error, "%s", csv->path.text);
    TRY(read_head(csv, error));
    TRY(csv_find_layout(csv->path.text, source->text, source->end, source->ended, &csv->layout,
                        error));
    csv->preamble = strndup(source->text, layout->data_at);
    if (!csv->preamble)
        return FAIL(error, STATUS_FAILED, "out of memory");
    for (int i = 0; i < layout->headers; i++)
        TRY(split_header(&csv->headers[i], csv->preamble + layout->header_at[i], layout->separator,
                         error));
    csv->format = (CsvFormat){.columns = layout->columns,
                              .names = csv->headers[0].cells,
                              .names_in_comment = layout->header_in_comment,
                              .numeric = layout->numeric,
                              .separator = layout->separator,
                              .decimal = layout->decimal,
                              .preamble = csv->preamble,
                              .has_bom = source->has_bom};
    source->start = layout->data_at;
    csv->next_line = layout->data_line;
    return STATUS_OK;
}

static Status open_csv(const char *path, Opening opening, Csv **csv, Error *error)
{
    Csv *opened = allocate(1, sizeof *opened, error);
    const Status status = opened ? start(opened, path, opening, error) : STATUS_FAILED;
    *csv = status ? NULL : opened;
    if (status)
        csv_close(opened);
    return status;
}

Status csv_open(const char *path, Csv **csv, Error *error)
{
    return open_csv(path, OPEN_PLAIN, csv, error);
}

Status csv_open_rereadable(const char *path, Csv **csv, Error *error)
{
    return open_csv(path, OPEN_REREADABLE, csv, error);
}

Status csv_open_growing(const char *path, Csv **csv, Error *error)
{
    return open_csv(path, OPEN_GROWING, csv, error);
}

void csv_close(Csv *csv)
{
    if (!csv)
        return;
    csv_source_close(&csv->source);
    csv_split_free(&csv->row);
    for (int i = 0; i < CSV_MOST_HEADERS; i++)
        csv_split_free(&csv->headers[i]);
    free(csv->layout.numeric);
    free(csv->preamble);
    free(csv);
}

const CsvFormat *csv_format(const Csv *csv)
{
    return &csv->format;
}

typedef enum Match { MATCH_EXACT, MATCH_ANY_CASE, MATCH_WITH_UNIT, MATCHES } Match;

static bool matches(const char *heading, const char *name, Match match)
{
    if (strcmp(heading, name) != 0)
        heading = csv_plain(heading);
    if (match != MATCH_WITH_UNIT)
        return (match == MATCH_EXACT ? strcmp(heading, name) : strcasecmp(heading, name)) == 0;
    if (strncasecmp(heading, name, strlen(name)) != 0)
        return false;
    const char *unit = heading + strlen(name);
    unit += strspn(unit, " ");
    return *unit == '(' || *unit == '[';
}

static Status no_such_column(const Csv *csv, const char *name, Error *error)
{
    if (!csv->format.names)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%" PRId64 ": expected a header with a column '%s' above this row of %d "
                    "cells, found no row of as many names",
                    csv->path.text, csv->layout.data_line, name ? name : "", csv->format.columns);
    NameList list = {0};
    for (int i = 0; i < csv->format.columns; i++)
        name_list_add(&list, csv->format.names[i]);
    if (!name)
        return FAIL(error, STATUS_BAD_INPUT, "%s: say which column to read: %s", csv->path.text,
                    list.text);
    return FAIL(error, STATUS_BAD_INPUT, "%s: no column '%s'; the columns are %s", csv->path.text,
                name, list.text);
}

Status csv_column(const Csv *csv, const char *name, int *column, Error *error)
{
    *column = -1;
    for (int attempt = 0; name && attempt < csv->layout.headers * MATCHES; attempt++) {
        const CsvSplit *header = &csv->headers[attempt / MATCHES];
        for (int i = 0; i < header->count && i < csv->format.columns; i++) {
            if (!matches(header->cells[i], name, (Match)(attempt % MATCHES)))
                continue;
            if (*column >= 0)
                return FAIL(error, STATUS_BAD_INPUT,
                            "%s: '%s' could be column %d or column %d; rename one", csv->path.text,
                            name, *column + 1, i + 1);
            *column = i;
        }
        if (*column >= 0)
            return STATUS_OK;
    }
    return no_such_column(csv, name, error);
}

int csv_exact_column(const Csv *csv, const char *name)
{
    int column = -1, found = 0;
    for (int attempt = 0; found == 0 && attempt < csv->layout.headers * 2; attempt++) {
        const CsvSplit *header = &csv->headers[attempt / 2];
        for (int i = 0; i < header->count && i < csv->format.columns; i++)
            if (matches(header->cells[i], name, attempt % 2 ? MATCH_WITH_UNIT : MATCH_EXACT) &&
                strncmp(csv_plain(header->cells[i]), name, strlen(name)) == 0) {
                column = i;
                found++;
            }
    }
    return found == 1 ? column : -1;
}

/* Splits the next row of any kind. At the end of the file its length is 0. */
static Status take_row(Csv *csv, Error *error)
{
    CsvSource *source = &csv->source;
    csv->row_line = csv->next_line;
    for (;;) {
        const size_t unread = source->end - source->start;
        if (csv_split(&csv->row, source->text + source->start, unread, csv->format.separator,
                      error))
            return error_context(error, "%s:%" PRId64, csv->path.text, csv->row_line);
        if (csv->row.complete || source->ended)
            break;
        /* Doubling keeps the cost of a long row in proportion to its length. */
        const size_t wanted = unread < CSV_BLOCK             ? 0
                              : unread < CSV_LONGEST_ROW / 2 ? 2 * unread
                                                             : CSV_LONGEST_ROW;
        do
            TRY(read_more(csv, error));
        while (!source->ended && source->end < wanted);
    }
    if (csv->row.open_quote)
        return FAIL_AT(csv, error, "%s", "a quote is never closed");
    source->start += csv->row.length;
    csv->next_line += csv->row.lines;
    return STATUS_OK;
}

Status csv_next_text(Csv *csv, CsvText *text, Error *error)
{
    const CsvSplit *split = &csv->row;
    const int columns = csv->format.columns;
    TRY(take_row(csv, error));
    const bool data = split->length && split->filled;
    if (data && (split->count < columns || split->filled > columns))
        return FAIL_AT(csv, error, "expected %d cell%s as in the other rows, found %d", columns,
                       columns == 1 ? "" : "s",
                       split->count < columns ? split->count : split->filled);
    *text = (CsvText){csv->source.text + csv->source.start - split->length, split->length,
                      data ? split->spans : NULL};
    return STATUS_OK;
}

Status csv_next(Csv *csv, CsvRow *row, Error *error)
{
    CsvText text;
    do
        TRY(csv_next_text(csv, &text, error));
    while (text.length && !text.spans);
    *row = (CsvRow){csv->row_line, text.length ? csv->row.cells : NULL};
    return STATUS_OK;
}

bool csv_is_idle(const Csv *csv)
{
    return csv_source_is_idle(&csv->source);
}

static bool has_thousands(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    const size_t lead = strspn(digits, "0123456789");
    const char *group = digits + lead + strspn(digits + lead, ".,' \xC2\xA0");
    return lead >= 1 && lead <= 3 && strspn(group, "0123456789") == 3 &&
           !group[strspn(group, "0123456789.,' \xC2\xA0")] && strpbrk(text, ",' \xA0");
}

static CsvTrend trend_after(CsvTrend trend, const char *cell, bool first_row, double *last)
{
    double value = 0;
    char mark;
    if (trend == CSV_EMPTY && !*cell)
        return CSV_EMPTY;
    const bool number = number_parse(cell, &value, &mark);
    if (trend == CSV_GROUPED || (!number && has_thousands(cell)))
        return CSV_GROUPED;
    if (!number && trend != CSV_OTHER) /* such as an event, or the label of a row of totals */
        return trend;
    const bool rises = number && (first_row || (trend == CSV_RISING && value > *last));
    *last = value;
    return rises ? CSV_RISING : CSV_OTHER;
}

Status csv_find_trends(Csv *csv, CsvTrend *trends, Error *error)
{
    const CsvSource *source = &csv->source;
    const int columns = csv->format.columns;
    CsvSplit *split = &csv->row;
    AUTO_FREE double *last = allocate((size_t)columns, sizeof *last, error);
    if (!last)
        return STATUS_FAILED;
    for (int i = 0; i < columns; i++)
        trends[i] = CSV_EMPTY;
    size_t at = source->start;
    for (int rows = 0; rows < SAMPLE_ROWS / 2 && at < source->end; at += split->length) {
        TRY(csv_split(split, source->text + at, source->end - at, csv->format.separator, error));
        if (!split->filled || split->count < columns || !(split->complete || source->ended))
            continue;
        /* Without names, the first row may be a header of numbers. */
        for (int i = 0; i < columns; i++)
            trends[i] = trend_after(trends[i], split->cells[i],
                                    rows == 0 || (rows == 1 && !csv->format.names), &last[i]);
        rows++;
    }
    return STATUS_OK;
}

static const char *mark_name(char mark)
{
    return mark == ',' ? "comma" : "point";
}

Status csv_number(Csv *csv, int column, double *value, Error *error)
{
    const char *text = csv->row.cells[column];
    char mark;
    if (!number_parse(text, value, &mark))
        return FAIL_AT(csv, error, "expected a number in column %d, found '%.60s'%s", column + 1,
                       text, has_thousands(text) ? "; save it without thousands separators" : "");
    if (!mark || mark == csv->format.decimal)
        return STATUS_OK;
    if (csv->format.decimal)
        return FAIL_AT(csv, error,
                       "'%.60s' in column %d has a %s, but the file's decimal mark is a %s; use "
                       "one mark, and no thousands separators",
                       text, column + 1, mark_name(mark), mark_name(csv->format.decimal));
    /* Spreadsheets separate with semicolons just where the comma is the decimal mark. */
    const bool semicolons = csv->format.separator == ';' && csv->format.columns > 1;
    if (mark == ',' && !semicolons && number_may_be_grouped(text))
        return FAIL_AT(csv, error,
                       "the comma of '%s' in column %d may mark decimals or thousands; save the "
                       "file with decimal points and no thousands separators",
                       text, column + 1);
    csv->format.decimal = mark;
    return STATUS_OK;
}

CsvPlace csv_tell(const Csv *csv)
{
    return (CsvPlace){csv_source_tell(&csv->source), csv->next_line};
}

Status csv_seek(Csv *csv, CsvPlace place, Error *error)
{
    if (csv_source_seek(&csv->source, place.offset, error))
        return error_context(error, "%s", csv->path.text);
    csv->next_line = place.line;
    return STATUS_OK;
}
