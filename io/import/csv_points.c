/* Places the rows of a CSV file on a grid by their coordinate columns.
 *
 * The points must form a lattice: each combination of the x, y and z that occur has one row in
 * each frame. A column of times orders the frames. Without one, a point's first row is in the
 * first frame, its second in the second, and so on. */
#include "io/import/csv_points.h"

#include "io/base/name_list.h"
#include "io/import/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct Table {
    const char *path;
    const Grid *grid;
    Csv *csv;
    CsvPlace start;
    int64_t rows;
    int value, column[AXIS_KINDS]; /* for the grid's axes and for time; -1 if there is none */
    ArrayAxis axis[AXIS_KINDS];
    int64_t capacity[AXIS_KINDS]; /* in axis.at */
    int64_t centred;              /* the rows that lie on the centre of a cell */
    bool in_order;                /* whether all do, x fastest, and time never goes back */
    bool timed;
} Table;

/* ---- The columns ---- */

/* A column T is more likely to be a temperature than the time. */
static int find_column(const Table *table, int kind)
{
    const CsvFormat *format = csv_format(table->csv);
    Error absent;
    int column;
    for (const char *const *name = axis_aliases(kind); *name; name++)
        if (csv_column(table->csv, *name, &column, &absent) == STATUS_OK &&
            column != table->value &&
            (kind != AXIS_TIME || (format->numeric[column] &&
                                   (strcmp(*name, "t") != 0 || *format->names[column] != 'T'))))
            return column;
    int found = 0;
    for (int i = 0; kind != AXIS_TIME && i < format->columns; i++)
        if (i != table->value && format->numeric[i] &&
            axis_kind_of_heading(format->names[i]) == kind) {
            column = i;
            found++;
        }
    return found == 1 ? column : -1;
}

/* Each long axis of the grid takes the column of its kind. If some have none, as many columns of
 * any kinds will do, such as x and z for a section. Returns how many axes are left without. */
static int choose_columns(Table *table, bool *renamed)
{
    int found[3], count = 0, needed = 0, lacking = 0;
    for (int d = 0; d < 3; d++) {
        const int column = find_column(table, d);
        const bool is_long = table->grid->cells[d] > 1;
        if (column >= 0)
            found[count++] = column;
        table->column[d] = is_long ? column : -1;
        needed += is_long;
        lacking += is_long && column < 0;
    }
    *renamed = lacking > 0 && count == needed;
    for (int d = 0, next = 0; *renamed && d < 3; d++)
        table->column[d] = table->grid->cells[d] > 1 && next < count ? found[next++] : -1;
    table->column[AXIS_TIME] = find_column(table, AXIS_TIME);
    for (int d = 0; d < AXIS_KINDS; d++) {
        const int column = table->column[d];
        table->axis[d] = (ArrayAxis){column < 0, d};
        if (column >= 0)
            snprintf(table->axis[d].name, AXIS_NAME, "%s", csv_format(table->csv)->names[column]);
    }
    return *renamed ? 0 : lacking;
}

typedef struct Point {
    int64_t line;
    double at[AXIS_KINDS]; /* NaN where the cell holds no finite number */
} Point;

static Status next_point(Table *table, Point *point, Error *error)
{
    CsvRow row;
    TRY(csv_next(table->csv, &row, error));
    if (!row.cells)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the file has become shorter since it was opened",
                    table->path);
    *point = (Point){row.line};
    for (int d = 0; d < AXIS_KINDS; d++)
        if (table->column[d] >= 0 &&
            (csv_number(table->csv, table->column[d], &point->at[d], error) ||
             !isfinite(point->at[d])))
            point->at[d] = NAN;
    return STATUS_OK;
}

/* ---- The lattice ---- */

