/* Filters the columns of a CSV file or stream. Rows are held, as text and as numbers, until enough
 * later rows have been read to filter them. They are then written as they were read, except for
 * the cells whose value has changed. */
#include "src/tools/filter/file.h"

#include "io/base/encoding.h"
#include "io/base/file.h"
#include "io/base/number.h"
#include "io/base/text.h"
#include "io/import/csv.h"
#include "io/import/labels.h"
#include "src/tools/filter/names.h"
#include "src/tools/filter/text.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 1 << 14 }; /* each holds a margin, of 100 kB with despike */
enum { HELD_CELLS = 1 << 18, HELD_ROWS = 1 << 16, HELD_BYTES = 4 << 20, OUT_BYTES = 1 << 16 };
enum { HEAD_ROWS = 64 }; /* by which the first row is judged */

typedef struct Place {
    size_t start, end; /* in the held text */
} Place;

typedef struct Column {
    int index;
    FilterChain chain;
    Filter filter;
    double *values, *results; /* for each held row */
    Place *places;
} Column;

/* The first `done` held rows have been written and are kept as a margin. The rest are waiting. */
typedef struct Table {
    FilterJob *job;
    Csv *csv;
    FILE *out;
    bool *chosen;
    bool may_hold_header; /* the file has no names, and its first row has yet to be judged */
    Column *columns;
    int count;
    int64_t reach, capacity, held, done, total;
    size_t *row_ends; /* in `text` */
    char *text;       /* all that has not been written */
    size_t length, text_capacity;
    FilterBlock block;
    size_t pending;
    char output[OUT_BYTES];
} Table;

/* ---- Choosing columns ---- */

static const char *column_name(const Table *table, int index, char text[NAME_LIST_NAME])
{
    const char *const *names = csv_format(table->csv)->names;
    if (names && *names[index])
        return names[index];
    snprintf(text, NAME_LIST_NAME, "column %d", index + 1);
    return text;
}

static Status choose_named(void *context, const char *name, Error *error)
{
    Table *table = context;
    const int columns = csv_format(table->csv)->columns;
    const int64_t number = filter_whole_number(name);
    int index;
    const Status status = csv_column(table->csv, name, &index, error);
    if (status && number < 0)
        return status;
    if (status && (number < 1 || number > columns))
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected a column from 1 to %d, found %s",
                    table->job->in, columns, name);
    table->chosen[status ? number - 1 : index] = true;
    return STATUS_OK;
}

/* pandas leaves its index unnamed. */
static bool may_number_rows(const char *name)
{
    static const char *const names[] = {"", "n", "no", "no.", "nr", "nr."};
    return text_position(name, names, sizeof names / sizeof *names) >= 0;
}

/* A code that is rarely set looks like a spike. A file of nothing else is filtered all the same. */
static void exclude_flags(Table *table)
{
    const CsvFormat *format = csv_format(table->csv);
    bool others = false;
    for (int i = 0; format->names && i < format->columns; i++)
        others |= table->chosen[i] && !label_is_flag(format->names[i]);
    for (int i = 0; others && i < format->columns; i++)
        table->chosen[i] &= !label_is_flag(format->names[i]);
}

/* A first column that only rises is taken for time, unless another is named as time. */
static Status choose_measurements(Table *table, Error *error)
{
    const CsvFormat *format = csv_format(table->csv);
    AUTO_FREE CsvTrend *trends = allocate((size_t)format->columns, sizeof *trends, error);
    TRY(trends ? csv_find_trends(table->csv, trends, error) : STATUS_FAILED);
    bool timed = false;
    int count = 0;
    for (int i = 0; i < format->columns; i++) {
        const bool time = format->names && label_is_time(format->names[i]);
        table->chosen[i] =
            (format->numeric[i] || trends[i] == CSV_GROUPED) && trends[i] != CSV_EMPTY && !time;
        timed |= time;
        count += table->chosen[i];
    }
    const bool numbering = format->names && may_number_rows(format->names[0]);
    if (count > 1 && (numbering || !timed) && trends[0] == CSV_RISING)
        table->chosen[0] = false;
    exclude_flags(table);
    return STATUS_OK;
}

