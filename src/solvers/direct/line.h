/* The operator A along one line of cells. Between walls, it is
 *
 *     (A u)[j] = (g[j] (u[j] - u[j - 1]) + g[j + 1] (u[j] - u[j + 1])) / w[j],    0 <= j < count
 *
 * with u = 0 beyond the ends. A value that lies on a wall is not among these unknowns. */
#pragma once

#include "src/solvers/linear.h"

typedef struct Line {
    LinearAxis axis;
    int64_t cells;
    bool periodic;
    int64_t first, count; /* unknown j is the value of cell first + j */
} Line;

static inline Line line_of(const LinearProblem *problem, int axis)
{
    const Layout *layout = problem->layout;
    const int64_t cells = layout->cells[axis];
    Line line = {.cells = cells, .periodic = layout->periodic[axis], .count = cells};
    if (axis < layout->dims)
        line.axis = problem->axis[axis];
    if (line.periodic)
        line.axis.placing = CENTRES; /* the operator is the same */
    line.first = line.axis.placing == LOW_FACES;
    line.count -= line.axis.placing != CENTRES;
    return line;
}

/* w[j] */
static inline double line_weight(const Line *line, int64_t j)
{
    return (line->axis.placing == CENTRES ? linear_width : linear_distance)(&line->axis,
                                                                            line->cells, j);
}

/* g[j] */
static inline double line_conductance(const Line *line, int64_t j)
{
    const LinearAxis *axis = &line->axis;
    if (axis->placing != CENTRES)
        return axis->k / linear_width(axis, line->cells, j);
    if (j > 0 && j < line->count)
        return axis->k / linear_distance(axis, line->cells, j - 1);
    const double h = axis->h[j > 0];
    return h > 0 ? axis->k / (linear_width(axis, line->cells, j) / 2 + 1 / h) : 0;
}

/* Whether nothing leaves the line, so that A gives 0 for a constant. */
static inline bool line_is_closed(const Line *line)
{
    return line->periodic ||
           (line_conductance(line, 0) == 0 && line_conductance(line, line->count) == 0);
}
