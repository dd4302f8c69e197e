/* An RGB image to draw on and save as a PNG. x runs right and y down, in pixels; the first pixel
 * covers [0, 1) x [0, 1). Whatever falls outside the image is left out. */
#ifndef CURLEW_CANVAS_H
#define CURLEW_CANVAS_H

#include "io/plot/font.h"
#include "kernels/base/error.h"

#include <stdint.h>

typedef uint32_t Colour; /* 0xRRGGBB */

/* The colour `share` of the way from one to the other. */
Colour colour_mix(Colour from, Colour to, double share);

typedef struct Canvas {
    int width, height;
    uint8_t *rgb; /* for free() */
} Canvas;

/* It starts white. */
Status canvas_create(Canvas *canvas, int width, int height, Error *error);

void canvas_fill(Canvas *canvas, int x, int y, int width, int height, Colour colour);
void canvas_line(Canvas *canvas, Stroke line, double thickness, Colour colour);

/* `size` is the height of capitals, and `y` is halfway up them. `x` is the text's left end if
 * `align` is 0, and its right end if that is 1. */
void canvas_text(Canvas *canvas, double x, double y, double align, double size, const char *text);
double canvas_text_width(double size, const char *text);

/* The file appears whole or not at all. */
Status canvas_save(const Canvas *canvas, const char *path, Error *error);

#endif
