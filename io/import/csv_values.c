/* Gives random access to a CSV file's numbers, by an index of row offsets. */
#include "io/import/csv_values.h"

#include "io/import/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The place of every `spacing`-th row is marked, and the spacing doubles when the marks run out.
 * So a halo or a rollback goes back a small part of the file, in constant memory. */
enum { MARKS = 4096, FIRST_SPACING = 16 };

struct CsvValues {
    Csv *csv;
    const char *path;
    int column; /* the first that is read */
    CsvExtent extent;
    bool skips_labels;
    int64_t current; /* the row last read */
    int64_t spacing;
    CsvPlace marks[MARKS];
};

static void mark_row(CsvValues *values, int64_t row)
{
    if (row == values->spacing * MARKS) {
        for (size_t i = 0; i < MARKS / 2; i++)
            values->marks[i] = values->marks[2 * i];
        values->spacing *= 2;
    }
    if (row % values->spacing == 0)
        values->marks[row / values->spacing] = csv_tell(values->csv);
}

/* What the rows so far say about labels. */
typedef struct Labels {
    bool corner;   /* the first cell is empty */
    bool across;   /* the first row counts from 0, after any such corner */
    bool repeated; /* so does the second, which makes both data */
    bool down;     /* the first column counts from 0, below any such corner */
} Labels;

static void note_cell(Labels *labels, int64_t row, int column, double number)
{
    if (row == 0 && column == 0 && isnan(number)) {
        labels->corner = true;
        return;
    }
    if (row < 2)
        *(row ? &labels->repeated : &labels->across) &= number == column - labels->corner;
    if (column == 0)
        labels->down &= number == (double)(row - labels->corner);
}

/* Without an empty corner, two numbers are too few to be recognised as labels. */
static void decide_labels(CsvExtent *extent, Labels labels)
{
    if (extent->width < 2 || extent->rows < 2)
        return;
    if (labels.corner) {
        extent->label_row = extent->label_column = labels.across && labels.down;
    } else {
        extent->label_row = labels.across && !labels.repeated && extent->width > 2;
        extent->label_column = labels.down && !extent->label_row && extent->rows > 2;
    }
}

static Status scan_file(CsvValues *values, Error *error)
{
    CsvExtent *extent = &values->extent;
    values->spacing = extent->width > 1 ? 1 : FIRST_SPACING;
    values->current = INT64_MAX;
    Labels labels = {false, true, true, true};
    for (;; extent->rows++) {
        mark_row(values, extent->rows);
        CsvRow row;
        TRY(csv_next(values->csv, &row, error));
        if (!row.cells)
            break;
        for (int i = 0; i < extent->width; i++) {
            /* Other cells are only checked here, and converted when they are read. */
            const bool may_be_label = extent->width > 1 && (extent->rows < 2 || i == 0);
            double number;
            TRY(csv_number(values->csv, values->column + i, may_be_label ? &number : NULL, error));
            if (may_be_label)
                note_cell(&labels, extent->rows, i, number);
        }
        extent->first_line = extent->rows ? extent->first_line : row.line;
        extent->last_line = row.line;
    }
    decide_labels(extent, labels);
    return STATUS_OK;
}

Status csv_values_open(const char *path, const char *column, CsvValues **values, Error *error)
{
    CsvValues *opened = *values = allocate(1, sizeof *opened, error);
    if (!opened)
        return STATUS_FAILED;
    opened->path = path;
    TRY(csv_open(path, &opened->csv, error));
    const CsvFormat *format = csv_format(opened->csv);
    const bool named =
        column || (format->columns > 1 && format->names && !format->names_in_comment);
    if (named)
        TRY(csv_column(opened->csv, column, &opened->column, error));
    opened->extent.width = named ? 1 : format->columns;
    return scan_file(opened, error);
}

void csv_values_close(CsvValues *values)
{
    if (!values)
        return;
    csv_close(values->csv);
    free(values);
}

CsvExtent csv_values_extent(const CsvValues *values)
{
    return values->extent;
}

void csv_values_skip_labels(CsvValues *values)
{
    values->skips_labels = true;
}

static Status go_to_row(CsvValues *values, int64_t wanted, Error *error)
{
    const int64_t mark = wanted / values->spacing, marked = mark * values->spacing;
    int64_t current = values->current;
    values->current = INT64_MAX; /* unknown, should anything below fail */
    if (current > wanted || current < marked - values->spacing) {
        TRY(csv_seek(values->csv, values->marks[mark], error));
        current = marked - 1;
    }
    for (CsvRow row; current < wanted; current++) {
        TRY(csv_next(values->csv, &row, error));
        if (!row.cells)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%" PRId64 ": the file has become shorter since it was opened",
                        values->path, row.line);
    }
    values->current = wanted;
    return STATUS_OK;
}

Status csv_values_read(CsvValues *values, int64_t first, int64_t count, double *numbers, int64_t at,
                       Error *error)
{
    const int above = values->skips_labels && values->extent.label_row;
    const int left = values->skips_labels && values->extent.label_column;
    const int64_t width = values->extent.width - left;
    for (int64_t done = 0, row = first / width, cell = first % width; done < count; row++) {
        TRY(go_to_row(values, above + row, error));
        for (; cell < width && done < count; cell++) {
            double number;
            TRY(csv_number(values->csv, values->column + left + (int)cell, &number, error));
            numbers[at + done++] = number;
        }
        cell = 0;
    }
    return STATUS_OK;
}
