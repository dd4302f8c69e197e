/* Turns a figure or a chart into a picture. The drawing, in draw/, is built as a module of its own,
 * so that nothing else loads cairo. */
#pragma once

#include "io/plot/chart.h"
#include "io/plot/figure.h"

#include <stdio.h>

typedef enum Format { FORMAT_PNG, FORMAT_SVG, FORMAT_PDF, FORMAT_MP4, FORMAT_GIF, FORMATS } Format;

/* By the ending of the name, in any letter case; FORMATS if it has none of these. */
Format format_of(const char *path);

static inline bool format_is_film(Format format)
{
    return format == FORMAT_MP4 || format == FORMAT_GIF;
}

/* One of the two is set. */
typedef struct Picture {
    const Figure *figure;
    const Chart *chart;
} Picture;

/* `format` is not a film's. A failure to write is left in the stream's error indicator. */
typedef Status PictureWriter(Picture picture, Format format, FILE *stream, Error *error);
PictureWriter picture_write;
__attribute__((visibility("default"))) PictureWriter curlew_picture_draw; /* the module's */

/* The file appears whole or not at all. */
Status picture_save(Picture picture, const char *path, Error *error);