/* Compares the rows with the grid, in constant memory. */
static Status compare_with_grid(Table *table, Error *error)
{
    const Box grid = grid_box(table->grid);
    double time = -INFINITY;
    table->in_order = true;
    for (int64_t row = 0; row < table->rows; row++) {
        Point point;
        TRY(next_point(table, &point, error));
        const Box expected = box_run(grid, row % max64(1, box_count(grid)), 1);
        bool centred = true;
        for (int d = 0; d < 3; d++) {
            if (table->column[d] < 0)
                continue;
            const int64_t cell = fit_cell_at(table->grid, d, point.at[d]);
            centred &= cell >= 0;
            table->in_order &= cell == expected.lo[d];
        }
        table->centred += centred;
        table->in_order &= !(point.at[AXIS_TIME] < time);
        time = point.at[AXIS_TIME];
    }
    return STATUS_OK;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts, and keeps the least of any coordinates that differ only by rounding. */
static void keep_distinct(ArrayAxis *axis)
{
    qsort(axis->at, (size_t)axis->length, sizeof *axis->at, compare);
    const double rounding = 1e-14 * fmax(fabs(axis->at[0]), fabs(axis->at[axis->length - 1]));
    int64_t kept = 1;
    for (int64_t i = 1; i < axis->length; i++)
        if (axis->at[i] - axis->at[kept - 1] > rounding)
            axis->at[kept++] = axis->at[i];
    axis->length = kept;
}

static Status add_coordinate(ArrayAxis *axis, int64_t *capacity, double x, Error *error)
{
    if (axis->length == *capacity) {
        if (axis->at)
            keep_distinct(axis);
        *capacity = 2 * axis->length + 1024;
        double *grown = realloc(axis->at, (size_t)*capacity * sizeof *grown);
        if (!grown)
            return FAIL(error, STATUS_FAILED, "out of memory");
        axis->at = grown;
    }
    axis->at[axis->length++] = x;
    return STATUS_OK;
}

/* Lists the coordinates that occur. With `on_grid` they are the grid's, and only times are new. */
static Status find_lattice(Table *table, bool on_grid, Error *error)
{
    table->timed = table->column[AXIS_TIME] >= 0;
    TRY(csv_seek(table->csv, table->start, error));
    for (int64_t row = 0; (!on_grid || table->timed) && row < table->rows; row++) {
        Point point;
        TRY(next_point(table, &point, error));
        table->timed &= !isnan(point.at[AXIS_TIME]);
        for (int d = on_grid ? AXIS_TIME : 0; d < (table->timed ? AXIS_KINDS : 3); d++) {
            if (isnan(point.at[d]))
                return FAIL(error, STATUS_BAD_INPUT,
                            "%s:%" PRId64 ": expected a finite number in the column %s",
                            table->path, point.line, table->axis[d].name);
            if (table->column[d] >= 0)
                TRY(add_coordinate(&table->axis[d], &table->capacity[d], point.at[d], error));
        }
    }
    for (int d = 0; d < AXIS_KINDS; d++) {
        ArrayAxis *axis = &table->axis[d];
        if (axis->at) {
            keep_distinct(axis);
        } else if (d < 3 && table->column[d] >= 0) {
            axis->length = table->grid->cells[d];
            axis->first = grid_centre(table->grid, d, 0);
            axis->step = table->grid->spacing[d];
        }
    }
    return STATUS_OK;
}

/* ---- Coordinates under unknown names ---- */

/* Lists a column's distinct values in the table's x. It leaves none if they are plainly more than
 * `most`, or are not all numbers. */
static Status list_values(Table *table, int64_t most, Error *error)
{
    ArrayAxis *axis = &table->axis[0];
    axis->length = 0;
    TRY(csv_seek(table->csv, table->start, error));
    for (int64_t row = 0; row < table->rows; row++) {
        Point point;
        TRY(next_point(table, &point, error));
        if (isnan(point.at[0]) || axis->length > 2 * most + 1024) {
            axis->length = 0;
            return STATUS_OK;
        }
        TRY(add_coordinate(axis, &table->capacity[0], point.at[0], error));
    }
    keep_distinct(axis);
    return STATUS_OK;
}

/* Whether the column goes through the listed values from low to high, `stride` rows on each. */
static Status check_rise(Table *table, int64_t stride, bool *rises, Error *error)
{
    const ArrayAxis *axis = &table->axis[0];
    TRY(csv_seek(table->csv, table->start, error));
    *rises = true;
    for (int64_t row = 0; *rises && row < table->rows; row++) {
        Point point;
        TRY(next_point(table, &point, error));
        *rises = axis_find(axis, point.at[0]) == row / stride % axis->length;
    }
    return STATUS_OK;
}

/* A column looks like an axis if it has as many distinct values as that has cells; in 1-D they must
 * be evenly spaced too. Warns if there are enough such columns for the grid, but along some
 * axis none of them rises. Each column costs a reading of the file, so only the first are tried. */
static Status warn_of_order(Table *table, bool interpolate, Fit *fit, Error *error)
{
    enum { MOST_TRIED = 8 };
    const CsvFormat *format = csv_format(table->csv);
    const int64_t *cells = table->grid->cells;
    const int dims = (cells[0] > 1) + (cells[1] > 1) + (cells[2] > 1);
    const int64_t *n = interpolate ? (int64_t[]){table->rows, 1, 1} : cells;
    const int64_t stride[] = {1, n[0], n[0] * n[1]};
    bool rises[] = {n[0] == 1, n[1] == 1, n[2] == 1};
    NameList names = {0};
    int alike = 0;
    for (int i = 0; i < format->columns && i < MOST_TRIED; i++) {
        if (i == table->value || i == table->column[AXIS_TIME] || !format->numeric[i])
            continue;
        table->column[0] = i;
        TRY(list_values(table, max64(n[0], max64(n[1], n[2])), error));
        const int64_t length = table->axis[0].length;
        if (length < 3 - (dims > 1) || (length != n[0] && length != n[1] && length != n[2]) ||
            (dims == 1 && !axis_is_even(&table->axis[0])))
            continue;
        alike++;
        name_list_add(&names, format->names[i]);
        for (int d = 0; d < 3; d++)
            if (!rises[d] && length == n[d])
                TRY(check_rise(table, stride[d], &rises[d], error));
        if (rises[0] && rises[1] && rises[2])
            return STATUS_OK;
    }
    if (alike >= max64(dims, 1))
        fit_warn(fit,
                 "the rows are taken in order, x fastest and from low to high, but other columns "
                 "(%s) look like coordinates in another order. To place the rows by them, name "
                 "them x, y or z",
                 names.text);
    return STATUS_OK;
}

/* ---- The values ---- */

/* A point of the lattice, or with a column of times a point in one frame. */
typedef struct Slot {
    int64_t rows, line; /* how many it has had, and the latest */
} Slot;

static NameList slot_text(const Table *table, int64_t slot)
{
    NameList list = {0};
    for (int d = 0; d < (table->timed ? AXIS_KINDS : 3); slot /= table->axis[d++].length) {
        const ArrayAxis *axis = &table->axis[d];
        char text[AXIS_NAME + 32];
        snprintf(text, sizeof text, "%.50s = %.9g", axis->name,
                 axis_coordinate(axis, slot % axis->length));
        if (table->column[d] >= 0)
            name_list_add(&list, text);
    }
    return list;
}

/* As a double, since scattered points make a lattice too large for an integer. */
static double slot_of(const Table *table, const Point *point)
{
    double slot = 0;
    for (int d = table->timed ? AXIS_TIME : 2; d >= 0; d--) {
        const ArrayAxis *axis = &table->axis[d];
        slot = slot * (double)axis->length + (double)axis_find(axis, point->at[d] + axis->step / 2);
    }
    return slot;
}

/* `values` takes `each` rows for each of `count` slots. */
static Status fill_slots(Table *table, int64_t count, int64_t each, double *values, Error *error)
{
    AUTO_FREE Slot *slots = allocate((size_t)count, sizeof *slots, error);
    if (!slots)
        return STATUS_FAILED;
    TRY(csv_seek(table->csv, table->start, error));
    for (int64_t row = 0; row < table->rows; row++) {
        Point point;
        TRY(next_point(table, &point, error));
        const double place = slot_of(table, &point);
        if (place >= (double)count)
            continue;
        const int64_t index = (int64_t)place;
        Slot *slot = &slots[index];
        if (slot->rows == each)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%" PRId64 ": one row too many for %s, which is also on line %" PRId64,
                        table->path, point.line, slot_text(table, index).text, slot->line);
        TRY(csv_number(table->csv, table->value, &values[slot->rows * count + index], error));
        *slot = (Slot){slot->rows + 1, point.line};
    }
    for (int64_t index = 0; index < count; index++)
        if (slots[index].rows < each)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: %s for %s; each point of a grid needs one%s, with an empty value if "
                        "that is missing",
                        table->path, slots[index].rows ? "too few rows" : "no row",
                        slot_text(table, index).text, each > 1 ? " in each frame" : "");
    return STATUS_OK;
}

