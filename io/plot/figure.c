/* Lays out a plot and draws it with cairo. Positions are in pixels, with y running down. */
#include "io/plot/figure.h"

#include "io/base/file.h"
#include "io/plot/ticks.h"

#include <cairo/cairo.h>
#include <inttypes.h>
#include <math.h>

static const Colour PAPER = 0xffffff, INK = 0x1a1a1a, FRAME = 0x404040, RULE = 0xe4e4e4,
                    CURVE = 0x1f5fa8;
static const Colour NOT_FINITE = 0xff00ff; /* in none of the maps */

/* The vector font that is built into cairo. Compute nodes seldom have font files or a fontconfig
 * set-up, and this family needs neither. Its capitals are 42/72 of the font size tall. */
static const char FONT[] = "@cairo:medium";
static const double CAPITAL_HEIGHT = 42.0 / 72;

typedef struct Area {
    int x, y, width, height;
} Area;

typedef struct Figure {
    const Section *section;
    const Scale *scale;
    cairo_t *cairo;
    int width, height;
    bool to_scale;
    int em;  /* the height of the labels, which is the unit of the layout */
    int pen; /* the thickness of frames and ticks */
    Area plot, bar;
    Ticks across, up, values;
} Figure;

/* ---- Boxes, lines and text ---- */

static void set_colour(cairo_t *cairo, Colour colour)
{
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                         (colour & 255) / 255.0);
}

static void fill(cairo_t *cairo, int x, int y, int width, int height, Colour colour)
{
    set_colour(cairo, colour);
    cairo_rectangle(cairo, x, y, width, height);
    cairo_fill(cairo);
}

static void stroke(cairo_t *cairo, double x0, double y0, double x1, double y1)
{
    cairo_move_to(cairo, x0, y0);
    cairo_line_to(cairo, x1, y1);
    cairo_stroke(cairo);
}

/* Also leaves the font set to `size`, the height of its capitals. */
static double text_width(cairo_t *cairo, double size, const char *text)
{
    cairo_text_extents_t extents;
    cairo_set_font_size(cairo, size / CAPITAL_HEIGHT);
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

/* `y` is halfway up the capitals. `x` is the text's left end if `align` is 0, and its right end if
 * that is 1. */
static void draw_text(cairo_t *cairo, double x, double y, double align, double size,
                      const char *text)
{
    cairo_move_to(cairo, round(x - align * text_width(cairo, size, text)), round(y + size / 2));
    set_colour(cairo, INK);
    cairo_show_text(cairo, text);
}

/* ---- Layout ---- */

static Ticks axis_ticks(const Section *section, int side, double gaps)
{
    const double lower = section->state->grid.lower[section->axis[side]];
    return ticks_between(lower, lower + section_length(section, side), gaps);
}

static int widest(const Figure *figure, const Ticks *ticks)
{
    double width = 0;
    for (int i = 0; i < ticks->count; i++)
        width = fmax(width, text_width(figure->cairo, figure->em, ticks->label[i]));
    return (int)ceil(width);
}

static void lay_out(Figure *figure, int size)
{
    const Section *section = figure->section;
    const int em = figure->em = (int)max64(11, size / 56);
    figure->pen = (em + 7) / 14;
    int extent[2];
    figure->to_scale = section_extent(section, size, extent);
    const int tall = (int)max64(extent[1], 12 * em);
    figure->values = ticks_between(figure->scale->low, figure->scale->high, tall / (2.5 * em));
    figure->up =
        section->dims == 1 ? figure->values : axis_ticks(section, 1, extent[1] / (3.0 * em));
    figure->across = axis_ticks(section, 0, MOST_TICKS);
    figure->across =
        axis_ticks(section, 0, extent[0] / (2.0 * em + widest(figure, &figure->across)));
    const int overhang = widest(figure, &figure->across) / 2 + em;
    figure->plot = (Area){(int)max64(widest(figure, &figure->up) + 4 * em, overhang),
                          6 * em + (tall - extent[1]) / 2, extent[0], extent[1]};
    const int right = figure->plot.x + extent[0];
    figure->bar = (Area){right + (int)max64(2 * em, tall > extent[1] ? overhang : 0), 6 * em,
                         3 * em / 2, tall};
    const int end = section->dims == 1 ? right + overhang + em
                                       : figure->bar.x + widest(figure, &figure->values) + 4 * em;
    /* Video encoders want even sides. */
    figure->width = (int)(max64(end, 40 * em) + 1) / 2 * 2;
    figure->height = (tall + 13 * em + 1) / 2 * 2;
}

/* ---- Drawing ---- */

static double share_of(const Scale *scale, double value)
{
    const double shrink = isinf(scale->high - scale->low) ? 0.5 : 1, low = shrink * scale->low;
    return fmin(1, fmax(0, (shrink * value - low) / (shrink * scale->high - low)));
}

/* Sets the pixels directly, since a cairo call for each of millions would be slow. */
static void draw_plane(Figure *figure)
{
    const Section *section = figure->section;
    const Area plot = figure->plot;
    cairo_surface_t *image = cairo_get_target(figure->cairo);
    cairo_surface_flush(image);
    Colour *pixels = (Colour *)cairo_image_surface_get_data(image);
    const int64_t stride = cairo_image_surface_get_stride(image) / (int)sizeof *pixels;
    for (int j = 0; j < plot.height; j++) {
        const int64_t row = (int64_t)((j + 0.5) * section->bins[1] / plot.height);
        for (int i = 0; i < plot.width; i++) {
            const int64_t column = (int64_t)((i + 0.5) * section->bins[0] / plot.width);
            const Bin *bin = &section->bin[row * section->bins[0] + column];
            pixels[(plot.y + plot.height - 1 - j) * stride + plot.x + i] =
                bin->not_finite
                    ? NOT_FINITE
                    : colormap_colour(figure->scale->map, share_of(figure->scale, bin_mean(bin)));
        }
    }
    cairo_surface_mark_dirty(image);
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
    cairo_t *cairo = figure->cairo;
    for (int i = 0; i < figure->up.count; i++)
        fill(cairo, plot.x, (int)level(plot, figure->up.share[i]), plot.width, 1, RULE);
    const double step = (double)plot.width / section->bins[0];
    set_colour(cairo, CURVE);
    cairo_set_line_width(cairo, figure->em / 6.0);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_ROUND);
    double x_before = 0, before = NAN;
    for (int i = 0; i < section->bins[0]; i++) {
        const Bin *bin = &section->bin[i];
        if (bin->not_finite || !bin->finite) {
            before = bin->not_finite ? NAN : before;
            continue;
        }
        const double x = plot.x + (i + 0.5) * step;
        const double y = level(plot, share_of(scale, bin_mean(bin)));
        stroke(cairo, x, level(plot, share_of(scale, bin->min)), x,
               level(plot, share_of(scale, bin->max)));
        if (!isnan(before))
            stroke(cairo, x_before, before, x, y);
        x_before = x;
        before = y;
    }
    for (int i = 0; i < section->bins[0]; i++)
        if (section->bin[i].not_finite)
            fill(cairo, plot.x + (int)(i * step), plot.y, (int)ceil(step), plot.height, NOT_FINITE);
}

