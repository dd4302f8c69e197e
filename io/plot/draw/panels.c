/* Lays out a chart's panels in rows, and draws them. */
#include "io/base/file.h"
#include "io/plot/draw/axes.h"
#include "io/plot/draw/draw.h"

#include <stdlib.h>

/* A panel with its axes. */
typedef struct View {
    const Panel *panel;
    Axis across, up;
    double offset; /* what has been taken off the values, to keep the labels short */
    bool hides;    /* values that a logarithmic axis cannot show */
    bool has_gaps; /* where values are not finite */
} View;

/* ---- Axes ---- */

typedef struct Extent {
    Range x, y, positive;
    bool has_gaps;
} Extent;

static Extent extent_of(const Panel *panel, bool runaways)
{
    Extent extent = {RANGE_EMPTY, RANGE_EMPTY, RANGE_EMPTY};
    for (const Curve *curve = panel->first; curve; curve = curve->next)
        for (int i = 0; i < curve->count; i++) {
            const Vertex point = curve->point[i];
            const Range y = {point.y, point.y};
            extent.x = range_join(extent.x, (Range){point.x, point.x});
            extent.has_gaps |= !isfinite(point.y);
            if (!isfinite(point.y) || (curve->runs_away && !runaways))
                continue;
            extent.y = range_join(extent.y, y);
            extent.positive = point.y > 0 ? range_join(extent.positive, y) : extent.positive;
        }
    return extent;
}

static Range exponents_of(Range range)
{
    return range.low <= range.high ? (Range){log10(range.low), log10(range.high)} : range;
}

/* For values that agree in four digits or more: the roundest number that is about as near to them
 * as they are to each other. */
static double offset_of(Range range)
{
    const double length = range.high - range.low;
    if (!(length > 0 && length < 1e-4 * fabs(range.low)))
        return 0;
    const int digits = (int)floor(log10(fabs(range.low))) - (int)ceil(log10(length));
    return strtod(path_of("%.*e", digits - 1, range.low).text, NULL);
}

static View view_of_curves(const Canvas *canvas, const Chart *chart, const Panel *panel, Area size)
{
    Extent extent = extent_of(panel, false);
    if (extent.y.low > extent.y.high)
        extent = extent_of(panel, true);
    for (int i = 0; i < chart->marks; i++)
        extent.x = range_join(extent.x, (Range){chart->mark[i].x, chart->mark[i].x});
    View view = {panel, .has_gaps = extent.has_gaps};
    const Range x = chart->log_x ? exponents_of(extent.x) : extent.x;
    view.across = axis_across(canvas, range_widen(x, 0.02), chart->log_x, size.width);

    const bool given = chart->range.low < chart->range.high;
    /* Values that hardly differ look the same on a linear axis, which has shorter labels. */
    const bool log =
        chart->log_y && (given || (extent.positive.high > 0 && offset_of(extent.y) == 0));
    Range y = given ? chart->range : log ? extent.positive : extent.y;
    view.hides = log && extent.y.low <= 0 && chart->decades == 0;
    view.offset = log ? 0 : offset_of(y);
    y = log ? exponents_of(y) : (Range){y.low - view.offset, y.high - view.offset};
    if (log && !given && chart->decades > 0)
        y.low = fmax(y.low, y.high - chart->decades);
    view.up = axis_up(canvas, given ? y : range_widen(y, 0.05), log, size.height);
    return view;
}

static View view_of_image(const Canvas *canvas, const Panel *panel, Area size)
{
    View view = {panel, axis_across(canvas, panel->image_spans[0], false, size.width),
                 axis_up(canvas, panel->image_spans[1], false, size.height)};
    for (int i = 0; panel->image_hangs && i < view.up.ticks.count; i++)
        view.up.ticks.share[i] = 1 - view.up.ticks.share[i];
    return view;
}

/* ---- A panel ---- */

