/* Points between a grid's values: the weights that interpolate there, and sets of cells in which
 * those of a tile are quickly found. */
#pragma once

#include "kernels/grid/arrays.h"
#include "kernels/stencil/sample.h"

/* A place in one field. */
typedef struct Site {
    int field;
    double at[3];
} Site;

/* The weights of `count` values in a row along one axis, from index `first` on. */
typedef struct Spread {
    int64_t first;
    int count;
    double weight[MAX_SPREAD];
} Spread;

/* Lagrange's weights for the values around a site, as many as the model's order, or for the nearest
 * alone if the model reads no neighbours. They reach beyond the ends of the grid, unless `inside`
 * moves them back from the walls. */
Spread points_spread(const FieldArrays *arrays, const Site *site, int axis, bool inside);

/* How far from its middle a spread reaches. It is no more than the plan's radius. */
int points_reach(const Plan *plan);

static inline AxisSet points_staggering(const Plan *plan, int field)
{
    return plan->model->fields[field].staggered & plan->slot[field].staggered;
}

typedef struct Point {
    int64_t cell[3];
    int index; /* of a source or a trace */
    double weight;
} Point;

typedef struct PointSet {
    int count;
    Point *point; /* for free() */
    Box hull;
} PointSet;

/* Orders the points by z, y, x and index, and sets the hull. */
void points_sort(PointSet *set);

/* The first position from `from` on whose point is in `box`, or else the count. */
int points_find(const PointSet *set, Box box, int from);