static void draw_frame(Figure *figure, Area area)
{
    cairo_t *cairo = figure->cairo;
    const int pen = figure->pen, x = area.x - pen, y = area.y - pen;
    fill(cairo, x, y, area.width + 2 * pen, pen, FRAME);
    fill(cairo, x, area.y + area.height, area.width + 2 * pen, pen, FRAME);
    fill(cairo, x, area.y, pen, area.height, FRAME);
    fill(cairo, area.x + area.width, area.y, pen, area.height, FRAME);
}

/* The marks stand to the left of `area` or to its right. */
static void mark_levels(Figure *figure, Area area, const Ticks *ticks, bool left)
{
    const int em = figure->em, pen = figure->pen, edge = left ? area.x : area.x + area.width;
    for (int i = 0; i < ticks->count; i++) {
        const int y = area.y - pen + (int)lround((area.height + pen) * (1 - ticks->share[i]));
        fill(figure->cairo, left ? edge - em / 2 : edge, y, em / 2, pen, FRAME);
        draw_text(figure->cairo, edge + (left ? -0.7 : 0.7) * em, y, left, em, ticks->label[i]);
    }
}

static void draw_axes(Figure *figure)
{
    const Section *section = figure->section;
    const Area plot = figure->plot;
    const int em = figure->em, pen = figure->pen, bottom = plot.y + plot.height;
    cairo_t *cairo = figure->cairo;
    draw_frame(figure, plot);
    mark_levels(figure, plot, &figure->up, true);
    for (int i = 0; i < figure->across.count; i++) {
        const int x = plot.x - pen + (int)lround((plot.width + pen) * figure->across.share[i]);
        fill(cairo, x, bottom, pen, em / 2, FRAME);
        draw_text(cairo, x, bottom + 1.5 * em, 0.5, em, figure->across.label[i]);
    }
    draw_text(cairo, plot.x + plot.width / 2.0, bottom + 3.2 * em, 0.5, 1.2 * em,
              (char[]){(char)('x' + section->axis[0]), 0});
    if (section->dims == 2)
        draw_text(cairo, 1.7 * em, level(plot, 0.5), 0.5, 1.2 * em,
                  (char[]){(char)('x' + section->axis[1]), 0});
}

