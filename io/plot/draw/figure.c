/* Lays out and draws a line or plane of a field. */
#include "io/base/file.h"
#include "io/plot/draw/axes.h"
#include "io/plot/draw/draw.h"

#include <inttypes.h>

static const Colour CURVE = 0x1f5fa8;

typedef struct Layout {
    bool to_scale;
    Area plot, bar;
    Axis across, up;
} Layout;

static Range span_of(const Section *section, int side)
{
    const double lower = section->state->grid.lower[section->axis[side]];
    return (Range){lower, lower + section_length(section, side)};
}

static Layout lay_out(Canvas *canvas, const Figure *figure)
{
    const Section *section = figure->section;
    const bool line = section->dims == 1;
    const int em = canvas->em;
    int extent[2];
    Layout layout = {section_extent(section, figure->size, extent)};
    layout.across = axis_across(canvas, span_of(section, 0), false, extent[0]);
    layout.up = axis_up(canvas, line ? figure->scale.range : span_of(section, 1), false, extent[1]);
    const int tall = (int)max64(extent[1], 12 * em);
    const int values = (int)ceil(figure->label_length * text_width(canvas, 1, "0"));
    const int overhang = axis_widest(canvas, &layout.across) / 2 + em;
    const int left = line ? values + 2 * em : axis_widest(canvas, &layout.up) + 4 * em;
    layout.plot =
        (Area){(int)max64(left, overhang), 6 * em + (tall - extent[1]) / 2, extent[0], extent[1]};
    const int right = layout.plot.x + extent[0];
    layout.bar = (Area){right + (int)max64(2 * em, tall > extent[1] ? overhang : 0), 6 * em,
                        3 * em / 2, tall};
    const int end = line ? right + overhang + em : layout.bar.x + values + 3 * em;
    const int notes = figure->contours || figure->arrows ? 2 * em : 0;
    canvas_set_size(canvas, (int)max64(end, 40 * em), tall + 13 * em + notes);
    return layout;
}

static double level_of(const Layout *layout, double value)
{
    return area_y(layout->plot, fmin(1, fmax(0, axis_share(&layout->up, value))));
}

/* Each bin is drawn from its least value to its greatest, so that no spike is averaged away. */
static void draw_curve(const Canvas *canvas, const Layout *layout, const Bins *bins)
{
    const Area plot = layout->plot;
    const double step = (double)plot.width / bins->count[0];
    cairo_t *cairo = canvas->cairo;
    axes_draw_rules(canvas, plot, NULL, &layout->up);
    use_pen(canvas, (Pen){CURVE}, canvas->em / 6.0);
    double x_before = 0, before = NAN;
    for (int i = 0; i < bins->count[0]; i++) {
        const Bin *bin = &bins->at[i];
        if (!bin_has_value(bin)) {
            before = bin_is_empty(bin) ? before : NAN;
            continue;
        }
        const double x = plot.x + (i + 0.5) * step, y = level_of(layout, bin_mean(bin));
        cairo_move_to(cairo, x, level_of(layout, bin->min));
        cairo_line_to(cairo, x, level_of(layout, bin->max));
        if (!isnan(before)) {
            cairo_move_to(cairo, x_before, before);
            cairo_line_to(cairo, x, y);
        }
        cairo_stroke(cairo);
        x_before = x;
        before = y;
    }
    for (int i = 0; i < bins->count[0]; i++)
        if (bins->at[i].not_finite || bin_is_solid(&bins->at[i]))
            canvas_fill(canvas,
                        (Area){plot.x + (int)(i * step), plot.y, (int)ceil(step), plot.height},
                        bins->at[i].not_finite ? NOT_FINITE : SOLID);
}

static const char *name_of(const Section *section)
{
    return section->state->field[section->field].name;
}

static void write_line(const Canvas *canvas, double x, double y, double size, Path line)
{
    text_draw_within(canvas, x, canvas->width - canvas->em, y, size, line.text);
}

static void write_titles(const Canvas *canvas, const Layout *layout, const Figure *figure)
{
    const Section *section = figure->section;
    const State *state = section->state;
    const int normal = section->axis[2];
    Path text = path_of("%s %s", name_of(section), figure->when);
    if (section->dims < state->grid.dims)
        text = path_of("%s, %c = %.6g", text.text, section_letter(section, 2),
                       grid_centre(&state->grid, normal, section->box.lo[normal]));
    write_line(canvas, layout->plot.x, 1.8 * canvas->em, 1.4, text);
    char cells[GRID_TEXT];
    text = path_of("%s, step %" PRId64 ", %s cells%s", state->model, state->step,
                   state_grid_text(&state->grid, cells), layout->to_scale ? "" : ", not to scale");
    write_line(canvas, layout->plot.x, 4 * canvas->em, 1, text);
}

static void write_extremes(const Canvas *canvas, int x, int y, const Section *section)
{
    const Bin *all = &section->bins.all;
    const int em = canvas->em;
    /* Doubles get more digits if they need them to show their difference. */
    const double alike = all->max > all->min ? log10(fabs(all->max) / (all->max - all->min)) : 0;
    const int digits =
        section->state->field[section->field].wide ? (int)fmin(17, fmax(7, alike + 4)) : 7;
    Path text = all->finite ? path_of("min %.*g, max %.*g", digits, all->min, digits, all->max)
                            : path_of("%s", all->not_finite ? "" : "all solid");
    if (all->not_finite) {
        canvas_fill(canvas, (Area){x, y - em / 2, em, em}, NOT_FINITE);
        text = path_of("%" PRId64 " not finite%s%s", all->not_finite, all->finite ? "; " : "",
                       text.text);
    }
    write_line(canvas, all->not_finite ? x + 1.4 * em : x, y, 1, text);
}

static Path describe_overlays(const Figure *figure)
{
    Path text = {""};
    if (figure->contours)
        text = path_of("contours of %s every %g%s", name_of(figure->contours), figure->contour_step,
                       figure->arrows ? "; " : "");
    if (figure->arrows)
        text = path_of("%sarrows of (%s, %s), full length %.3g", text.text,
                       name_of(&figure->arrows[0]), name_of(&figure->arrows[1]), figure->speed);
    return text;
}

Status draw_figure(Picture picture, Format format, FILE *stream, Error *error)
{
    const Figure *figure = picture.figure;
    const Section *section = figure->section;
    const int em = (int)max64(11, figure->size / 56);
    Canvas canvas = canvas_create(format, stream, em);
    const Layout layout = lay_out(&canvas, figure);
    const Area plot = layout.plot;
    if (section->dims == 1) {
        draw_curve(&canvas, &layout, &section->bins);
    } else {
        canvas_image(&canvas, plot, &section->bins, figure->scale, false);
        draw_overlays(&canvas, plot, figure);
        axes_draw_bar(&canvas, layout.bar, figure->scale, scale_extremes(&section->bins));
        text_draw(&canvas, 1.7 * em, area_y(plot, 0.5), 0.5, 1.2,
                  (char[]){section_letter(section, 1), 0});
    }
    axes_draw(&canvas, plot, &layout.across, &layout.up, (char[]){section_letter(section, 0), 0});
    write_titles(&canvas, &layout, figure);
    const int y = layout.bar.y + layout.bar.height + 11 * em / 2;
    write_extremes(&canvas, plot.x, y, section);
    write_line(&canvas, plot.x, y + 2 * em, 1, describe_overlays(figure));
    return canvas_finish(&canvas, error);
}
