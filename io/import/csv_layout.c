/* Finds a CSV file's separator, decimal mark, header and first row of data. The start of the file
 * (its head) is parsed once with each separator, and each attempt goes like this:
 *
 *   1. The table is as wide as most of the rows that hold numbers.
 *   2. A column is numeric if those rows have more numbers than text in it.
 *   3. The header is the last row of names before the first row with only numbers in the numeric
 *      columns. Rows above it are titles; rows below it are data, good or bad, so that a damaged
 *      first row is reported and not skipped. Rows of units may stand between the names and the
 *      data, and all names but the first may be numbers, as in "time,5,10,20".
 *   4. The score is the count of digits that ended up in numbers, doubled if there is a header.
 *
 * A wrong separator leaves digits inside text ("1,5;2,5" cut at commas has "5;2"), so the best
 * score wins. The one true tie is "1,5" alone in each row, which only a header can settle. */
#include "io/import/csv_layout.h"

#include "io/base/number.h"
#include "io/import/csv_split.h"
#include "io/import/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct Row {
    size_t at;
    int64_t line;
    int count, filled, numbers, texts, digits;
    int points, commas; /* numbers that show the decimal mark beyond doubt */
    int names;          /* text in numeric columns */
    bool comment;
    bool labelled; /* starts with a word */
    bool stamped;  /* has a date or a time of day in a column of text */
    bool units;    /* has brackets or dashes */
    bool timed;    /* has a word such as "time" */
    bool repeats;  /* has the same text, or none, in two cells side by side */
    bool toa5;     /* opens a Campbell Scientific logger's table */
} Row;

typedef struct Attempt {
    const char *head;
    size_t length;
    CsvSplit split;
    Row rows[CSV_HEAD_ROWS]; /* without blank rows, or any but the last of adjacent comments */
    int count;
    int width, filled; /* cells in a row of the table, with and without the empty ones at its end */
    int first;         /* the first row of data */
    int64_t digits;
    CsvLayout layout;
} Attempt;

static Status split_at(Attempt *r, size_t at, Error *error)
{
    return csv_split(&r->split, r->head + at, r->length - at, r->layout.separator, error);
}

static bool is_text(const char *cell)
{
    char mark;
    return !number_parse(cell, NULL, &mark);
}

/* Whether a cell of text looks cut at the wrong place, as "1," is from "1, 2". */
static bool is_split_wrongly(const char *cell, char separator)
{
    return strpbrk(separator == ' ' ? cell : cell + strlen(cell) - 1, ",;|") != NULL;
}

static void describe(const CsvSplit *split, char separator, Row *row)
{
    bool split_wrongly = false;
    for (int i = 0; i < split->filled; i++) {
        const char *cell = split->cells[i];
        char mark;
        row->repeats |= i > 0 && strcmp(cell, split->cells[i - 1]) == 0;
        if (cell[strspn(cell, "-=")] == '\0') {
            row->units |= *cell != '\0';
        } else if (number_parse(cell, NULL, &mark)) {
            row->numbers++;
            row->digits += (int)strlen(cell) - (mark != 0);
            row->points += mark == '.';
            row->commas += mark == ',' && !number_may_be_grouped(cell);
        } else {
            row->texts++;
            row->labelled |= i == 0 && !isdigit((unsigned char)*cell);
            row->units |= *cell == '[' || *cell == '(';
            row->timed |= label_is_time(cell);
            row->toa5 |= i == 0 && strcmp(cell, "TOA5") == 0;
            split_wrongly |= is_split_wrongly(cell, separator);
        }
    }
    if (split_wrongly && (separator == ' ' || separator == '\t'))
        row->digits = 1;
}

static Status list_rows(Attempt *r, bool whole, Error *error)
{
    const CsvSplit *split = &r->split;
    int64_t line = 1;
    for (size_t at = 0; at < r->length && r->count < CSV_HEAD_ROWS; at += split->length) {
        TRY(split_at(r, at, error));
        if (!split->complete && !whole)
            break;
        if (split->comment && r->count > 0 && r->rows[r->count - 1].comment)
            r->count--;
        if (split->filled || split->comment) {
            Row *row = &r->rows[r->count++];
            *row = (Row){at, line, split->count, split->filled, .comment = split->comment};
            describe(split, r->layout.separator, row);
        }
        line += split->lines;
    }
    return STATUS_OK;
}

static bool in_table(const Attempt *r, const Row *row)
{
    return row->numbers && row->count == r->width;
}

/* A row weighs as much as the numbers in it, so that a long preamble of "key,1" loses. */
static void find_width(Attempt *r)
{
    int64_t best = 0;
    for (int i = 0; i < r->count; i++) {
        int64_t weight = 0;
        for (int j = i; j < r->count; j++)
            if (r->rows[j].count == r->rows[i].count)
                weight += (int64_t)r->rows[j].numbers * (r->rows[j].texts ? 1 : 4);
        if (weight > best) {
            best = weight;
            r->width = r->rows[i].count;
        }
    }
    for (const Row *row = r->rows; row < r->rows + r->count; row++)
        if (in_table(r, row)) {
            r->digits += row->digits;
            r->filled = row->filled > r->filled ? row->filled : r->filled;
        }
}