static void draw_bar(Figure *figure)
{
    const Area bar = figure->bar;
    for (int j = 0; j < bar.height; j++)
        fill(figure->cairo, bar.x, bar.y + j, bar.width, 1,
             colormap_colour(figure->scale->map, 1 - (j + 0.5) / bar.height));
    draw_frame(figure, bar);
    mark_levels(figure, bar, &figure->values, false);
}

/* A line of text from `x`, made smaller if the picture is too narrow for it. Names from the file
 * may hold any bytes, but the font has only printable ASCII, and cairo refuses invalid UTF-8. */
static void write_line(Figure *figure, double x, double y, double size, Path line)
{
    for (char *byte = line.text; *byte; byte++)
        if (*byte < ' ' || *byte > '~')
            *byte = '?';
    const double space = figure->width - figure->em - x;
    const double shrink = fmin(1, space / text_width(figure->cairo, size, line.text));
    draw_text(figure->cairo, x, y, 0, size * shrink, line.text);
}

static void write_captions(Figure *figure)
{
    const Section *section = figure->section;
    const State *state = section->state;
    const int em = figure->em, normal = section->axis[2], x = figure->plot.x;
    const char *name = state->field[section->field].name;
    Path text = path_of("%s at t = %.6g", name, state->time);
    if (section->dims < state->grid.dims)
        text = path_of("%s, %c = %.6g", text.text, 'x' + normal,
                       grid_centre(&state->grid, normal, section->box.lo[normal]));
    write_line(figure, x, 1.8 * em, 1.4 * em, text);

    char cells[GRID_TEXT];
    text = path_of("%s, step %" PRId64 ", %s cells%s", state->model, state->step,
                   state_grid_text(&state->grid, cells), figure->to_scale ? "" : ", not to scale");
    write_line(figure, x, 4 * em, em, text);

    const Bin *all = &section->all;
    const int y = figure->height - 3 * em / 2;
    char least[NUMBER_TEXT], most[NUMBER_TEXT];
    text =
        state->field[section->field].wide
            ? path_of("min %s, max %s", text_number(all->min, least), text_number(all->max, most))
            : path_of("min %.7g, max %.7g", all->min, all->max);
    if (all->not_finite) {
        fill(figure->cairo, x, y - em / 2, em, em, NOT_FINITE);
        text = path_of("%" PRId64 " not finite%s%s", all->not_finite, all->finite ? "; " : "",
                       all->finite ? text.text : "");
    }
    write_line(figure, all->not_finite ? x + 1.4 * em : x, y, em, text);
}

/* ---- The file ---- */

/* A failed write is left on the stream for draft_publish, which reports it with its cause. */
static cairo_status_t write_bytes(void *stream, const unsigned char *bytes, unsigned count)
{
    fwrite(bytes, 1, count, stream);
    return CAIRO_STATUS_SUCCESS;
}

/* After an error, cairo ignores all drawing and keeps the error, so one check covers it all. */
static Status write_png(cairo_t *cairo, const char *path, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    cairo_status_t outcome = cairo_status(cairo);
    if (outcome == CAIRO_STATUS_SUCCESS)
        outcome =
            cairo_surface_write_to_png_stream(cairo_get_target(cairo), write_bytes, draft.stream);
    if (outcome == CAIRO_STATUS_SUCCESS)
        return draft_publish(&draft, false, error);
    draft_discard(&draft);
    return FAIL(error, STATUS_FAILED, "%s: could not draw the picture: %s", path,
                cairo_status_to_string(outcome));
}

static cairo_t *create_canvas(int width, int height)
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *cairo = cairo_create(image);
    cairo_surface_destroy(image);
    fill(cairo, 0, 0, width, height, PAPER);
    cairo_select_font_face(cairo, FONT, CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    /* Without hinting, text keeps its weight at every size and its width scales exactly. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    return cairo;
}

Status curlew_figure_save(const Section *section, int size, const Scale *scale, const char *path,
                          Error *error)
{
    /* The picture's size depends on the width of its labels, which an empty canvas can measure. */
    Figure figure = {section, scale, create_canvas(0, 0)};
    lay_out(&figure, size);
    cairo_destroy(figure.cairo);
    figure.cairo = create_canvas(figure.width, figure.height);
    if (section->dims == 1) {
        draw_curve(&figure);
    } else if (cairo_status(figure.cairo) == CAIRO_STATUS_SUCCESS) { /* else it has no pixels */
        draw_plane(&figure);
        draw_bar(&figure);
    }
    draw_axes(&figure);
    write_captions(&figure);
    const Status status = write_png(figure.cairo, path, error);
    cairo_destroy(figure.cairo);
    return status;
}