/* Not finite if the axes cannot show it. Cairo's coordinates are bounded, so these are too. */
static Vertex place_of(const View *view, Area area, Vertex point)
{
    const double share = axis_share(&view->up, point.y - view->offset);
    return (Vertex){area_x(area, axis_share(&view->across, point.x)),
                    isfinite(point.y) && (point.y > 0 || !view->up.log)
                        ? area_y(area, fmin(100, fmax(-100, share)))
                        : NAN};
}

/* A curve of no more points shows them, since its lines may hide what lies between. */
enum { FEW_POINTS = 12 };

static void draw_curve(const Canvas *canvas, const View *view, Area area, const Curve *curve,
                       double width)
{
    cairo_t *cairo = canvas->cairo;
    use_pen(canvas, curve->pen, width);
    for (int i = 0, joined = 0; i <= curve->count; i++) {
        const Vertex at =
            i < curve->count ? place_of(view, area, curve->point[i]) : (Vertex){0, NAN};
        if (isfinite(at.y)) {
            cairo_line_to(cairo, at.x, at.y);
            joined++;
            continue;
        }
        if (joined == 1) { /* a point on its own is a dot */
            const Vertex dot = place_of(view, area, curve->point[i - 1]);
            cairo_arc(cairo, dot.x, dot.y, 2 * width, 0, 2 * M_PI);
            cairo_fill(cairo);
        }
        cairo_stroke(cairo);
        joined = 0;
    }
    for (int i = 0; curve->count <= FEW_POINTS && i < curve->count; i++) {
        const Vertex dot = place_of(view, area, curve->point[i]);
        if (isfinite(dot.y))
            cairo_arc(cairo, dot.x, dot.y, 1.2 * width, 0, 2 * M_PI);
        cairo_fill(cairo);
    }
    /* Neighbours that are not finite join up into a bar along the top. */
    for (int i = 0; i < curve->count; i++)
        if (!isfinite(curve->point[i].y)) {
            const bool follows = i > 0 && !isfinite(curve->point[i - 1].y);
            const int from = (int)place_of(view, area, curve->point[i - follows]).x;
            const int to = (int)place_of(view, area, curve->point[i]).x;
            canvas_fill(canvas, (Area){from - 1, area.y, to - from + 3, canvas->em / 2},
                        NOT_FINITE);
        }
}

static void draw_marks(const Canvas *canvas, const Chart *chart, const View *view, Area area)
{
    for (const ChartMark *mark = chart->mark; mark < chart->mark + chart->marks; mark++) {
        const double x = floor(area_x(area, axis_share(&view->across, mark->x))) + 0.5;
        if (mark->kind != MARK_RECOVERY) {
            use_pen(canvas, (Pen){mark_colour(mark->kind), 1}, canvas->pen);
            cairo_move_to(canvas->cairo, x, area.y);
            cairo_rel_line_to(canvas->cairo, 0, area.height);
            cairo_stroke(canvas->cairo);
        }
        /* A recovery may go on from the very step of its fault, so each kind has its own row. */
        const int row = MARK_RECOVERY - mark->kind;
        draw_mark_sign(canvas, mark->kind, x, area.y + area.height - 0.9 * row * canvas->em);
    }
}

static void draw_curves(const Canvas *canvas, const Chart *chart, const View *view, Area area)
{
    int count = 0;
    for (const Curve *curve = view->panel->first; curve; curve = curve->next)
        count++;
    axes_draw_rules(canvas, area, &view->across, &view->up);
    canvas_clip(canvas, area);
    for (const Curve *curve = view->panel->first; curve; curve = curve->next)
        draw_curve(canvas, view, area, curve, canvas->em / (count > 24 ? 10.0 : 6.0));
    draw_marks(canvas, chart, view, area);
    cairo_restore(canvas->cairo);
}

