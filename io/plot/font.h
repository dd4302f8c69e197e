/* A single-stroke font for printable ASCII. It is built in because compute nodes seldom have font
 * files, and so that a picture looks the same wherever it is drawn. */
#ifndef CURLEW_FONT_H
#define CURLEW_FONT_H

/* In font units, y rises from the baseline and capitals are FONT_HEIGHT tall. */
enum { FONT_HEIGHT = 14, GLYPH_STROKES = 96 };

typedef struct Stroke {
    double x0, y0, x1, y1;
} Stroke;

typedef struct Glyph {
    double advance;
    int strokes;
    Stroke stroke[GLYPH_STROKES];
} Glyph;

/* Any other byte looks like a question mark. */
Glyph font_glyph(char letter);

#endif
