#include "io/plot/figure.h"

#include "io/base/file.h"
#include "io/plot/ticks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const Colour FRAME = 0x404040, RULE = 0xe4e4e4, CURVE = 0x1f5fa8;
static const Colour NOT_FINITE = 0xff00ff; /* in none of the maps */
static const double THINNEST = 1.0 / 16, CURVE_SHAPE = 0.6;

typedef struct Area {
    int x, y, width, height;
} Area;

typedef struct Figure {
    const Section *section;
    const Scale *scale;
    Canvas canvas;
    int em;  /* the height of the labels, which is the unit of the layout */
    int pen; /* the thickness of frames and ticks */
    Area plot, bar;
    Ticks across, up, values;
} Figure;

static double length_of(const Section *section, int side)
{
    const int axis = section->axis[side];
    return (double)section->state->grid.cells[axis] * section->state->grid.spacing[axis];
}

/* Height over width. */
static double true_shape(const Section *section)
{
    return section->dims == 1 ? CURVE_SHAPE : length_of(section, 1) / length_of(section, 0);
}

static double drawn_shape(const Section *section)
{
    return fmin(1 / THINNEST, fmax(THINNEST, true_shape(section)));
}

void figure_extent(const Section *section, int size, int extent[2])
{
    const double shape = drawn_shape(section);
    extent[0] = (int)lround(size / fmax(1, shape));
    extent[1] = (int)lround(size * fmin(1, shape));
}

static Ticks axis_ticks(const Section *section, int side, double gaps)
{
    const double lower = section->state->grid.lower[section->axis[side]];
    return ticks_between(lower, lower + length_of(section, side), gaps);
}

static int widest(const Ticks *ticks, int em)
{
    double width = 0;
    for (int i = 0; i < ticks->count; i++)
        width = fmax(width, canvas_text_width(em, ticks->label[i]));
    return (int)ceil(width);
}

static void lay_out(Figure *figure, int size, int *width, int *height)
{
    const Section *section = figure->section;
    const int em = figure->em = (int)max64(11, size / 56);
    figure->pen = (em + 7) / 14;
    int extent[2];
    figure_extent(section, size, extent);
    const int tall = (int)max64(extent[1], 12 * em);
    figure->values = ticks_between(figure->scale->low, figure->scale->high, tall / (2.5 * em));
    figure->up =
        section->dims == 1 ? figure->values : axis_ticks(section, 1, extent[1] / (3.0 * em));
    figure->across = axis_ticks(section, 0, MOST_TICKS);
    figure->across = axis_ticks(section, 0, extent[0] / (2.0 * em + widest(&figure->across, em)));
    const int overhang = widest(&figure->across, em) / 2 + em;
    figure->plot = (Area){(int)max64(widest(&figure->up, em) + 4 * em, overhang),
                          6 * em + (tall - extent[1]) / 2, extent[0], extent[1]};
    const int right = figure->plot.x + extent[0];
    figure->bar = (Area){right + (int)max64(2 * em, tall > extent[1] ? overhang : 0), 6 * em,
                         3 * em / 2, tall};
    const int end = section->dims == 1 ? right + overhang + em
                                       : figure->bar.x + widest(&figure->values, em) + 4 * em;
    /* Video encoders want even sides. */
    *width = (int)(max64(end, 40 * em) + 1) / 2 * 2;
    *height = (tall + 13 * em + 1) / 2 * 2;
}

static double share_of(const Scale *scale, double value)
{
    return fmin(1, fmax(0, (value - scale->low) / (scale->high - scale->low)));
}

static void draw_plane(Figure *figure)
{
    const Section *section = figure->section;
    const Area plot = figure->plot;
    for (int j = 0; j < plot.height; j++) {
        const int64_t row = (int64_t)((j + 0.5) * section->bins[1] / plot.height);
        for (int i = 0; i < plot.width; i++) {
            const int64_t column = (int64_t)((i + 0.5) * section->bins[0] / plot.width);
            const Bin *bin = &section->bin[row * section->bins[0] + column];
            const Colour colour =
                bin->other
                    ? NOT_FINITE
                    : colormap_colour(figure->scale->map,
                                      share_of(figure->scale, bin->sum / (double)bin->finite));
            canvas_fill(&figure->canvas, plot.x + i, plot.y + plot.height - 1 - j, 1, 1, colour);
        }
    }
}

static double level(Area area, double share)
{
    return area.y + area.height * (1 - share);
}

/* Each bin is drawn from its least value to its greatest, so that no spike is averaged away. */
static void draw_curve(Figure *figure)
{
    const Section *section = figure->section;
    const Scale *scale = figure->scale;
    const Area plot = figure->plot;
    Canvas *canvas = &figure->canvas;
    for (int i = 0; i < figure->up.count; i++)
        canvas_fill(canvas, plot.x, (int)level(plot, figure->up.share[i]), plot.width, 1, RULE);
    const double step = (double)plot.width / section->bins[0], thickness = figure->em / 6.0;
    double before = NAN;
    for (int i = 0; i < section->bins[0]; i++) {
        const Bin *bin = &section->bin[i];
        if (bin->other) {
            before = NAN;
            continue;
        }
        const double x = plot.x + (i + 0.5) * step;
        const double y = level(plot, share_of(scale, bin->sum / (double)bin->finite));
        const Stroke spread = {x, level(plot, share_of(scale, bin->min)), x,
                               level(plot, share_of(scale, bin->max))};
        canvas_line(canvas, spread, thickness, CURVE);
        if (!isnan(before))
            canvas_line(canvas, (Stroke){x - step, before, x, y}, thickness, CURVE);
        before = y;
    }
    for (int i = 0; i < section->bins[0]; i++)
        if (section->bin[i].other)
            canvas_fill(canvas, plot.x + (int)(i * step), plot.y, (int)ceil(step), plot.height,
                        NOT_FINITE);
}

