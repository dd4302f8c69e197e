/* Plots the columns of a run's history against time, and marks its faults and recoveries. */
#include "io/base/json.h"
#include "io/base/quote.h"
#include "io/base/text.h"
#include "io/import/csv.h"
#include "src/output/names.h"
#include "src/tools/plot/subject.h"

#include <stdlib.h>

/* An event knows its step, and its time follows from the rows on either side. */
typedef struct Incident {
    double step;
    MarkKind kind;
    char cause[32];
} Incident;

typedef struct Timeline {
    Incident *incident; /* in the order of their steps */
    int count, marked;
    Vertex before, latest; /* the step and time of the last two rows */
    int64_t rows;
} Timeline;

static const char *const EVENT_NAMES[MARK_KINDS] = {"fault", "relaunch", "recovery"};

static void timeline_free(Timeline *timeline)
{
    free(timeline->incident);
}

static int by_step(const void *a, const void *b)
{
    const double first = ((const Incident *)a)->step, second = ((const Incident *)b)->step;
    return (first > second) - (first < second);
}

/* A line that is not whole yet is no event. */
static Status read_events(const char *folder, Timeline *timeline, Error *error)
{
    AUTO_STREAM FILE *stream = fopen(path_of("%s/" EVENTS_NAME, folder).text, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (stream && getline(&line, &capacity, stream) > 0) {
        json_t *event = json_parse(line);
        const int kind = text_position(json_text_at(event, "event", ""), EVENT_NAMES, MARK_KINDS);
        Incident incident = {json_number_at(event, "step", -1), (MarkKind)kind};
        snprintf(incident.cause, sizeof incident.cause, "%s", json_text_at(event, "kind", ""));
        json_decref(event);
        if (kind < 0 || incident.step < 0)
            continue;
        Incident *more = reallocarray(timeline->incident, timeline->count + 1U, sizeof *more);
        if (!more)
            return FAIL(error, STATUS_FAILED, "out of memory");
        timeline->incident = more;
        more[timeline->count++] = incident;
    }
    if (timeline->count > 0)
        qsort(timeline->incident, (size_t)timeline->count, sizeof(Incident), by_step);
    return STATUS_OK;
}

static Status add_mark(Chart *chart, const Incident *incident, double time, Error *error)
{
    ChartMark *more = reallocarray(chart->mark, chart->marks + 1U, sizeof *more);
    if (!more)
        return FAIL(error, STATUS_FAILED, "out of memory");
    chart->mark = more;
    more[chart->marks++] = (ChartMark){time, incident->kind};
    char *text = chart->mark_text[incident->kind];
    if (!*text)
        chart_text(text, "%s", EVENT_NAMES[incident->kind]);
    if (incident->kind == MARK_FAULT && !strstr(text, incident->cause))
        chart_text(text, "%s%s %s", text, strchr(text, ':') ? "," : ":", incident->cause);
    return STATUS_OK;
}

/* Marks the events up to `step`, on the line through the last two rows. */
static Status mark_until(Plot *plot, Timeline *timeline, double step, Error *error)
{
    const Vertex a = timeline->before, b = timeline->latest;
    const double dt = timeline->rows > 1 && b.x > a.x ? (b.y - a.y) / (b.x - a.x) : 0;
    for (; timeline->marked < timeline->count; timeline->marked++) {
        const Incident *incident = &timeline->incident[timeline->marked];
        const double time = b.y + dt * (incident->step - b.x);
        if (incident->step > step)
            break;
        /* One from before the first row belongs to a history that is gone. */
        if (range_holds(plot->choices->time, time) && (timeline->rows > 1 || incident->step >= b.x))
            TRY(add_mark(plot->chart, incident, time, error));
    }
    return STATUS_OK;
}

static void close_csv(Csv *const *csv)
{
    csv_close(*csv);
}

typedef struct Columns {
    int step, time, count;
    int shown[MOST_PANELS];
    Curve *curve[MOST_PANELS];
} Columns;

static Status choose_columns(Plot *plot, const Csv *csv, Columns *columns, Error *error)
{
    const CsvFormat *format = csv_format(csv);
    TRY(csv_column(csv, "step", &columns->step, error));
    TRY(csv_column(csv, "time", &columns->time, error));
    for (int column = 0; column < format->columns; column++) {
        const char *name = csv_plain(format->names[column]);
        const bool is_clock = column == columns->step || column == columns->time;
        int order;
        /* Some models have no other columns, and then the steps are all there is to show. */
        if (!plot_wants(plot, name, &order) || (is_clock && !plot->choices->columns &&
                                                (format->columns > 2 || column == columns->time)))
            continue;
        Curve *curve;
        TRY(plot_curve(plot, name, "t", order, &curve, error));
        for (int i = 0; i < columns->count; i++)
            if (columns->curve[i] == curve)
                return FAIL(error, STATUS_BAD_INPUT, "%s: has two columns called '%.80s'",
                            plot->run.file.text, name);
        columns->shown[columns->count] = column;
        columns->curve[columns->count++] = curve;
    }
    return STATUS_OK;
}

/* Whether it does not have its heading and a whole row yet. */
static bool is_just_begun(const char *path)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    int lines = 0;
    for (int c; stream && lines < 2 && (c = getc(stream)) != EOF;)
        lines += c == '\n' || c == '\r';
    return stream && lines < 2;
}

static Status read_rows(Plot *plot, const char *path, Timeline *timeline, Error *error)
{
    if (is_just_begun(path))
        return STATUS_OK;
    AUTO(close_csv) Csv *csv = NULL;
    Columns columns = {0};
    TRY(csv_open_growing(path, &csv, error));
    TRY(choose_columns(plot, csv, &columns, error));
    for (CsvRow row;;) {
        TRY(csv_next(csv, &row, error));
        if (!row.cells)
            return STATUS_OK;
        Vertex now;
        TRY(csv_number(csv, columns.step, &now.x, error));
        TRY(csv_number(csv, columns.time, &now.y, error));
        timeline->before = timeline->latest;
        timeline->latest = now;
        timeline->rows++;
        TRY(mark_until(plot, timeline, now.x, error));
        for (int i = 0; i < columns.count && range_holds(plot->choices->time, now.y); i++) {
            double value;
            TRY(csv_number(csv, columns.shown[i], &value, error));
            TRY(curve_add(columns.curve[i], now.y, value, error));
        }
    }
}

Status plot_history(Plot *plot, Error *error)
{
    const char *folder = plot->run.folder.text, *file = plot->run.file.text;
    AUTO(timeline_free) Timeline timeline = {0};
    AUTO(numbers_free) Numbers earlier = {0};
    /* The folder's events and earlier columns have nothing to do with a copy of another history. */
    if (strcmp(basename(file), HISTORY_NAME) == 0) {
        TRY(read_events(folder, &timeline, error));
        TRY(series_list(folder, SERIES_OLD_HISTORY, &earlier, error));
    }
    for (int64_t i = 0; i < earlier.count; i++)
        TRY(read_rows(plot, series_path(folder, SERIES_OLD_HISTORY, earlier.number[i]).text,
                      &timeline, error));
    TRY(read_rows(plot, file, &timeline, error));
    return timeline.rows > 0 ? mark_until(plot, &timeline, INFINITY, error) : STATUS_OK;
}
