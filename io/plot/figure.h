/* Draws a section with a title, axes and a scale: a plane in colours, a line as a curve. */
#ifndef CURLEW_FIGURE_H
#define CURLEW_FIGURE_H

#include "io/plot/colormap.h"
#include "io/plot/section.h"

typedef struct Scale {
    double low, high;
    Colormap map;
} Scale;

/* The pixels across and up inside the axes, the larger being `size`. A plane keeps the shape of its
 * domain unless that is very thin. */
void figure_extent(const Section *section, int size, int extent[2]);

/* The section has been read with that extent. The picture's own size depends only on the grid,
 * `size` and the scale, so that the frames of a film agree. */
Status figure_save(const Section *section, int size, const Scale *scale, const char *path,
                   Error *error);

#endif
