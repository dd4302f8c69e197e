/* Recognises axes by their names, and examines and searches their coordinates. */
#include "io/import/array_axes.h"

#include "io/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_NAMES = 9 };

ArrayAxes array_axes_unnamed(const Shape *shape)
{
    ArrayAxes axes = {shape->axes};
    for (int a = 0; a < shape->axes; a++)
        axes.axis[a] = (ArrayAxis){shape->length[a], AXIS_UNKNOWN};
    return axes;
}

void array_axes_free(ArrayAxes *axes)
{
    for (int a = 0; a < axes->count; a++)
        free(axes->axis[a].at);
    axes->count = 0;
}

const char *const *axis_aliases(int kind)
{
    static const char *const names[AXIS_KINDS][MOST_NAMES] = {
        {"x", "lon", "long", "lng", "longitude", "easting", "west_east", "projection_x_coordinate"},
        {"y", "lat", "latitude", "northing", "south_north", "projection_y_coordinate"},
        {"z", "depth", "height", "altitude", "level", "lev", "bottom_top"},
        {"time", "t", "frame", "step"}};
    return names[kind];
}

int axis_kind(const char *name)
{
    for (int kind = 0; kind < AXIS_KINDS; kind++)
        if (text_position(name, axis_aliases(kind), MOST_NAMES) >= 0)
            return kind;
    return AXIS_UNKNOWN;
}

int axis_kind_of_heading(const char *heading)
{
    static const char *const fillers[] = {"coordinate", "coord", "position", "pos", "m",
                                          "km",         "cm",    "mm",       "um",  "nm",
                                          "ft",         "deg",   "degrees"};
    char words[AXIS_NAME], *rest;
    snprintf(words, sizeof words, "%.*s", (int)strcspn(heading, "(["), heading);
    if (strlen(words) == 8 && strncasecmp(words, "points", 6) == 0 && strchr(":_", words[6]))
        return strchr("012", words[7]) ? words[7] - '0' : AXIS_UNKNOWN;
    int kind = AXIS_UNKNOWN, others = 0;
    for (char *word = strtok_r(words, " _-./", &rest); word; word = strtok_r(NULL, " _-./", &rest))
        if (text_position(word, fillers, sizeof fillers / sizeof *fillers) < 0)
            kind = others++ ? AXIS_UNKNOWN : axis_kind(word);
    return kind;
}

int axis_direction(const ArrayAxis *axis)
{
    const double span = axis_coordinate(axis, axis->length - 1) - axis_coordinate(axis, 0);
    if (!isfinite(span) || span == 0)
        return 0;
    const int direction = span > 0 ? 1 : -1;
    for (int64_t i = 1; axis->at && i < axis->length; i++)
        if (!(direction * (axis->at[i] - axis->at[i - 1]) > 0))
            return 0;
    return direction;
}

bool axis_is_even(const ArrayAxis *axis)
{
    const double first = axis_coordinate(axis, 0);
    const double step =
        (axis_coordinate(axis, axis->length - 1) - first) / (double)(axis->length - 1);
    for (int64_t i = 0; axis->at && i < axis->length; i++)
        if (!(fabs(axis->at[i] - first - (double)i * step) <= fabs(step) / 4))
            return false;
    return true;
}

int64_t axis_find(const ArrayAxis *axis, double x)
{
    int64_t low = 0;
    for (int64_t high = axis->length; high - low > 1;) {
        const int64_t middle = low + (high - low) / 2;
        *(axis_coordinate(axis, middle) <= x ? &low : &high) = middle;
    }
    return low;
}
