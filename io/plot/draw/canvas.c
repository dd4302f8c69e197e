/* Makes cairo's surfaces, and draws the simplest things on them. */
#include "io/plot/draw/canvas.h"

#include "io/base/file.h"

#include <cairo/cairo-pdf.h>
#include <cairo/cairo-svg.h>

/* The vector font that is built into cairo. Compute nodes seldom have font files or a fontconfig
 * set-up, and this family needs neither. Its capitals are 42/72 of the font size tall. */
static const char FONT[] = "@cairo:medium";
static const double CAPITAL_HEIGHT = 42.0 / 72;

/* ---- The page ---- */

/* A failed write is left on the stream, for its owner to report with the cause. */
static cairo_status_t write_bytes(void *stream, const unsigned char *bytes, unsigned count)
{
    fwrite(bytes, 1, count, stream);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_t *context_of(cairo_surface_t *surface)
{
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_select_font_face(cairo, FONT, CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    /* Without hinting, text keeps its weight at every size and its width scales exactly. */
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    return cairo;
}

Canvas canvas_create(Format format, FILE *stream, int em)
{
    return (Canvas){context_of(cairo_image_surface_create(CAIRO_FORMAT_RGB24, 0, 0)), format,
                    stream, .em = em, .pen = (em + 7) / 14};
}

void canvas_set_size(Canvas *canvas, int width, int height)
{
    canvas->width = width += width % 2; /* video encoders want even sides */
    canvas->height = height += height % 2;
    cairo_destroy(canvas->cairo);
    canvas->cairo = context_of(
        canvas->format == FORMAT_SVG
            ? cairo_svg_surface_create_for_stream(write_bytes, canvas->stream, width, height)
        : canvas->format == FORMAT_PDF
            ? cairo_pdf_surface_create_for_stream(write_bytes, canvas->stream, width, height)
            : cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height));
    canvas_fill(canvas, (Area){0, 0, width, height}, PAPER);
}

Status canvas_finish(Canvas *canvas, Error *error)
{
    cairo_surface_t *surface = cairo_get_target(canvas->cairo);
    cairo_status_t outcome = cairo_status(canvas->cairo);
    if (!outcome && canvas->format == FORMAT_PNG)
        outcome = cairo_surface_write_to_png_stream(surface, write_bytes, canvas->stream);
    cairo_surface_finish(surface);
    outcome = outcome ? outcome : cairo_surface_status(surface);
    cairo_destroy(canvas->cairo);
    if (!outcome)
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED, "could not draw a picture of %d x %d pixels: %s",
                canvas->width, canvas->height, cairo_status_to_string(outcome));
}

/* ---- Shapes ---- */

void canvas_colour(const Canvas *canvas, Colour colour, double opacity)
{
    cairo_set_source_rgba(canvas->cairo, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, opacity);
}

void canvas_fill(const Canvas *canvas, Area area, Colour colour)
{
    canvas_colour(canvas, colour, 1);
    cairo_rectangle(canvas->cairo, area.x, area.y, area.width, area.height);
    cairo_fill(canvas->cairo);
}

void canvas_clip(const Canvas *canvas, Area area)
{
    cairo_save(canvas->cairo);
    cairo_rectangle(canvas->cairo, area.x, area.y, area.width, area.height);
    cairo_clip(canvas->cairo);
}

void canvas_triangle(const Canvas *canvas, double x, double y, double base, double rise)
{
    cairo_move_to(canvas->cairo, x - base / 2, y);
    cairo_line_to(canvas->cairo, x, y - rise);
    cairo_line_to(canvas->cairo, x + base / 2, y);
    cairo_close_path(canvas->cairo);
}

Colour canvas_bin_colour(const Bin *bin, Scale scale)
{
    if (bin_has_value(bin))
        return colormap_colour(scale.map, range_share(scale.range, bin_mean(bin)));
    return bin->not_finite ? NOT_FINITE : bin->solid ? SOLID : PAPER;
}

/* Sets the pixels directly, since a cairo call for each of millions would be slow. */
void canvas_image(const Canvas *canvas, Area area, const Bins *bins, Scale scale, bool hangs)
{
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, area.width, area.height);
    Colour *pixels = (Colour *)cairo_image_surface_get_data(image); /* NULL if memory ran out */
    const int64_t stride = cairo_image_surface_get_stride(image) / (int)sizeof *pixels;
    for (int j = 0; pixels && j < area.height; j++) {
        const Bin *row = bins_at(bins, 0, (int64_t)((j + 0.5) * bins->count[1] / area.height));
        Colour *line = pixels + (hangs ? j : area.height - 1 - j) * stride;
        for (int i = 0; i < area.width; i++)
            line[i] =
                canvas_bin_colour(&row[(int64_t)((i + 0.5) * bins->count[0] / area.width)], scale);
    }
    cairo_surface_mark_dirty(image);
    cairo_set_source_surface(canvas->cairo, image, area.x, area.y);
    cairo_paint(canvas->cairo);
    cairo_surface_destroy(image);
}

/* ---- Text ---- */

/* The font has only printable ASCII, and cairo refuses invalid UTF-8. */
static Path printable(const char *text)
{
    Path shown = path_of("%s", text);
    for (char *byte = shown.text; *byte; byte++)
        if (*byte < ' ' || *byte > '~')
            *byte = '?';
    return shown;
}

/* Also leaves the font at that size. */
double text_width(const Canvas *canvas, double size, const char *text)
{
    cairo_text_extents_t extents;
    cairo_set_font_size(canvas->cairo, size * canvas->em / CAPITAL_HEIGHT);
    cairo_text_extents(canvas->cairo, printable(text).text, &extents);
    return extents.x_advance;
}

void text_draw(const Canvas *canvas, double x, double y, double align, double size,
               const char *text)
{
    cairo_move_to(canvas->cairo, round(x - align * text_width(canvas, size, text)),
                  round(y + size * canvas->em / 2));
    canvas_colour(canvas, INK, 1);
    cairo_show_text(canvas->cairo, printable(text).text);
    cairo_new_path(canvas->cairo);
}

void text_draw_within(const Canvas *canvas, double x, double end, double y, double size,
                      const char *text)
{
    text_draw(canvas, x, y, 0, size * fmin(1, (end - x) / text_width(canvas, size, text)), text);
}
