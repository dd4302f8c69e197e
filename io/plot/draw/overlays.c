/* Draws contours and arrows over a plane. */
#include "io/plot/draw/draw.h"

/* Lines are drawn in two passes: in white where the plane is dark, and in ink elsewhere. */
typedef struct Pass {
    const Canvas *canvas;
    Area area;
    const Figure *figure;
    bool dark;
} Pass;

static const Bin *bin_under(const Pass *pass, Vertex at)
{
    const Bins *bins = &pass->figure->section->bins;
    const Area area = pass->area;
    return bins_at(bins, (int64_t)((at.x - area.x) / area.width * bins->count[0]),
                   (int64_t)((1 - (at.y - area.y) / area.height) * bins->count[1]));
}

static bool belongs(const Pass *pass, Bin under)
{
    const Colour colour = canvas_bin_colour(&under, pass->figure->scale);
    const double luma =
        0.299 * (colour >> 16) + 0.587 * (colour >> 8 & 255) + 0.114 * (colour & 255);
    return pass->dark == (luma < 90);
}

static void finish(const Pass *pass, double width)
{
    canvas_colour(pass->canvas, pass->dark ? PAPER : INK, 0.85);
    cairo_set_line_width(pass->canvas->cairo, width * pass->canvas->em);
    cairo_stroke(pass->canvas->cairo);
}

static Vertex centre_of(Area area, const Bins *bins, double i, double j)
{
    return (Vertex){area_x(area, (i + 0.5) / bins->count[0]),
                    area_y(area, (j + 0.5) / bins->count[1])};
}

/* ---- Contours, by marching squares ---- */

/* The centres of four bins, anticlockwise. */
typedef struct Square {
    Vertex at[4];
    double value[4];
} Square;

static void trace_level(cairo_t *cairo, const Square *square, double level)
{
    const double *value = square->value;
    Vertex crossing[4];
    int count = 0;
    for (int from = 0; from < 4; from++) {
        const int to = (from + 1) % 4;
        const Vertex a = square->at[from], b = square->at[to];
        const double t = range_share((Range){value[from], value[to]}, level);
        if ((value[from] < level) != (value[to] < level))
            crossing[count++] = (Vertex){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
    }
    /* At a saddle, the middle of the square decides which corners are cut off. */
    const double middle = value[0] / 4 + value[1] / 4 + value[2] / 4 + value[3] / 4;
    const int first = count == 4 && (middle < level) != (value[0] < level);
    for (int i = first; i < count; i += 2) {
        cairo_move_to(cairo, crossing[i].x, crossing[i].y);
        cairo_line_to(cairo, crossing[(i + 1) % count].x, crossing[(i + 1) % count].y);
    }
}

static void trace_square(const Pass *pass, int i, int j)
{
    const Figure *figure = pass->figure;
    const Bins *bins = &figure->contours->bins;
    Square square;
    Range values = RANGE_EMPTY;
    for (int corner = 0; corner < 4; corner++) {
        const int across = i + (corner == 1 || corner == 2), up = j + corner / 2;
        const Bin *bin = bins_at(bins, across, up);
        if (!bin_has_value(bin))
            return;
        square.at[corner] = centre_of(pass->area, bins, across, up);
        square.value[corner] = bin_mean(bin);
        values = range_join(values, (Range){square.value[corner], square.value[corner]});
    }
    const double step = figure->contour_step;
    if (values.high - values.low <
        1e-4 * step) /* rounding errors about a level, as in still fluid */
        return;
    const double first = ceil(fmax(values.low, figure->contour_range.low) / step);
    const double last = floor(fmin(values.high, figure->contour_range.high) / step);
    const bool own =
        figure->contours->field == figure->section->field; /* then a line has one colour */
    for (int n = 0; n <= last - first; n++) {
        const double level = (first + n) * step;
        if (belongs(pass, own ? bin_of_value(level) : *bin_under(pass, square.at[0])))
            trace_level(pass->canvas->cairo, &square, level);
    }
}

static void draw_contours(const Pass *pass)
{
    const Bins *bins = &pass->figure->contours->bins;
    for (int j = 0; j + 1 < bins->count[1]; j++)
        for (int i = 0; i + 1 < bins->count[0]; i++)
            trace_square(pass, i, j);
    finish(pass, 0.08);
}

/* ---- Arrows ---- */

static void trace_arrow(cairo_t *cairo, Vertex middle, Vertex along)
{
    const Vertex tip = {middle.x + along.x / 2, middle.y + along.y / 2};
    cairo_move_to(cairo, tip.x - along.x, tip.y - along.y);
    cairo_line_to(cairo, tip.x, tip.y);
    for (int side = -1; side <= 1; side += 2) {
        cairo_move_to(cairo, tip.x, tip.y);
        cairo_rel_line_to(cairo, -0.3 * along.x + side * 0.15 * along.y,
                          -0.3 * along.y - side * 0.15 * along.x);
    }
}

static void draw_arrows(const Pass *pass)
{
    const Figure *figure = pass->figure;
    const Area area = pass->area;
    const Bins *across = &figure->arrows[0].bins, *up = &figure->arrows[1].bins;
    const double full =
        fmin((double)area.width / across->count[0], (double)area.height / across->count[1]);
    /* These differ where a thin domain has been stretched, and arrows must follow the flow. */
    const double x_zoom = area.width / section_length(figure->section, 0);
    const double y_zoom = area.height / section_length(figure->section, 1);
    for (int j = 0; j < across->count[1]; j++)
        for (int i = 0; i < across->count[0]; i++) {
            const Bin *u = bins_at(across, i, j), *v = bins_at(up, i, j);
            const double length = full * fmin(1, hypot(bin_mean(u), bin_mean(v)) / figure->speed);
            const double angle = atan2(bin_mean(v) * y_zoom, bin_mean(u) * x_zoom);
            const Vertex middle = centre_of(area, across, i, j);
            if (bin_has_value(u) && bin_has_value(v) && figure->speed > 0 && length >= 1 &&
                belongs(pass, *bin_under(pass, middle)))
                trace_arrow(pass->canvas->cairo, middle,
                            (Vertex){length * cos(angle), -length * sin(angle)});
        }
    finish(pass, 0.1);
}

void draw_overlays(const Canvas *canvas, Area area, const Figure *figure)
{
    for (int dark = 0; dark < 2; dark++) {
        const Pass pass = {canvas, area, figure, dark};
        if (figure->contours)
            draw_contours(&pass);
        if (figure->arrows)
            draw_arrows(&pass);
    }
}
