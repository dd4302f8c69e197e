/* Reads and checks the CSV table of observations that a calibration fits. */
#include "src/tools/calibrate/observations.h"

#include "io/base/text.h"
#include "io/import/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A number written with seven digits may miss a face, or the end, by this share. */
static const double SLACK = 1e-6;

static const char *const COORDINATES[] = {"t", "x", "y", "z"};

/* Columns are -1 where the table has none. */
typedef struct Table {
    Csv *csv;
    const char *path;
    const Config *config;
    int coordinate[4], value[OBSERVABLES], sigma[OBSERVABLES];
    int64_t capacity;
    double token;
    SentinelCounts sentinels;
} Table;

const char *observable_name(const Config *config, int field)
{
    const Model *model = config->model;
    const bool integer = field < model->field_count && field_is_integer(&model->fields[field]);
    return integer || field >= config_field_count(config) ? NULL : config_field_name(config, field);
}

static double upper_face(const Grid *grid, int axis)
{
    return grid->lower[axis] + (double)grid->cells[axis] * grid->spacing[axis];
}

int observation_outside(const Observation *observation, const Grid *grid)
{
    for (int axis = 0; axis < grid->dims; axis++) {
        const double low = grid->lower[axis], high = upper_face(grid, axis);
        const double at = observation->at[axis], slack = SLACK * (high - low);
        if (at < low - slack || at > high + slack)
            return axis;
    }
    return -1;
}

/* ---- Columns ---- */

static bool is_among(int column, const int *columns, int count)
{
    while (count > 0 && columns[count - 1] != column)
        count--;
    return count > 0;
}

static bool is_declared(const Config *config, int field)
{
    return config->typed || field >= config_first_formula(config);
}

/* The name that the deck declares for this column, or NULL. */
static const char *declared_name(const Table *table, int column)
{
    const Config *config = table->config;
    const int constants = config->constants->count;
    for (int i = 0; i < constants + OBSERVABLES; i++) {
        const char *name = i < constants ? config->constants->constant[i].name
                           : is_declared(config, i - constants)
                               ? observable_name(config, i - constants)
                               : NULL;
        if (name && csv_exact_column(table->csv, name) == column)
            return name;
    }
    return NULL;
}

/* Any letter case will do, unless that takes the column of a name that the deck declares. */
static Status find_column(const Table *table, const char *name, int *column, Error *error)
{
    const Config *config = table->config;
    const bool declares =
        config->typed || config->constants->count > 0 || config->output.derived.count > 0;
    if (declares && (*column = csv_exact_column(table->csv, name)) >= 0)
        return STATUS_OK;
    TRY(csv_column(table->csv, name, column, error));
    const char *declared = declared_name(table, *column);
    if (declared)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: no column '%s'; the deck declares '%s' as another name", table->path, name,
                    declared);
    return STATUS_OK;
}

/* A field T must not take the column t. With `exact`, no other letter case will do. */
static int optional_column(const Table *table, const char *name, bool exact)
{
    Error ignored;
    int column = name && exact ? csv_exact_column(table->csv, name) : -1;
    if (!name || (!exact && find_column(table, name, &column, &ignored) != STATUS_OK))
        return -1;
    const bool taken =
        is_among(column, table->coordinate, 4) || is_among(column, table->value, OBSERVABLES);
    return taken ? -1 : column;
}

static Status find_values(Table *table, Error *error)
{
    const Config *config = table->config;
    NameList names = {0};
    bool any = false;
    for (int field = 0; field < OBSERVABLES; field++) {
        const char *name = observable_name(config, field);
        table->value[field] = optional_column(table, name, is_declared(config, field));
        any |= table->value[field] >= 0;
        if (name)
            name_list_add(&names, name);
    }
    if (!any)
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected one column named for a field of %s: %s",
                    table->path, config->model->name, names.text);
    for (int field = 0; field < OBSERVABLES; field++) {
        if (table->value[field] < 0)
            continue;
        char name[128];
        snprintf(name, sizeof name, "sigma_%s", observable_name(config, field));
        const int own = optional_column(table, name, is_declared(config, field));
        table->sigma[field] = own >= 0 ? own : optional_column(table, "sigma", false);
    }
    return STATUS_OK;
}

static Status find_columns(Table *table, Observations *observations, Error *error)
{
    memset(table->coordinate, -1, sizeof table->coordinate);
    memset(table->value, -1, sizeof table->value);
    memset(table->sigma, -1, sizeof table->sigma);
    table->coordinate[0] = optional_column(table, "time", false);
    const bool is_steady = config_is_solved_once(table->config);
    if (is_steady && table->coordinate[0] < 0)
        table->coordinate[0] = optional_column(table, "t", false);
    for (int i = table->coordinate[0] >= 0 || is_steady;
         i < 4 && i <= table->config->setup.grid.dims; i++)
        TRY(find_column(table, COORDINATES[i], &table->coordinate[i], error));
    TRY(find_values(table, error));
    const CsvFormat *format = csv_format(table->csv);
    for (int column = 0; column < format->columns; column++)
        if (!is_among(column, table->coordinate, 4) &&
            !is_among(column, table->value, OBSERVABLES) &&
            !is_among(column, table->sigma, OBSERVABLES) && *format->names[column])
            name_list_add(&observations->unused, format->names[column]);
    return STATUS_OK;
}