static Status find_numeric(Attempt *r, Error *error)
{
    r->layout.numeric = allocate((size_t)r->width, sizeof(bool), error);
    AUTO_FREE int *lead = allocate((size_t)r->width, sizeof *lead, error);
    if (!r->layout.numeric || !lead)
        return STATUS_FAILED;
    for (const Row *row = r->rows; row < r->rows + r->count; row++)
        if (in_table(r, row)) {
            TRY(split_at(r, row->at, error));
            for (int i = 0; i < r->width; i++)
                lead[i] += is_text(r->split.cells[i]) ? -1 : *r->split.cells[i] != '\0';
        }
    for (int i = 0; i < r->width; i++)
        r->layout.numeric[i] = lead[i] >= 0;
    return STATUS_OK;
}

/* Compares the row just split with the table's columns. */
static void find_names(const Attempt *r, Row *row)
{
    for (int i = 0; i < r->split.filled && i < r->width; i++) {
        const char *cell = r->split.cells[i];
        if (r->layout.numeric[i])
            row->names += is_text(cell);
        else
            row->stamped |= isdigit((unsigned char)*cell) && strpbrk(cell, ":-/");
    }
}

/* Sets `first` to the first row of the table with no text in a numeric column, if there is one. */
static Status find_clean_row(Attempt *r, Error *error)
{
    int any = 0, clean = -1;
    for (int i = r->count - 1; i >= 0; i--) {
        Row *row = &r->rows[i];
        TRY(split_at(r, row->at, error));
        find_names(r, row);
        any = in_table(r, row) ? i : any;
        clean = in_table(r, row) && !row->names ? i : clean;
    }
    r->first = clean >= 0 ? clean : any;
    return STATUS_OK;
}

/* A title padded with separators has too few names, and an index column may have none. */
static bool may_be_header(const Attempt *r, const Row *row)
{
    return row->names > row->numbers && !row->stamped && row->count >= r->filled &&
           row->filled <= r->width && (2 * row->texts > r->filled || row->filled == r->filled);
}

static void add_header(Attempt *r, const Row *row)
{
    if (r->layout.headers == 0 && row->filled > r->filled)
        r->layout.columns = row->filled;
    if (r->layout.headers < CSV_MOST_HEADERS)
        r->layout.header_at[r->layout.headers++] = row->at;
}

/* The last header above the first clean row; or else one below a run of settings such as
 * "Rate,100", which pass for data if the table's first column is text. Returns -1 for none. */
static int last_header(const Attempt *r)
{
    int header = -1;
    for (int i = 0; i < r->first; i++)
        if (may_be_header(r, &r->rows[i]) && (header < 0 || !r->rows[i].numbers))
            header = i;
    for (int i = r->first; header < 0 && i + 1 < r->count; i++) {
        if (!r->rows[i].numbers && may_be_header(r, &r->rows[i]))
            return i;
        if (!r->rows[i].labelled && !r->rows[i].comment)
            break;
    }
    return header;
}

/* Of two rows of text, whether the upper one is the likelier to hold the names. */
static bool names_are_above(const Attempt *r, const Row *row, bool lowest)
{
    if (row == r->rows || !may_be_header(r, row - 1))
        return false;
    if (row->units || (row->repeats && !row[-1].repeats))
        return true;
    return row->timed != row[-1].timed ? row[-1].timed : lowest && r->filled > 2;
}

/* Names may stand above units, as "t,u" does above "[s],[m/s]", and above a rule of dashes,
 * or units that are mostly dashes. */
static void take_headers(Attempt *r, int last)
{
    const Row *row = &r->rows[last], *next = row + 1;
    const bool rule = r->width > 1 && next->units && !next->numbers && next->texts == next->names;
    r->first = last + (rule && last + 2 < r->count ? 2 : 1);
    const Row *names = row;
    while (names_are_above(r, names, names == row))
        names--;
    if (names != row)
        add_header(r, names);
    for (int i = last; i >= 0 && may_be_header(r, &r->rows[i]); i--)
        add_header(r, &r->rows[i]);
}

/* The format has four rows above the data: the logger, the names, the units, and how each value was
 * sampled. The last two may be empty. */
static bool take_toa5(Attempt *r)
{
    int names = 1;
    while (names < r->first && !r->rows[names - 1].toa5)
        names++;
    if (names >= r->first || !may_be_header(r, &r->rows[names]))
        return false;
    add_header(r, &r->rows[names]);
    for (r->first = names + 1; r->first + 1 < r->count &&
                               r->rows[r->first].line <= r->rows[names].line + 2 &&
                               !r->rows[r->first].stamped;)
        r->first++;
    return true;
}

/* Depths or wavelengths name the columns after a first that has a word, where the data has none. */
static bool take_numbered_header(Attempt *r)
{
    const Row *row = &r->rows[r->first];
    if (r->first + 1 == r->count || !row->labelled || row->stamped || row[1].labelled ||
        !in_table(r, row + 1) || row->texts > 1 || row->numbers + 1 < r->filled ||
        (row->numbers < 2 && !row->timed))
        return false;
    add_header(r, row);
    r->first++;
    return true;
}

