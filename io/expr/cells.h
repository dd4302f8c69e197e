/* Private to io/expr: the values of a constant that comes from a file.
 *
 * An expression may be evaluated on another grid than the file's: one that is shifted to the faces
 * of the cells, say, or at index -1. Each point then takes the file's nearest cell, and the lower
 * of two that are equally near. */
#pragma once

#include "io/expr/interval.h"
#include "io/expr/scope.h"

/* The values in a box of the file's cells. */
typedef struct Piece {
    struct Piece *next; /* in a ring */
    Box box;
    double value[];
} Piece;

/* Starts zeroed, but for the first two members. */
typedef struct Cells {
    const CellFile *file;
    bool keeps; /* all that it has read, for an expression that is evaluated at every step */
    void *reader;
    Piece *piece; /* the one that was loaded last */
} Cells;

/* Makes the values for `box` of `grid` ready for cells_value. */
Status cells_load(Cells *cells, const Grid *grid, Box box, Error *error);
double cells_value(const Cells *cells, const Grid *grid, int64_t i, int64_t j, int64_t k);
void cells_close(Cells *cells);

/* Reads the whole file for cells_bounds, unless that has been done. */
Status cells_find_extremes(CellFile *file, Error *error);

/* Exact on a grid of up to 2^20 cells. A larger one is known in blocks: a box gets the bounds of
 * those that it touches, and a single cell the value of largest magnitude in its own. */
Interval cells_bounds(const CellFile *file, const Grid *grid, Box box);