static Status gather(Table *table, double **values, Error *error)
{
    ArrayAxis *time = &table->axis[AXIS_TIME];
    const double rows = (double)table->rows;
    const double points = (double)table->axis[0].length * (double)table->axis[1].length *
                          (double)table->axis[2].length;
    const int64_t frames = max64(1, llround(rows / points));
    /* Otherwise the times do not label frames, but perhaps single readings. */
    table->timed &= frames > 1 && time->length == frames;
    if (!table->timed) {
        free(time->at);
        *time = (ArrayAxis){frames, AXIS_TIME};
    }
    /* If there are more slots than rows, one of the first is empty. */
    const int64_t each = table->timed ? 1 : frames;
    const int64_t count = (int64_t)fmin(table->timed ? points * (double)frames : points, rows + 1);
    *values = allocate((size_t)(count * each), sizeof **values, error);
    return *values ? fill_slots(table, count, each, *values, error) : STATUS_FAILED;
}

/* Whether a lattice that is not the grid's own could be the grid in other units. Any column of
 * distinct numbers is a lattice in 1-D, so there it must be evenly spaced as well. */
static Status check_like_grid(const Table *table, Error *error)
{
    for (int d = 0; d < 3; d++) {
        const ArrayAxis *axis = &table->axis[d];
        const int64_t cells = table->grid->cells[d];
        if (axis->length != cells)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: expected %" PRId64
                        " values of %s, as the grid has cells, found %" PRId64
                        "; for another resolution, add interpolate: true",
                        table->path, cells, axis->name, axis->length);
        if (cells > 1 && cells == box_count(grid_box(table->grid)) &&
            table->centred < table->rows && !axis_is_even(axis))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: its %s is unevenly spaced; to place the values by it, add "
                        "interpolate: true",
                        table->path, axis->name);
    }
    return STATUS_OK;
}

