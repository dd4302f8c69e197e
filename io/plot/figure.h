/* Draws a line or plane of a field as a PNG with a title, axes and a scale: a plane in colours, a
 * line as a curve. This is built as a module of its own, so that nothing else loads cairo. */
#pragma once

#include "io/plot/colormap.h"
#include "io/plot/section.h"

#define FIGURE_MODULE "libcurlew_plot.so"

typedef struct Scale {
    double low, high;
    Colormap map;
} Scale;

/* `section` must have been read at the section_extent of `size`. The picture's own size depends
 * only on the grid, `size` and the scale, so that the frames of a film agree. The file appears
 * whole or not at all. */
typedef Status FigureSave(const Section *section, int size, const Scale *scale, const char *path,
                          Error *error);
__attribute__((visibility("default"))) FigureSave curlew_figure_save;
