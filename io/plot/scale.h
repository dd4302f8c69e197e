/* Chooses which values the ends of a colour scale stand for, in a picture and through a series. */
#pragma once

#include "io/plot/bins.h"
#include "io/plot/colormap.h"
#include "io/plot/range.h"

typedef struct Scale {
    Range range;
    Colormap map;
} Scale;

/* The least and greatest finite values; RANGE_EMPTY if there are none. */
Range scale_extremes(const Bins *bins);

/* The range of most of the picture, which an outlier or a thin layer does not widen. It is that of
 * the extremes unless the values have long tails. */
Status scale_robust(const Bins *bins, Range *range, Error *error);

/* Turns the ranges of a series' frames into those of their scales, each of which holds its frame's.
 * All get the same one if that leaves no frame faint, and else they change smoothly. */
void scale_follow(Range *frames, int64_t count);

/* The diverging map for values that lie well to both sides of zero, or, if the user has `given` the
 * range, as far to one side as to the other. */
Colormap scale_default_map(Range range, bool given);

/* Gives some length to a range that has none, and centres a diverging map on zero if the values of
 * the whole `series` have both signs. */
Scale scale_fit(Range range, Colormap map, Range series);