static Status choose(Table *table, Error *error)
{
    FilterJob *job = table->job;
    const int columns = csv_format(table->csv)->columns;
    table->chosen = allocate((size_t)columns, sizeof *table->chosen, error);
    if (!table->chosen)
        return STATUS_FAILED;
    TRY(job->columns ? filter_each_name(job->columns, choose_named, table, error)
                     : choose_measurements(table, error));
    for (int i = 0; i < columns; i++) {
        char name[NAME_LIST_NAME];
        table->count += table->chosen[i];
        if (!table->chosen[i])
            name_list_add(&job->passed, column_name(table, i, name));
    }
    if (table->count > MOST_COLUMNS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected up to %d columns to filter, found %d; save it as .npy or HDF5",
                    job->in, MOST_COLUMNS, table->count);
    if (table->count > 0)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: found only time, text or empty columns (%s); name some with --columns",
                job->in, job->passed.text);
}

static Status allocate_buffers(Table *table, Error *error)
{
    table->reach = filter_reach(&table->job->chain);
    table->capacity = 3 * table->reach + min64(HELD_ROWS, HELD_CELLS / table->count + 1);
    const size_t capacity = (size_t)table->capacity;
    table->row_ends = allocate(capacity, sizeof *table->row_ends, error);
    table->columns = allocate((size_t)table->count, sizeof *table->columns, error);
    if (!table->row_ends || !table->columns)
        return STATUS_FAILED;
    for (int c = 0, index = 0; c < table->count; c++, index++) {
        while (!table->chosen[index])
            index++;
        Column *column = &table->columns[c];
        char name[NAME_LIST_NAME];
        *column = (Column){index, table->job->chain};
        filter_set_period_by_name(&column->chain, column_name(table, index, name));
        column->filter = filter_start(&column->chain);
        column->values = allocate(2 * capacity, sizeof(double), error);
        column->places = allocate(capacity, sizeof(Place), error);
        if (!column->values || !column->places)
            return STATUS_FAILED;
        column->results = column->values + capacity;
    }
    return STATUS_OK;
}

/* ---- A header of numbers, such as depths or wavelengths ---- */

/* Whether the default chain would take the column's first cell for a spike. */
static Status starts_with_spike(Table *table, const Column *column, bool *spike, Error *error)
{
    FilterBlock *block = &table->block;
    const Box held = {{0, 0, 0}, {min64(table->held, HEAD_ROWS), 1, 1}};
    FilterChain chain;
    TRY(filter_parse(FILTER_DEFAULT, &chain, error));
    filter_fit(&chain, held);
    Filter filter = filter_start(&chain);
    TRY(filter_block_place(block, &chain, held, held, error));
    memcpy(block->values, column->values, (size_t)box_count(held) * sizeof(double));
    TRY(filter_block(&filter, block, error));
    *spike = block->values[0] != column->values[0];
    return STATUS_OK;
}

/* It is a header if half of its cells look like spikes, or if one does and they rise from left to
 * right. A row with a missing value is data. The header's text stays, and its numbers go. */
static Status skip_numeric_header(Table *table, Error *error)
{
    if (!table->may_hold_header || table->held == 0)
        return STATUS_OK;
    table->may_hold_header = false;
    int spikes = 0;
    bool rises = true;
    for (const Column *column = table->columns; column < table->columns + table->count; column++) {
        if (!isfinite(*column->values) || sentinel_is(*column->values))
            return STATUS_OK;
        bool spike;
        TRY(starts_with_spike(table, column, &spike, error));
        spikes += spike;
        rises &= column == table->columns || *column->values > *column[-1].values;
    }
    if (spikes == 0 || (!rises && 2 * spikes < table->count))
        return STATUS_OK;
    table->job->numbers_as_header = true;
    const size_t rows = (size_t)--table->held;
    memmove(table->row_ends, table->row_ends + 1, rows * sizeof *table->row_ends);
    for (Column *column = table->columns; column < table->columns + table->count; column++) {
        memmove(column->values, column->values + 1, rows * sizeof(double));
        memmove(column->places, column->places + 1, rows * sizeof(Place));
    }
    return STATUS_OK;
}

/* ---- Rows out ---- */

static void drain(Table *table)
{
    fwrite(table->output, 1, table->pending, table->out);
    table->pending = 0;
}

