/* A page in PNG, SVG or PDF, and the boxes and text on it. Positions are in pixels, with y running
 * down. After an error cairo ignores all drawing and keeps the error, so canvas_finish alone
 * checks.
 */
#pragma once

#include "io/plot/picture.h"

#include <cairo/cairo.h>

enum {
    PAPER = 0xffffff,
    INK = 0x1a1a1a,
    FRAME = 0x404040,
    RULE = 0xe4e4e4,
    SOLID = 0x787878,     /* in none of the colour maps */
    NOT_FINITE = 0xff00ff /* likewise */
};

typedef struct Area {
    int x, y, width, height;
} Area;

/* Where a share of its width or height lies, from the left and from the bottom. */
static inline double area_x(Area area, double share)
{
    return area.x + area.width * share;
}

static inline double area_y(Area area, double share)
{
    return area.y + area.height * (1 - share);
}

typedef struct Canvas {
    cairo_t *cairo;
    Format format;
    FILE *stream;
    int width, height;
    int em;  /* the height of the labels' capitals, which is the unit of the layout */
    int pen; /* the thickness of frames and ticks */
} Canvas;

/* A page's size depends on its labels, so a canvas can measure text before it is given one. */
Canvas canvas_create(Format format, FILE *stream, int em);
void canvas_set_size(Canvas *canvas, int width, int height);
Status canvas_finish(Canvas *canvas, Error *error);

void canvas_colour(const Canvas *canvas, Colour colour, double opacity);
void canvas_fill(const Canvas *canvas, Area area, Colour colour);

/* Drawing stays inside `area` until cairo_restore. */
void canvas_clip(const Canvas *canvas, Area area);

/* Leaves the path of a triangle that points up from the middle of its base, or down if `rise` is
 * below 0. */
void canvas_triangle(const Canvas *canvas, double x, double y, double base, double rise);

Colour canvas_bin_colour(const Bin *bin, Scale scale);

/* Fills `area` with the colours of the bins, whose first row is at the bottom unless it `hangs`. */
void canvas_image(const Canvas *canvas, Area area, const Bins *bins, Scale scale, bool hangs);

/* Text may hold any bytes, and those that the font lacks are shown as question marks. Its `size` is
 * in ems, and `y` is halfway up the capitals. `x` is its left end if `align` is 0, and its right
 * end if that is 1. */
double text_width(const Canvas *canvas, double size, const char *text);
void text_draw(const Canvas *canvas, double x, double y, double align, double size,
               const char *text);

/* From `x`, and smaller if it would pass `end`. */
void text_draw_within(const Canvas *canvas, double x, double end, double y, double size,
                      const char *text);
