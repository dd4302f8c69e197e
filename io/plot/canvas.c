#include "io/plot/canvas.h"

#include "io/base/file.h"

#include <math.h>
#include <png.h>
#include <string.h>

static const Colour INK = 0x1a1a1a;

Colour colour_mix(Colour from, Colour to, double share)
{
    Colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (Colour)lround((from >> shift & 255) * (1 - share) + (to >> shift & 255) * share)
                 << shift;
    return mixed;
}

Status canvas_create(Canvas *canvas, int width, int height, Error *error)
{
    const size_t bytes = 3 * (size_t)width * (size_t)height;
    *canvas = (Canvas){width, height, allocate(bytes, 1, error)};
    if (!canvas->rgb)
        return STATUS_FAILED;
    memset(canvas->rgb, 255, bytes);
    return STATUS_OK;
}

static void paint(Canvas *canvas, int x, int y, Colour colour, double cover)
{
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height || cover <= 0)
        return;
    uint8_t *rgb = canvas->rgb + 3 * ((size_t)y * (size_t)canvas->width + (size_t)x);
    if (cover < 1)
        colour = colour_mix((Colour)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]), colour, cover);
    for (int channel = 0; channel < 3; channel++)
        rgb[channel] = (uint8_t)(colour >> (16 - 8 * channel));
}

void canvas_fill(Canvas *canvas, int x, int y, int width, int height, Colour colour)
{
    for (int j = y; j < y + height; j++)
        for (int i = x; i < x + width; i++)
            paint(canvas, i, j, colour, 1);
}

static double distance_to(const Stroke *s, double x, double y)
{
    const double dx = s->x1 - s->x0, dy = s->y1 - s->y0;
    const double along = ((x - s->x0) * dx + (y - s->y0) * dy) / (dx * dx + dy * dy + 1e-12);
    const double share = fmin(1, fmax(0, along));
    return hypot(s->x0 + share * dx - x, s->y0 + share * dy - y);
}

/* A pixel is covered according to its distance from the nearest stroke, so joints get no darker. */
static void draw_strokes(Canvas *canvas, const Stroke *strokes, int count, double thickness,
                         Colour colour)
{
    double left = canvas->width, right = 0, top = canvas->height, bottom = 0;
    for (const Stroke *s = strokes; s < strokes + count; s++) {
        left = fmin(left, fmin(s->x0, s->x1));
        right = fmax(right, fmax(s->x0, s->x1));
        top = fmin(top, fmin(s->y0, s->y1));
        bottom = fmax(bottom, fmax(s->y0, s->y1));
    }
    const double reach = thickness / 2 + 0.5;
    for (int y = (int)(top - reach); y < bottom + reach; y++)
        for (int x = (int)(left - reach); x < right + reach; x++) {
            double nearest = reach;
            for (const Stroke *s = strokes; s < strokes + count; s++)
                nearest = fmin(nearest, distance_to(s, x + 0.5, y + 0.5));
            paint(canvas, x, y, colour, reach - nearest);
        }
}

void canvas_line(Canvas *canvas, Stroke line, double thickness, Colour colour)
{
    draw_strokes(canvas, &line, 1, thickness, colour);
}

double canvas_text_width(double size, const char *text)
{
    double units = 0;
    for (; *text; text++)
        units += font_glyph(*text).advance;
    return units * size / FONT_HEIGHT;
}

void canvas_text(Canvas *canvas, double x, double y, double align, double size, const char *text)
{
    const double unit = size / FONT_HEIGHT, baseline = floor(y + size / 2) + 0.5;
    x -= align * canvas_text_width(size, text);
    for (; *text; text++) {
        Glyph glyph = font_glyph(*text);
        for (Stroke *s = glyph.stroke; s < glyph.stroke + glyph.strokes; s++)
            *s = (Stroke){x + s->x0 * unit, baseline - s->y0 * unit, x + s->x1 * unit,
                          baseline - s->y1 * unit};
        draw_strokes(canvas, glyph.stroke, glyph.strokes, 1.7 * unit, INK);
        x += glyph.advance * unit;
    }
}

Status canvas_save(const Canvas *canvas, const char *path, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB};
    /* draft_publish has the better words for a stream that has failed. */
    if (png_image_write_to_stdio(&image, draft.stream, 0, canvas->rgb, 0, NULL) ||
        ferror(draft.stream))
        return draft_publish(&draft, false, error);
    draft_discard(&draft);
    return FAIL(error, STATUS_FAILED, "%s: could not encode the PNG: %s", path, image.message);
}