/* ---- Rows ---- */

#define REFUSE_ROW(format, ...)                                                                    \
    FAIL(error, STATUS_BAD_INPUT, "%s:%" PRId64 ": " format, table->path, one->line, __VA_ARGS__)

static Status read_place(const Table *table, Observation *one, Error *error)
{
    const Config *config = table->config;
    for (int i = table->coordinate[0] < 0; i < 4 && table->coordinate[i] >= 0; i++) {
        double *number = i ? &one->at[i - 1] : &one->time;
        TRY(csv_number(table->csv, table->coordinate[i], number, error));
        if (!isfinite(*number))
            return REFUSE_ROW("the row has a value, but no finite %s", COORDINATES[i]);
    }
    const double end = config->time.steps < 0 ? config->time.end
                       : config->time.dt > 0  ? (double)config->time.steps * config->time.dt
                                              : INFINITY;
    if (one->time < 0 || one->time > end * (1 + SLACK))
        return REFUSE_ROW("t is %.9g, but the run goes from 0 to %.9g", one->time, end);
    const Grid *grid = &config->setup.grid;
    const int axis = observation_outside(one, grid);
    if (axis >= 0)
        return REFUSE_ROW("%c is %.9g, but the grid goes from %.9g to %.9g", 'x' + axis,
                          one->at[axis], grid->lower[axis], upper_face(grid, axis));
    return STATUS_OK;
}

static Status add(Table *table, Observation *one, Observations *all, Error *error)
{
    TRY(read_place(table, one, error));
    double sigma = 1;
    if (table->sigma[one->field] >= 0)
        TRY(csv_number(table->csv, table->sigma[one->field], &sigma, error));
    /* In double precision, the limit keeps the sums of (value / sigma)^2 finite. */
    const bool wide = table->config->model->wide;
    const double least = wide ? 1e-70 : 1e-38, most = wide ? 1e70 : 1e38;
    if (!(sigma >= least && sigma <= most))
        return REFUSE_ROW("expected a sigma from %s; found %g",
                          wide ? "1e-70 to 1e70" : "1e-38 to 1e38", sigma);
    if (fabs(one->value) > most)
        return REFUSE_ROW(
            "%g is too large for a %s; if it marks missing data, set calibrate.token=%s",
            one->value, wide ? "fit" : "field", text_number(one->value, (char[NUMBER_TEXT]){0}));
    one->weight = 1 / sigma;
    all->has_sigma |= table->sigma[one->field] >= 0;
    sentinel_count(&table->sentinels, &one->value, 1);
    if (all->count == MAX_OBSERVATIONS)
        return REFUSE_ROW("more than %d observations", MAX_OBSERVATIONS);
    if (all->count == table->capacity) {
        table->capacity = max64(256, 2 * table->capacity);
        Observation *larger = realloc(all->at, (size_t)table->capacity * sizeof *larger);
        if (!larger)
            return FAIL(error, STATUS_FAILED, "out of memory");
        all->at = larger;
    }
    all->at[all->count++] = *one;
    return STATUS_OK;
}

static Status read_rows(Table *table, Observations *all, Error *error)
{
    for (;;) {
        CsvRow row;
        TRY(csv_next(table->csv, &row, error));
        if (!row.cells)
            return STATUS_OK;
        for (int field = 0; field < OBSERVABLES; field++) {
            if (table->value[field] < 0 || !*row.cells[table->value[field]])
                continue;
            Observation one = {.line = row.line, .field = field};
            TRY(csv_number(table->csv, table->value[field], &one.value, error));
            if (isfinite(one.value) && !sentinel_matches(one.value, table->token))
                TRY(add(table, &one, all, error));
            else
                all->skipped++;
        }
    }
}

static int by_time(const void *first, const void *second)
{
    const Observation *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->line != b->line ? (a->line < b->line ? -1 : 1) : (int)(a->field - b->field);
}

Status observations_read(const char *path, const Config *config, double token,
                         Observations *observations, Error *error)
{
    Table table = {.path = path, .config = config, .token = token};
    TRY(csv_open(path, &table.csv, error));
    Status status = find_columns(&table, observations, error);
    if (status == STATUS_OK)
        status = read_rows(&table, observations, error);
    csv_close(table.csv);
    observations->sentinel = isinf(token) ? 0 : sentinel_suspect(&table.sentinels);
    if (status == STATUS_OK && observations->count > 0)
        qsort(observations->at, (size_t)observations->count, sizeof(Observation), by_time);
    return status;
}