static Status place_rows(Table *table, bool interpolate, CsvPoints *points, Error *error)
{
    const bool on_grid = !interpolate && table->centred == table->rows && !table->grid->edges;
    TRY(find_lattice(table, on_grid, error));
    double *values = NULL;
    if (gather(table, &values, error) || (!interpolate && check_like_grid(table, error))) {
        free(values);
        return error->status;
    }
    *points = (CsvPoints){{AXIS_KINDS}, values};
    for (int d = 0; d < AXIS_KINDS; d++) {
        points->axes.axis[AXIS_TIME - d] = table->axis[d];
        table->axis[d].at = NULL;
    }
    return STATUS_OK;
}

static Status read_table(Table *table, const FieldSpec *spec, bool fits, CsvPoints *points,
                         Fit *fit, Error *error)
{
    TRY(csv_open(table->path, &table->csv, error));
    TRY(csv_column(table->csv, spec->column, &table->value, error));
    table->start = csv_tell(table->csv);
    bool renamed;
    const int lacking = choose_columns(table, &renamed);
    const int axes = (table->column[0] >= 0) + (table->column[1] >= 0) + (table->column[2] >= 0);
    if (lacking > 0 && axes > 0)
        fit_warn(fit,
                 "it has columns for only %d of the grid's axes, so they are not used and "
                 "the rows are taken in order, x fastest",
                 axes);
    if (axes == 0 && fits)
        return warn_of_order(table, spec->interpolate, fit, error);
    if (lacking > 0 || axes == 0)
        return STATUS_OK;
    if (spec->interpolate)
        return place_rows(table, true, points, error);
    TRY(compare_with_grid(table, error));
    /* A lone column such as `depth` that has nothing to do with the grid is just more data. */
    const bool unrelated = 2 * table->centred <= table->rows;
    if ((table->in_order && fits) || (unrelated && renamed && axes == 1))
        return STATUS_OK;
    const Status status = place_rows(table, false, points, error);
    if (status != STATUS_BAD_INPUT || !fits || !unrelated)
        return status;
    fit_warn(
        fit,
        "its coordinates do not match the grid, so the rows are taken in order, x fastest (%s)",
        error->message);
    return STATUS_OK;
}

Status csv_points_read(const FieldSpec *spec, const Grid *grid, int64_t rows, bool fits,
                       CsvPoints *points, Fit *fit, Error *error)
{
    Table table = {spec->file, grid, .rows = rows};
    const Status status = read_table(&table, spec, fits, points, fit, error);
    for (int d = 0; d < AXIS_KINDS; d++)
        free(table.axis[d].at);
    csv_close(table.csv);
    return status;
}
