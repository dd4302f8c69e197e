/* Grids, and boxes of cells. Axis 0 is x and varies fastest; an unused axis spans [0, 1). */
#pragma once

#include <curlew/cell.h>
#include <curlew/common.h>

/* The cells lo <= i < hi, in global indices. */
typedef struct Box {
    int64_t lo[3], hi[3];
} Box;

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t box_length(Box box, int axis)
{
    return max64(0, box.hi[axis] - box.lo[axis]);
}

static inline int64_t box_count(Box box)
{
    return box_length(box, 0) * box_length(box, 1) * box_length(box, 2);
}

static inline Box box_intersect(Box a, Box b)
{
    for (int axis = 0; axis < 3; axis++) {
        a.lo[axis] = max64(a.lo[axis], b.lo[axis]);
        a.hi[axis] = min64(a.hi[axis], b.hi[axis]);
    }
    return a;
}

/* Where cell (i, j, k) stands in a dense array that holds `box`. */
static inline int64_t box_index(Box box, int64_t i, int64_t j, int64_t k)
{
    return ((k - box.lo[2]) * box_length(box, 1) + j - box.lo[1]) * box_length(box, 0) + i -
           box.lo[0];
}

/* The cells from position `first` of a dense `box` to the end of their row, `most` at most. */
static inline Box box_run(Box box, int64_t first, int64_t most)
{
    const int64_t nx = box.hi[0] - box.lo[0], ny = box.hi[1] - box.lo[1];
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a box that has a position is not empty */
    const int64_t i = box.lo[0] + first % nx;
    const int64_t j = box.lo[1] + first / nx % ny, k = box.lo[2] + first / nx / ny;
    return (Box){{i, j, k}, {min64(i + most, box.hi[0]), j + 1, k + 1}};
}

static inline Box grid_box(const CurlewGrid *grid)
{
    return (Box){{0, 0, 0}, {grid->cells[0], grid->cells[1], grid->cells[2]}};
}

static inline double grid_centre(const CurlewGrid *grid, int axis, int64_t index)
{
    return grid->lower[axis] + ((double)index + 0.5) * grid->spacing[axis];
}