/* Without a header, the data starts at the first row that is not plainly a title. */
static void take_bare_table(Attempt *r)
{
    for (int i = 0; i < r->first; i++) {
        const Row *row = &r->rows[i];
        const bool full = row->numbers && row->filled == r->filled;
        if (row->count == r->width ? full || !row->labelled : row->numbers && !row->texts)
            r->first = i;
    }
}

static Status try_comment_as_header(Attempt *r, Error *error)
{
    if (r->first == 0 || !r->rows[r->first - 1].comment)
        return STATUS_OK;
    const size_t at =
        r->rows[r->first - 1].at + strspn(r->head + r->rows[r->first - 1].at, " \t#%/");
    TRY(split_at(r, at, error));
    Row row = {at, 0, r->split.count, r->split.filled};
    describe(&r->split, r->layout.separator, &row);
    find_names(r, &row);
    r->layout.header_in_comment =
        at + r->split.length <= r->rows[r->first].at && may_be_header(r, &row);
    if (r->layout.header_in_comment)
        add_header(r, &row);
    return STATUS_OK;
}

static Status find_header(Attempt *r, Error *error)
{
    if (take_toa5(r))
        return STATUS_OK;
    const int header = last_header(r);
    if (header >= 0) {
        take_headers(r, header);
        return STATUS_OK;
    }
    take_bare_table(r);
    return take_numbered_header(r) ? STATUS_OK : try_comment_as_header(r, error);
}

static void find_decimal(Attempt *r)
{
    int64_t lead = 0;
    for (int i = r->first; i < r->count; i++)
        lead += r->rows[i].points - r->rows[i].commas;
    r->layout.decimal = (char)(lead > 0 ? '.' : lead < 0 ? ',' : 0);
}

static Status read_head(Attempt *r, bool whole, Error *error)
{
    TRY(list_rows(r, whole, error));
    find_width(r);
    if (r->width == 0)
        return STATUS_OK;
    r->layout.columns = r->filled;
    TRY(find_numeric(r, error));
    TRY(find_clean_row(r, error));
    TRY(find_header(r, error));
    find_decimal(r);
    r->layout.data_at = r->rows[r->first].at;
    r->layout.data_line = r->rows[r->first].line;
    return STATUS_OK;
}

/* The result of an attempt. */
typedef struct Candidate {
    CsvLayout layout;
    int64_t digits, score;
} Candidate;

static Status try_separator(const char *head, size_t length, bool whole, char separator,
                            Candidate *candidate, Error *error)
{
    Attempt r = {head, length, .layout.separator = separator};
    const Status status = read_head(&r, whole, error);
    const bool several = r.layout.columns > 1, named = several && r.layout.headers;
    *candidate = (Candidate){r.layout, r.digits, r.digits * (named ? 4 : 2) + several};
    csv_split_free(&r.split);
    return status;
}

/* In the order that settles a tie. */
enum { SEMICOLON, TAB, COMMA, BAR, BLANKS, SEPARATORS };
static const char separators[SEPARATORS + 1] = ";\t,| ";

static Status choose(const char *path, const char *head, const Candidate *candidates, int *choice,
                     Error *error)
{
    int best = 0;
    for (int i = 1; i < SEPARATORS; i++)
        if (candidates[i].score > candidates[best].score)
            best = i;
    const Candidate *unsplit = &candidates[SEMICOLON], *comma = &candidates[COMMA];
    /* Excel reads a first line such as "sep=;" as naming the separator. */
    const char *named =
        strncasecmp(head, "sep=", 4) == 0 && head[4] ? strchr(separators, head[4]) : NULL;
    if (named) {
        best = (int)(named - separators);
    } else if (best == COMMA && comma->layout.columns == 2 && !comma->layout.headers &&
               unsplit->layout.decimal != '.' && unsplit->digits >= comma->digits) {
        best = SEMICOLON;
        if (!unsplit->layout.headers || unsplit->layout.header_in_comment)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%" PRId64 ": the comma may be a decimal mark or separate two columns; "
                        "add a header, or a first line \"sep=;\" or \"sep=,\"",
                        path, comma->layout.data_line);
    }
    if (candidates[best].layout.columns == 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected a table of numbers, found %s", path,
                    *head ? "none in its first rows" : "an empty file");
    *choice = best;
    return STATUS_OK;
}

Status csv_find_layout(const char *path, const char *head, size_t length, bool whole,
                       CsvLayout *layout, Error *error)
{
    Candidate candidates[SEPARATORS] = {0};
    Status status = STATUS_OK;
    for (int i = 0; !status && i < SEPARATORS; i++)
        if (try_separator(head, length, whole, separators[i], &candidates[i], error))
            status = error_context(error, "%s", path);
    int choice = -1;
    if (!status)
        status = choose(path, head, candidates, &choice, error);
    for (int i = 0; i < SEPARATORS; i++)
        if (i == choice)
            *layout = candidates[i].layout;
        else
            free(candidates[i].layout.numeric);
    return status;
}
