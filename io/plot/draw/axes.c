/* Chooses an axis's ticks for the room that they have, and draws them. */
#include "io/plot/draw/axes.h"

#include "io/base/file.h"

#include <string.h>

static const double EXPONENT_SIZE = 0.75;

typedef struct Label {
    Path base;
    const char *exponent;
    double base_width, width;
} Label;

static Label label_of(const Canvas *canvas, const char *text)
{
    const int length = (int)strcspn(text, "^");
    Label label = {path_of("%.*s", length, text), text + length + (text[length] == '^')};
    label.base_width = text_width(canvas, 1, label.base.text);
    label.width = label.base_width + text_width(canvas, EXPONENT_SIZE, label.exponent);
    return label;
}

static void draw_label(const Canvas *canvas, double x, double y, double align, const char *text)
{
    const Label label = label_of(canvas, text);
    x -= align * label.width;
    text_draw(canvas, x, y, 0, 1, label.base.text);
    text_draw(canvas, x + label.base_width, y - 0.5 * canvas->em, 0, EXPONENT_SIZE, label.exponent);
}

static Axis axis_of(Range range, bool log, double gaps)
{
    Axis axis = {range, log};
    for (int more = 0; axis.ticks.count < 2 && more < MOST_TICKS; more++) /* one gives no scale */
        axis.ticks = (log ? ticks_logarithmic : ticks_between)(range, gaps + more);
    return axis;
}

Axis axis_across(const Canvas *canvas, Range range, bool log, int pixels)
{
    const Axis finest = axis_of(range, log, MOST_TICKS);
    return axis_of(range, log, pixels / (2.0 * canvas->em + axis_widest(canvas, &finest)));
}

Axis axis_up(const Canvas *canvas, Range range, bool log, int pixels)
{
    return axis_of(range, log, pixels / (2.75 * canvas->em));
}

double axis_share(const Axis *axis, double value)
{
    return range_share(axis->range, axis->log ? log10(value) : value);
}

int axis_widest(const Canvas *canvas, const Axis *axis)
{
    double width = 0;
    for (int i = 0; i < axis->ticks.count; i++)
        width = fmax(width, label_of(canvas, axis->ticks.label[i]).width);
    return (int)ceil(width);
}

/* Ticks at the ends line up with the frame, which lies outside the area. */
static int tick_x(const Canvas *canvas, Area area, double share)
{
    return area.x - canvas->pen + (int)lround((area.width + canvas->pen) * share);
}

static int tick_y(const Canvas *canvas, Area area, double share)
{
    return area.y - canvas->pen + (int)lround((area.height + canvas->pen) * (1 - share));
}

void axes_draw_rules(const Canvas *canvas, Area area, const Axis *across, const Axis *up)
{
    for (int i = 0; across && i < across->ticks.count; i++)
        canvas_fill(canvas,
                    (Area){tick_x(canvas, area, across->ticks.share[i]), area.y, 1, area.height},
                    RULE);
    for (int i = 0; i < up->ticks.count; i++)
        canvas_fill(canvas, (Area){area.x, tick_y(canvas, area, up->ticks.share[i]), area.width, 1},
                    RULE);
}

static void draw_frame(const Canvas *canvas, Area area)
{
    const int pen = canvas->pen, x = area.x - pen, y = area.y - pen;
    canvas_fill(canvas, (Area){x, y, area.width + 2 * pen, pen}, FRAME);
    canvas_fill(canvas, (Area){x, area.y + area.height, area.width + 2 * pen, pen}, FRAME);
    canvas_fill(canvas, (Area){x, area.y, pen, area.height}, FRAME);
    canvas_fill(canvas, (Area){area.x + area.width, area.y, pen, area.height}, FRAME);
}

/* The ticks stand to the left of `area` or to its right. */
static void draw_levels(const Canvas *canvas, Area area, const Ticks *ticks, bool left)
{
    const int em = canvas->em, edge = left ? area.x : area.x + area.width;
    for (int i = 0; i < ticks->count + ticks->minors; i++) {
        const bool major = i < ticks->count;
        const int y =
            tick_y(canvas, area, major ? ticks->share[i] : ticks->minor[i - ticks->count]);
        const int length = major ? em / 2 : em / 3;
        canvas_fill(canvas, (Area){left ? edge - length : edge, y, length, canvas->pen}, FRAME);
        if (major)
            draw_label(canvas, edge + (left ? -0.7 : 0.7) * em, y, left, ticks->label[i]);
    }
}

void axes_draw(const Canvas *canvas, Area area, const Axis *across, const Axis *up,
               const char *name)
{
    const int em = canvas->em, bottom = area.y + area.height;
    const Ticks *ticks = &across->ticks;
    draw_frame(canvas, area);
    draw_levels(canvas, area, &up->ticks, true);
    for (int i = 0; i < ticks->count + ticks->minors; i++) {
        const bool major = i < ticks->count;
        const int x =
            tick_x(canvas, area, major ? ticks->share[i] : ticks->minor[i - ticks->count]);
        canvas_fill(canvas, (Area){x, bottom, canvas->pen, major ? em / 2 : em / 3}, FRAME);
        if (major)
            draw_label(canvas, x, bottom + 1.5 * em, 0.5, ticks->label[i]);
    }
    text_draw(canvas, area_x(area, 0.5), bottom + 3.2 * em, 0.5, 1.2, name);
}

static void draw_point(const Canvas *canvas, Area bar, Colormap map, int end)
{
    const double outwards = end ? 1 : -1;
    canvas_triangle(canvas, area_x(bar, 0.5), area_y(bar, end) - outwards * canvas->pen / 2,
                    bar.width + canvas->pen, outwards * 0.8 * canvas->em);
    canvas_colour(canvas, colormap_colour(map, end), 1);
    cairo_fill_preserve(canvas->cairo);
    canvas_colour(canvas, FRAME, 1);
    cairo_set_line_width(canvas->cairo, canvas->pen);
    cairo_stroke(canvas->cairo);
}

void axes_draw_bar(const Canvas *canvas, Area bar, Scale scale, Range values)
{
    enum { SHADES = 512 };
    Bin shades[SHADES];
    for (int i = 0; i < SHADES; i++)
        shades[i] = bin_of_value((i + 0.5) / SHADES);
    canvas_image(canvas, bar, &(Bins){{1, SHADES}, shades}, (Scale){{0, 1}, scale.map}, false);
    if (values.low < scale.range.low)
        draw_point(canvas, bar, scale.map, 0);
    if (values.high > scale.range.high)
        draw_point(canvas, bar, scale.map, 1);
    draw_frame(canvas, bar);
    const Axis axis = axis_up(canvas, scale.range, false, bar.height);
    draw_levels(canvas, bar, &axis.ticks, false);
}
