/* Bounds on an expression over a box of cells and a span of time. Unlike samples, they miss no
 * pulse however short it is. */
#pragma once

#include "io/expr/expr.h"
#include "io/expr/interval.h"

typedef struct ExprBounds ExprBounds; /* for one thread at a time */

/* `text` must be one that expr_compile accepts. `*bounds` is NULL if it does not use t; free it
 * even after a failure. */
Status expr_bounds_compile(const char *text, const Scope *constants, ExprBounds **bounds,
                           Error *error);

Interval expr_bounds(ExprBounds *bounds, const Grid *grid, Box box, double from, double to);