static void draw_panel(const Canvas *canvas, const Chart *chart, const View *view, Area area)
{
    const Panel *panel = view->panel;
    const int em = canvas->em;
    if (panel->image.at) {
        canvas_image(canvas, area, &panel->image, panel->scale, panel->image_hangs);
        axes_draw_bar(
            canvas, (Area){area.x + area.width + 3 * em / 2, area.y + em, em, area.height - 2 * em},
            panel->scale, scale_extremes(&panel->image));
    } else {
        draw_curves(canvas, chart, view, area);
    }
    axes_draw(canvas, area, &view->across, &view->up, panel->across);
    text_draw(canvas, area.x - axis_widest(canvas, &view->up) - 1.5 * em, area_y(area, 0.5), 1, 1.2,
              panel->up);
    Path title = path_of("%s%s", panel->title, view->hides ? ", where above 0" : "");
    char number[NUMBER_TEXT];
    if (view->offset != 0)
        title = path_of("%s %c %s", title.text, view->offset > 0 ? '-' : '+',
                        text_number(fabs(view->offset), number));
    if (view->has_gaps)
        title = path_of("%s (magenta: not finite)", title.text);
    text_draw_within(canvas, area.x, area.x + area.width, area.y - 1.3 * em, 1.15, title.text);
}

/* ---- The page ---- */

static int by_order(const void *a, const void *b)
{
    const Panel *first = ((const View *)a)->panel, *second = ((const View *)b)->panel;
    return first->order != second->order ? first->order - second->order : (int)(first - second);
}

/* The room that a panel's labels take on its left and on its right. */
static int left_of(const Canvas *canvas, const View *view)
{
    const char *name = view->panel->up;
    return axis_widest(canvas, &view->up) + 2 * canvas->em +
           (*name ? (int)text_width(canvas, 1.2, name) + canvas->em : 0);
}

static int right_of(const Canvas *canvas, const View *view, Area size)
{
    if (!view->panel->image.at)
        return 3 * canvas->em / 2;
    const Axis bar = axis_up(canvas, view->panel->scale.range, false, size.height - 2 * canvas->em);
    return axis_widest(canvas, &bar) + 4 * canvas->em;
}

Status draw_chart(Picture picture, Format format, FILE *stream, Error *error)
{
    const Chart *chart = picture.chart;
    const int count = chart->panels, em = (int)max64(10, chart->size / 52);
    AUTO_FREE View *views = allocate((size_t)count, sizeof *views, error);
    if (!views)
        return STATUS_FAILED;
    Canvas canvas = canvas_create(format, stream, em);
    Area area = {0, (*chart->subtitle ? 8 : 6) * em, chart->size,
                 chart->size * (count == 1 || chart->panel[0].image.at ? 6 : 5) / 8};
    int right = 0;
    for (int i = 0; i < count; i++) {
        const Panel *panel = &chart->panel[i];
        views[i] = panel->image.at ? view_of_image(&canvas, panel, area)
                                   : view_of_curves(&canvas, chart, panel, area);
        area.x = (int)max64(area.x, left_of(&canvas, &views[i]));
        right = (int)max64(right, right_of(&canvas, &views[i], area));
    }
    qsort(views, (size_t)count, sizeof *views, by_order);

    const int columns = count == 3 ? 3 : (int)fmin(6, ceil(sqrt(count)));
    const int rows = (count + columns - 1) / columns;
    const int across = area.x + area.width + right, down = area.height + 7 * em;
    const Area legend = legend_area(&canvas, chart, columns * across, area.y);
    canvas_set_size(&canvas, legend.x + legend.width + em,
                    area.y + (int)max64(rows * down - 2 * em, legend.height));
    for (int i = 0; i < count; i++)
        draw_panel(&canvas, chart, &views[i],
                   (Area){area.x + i % columns * across, area.y + i / columns * down, area.width,
                          area.height});
    draw_legend(&canvas, chart, legend);
    text_draw_within(&canvas, area.x, canvas.width - em, 1.8 * em, 1.4, chart->title);
    text_draw_within(&canvas, area.x, canvas.width - em, 4 * em, 1, chart->subtitle);
    return canvas_finish(&canvas, error);
}
