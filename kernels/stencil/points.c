/* Interpolation weights at a point, and the search for the points in a box. */
#include "kernels/stencil/points.h"

#include <stdlib.h>

int points_reach(const Plan *plan)
{
    return (int)min64(min64(max64(1, plan->order / 2), MAX_SPREAD / 2), plan->radius);
}

Spread points_spread(const FieldArrays *arrays, const Site *site, int axis, bool inside)
{
    const Grid *grid = &arrays->setup->grid;
    if (axis >= grid->dims)
        return (Spread){0, 1, {1}};
    const int64_t cells = grid->cells[axis];
    const int reach = points_reach(arrays->plan);
    const bool staggered = points_staggering(arrays->plan, site->field) >> axis & 1;
    const double from_low = grid_locate(grid, axis, site->at[axis]);
    const int64_t cell = max64(0, min64((int64_t)floor(from_low), cells - 1));
    if (reach == 0)
        return (Spread){cell, 1, {1}};

    const double at = from_low - (staggered ? 1 : 0.5);
    Spread spread = {cell - reach + (!staggered && at >= (double)cell), 2 * reach};
    if (inside && !axis_is_periodic(arrays->setup, axis)) {
        spread.count = (int)min64(spread.count, cells);
        spread.first = max64(0, min64(spread.first, cells - spread.count));
    }
    if (grid_is_stretched(grid, axis)) {
        const Grid own = grid_on_faces(*grid, (AxisSet)staggered << axis);
        grid_weights(&own, axis, spread.first, spread.count, site->at[axis], spread.weight);
        return spread;
    }
    for (int i = 0; i < spread.count; i++) {
        spread.weight[i] = 1;
        for (int other = 0; other < spread.count; other++)
            if (other != i)
                spread.weight[i] *= (at - (double)(spread.first + other)) / (i - other);
    }
    return spread;
}

static int compare_cells(const int64_t a[3], const int64_t b[3])
{
    for (int axis = 2; axis >= 0; axis--)
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

static int compare_points(const void *first, const void *second)
{
    const Point *a = first, *b = second;
    const int order = compare_cells(a->cell, b->cell);
    return order ? order : a->index - b->index;
}

void points_sort(PointSet *set)
{
    qsort(set->point, (size_t)set->count, sizeof *set->point, compare_points);
    set->hull = (Box){0};
    for (int i = 0; i < set->count; i++)
        for (int axis = 0; axis < 3; axis++) {
            const int64_t at = set->point[i].cell[axis];
            set->hull.lo[axis] = i > 0 ? min64(set->hull.lo[axis], at) : at;
            set->hull.hi[axis] = i > 0 ? max64(set->hull.hi[axis], at + 1) : at + 1;
        }
}

/* The first position from `low` on whose point does not come before `cell`. */
static int bisect(const PointSet *set, int low, const int64_t cell[3])
{
    for (int high = set->count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (compare_cells(set->point[middle].cell, cell) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From a point outside the box, the search jumps to the next cell that could be inside. */
int points_find(const PointSet *set, Box box, int from)
{
    if (box_count(box_intersect(box, set->hull)) == 0)
        return set->count;
    while (from < set->count && set->point[from].cell[2] < box.hi[2]) {
        const int64_t *cell = set->point[from].cell;
        int axis = 2;
        while (axis >= 0 && cell[axis] >= box.lo[axis] && cell[axis] < box.hi[axis])
            axis--;
        if (axis < 0)
            return from;
        int64_t next[3];
        for (int other = 0; other < 3; other++)
            next[other] = other > axis ? cell[other] : box.lo[other];
        if (axis < 2 && cell[axis] >= box.hi[axis])
            next[axis + 1]++;
        from = bisect(set, from + 1, next);
    }
    return set->count;
}
