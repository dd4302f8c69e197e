/* What a file says about the axes of an array: their names, and where the values lie on them. */
#pragma once

#include "io/base/shape.h"

#include <stdbool.h>

/* The first three are also the numbers of the grid's axes. */
enum { AXIS_UNKNOWN = -1, AXIS_X, AXIS_Y, AXIS_Z, AXIS_TIME, AXIS_KINDS };
enum { AXIS_NAME = 80 };

typedef struct ArrayAxis {
    int64_t length;
    int kind;
    char name[AXIS_NAME];
    /* The coordinates are listed in `at`, or else evenly spaced, or else (step 0) unknown. */
    double *at;
    double first, step;
    bool downward; /* a pressure or a depth, which falls on the way up */
    /* Of a staggered field. A checkpoint has it on the cells' high faces, which the coordinates
     * then give, and a snapshot has the means of each cell's two faces. */
    bool on_faces, of_means;
} ArrayAxis;

typedef struct ArrayAxes {
    int count;
    ArrayAxis axis[MOST_AXES]; /* slowest first */
    bool matlab;               /* MATLAB shows its users the axes in the opposite order */
    bool snapshot;             /* the file is a Curlew snapshot */
    char curved[AXIS_NAME];    /* a coordinate that varies along several axes, or "" */
} ArrayAxes;

ArrayAxes array_axes_unnamed(const Shape *shape);
void array_axes_free(ArrayAxes *axes);

/* The usual names of an axis of that kind, up to a NULL. */
const char *const *axis_aliases(int kind);
int axis_kind(const char *name);
/* The same for a column whose name may say more, as "x_m", "X Coordinate" and "Points:0" do. */
int axis_kind_of_heading(const char *heading);

static inline bool axis_has_coordinates(const ArrayAxis *axis)
{
    return axis->at || axis->step != 0;
}

static inline double axis_coordinate(const ArrayAxis *axis, int64_t index)
{
    return axis->at ? axis->at[index] : axis->first + (double)index * axis->step;
}

/* 1 if the coordinates are finite and rise all the way, -1 if they fall, and otherwise 0. */
int axis_direction(const ArrayAxis *axis);

/* Of rising coordinates, the last that is not above `x`; 0 if all are. */
int64_t axis_find(const ArrayAxis *axis, double x);

/* Whether the coordinates are evenly spaced, allowing for coarse rounding. */
bool axis_is_even(const ArrayAxis *axis);