static void put(Table *table, const char *bytes, size_t count)
{
    if (table->pending + count > OUT_BYTES)
        drain(table);
    if (count > OUT_BYTES) {
        fwrite(bytes, 1, count, table->out);
    } else if (count > 0) {
        memcpy(table->output + table->pending, bytes, count);
        table->pending += count;
    }
}

/* A comma before just three digits could be read as marking thousands, so it gets a fourth. */
static void put_number(Table *table, double value, bool quoted)
{
    const CsvFormat *format = csv_format(table->csv);
    const char mark = format->decimal == ',' ? ',' : '.';
    char text[NUMBER_TEXT + 3] = "\"";
    int end = 1 + number_print(value, mark, text + 1);
    if (end > 4 && text[end - 4] == ',' && !memchr(text, 'e', (size_t)end))
        text[end++] = '0';
    quoted |= mark == format->separator;
    text[end] = '"';
    put(table, text + !quoted, (size_t)(quoted ? end + 1 : end - 1));
}

/* Writes the waiting rows before `end`, with the text up to `through`. */
static Status write_rows(Table *table, int64_t end, size_t through, Error *error)
{
    size_t from = 0;
    for (int64_t row = table->done; row < end; row++)
        for (const Column *column = table->columns; column < table->columns + table->count;
             column++) {
            const double value = column->values[row], result = column->results[row];
            if (value == result || (isnan(value) && isnan(result)))
                continue;
            const Place place = column->places[row];
            put(table, table->text + from, place.start - from);
            put_number(table, result, place.end > place.start && table->text[place.start] == '"');
            from = place.end;
        }
    put(table, table->text + from, through - from);
    drain(table);
    if (fflush(table->out) != 0 || ferror(table->out))
        return file_failure(table->job->out, "write", error);
    return STATUS_OK;
}

/* Keeps the rows from `end` on, and a margin before them. */
static void drop_rows(Table *table, int64_t end, size_t through)
{
    const int64_t dropped = max64(0, end - table->reach);
    for (Column *column = table->columns; column < table->columns + table->count; column++) {
        memmove(column->values, column->values + dropped,
                (size_t)(table->held - dropped) * sizeof(double));
        for (int64_t row = end; row < table->held; row++)
            column->places[row - dropped] =
                (Place){column->places[row].start - through, column->places[row].end - through};
    }
    for (int64_t row = end; row < table->held; row++)
        table->row_ends[row - dropped] = table->row_ends[row] - through;
    if (through > 0)
        memmove(table->text, table->text + through, table->length - through);
    table->length -= through;
    table->held -= dropped;
    table->done = end - dropped;
}

static Status filter_column(Table *table, Column *column, int64_t end, bool dry_run, Error *error)
{
    FilterBlock *block = &table->block;
    const Box held = {{0, 0, 0}, {table->held, 1, 1}},
              interior = {{table->done, 0, 0}, {end, 1, 1}};
    TRY(filter_block_place(block, &table->job->chain, held, interior, error));
    const int64_t first = block->box.lo[0];
    memcpy(block->values, column->values + first, (size_t)box_count(block->box) * sizeof(double));
    block->dry_run = dry_run;
    TRY(filter_block(&column->filter, block, error));
    memcpy(column->results + table->done, block->values + table->done - first,
           (size_t)box_count(interior) * sizeof(double));
    return STATUS_OK;
}

static bool is_writing(const Table *table)
{
    return !filter_measuring(&table->columns[0].filter);
}

/* Filters and writes the waiting rows before `end`, and drops them. */
static Status release(Table *table, int64_t end, Error *error)
{
    end = max64(end, table->done);
    for (int c = 0; end > table->done && c < table->count; c++)
        TRY(filter_column(table, &table->columns[c], end, false, error));
    const size_t through = end == table->held  ? table->length
                           : end > table->done ? table->row_ends[end - 1]
                                               : 0;
    if (is_writing(table)) {
        TRY(write_rows(table, end, through, error));
        table->total += end - table->done;
    }
    drop_rows(table, end, through);
    return STATUS_OK;
}

