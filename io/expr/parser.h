/* Private to io/expr: the interface to muparser. */
#pragma once

#include "io/expr/expr.h"
#include "io/expr/functions.h"

#include <muParserDLL.h>

/* Where and when an expression is being evaluated. */
typedef struct ExprPoint {
    double variable[NAME_T + 1];
    uint64_t cell; /* the global index */
} ExprPoint;

/* noise(seed) and gauss(seed) at an ExprPoint. */
double expr_noise(void *point, double seed);
double expr_gauss(void *point, double seed);

/* A parser that knows those names and reads `point`, for mupRelease. */
muParserHandle_t expr_parser(ExprPoint *point);

/* What noise is drawn from. Points at index -1 get numbers that no cell of the grid has. */
static inline uint64_t expr_cell_number(const Grid *grid, int64_t i, int64_t j, int64_t k)
{
    const int64_t nx = grid->cells[0], ny = grid->cells[1];
    if (i >= 0 && j >= 0 && k >= 0)
        return (uint64_t)(i + nx * (j + ny * k));
    return ~(uint64_t)(i + 1 + (nx + 1) * (j + 1 + (ny + 1) * (k + 1)));
}
