/* Colour maps whose lightness changes evenly: upwards, or away from the middle if diverging. */
#ifndef CURLEW_COLORMAP_H
#define CURLEW_COLORMAP_H

#include "io/plot/canvas.h"

typedef enum Colormap { MAP_VIRIDIS, MAP_INFERNO, MAP_COOLWARM, COLORMAPS } Colormap;

const char *colormap_name(Colormap map);

/* `share` runs from 0 to 1; past either end, it gives that end's colour. */
Colour colormap_colour(Colormap map, double share);

#endif