/* A live log should not have to wait for the whole reach, which only a long gap needs. */
static Status release_settled(Table *table, Error *error)
{
    int64_t settled = table->held;
    for (int c = 0; table->held > table->done && c < table->count; c++) {
        TRY(filter_column(table, &table->columns[c], table->held, true, error));
        settled = min64(settled, table->block.settled);
    }
    return release(table, max64(settled, table->held - table->reach), error);
}

/* ---- Rows in ---- */

static Status hold_text(Table *table, CsvText text, Error *error)
{
    if (table->length + text.length > table->text_capacity) {
        const size_t capacity = 2 * (table->length + text.length);
        char *wider = realloc(table->text, capacity);
        if (!wider)
            return FAIL(error, STATUS_FAILED, "out of memory");
        table->text = wider;
        table->text_capacity = capacity;
    }
    memcpy(table->text + table->length, text.bytes, text.length);
    table->length += text.length;
    return STATUS_OK;
}

static Status hold(Table *table, CsvText text, Error *error)
{
    const size_t start = table->length;
    if (is_writing(table))
        TRY(hold_text(table, text, error));
    if (!text.spans || label_is_total(text.bytes + text.spans[0].start))
        return STATUS_OK;
    for (Column *column = table->columns; column < table->columns + table->count; column++) {
        const CsvSpan span = text.spans[column->index];
        TRY(csv_number(table->csv, column->index, &column->values[table->held], error));
        column->places[table->held] = (Place){start + span.start, start + span.end};
    }
    table->row_ends[table->held++] = table->length;
    return STATUS_OK;
}

static Status run_pass(Table *table, Error *error)
{
    const CsvFormat *format = csv_format(table->csv);
    if (is_writing(table)) {
        put(table, UTF8_BOM, format->has_bom ? strlen(UTF8_BOM) : 0);
        put(table, format->preamble, strlen(format->preamble));
    }
    table->held = table->done = 0;
    table->may_hold_header = !format->names;
    for (;;) {
        if (table->held == HEAD_ROWS)
            TRY(skip_numeric_header(table, error));
        if (table->held == table->capacity ||
            (table->length > HELD_BYTES && table->held - table->done > 2 * table->reach)) {
            TRY(skip_numeric_header(table, error));
            TRY(release(table, table->held - table->reach, error));
        }
        if (csv_is_idle(table->csv) && !table->may_hold_header)
            TRY(release_settled(table, error));
        CsvText text;
        TRY(csv_next_text(table->csv, &text, error));
        if (text.length == 0)
            break;
        TRY(hold(table, text, error));
    }
    TRY(skip_numeric_header(table, error));
    return release(table, table->held, error);
}

static void close_table(Table *table)
{
    for (int c = 0; table->columns && c < table->count; c++) {
        free(table->columns[c].values);
        free(table->columns[c].places);
    }
    filter_block_free(&table->block);
    csv_close(table->csv);
    free(table->columns);
    free(table->row_ends);
    free(table->chosen);
    free(table->text);
}

Status filter_csv(FilterJob *job, FILE *out, Error *error)
{
    AUTO(close_table) Table table = {.job = job, .out = out};
    filter_fit(&job->chain, (Box){{0, 0, 0}, {INT64_MAX, 1, 1}});
    TRY(filter_is_global(&job->chain) ? csv_open_rereadable(job->in, &table.csv, error)
                                      : csv_open(job->in, &table.csv, error));
    TRY(choose(&table, error));
    TRY(allocate_buffers(&table, error));
    const CsvPlace start = csv_tell(table.csv);
    while (!is_writing(&table)) {
        TRY(run_pass(&table, error));
        for (int c = 0; c < table.count; c++)
            filter_next_pass(&table.columns[c].filter);
        TRY(csv_seek(table.csv, start, error));
    }
    TRY(run_pass(&table, error));
    for (const Column *column = table.columns; column < table.columns + table.count; column++) {
        char name[NAME_LIST_NAME];
        FilterSummary summary = {column_name(&table, column->index, name), NULL, table.total};
        memcpy(summary.count, column->filter.count, sizeof summary.count);
        summary.warning = filter_find_warning(&column->filter);
        summary.unlike_spikes = filter_unlike_spikes(&column->filter, table.total);
        job->report(job->context, &summary);
    }
    return STATUS_OK;
}
