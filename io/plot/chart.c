/* Collects a chart's panels, curves and legend. */
#include "io/plot/chart.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void chart_free(Chart *chart)
{
    for (Panel *panel = chart->panel; panel < chart->panel + chart->panels; panel++) {
        bins_free(&panel->image);
        while (panel->first) {
            Curve *curve = panel->first;
            panel->first = curve->next;
            free(curve->point);
            free(curve);
        }
    }
    free(chart->mark);
}

void chart_text(char text[CHART_TEXT], const char *format, ...)
{
    char made[CHART_TEXT]; /* `text` may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(made, CHART_TEXT, format, arguments) >= CHART_TEXT)
        memcpy(made + CHART_TEXT - sizeof "...", "...", sizeof "...");
    va_end(arguments);
    memcpy(text, made, strlen(made) + 1);
}

Status chart_panel(Chart *chart, const char *title, Panel **panel, Error *error)
{
    char shown[CHART_TEXT];
    chart_text(shown, "%s", title);
    for (*panel = chart->panel; *panel < chart->panel + chart->panels; ++*panel)
        if (strcmp((*panel)->title, shown) == 0)
            return STATUS_OK;
    if (chart->panels == MOST_PANELS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the plot would have more than %d panels; choose some with --columns",
                    MOST_PANELS);
    chart->panels++;
    chart_text((*panel)->title, "%s", shown);
    return STATUS_OK;
}

Status chart_curve(const Chart *chart, Panel *panel, int id, Curve **curve, Error *error)
{
    *curve = panel->last;
    if (*curve && (*curve)->id == id)
        return STATUS_OK;
    *curve = allocate(1, sizeof **curve, error);
    if (!*curve)
        return STATUS_FAILED;
    **curve = (Curve){.id = id, .log_x = chart->log_x, .columns = chart->columns};
    *(panel->last ? &panel->last->next : &panel->first) = *curve;
    panel->last = *curve;
    return STATUS_OK;
}

static double place_of(const Curve *curve, int i)
{
    return curve->log_x ? log(curve->point[i].x) : curve->point[i].x;
}

/* Keeps the curve's ends, and in each strip its extremes and one point that is not finite. */
static void thin(Curve *curve)
{
    Vertex *point = curve->point;
    const int last = curve->count - 1;
    const double start = place_of(curve, 0);
    const double width = (place_of(curve, last) - start) / curve->columns;
    int kept = 1;
    for (int first = 1, end = 1; first < last; first = end) {
        const double limit = start + width * (floor((place_of(curve, first) - start) / width) + 1);
        int least = -1, most = -1, gap = -1;
        for (; end < last && (end == first || !(place_of(curve, end) >= limit)); end++) {
            if (!isfinite(point[end].y)) {
                gap = end;
                continue;
            }
            least = least < 0 || point[end].y < point[least].y ? end : least;
            most = most < 0 || point[end].y > point[most].y ? end : most;
        }
        for (int i = first; i < end; i++)
            if (i == least || i == most || i == gap)
                point[kept++] = point[i];
    }
    point[kept] = point[last];
    curve->count = kept + 1;
}

Status curve_add(Curve *curve, double x, double y, Error *error)
{
    if (!isfinite(x) || (curve->log_x && x <= 0))
        return STATUS_OK;
    bool full = curve->count == curve->capacity;
    if (full && curve->count >= 8 * curve->columns) {
        thin(curve);
        full = curve->count > curve->capacity / 2;
    }
    if (full) {
        const int capacity = curve->capacity ? 2 * curve->capacity : 16;
        Vertex *wider = reallocarray(curve->point, (size_t)capacity, sizeof *wider);
        if (!wider)
            return FAIL(error, STATUS_FAILED, "out of memory");
        curve->point = wider;
        curve->capacity = capacity;
    }
    curve->point[curve->count++] = (Vertex){x, y};
    return STATUS_OK;
}

void chart_add_key(Chart *chart, const char *text, const Pen *pen)
{
    if (chart->keys == MOST_KEYS)
        return;
    LegendKey *key = &chart->key[chart->keys++];
    *key = (LegendKey){.pen = pen ? *pen : (Pen){0}, .is_heading = !pen};
    chart_text(key->text, "%s", text);
}

/* Tableau's ten, which Matplotlib has made familiar. */
Colour chart_distinct_colour(int index)
{
    static const Colour colours[DISTINCT_COLOURS] = {0x1f77b4, 0xff7f0e, 0x2ca02c, 0xd62728,
                                                     0x9467bd, 0x8c564b, 0xe377c2, 0x7f7f7f,
                                                     0xbcbd22, 0x17becf};
    return colours[index % DISTINCT_COLOURS];
}

/* The top of the map is too pale for a line on white. */
Colour chart_rising_colour(double share)
{
    return colormap_colour(MAP_VIRIDIS, 0.9 * share);
}
