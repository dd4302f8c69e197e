/* Private to io/expr: the names that an expression may use, and the interface to muparser. */
#pragma once

#include "io/expr/expr.h"
#include "io/expr/functions.h"

#include <muParserDLL.h>

/* Sets of names. */
enum {
    USES_X = 1 << NAME_X,
    USES_Y_OR_Z = 1 << NAME_Y | 1 << NAME_Z,
    USES_T = 1 << NAME_T,
    USES_NOISE = 1 << NAME_NOISE | 1 << NAME_GAUSS
};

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

/* Rewrites `text` in muparser's spelling, and sets `*uses` to the set of names in it. */
Status expr_normalize(const char *text, char clean[EXPR_MAX_LENGTH + 1], unsigned *uses,
                      Error *error);

/* What noise is drawn from. Points at index -1 get numbers that no cell of the grid has. */
static inline uint64_t expr_cell_number(const CurlewGrid *grid, int64_t i, int64_t j, int64_t k)
{
    const int64_t nx = grid->cells[0], ny = grid->cells[1];
    if (i >= 0 && j >= 0 && k >= 0)
        return (uint64_t)(i + nx * (j + ny * k));
    return ~(uint64_t)(i + 1 + (nx + 1) * (j + 1 + (ny + 1) * (k + 1)));
}
