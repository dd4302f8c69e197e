/* A line or a plane of a field, as `curlew render` shows it: a plane in colours, a line as a curve.
 */
#pragma once

#include "io/plot/scale.h"
#include "io/plot/section.h"

/* The picture's size depends only on the grid, `size` and `label_length`, so that the frames of a
 * film agree. */
typedef struct Figure {
    const Section *section; /* read at the section_extent of `size` */
    const char *when;       /* its section_time_text */
    int size;
    Scale scale;
    int label_length; /* the characters to allow for a label of the scale */

    const Section *contours; /* or NULL; read at the same extent */
    double contour_step;
    Range contour_range; /* the levels are the multiples of the step that lie in it */

    const Section *arrows; /* or NULL; the components across and up, with a bin for each arrow */
    double speed;          /* that of an arrow as long as the distance between two */
} Figure;