static void draw_frame(Figure *figure, Area area)
{
    Canvas *canvas = &figure->canvas;
    const int pen = figure->pen, x = area.x - pen, y = area.y - pen;
    canvas_fill(canvas, x, y, area.width + 2 * pen, pen, FRAME);
    canvas_fill(canvas, x, area.y + area.height, area.width + 2 * pen, pen, FRAME);
    canvas_fill(canvas, x, area.y, pen, area.height, FRAME);
    canvas_fill(canvas, area.x + area.width, area.y, pen, area.height, FRAME);
}

/* The marks stand to the left of `area` or to its right. */
static void mark_levels(Figure *figure, Area area, const Ticks *ticks, bool left)
{
    const int em = figure->em, pen = figure->pen, edge = left ? area.x : area.x + area.width;
    for (int i = 0; i < ticks->count; i++) {
        const int y = area.y - pen + (int)lround((area.height + pen) * (1 - ticks->share[i]));
        canvas_fill(&figure->canvas, left ? edge - em / 2 : edge, y, em / 2, pen, FRAME);
        canvas_text(&figure->canvas, edge + (left ? -0.7 : 0.7) * em, y, left, em, ticks->label[i]);
    }
}

static void draw_axes(Figure *figure)
{
    const Section *section = figure->section;
    const Area plot = figure->plot;
    const int em = figure->em, pen = figure->pen, bottom = plot.y + plot.height;
    Canvas *canvas = &figure->canvas;
    draw_frame(figure, plot);
    mark_levels(figure, plot, &figure->up, true);
    for (int i = 0; i < figure->across.count; i++) {
        const int x = plot.x - pen + (int)lround((plot.width + pen) * figure->across.share[i]);
        canvas_fill(canvas, x, bottom, pen, em / 2, FRAME);
        canvas_text(canvas, x, bottom + 1.5 * em, 0.5, em, figure->across.label[i]);
    }
    canvas_text(canvas, plot.x + plot.width / 2.0, bottom + 3.2 * em, 0.5, 1.2 * em,
                (char[]){(char)('x' + section->axis[0]), 0});
    if (section->dims == 2)
        canvas_text(canvas, 1.7 * em, level(plot, 0.5), 0.5, 1.2 * em,
                    (char[]){(char)('x' + section->axis[1]), 0});
}

static void draw_bar(Figure *figure)
{
    const Area bar = figure->bar;
    for (int j = 0; j < bar.height; j++)
        canvas_fill(&figure->canvas, bar.x, bar.y + j, bar.width, 1,
                    colormap_colour(figure->scale->map, 1 - (j + 0.5) / bar.height));
    draw_frame(figure, bar);
    mark_levels(figure, bar, &figure->values, false);
}

/* A line of text from `x`, made smaller if the picture is too narrow for it. */
static void write_line(Figure *figure, double x, double y, double size, const char *text)
{
    const double room = figure->canvas.width - figure->em - x;
    canvas_text(&figure->canvas, x, y, 0, size * fmin(1, room / canvas_text_width(size, text)),
                text);
}

static void write_captions(Figure *figure)
{
    const Section *section = figure->section;
    const State *state = section->state;
    const int em = figure->em, cut = section->axis[2], x = figure->plot.x;
    const char *name = state->field[section->field].name;
    Path text = path_of("%s at t = %.6g", name, state->time);
    if (section->dims < state->grid.dims)
        text = path_of("%s, %c = %.6g", text.text, 'x' + cut,
                       grid_centre(&state->grid, cut, section->box.lo[cut]));
    write_line(figure, x, 1.8 * em, 1.4 * em, text.text);

    char cells[GRID_TEXT];
    text = path_of("%s, step %" PRId64 ", %s cells%s", state->model, state->step,
                   state_grid_text(&state->grid, cells),
                   drawn_shape(section) == true_shape(section) ? "" : ", not to scale");
    write_line(figure, x, 4 * em, em, text.text);

    const Bin *all = &section->all;
    const int y = figure->canvas.height - 3 * em / 2;
    text = path_of("min %.7g, max %.7g", all->min, all->max);
    if (all->other) {
        canvas_fill(&figure->canvas, x, y - em / 2, em, em, NOT_FINITE);
        text = path_of("%" PRId64 " not finite%s%s", all->other, all->finite ? "; " : "",
                       all->finite ? text.text : "");
    }
    write_line(figure, all->other ? x + 1.4 * em : x, y, em, text.text);
}

Status figure_save(const Section *section, int size, const Scale *scale, const char *path,
                   Error *error)
{
    Figure figure = {section, scale};
    int width, height;
    lay_out(&figure, size, &width, &height);
    TRY(canvas_create(&figure.canvas, width, height, error));
    if (section->dims == 1) {
        draw_curve(&figure);
    } else {
        draw_plane(&figure);
        draw_bar(&figure);
    }
    draw_axes(&figure);
    write_captions(&figure);
    const Status status = canvas_save(&figure.canvas, path, error);
    free(figure.canvas.rgb);
    return status;
}
