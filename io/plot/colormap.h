/* Colour maps for plots. Their lightness rises evenly, or, in the diverging map, falls evenly to
 * both sides of the middle. */
#pragma once

#include <stdint.h>

typedef uint32_t Colour; /* 0xRRGGBB */

typedef enum Colormap { MAP_VIRIDIS, MAP_INFERNO, MAP_COOLWARM, COLORMAPS } Colormap;

const char *colormap_name(Colormap map);

/* `share` runs from 0 to 1; past either end, it gives that end's colour. */
Colour colormap_colour(Colormap map, double share);
