/* Chooses columns and times, and adds curves and images for the readers of the subjects. */
#include "src/tools/plot/subject.h"

#include "kernels/base/box.h"

/* ---- --columns ---- */

/* Gives the name that `*rest` starts with, and moves on; to NULL after the last. */
static Path next_name(const char **rest)
{
    const char *start = *rest + strspn(*rest, " "), *comma = strchr(start, ',');
    int length = (int)strcspn(start, ",");
    while (length > 0 && start[length - 1] == ' ')
        length--;
    *rest = comma ? comma + 1 : NULL;
    return path_of("%.*s", length, start);
}

bool plot_wants(Plot *plot, const char *name, int *order)
{
    if (!*plot->offered.text)
        plot->offering_run = plot->run.index;
    const Path listed = path_of(", %s, ", plot->offered.text);
    if (plot->offering_run == plot->run.index && !strstr(listed.text, path_of(", %s, ", name).text))
        name_list_add(&plot->offered, name);
    const char *rest = plot->choices->columns;
    bool wanted = !rest;
    *order = 0;
    for (int i = 0; rest && i < MOST_PANELS; i++)
        if (strcmp(next_name(&rest).text, name) == 0) {
            *order = wanted ? *order : i;
            wanted = plot->found[i] = true;
        }
    return wanted;
}

Status plot_check_columns(const Plot *plot, const char *noun, Error *error)
{
    const char *rest = plot->choices->columns;
    for (int i = 0; rest; i++) {
        if (i == MOST_PANELS)
            return FAIL(error, STATUS_BAD_INPUT, "--columns takes at most %d names", MOST_PANELS);
        const Path name = next_name(&rest);
        if (!plot->found[i] && *plot->offered.text)
            return FAIL(error, STATUS_BAD_INPUT, "%s: has no %s '%.80s', only %s",
                        plot->choices->source, noun, name.text, plot->offered.text);
    }
    return STATUS_OK;
}

/* ---- Curves ---- */

static Status add_curve(Plot *plot, const char *title, const char *across, int order, int id,
                        Curve **curve, Error *error)
{
    Panel *panel;
    TRY(chart_panel(plot->chart, title, &panel, error));
    chart_text(panel->across, "%s", across);
    panel->order = order;
    TRY(chart_curve(plot->chart, panel, id, curve, error));
    (*curve)->pen = plot->run.pen;
    (*curve)->runs_away = plot->run.unstable;
    return STATUS_OK;
}

Status plot_curve(Plot *plot, const char *title, const char *across, int order, Curve **curve,
                  Error *error)
{
    return add_curve(plot, title, across, order, plot->run.index, curve, error);
}

int64_t plot_window(const Plot *plot, const double *times, int64_t count, int64_t *first)
{
    for (*first = 0; *first < count && !(times[*first] >= plot->choices->time.low);)
        ++*first;
    while (count > *first && !(times[count - 1] <= plot->choices->time.high))
        count--;
    return count - *first;
}

static Pen pen_of_time(int index, int count)
{
    return (Pen){count > 1 ? chart_rising_colour(1 - index / (count - 1.0))
                           : chart_distinct_colour(0)};
}

int plot_choose_times(Plot *plot, const double *times, int64_t count, int64_t chosen[MOST_TIMES])
{
    int64_t first;
    const int64_t within = plot_window(plot, times, count, &first);
    const int shown = (int)min64(within, plot->is_sweep ? 1 : MOST_TIMES);
    for (int i = 0; i < shown; i++) {
        chosen[i] = first + (shown > 1 ? (within - 1) * i / (shown - 1) : within - 1);
        const Pen pen = pen_of_time(i, shown);
        if (!plot->is_sweep)
            chart_add_key(plot->chart, path_of("t = %.6g", times[chosen[i]]).text, &pen);
    }
    return shown;
}

Status plot_curve_at(Plot *plot, const char *title, const char *across, int order, int index,
                     int count, Curve **curve, Error *error)
{
    if (plot->is_sweep)
        return plot_curve(plot, title, across, order, curve, error);
    TRY(add_curve(plot, title, across, order, index, curve, error));
    (*curve)->pen = pen_of_time(index, count);
    return STATUS_OK;
}

/* ---- Images ---- */

Status plot_image(Plot *plot, const char *title, int order, int64_t columns, const double *times,
                  int64_t rows, Panel **panel, Error *error)
{
    const int most = plot->choices->size ? plot->choices->size : 640;
    /* Two cases may have labels that round alike. */
    Path unique = path_of("%s%s%s", title, plot->is_sweep ? ", " : "", plot->run.label);
    TRY(chart_panel(plot->chart, unique.text, panel, error));
    if ((*panel)->image.at) {
        unique = path_of("case %d: %s", plot->run.index + 1, unique.text);
        TRY(chart_panel(plot->chart, unique.text, panel, error));
    }
    (*panel)->order = order;
    chart_text((*panel)->up, "t");
    (*panel)->image_spans[1] =
        range_widen((Range){times[0], times[rows - 1]}, rows > 1 ? 0.5 / (double)(rows - 1) : 0);
    return bins_create(&(*panel)->image, (int)min64(columns, most), (int)min64(rows, most), error);
}

Bin *plot_image_row(const Panel *panel, double time)
{
    const int rows = panel->image.count[1];
    const double row = range_share(panel->image_spans[1], time) * rows;
    return bins_at(&panel->image, 0, (int64_t)fmin(rows - 1, fmax(0, row)));
}

Status plot_finish_image(const Plot *plot, Panel *panel, Error *error)
{
    Bins *image = &panel->image;
    for (int j = 0; j < image->count[1]; j++)
        for (int i = 0; i < image->count[0]; i++) {
            Bin *bin = bins_at(image, i, j);
            bin_merge(&image->all, bin);
            if (bin_is_empty(bin) && (i > 0 || j > 0)) /* times or cells are unevenly spaced */
                *bin = j > 0 ? *bins_at(image, i, j - 1) : bin[-1];
        }
    Range range = plot->choices->range;
    const bool given = range.low < range.high;
    if (!given)
        TRY(scale_robust(image, &range, error));
    panel->scale = scale_fit(range, scale_default_map(range, given), range);
    return STATUS_OK;
}
