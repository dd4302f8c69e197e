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

/* What a box has of a grid that is one cell thick along `axes`, a bit for each. It may be empty. */
static inline Box box_collapsed(Box box, unsigned axes)
{
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1) {
            box.lo[axis] = min64(box.lo[axis], 1);
            box.hi[axis] = min64(box.hi[axis], 1);
        }
    return box;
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

/* ---- Grids ---- */

/* The last axis may be stretched. Its `spacing` is then the mean width of its cells. */
typedef struct Grid {
    int dims;
    int64_t cells[3];
    double lower[3], spacing[3];
    const double *edges; /* of the cells along a stretched axis, one more than they; else NULL */
    bool on_faces;       /* its points along that axis are the cells' high edges */
} Grid;

static inline CurlewGrid grid_for_model(const Grid *grid)
{
    return (CurlewGrid){grid->dims,
                        {grid->cells[0], grid->cells[1], grid->cells[2]},
                        {grid->lower[0], grid->lower[1], grid->lower[2]},
                        {grid->spacing[0], grid->spacing[1], grid->spacing[2]}};
}

static inline Box grid_box(const Grid *grid)
{
    return (Box){{0, 0, 0}, {grid->cells[0], grid->cells[1], grid->cells[2]}};
}

static inline bool grid_is_stretched(const Grid *grid, int axis)
{
    return grid->edges && axis == grid->dims - 1;
}

/* The low edge of a cell. Beyond a wall, the cells are the mirror images of those within. */
static inline double grid_edge(const Grid *grid, int axis, int64_t index)
{
    if (!grid->edges || axis != grid->dims - 1)
        return grid->lower[axis] + (double)index * grid->spacing[axis];
    const int64_t cells = grid->cells[axis];
    double origin = 0, sign = 1;
    while (index < 0 || index > cells) {
        const int64_t wall = index < 0 ? 0 : cells;
        origin += 2 * sign * grid->edges[wall];
        index = 2 * wall - index;
        sign = -sign;
    }
    return origin + sign * grid->edges[index];
}

static inline double grid_width(const Grid *grid, int axis, int64_t index)
{
    if (!grid_is_stretched(grid, axis))
        return grid->spacing[axis];
    while (index < 0 || index >= grid->cells[axis])
        index = (index < 0 ? 0 : 2 * grid->cells[axis]) - 1 - index;
    return grid->edges[index + 1] - grid->edges[index];
}

/* From the centre of a cell to that of the next. */
static inline double grid_distance(const Grid *grid, int axis, int64_t index)
{
    return (grid_width(grid, axis, index) + grid_width(grid, axis, index + 1)) / 2;
}

static inline double grid_least_width(const Grid *grid, int axis)
{
    double least = grid_width(grid, axis, 0);
    for (int64_t i = 1; grid_is_stretched(grid, axis) && i < grid->cells[axis]; i++)
        least = fmin(least, grid_width(grid, axis, i));
    return least;
}

/* For evaluating on the high faces along some axes, with x as bit 0: grid_centre and grid_locate
 * then take those faces for the centres. */
static inline Grid grid_on_faces(Grid grid, unsigned axes)
{
    for (int axis = 0; axis < grid.dims; axis++)
        if (axes >> axis & 1)
            grid.lower[axis] += grid.spacing[axis] / 2;
    grid.on_faces = grid.edges && axes >> (grid.dims - 1) & 1;
    return grid;
}

/* For evaluating on a plane: all centres have this coordinate along `axis`. */
static inline Grid grid_on_plane(Grid grid, int axis, double coordinate)
{
    grid.lower[axis] = coordinate;
    grid.spacing[axis] = 0;
    grid.edges = grid_is_stretched(&grid, axis) ? NULL : grid.edges;
    return grid;
}

static inline double grid_centre(const Grid *grid, int axis, int64_t index)
{
    if (!grid_is_stretched(grid, axis))
        return grid->lower[axis] + ((double)index + 0.5) * grid->spacing[axis];
    const double high = grid_edge(grid, axis, index + 1);
    return grid->on_faces ? high : (grid_edge(grid, axis, index) + high) / 2;
}

/* A coordinate in cells from the low wall: the index of its cell, and a fraction of the cell. */
static inline double grid_locate(const Grid *grid, int axis, double x)
{
    if (!grid_is_stretched(grid, axis))
        return (x - grid->lower[axis]) / grid->spacing[axis];
    int64_t low = 0;
    for (int64_t high = grid->cells[axis]; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(x < grid->edges[middle] ? &high : &low) = middle;
    }
    return (double)low + (x - grid->edges[low]) / grid_width(grid, axis, low) -
           (grid->on_faces ? 0.5 : 0);
}

/* Lagrange's weights at `x`, for the centres of `count` cells from `first` on. */
static inline void grid_weights(const Grid *grid, int axis, int64_t first, int count, double x,
                                double *weight)
{
    for (int i = 0; i < count; i++) {
        weight[i] = 1;
        for (int other = 0; other < count; other++) {
            const double node = grid_centre(grid, axis, first + other);
            weight[i] *= other == i ? 1 : (x - node) / (grid_centre(grid, axis, first + i) - node);
        }
    }
}
