/* Finds the columns of a time table, and reads and checks its rows. */
#include "io/import/time_table.h"

#include "io/base/format.h"
#include "io/import/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct Source {
    const char *path;
    Csv *csv;
    int time, value; /* columns */
} Source;

static void source_close(Source *source)
{
    csv_close(source->csv);
}

/* A column T is never the time, since it is more likely to be a temperature. */
static Status find_columns(Source *source, const char *column, const char *name, Error *error)
{
    const Csv *csv = source->csv;
    source->time = csv_exact_column(csv, "t");
    if (source->time < 0 && csv_column(csv, "time", &source->time, error) != STATUS_OK)
        return error_context(error, "a table has its times in a column t or time");
    source->value = csv_exact_column(csv, column ? column : name);
    if (source->value < 0 && !column && csv_format(csv)->columns == 2)
        source->value = 1 - source->time;
    if (source->value < 0)
        TRY(csv_column(csv, column, &source->value, error));
    if (source->value == source->time)
        return FAIL(error, STATUS_BAD_INPUT, "%s: no column '%s' besides that of the times",
                    source->path, column ? column : name);
    return STATUS_OK;
}

static Status add_row(const Source *source, int64_t line, TimeTable *table, Error *error)
{
    struct TableRow row;
    TRY(csv_number(source->csv, source->value, &row.value, error));
    if (isnan(row.value))
        return STATUS_OK;
    TRY(csv_number(source->csv, source->time, &row.time, error));
    if (!isfinite(row.time) || !isfinite(row.value))
        return FAIL(error, STATUS_BAD_INPUT, "%s:%" PRId64 ": expected a finite %s", source->path,
                    line, isfinite(row.time) ? "value" : "time");
    if (table->rows > 0 && row.time <= table->row[table->rows - 1].time)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%" PRId64 ": the times must rise, but %.15g follows %.15g", source->path,
                    line, row.time, table->row[table->rows - 1].time);
    if ((table->rows & (table->rows - 1)) == 0) { /* it is full at each power of two */
        struct TableRow *grown = realloc(table->row, (size_t)(2 * table->rows + 1) * sizeof row);
        if (!grown)
            return FAIL(error, STATUS_FAILED, "%s: out of memory", source->path);
        table->row = grown;
    }
    table->row[table->rows++] = row;
    return STATUS_OK;
}

Status time_table_read(const char *path, const char *column, const char *name, TimeTable *table,
                       Error *error)
{
    *table = (TimeTable){0};
    Format format;
    TRY(format_find(path, &format, error));
    if (format != FORMAT_CSV)
        return FAIL(error, STATUS_BAD_INPUT, "%s: a table is a CSV file, and this is not one",
                    path);
    AUTO(source_close) Source source = {path};
    TRY(csv_open(path, &source.csv, error));
    TRY(find_columns(&source, column, name, error));
    for (;;) {
        CsvRow row;
        TRY(csv_next(source.csv, &row, error));
        if (!row.cells)
            break;
        TRY(add_row(&source, row.line, table, error));
    }
    if (table->rows == 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: no row has a value in column %d", path,
                    source.value + 1);
    return STATUS_OK;
}
