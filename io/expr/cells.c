/* Reads a file constant in pieces, and bounds it through a pyramid of its extremes. */
#include "io/expr/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t nearest(const Grid *own, const Grid *grid, int axis, int64_t index)
{
    const double margin = 1e-4; /* so that rounding does not decide for a point on a face */
    const double place =
        grid_is_stretched(own, axis)
            ? grid_locate(own, axis, grid_centre(grid, axis, index))
            : (grid->lower[axis] - own->lower[axis]) / own->spacing[axis] +
                  ((double)index + 0.5) * (grid->spacing[axis] / own->spacing[axis]);
    const double last = (double)(own->cells[axis] - 1);
    return place > 1 ? (int64_t)(place - margin < last ? place - margin : last) : 0;
}

static Box nearest_box(const Grid *own, const Grid *grid, Box box)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] = nearest(own, grid, axis, box.lo[axis]);
        box.hi[axis] = nearest(own, grid, axis, box.hi[axis] - 1) + 1;
    }
    return box;
}

/* ---- Values ---- */

static void drop_pieces(Cells *cells)
{
    for (Piece *last = cells->piece; cells->piece;) {
        Piece *first = last->next;
        last->next = first->next;
        cells->piece = first == last ? NULL : last;
        free(first);
    }
}

/* Boxes are asked for in the same order at each step, so the search goes on from the last. */
static bool find_piece(Cells *cells, Box box)
{
    for (Piece *piece = cells->piece; piece;) {
        piece = piece->next;
        if (memcmp(&piece->box, &box, sizeof box) == 0) {
            cells->piece = piece;
            return true;
        }
        if (piece == cells->piece)
            break;
    }
    return false;
}

Status cells_load(Cells *cells, const Grid *grid, Box box, Error *error)
{
    const CellFile *file = cells->file;
    box = nearest_box(file->grid, grid, box);
    if (find_piece(cells, box))
        return STATUS_OK;
    if (!cells->keeps)
        drop_pieces(cells);
    if (!cells->reader)
        TRY(file->open(file, &cells->reader, error));
    AUTO_FREE Piece *piece =
        allocate(1, sizeof *piece + (size_t)box_count(box) * sizeof(double), error);
    TRY(piece ? file->read(cells->reader, box, piece->value, error) : STATUS_FAILED);
    piece->box = box;
    piece->next = cells->piece ? cells->piece->next : piece;
    if (cells->piece)
        cells->piece->next = piece;
    cells->piece = piece;
    piece = NULL;
    return STATUS_OK;
}

double cells_value(const Cells *cells, const Grid *grid, int64_t i, int64_t j, int64_t k)
{
    const Grid *own = cells->file->grid;
    return cells->piece->value[box_index(cells->piece->box, nearest(own, grid, 0, i),
                                         nearest(own, grid, 1, j), nearest(own, grid, 2, k))];
}

void cells_close(Cells *cells)
{
    drop_pieces(cells);
    if (cells->file)
        cells->file->close(cells->reader);
}

/* ---- Bounds ---- */

enum { MOST_BLOCKS = 1 << 20, LEVELS = 32, RUN = 1 << 16 };

typedef struct Range {
    double lo, hi;
} Range;

/* Level n has a range for each block of 2^n cells along every axis. The top one has one block. */
typedef struct Extremes {
    int bottom, top;
    int64_t start[LEVELS];
    Range range[];
} Extremes;

static Box blocks_of(Box cells, int level)
{
    for (int axis = 0; axis < 3; axis++) {
        cells.lo[axis] >>= level;
        cells.hi[axis] = ((cells.hi[axis] - 1) >> level) + 1;
    }
    return cells;
}

static Range *range_at(const CellFile *file, int level, int64_t i, int64_t j, int64_t k)
{
    const Box blocks = blocks_of(grid_box(file->grid), level);
    return &file->extremes->range[file->extremes->start[level] + box_index(blocks, i, j, k)];
}

/* NaN is left out. */
static void widen(Range *range, Range other)
{
    range->lo = other.lo < range->lo ? other.lo : range->lo;
    range->hi = other.hi > range->hi ? other.hi : range->hi;
}

static Status fill_bottom(const CellFile *file, Error *error)
{
    const Box grid = grid_box(file->grid);
    const int level = file->extremes->bottom;
    AUTO(cells_close) Cells cells = {file};
    for (int64_t at = 0; at < box_count(grid); at += box_count(cells.piece->box)) {
        const Box run = box_run(grid, at, RUN);
        TRY(cells_load(&cells, file->grid, run, error));
        Range *row = range_at(file, level, 0, run.lo[1] >> level, run.lo[2] >> level);
        for (int64_t i = run.lo[0]; i < run.hi[0]; i++) {
            const double value = cells.piece->value[i - run.lo[0]];
            widen(&row[i >> level], (Range){value, value});
        }
    }
    return STATUS_OK;
}

static void fill_from_below(const CellFile *file, int level)
{
    const Box below = blocks_of(grid_box(file->grid), level - 1);
    for (int64_t k = 0; k < below.hi[2]; k++)
        for (int64_t j = 0; j < below.hi[1]; j++)
            for (int64_t i = 0; i < below.hi[0]; i++)
                widen(range_at(file, level, i / 2, j / 2, k / 2),
                      *range_at(file, level - 1, i, j, k));
}

Status cells_find_extremes(CellFile *file, Error *error)
{
    if (file->extremes)
        return STATUS_OK;
    Extremes plan = {0};
    int64_t ranges = 0;
    for (int64_t level = 0, blocks = 0; blocks != 1; level++) {
        blocks = box_count(blocks_of(grid_box(file->grid), (int)level));
        plan.top = (int)level;
        plan.bottom += blocks > MOST_BLOCKS;
        plan.start[level] = ranges;
        ranges += blocks > MOST_BLOCKS ? 0 : blocks;
    }
    file->extremes = allocate(1, sizeof plan + (size_t)ranges * sizeof(Range), error);
    if (!file->extremes)
        return STATUS_FAILED;
    *file->extremes = plan;
    for (int64_t i = 0; i < ranges; i++)
        file->extremes->range[i] = (Range){INFINITY, -INFINITY};
    const Status status = fill_bottom(file, error);
    for (int level = plan.bottom + 1; level <= plan.top; level++)
        fill_from_below(file, level);
    if (status != STATUS_OK) {
        free(file->extremes);
        file->extremes = NULL;
    }
    return status;
}

/* Widens `range` by the values in `box`, which lies in one block of the level above. */
/* NOLINTNEXTLINE(misc-no-recursion): each call goes down a level */
static void gather(const CellFile *file, int level, Box box, Range *range)
{
    const Box blocks = blocks_of(box, level);
    for (int64_t at = 0; at < box_count(blocks); at++) {
        Box block = box_run(blocks, at, 1);
        const Range own = *range_at(file, level, block.lo[0], block.lo[1], block.lo[2]);
        if (own.lo >= range->lo && own.hi <= range->hi)
            continue;
        for (int axis = 0; axis < 3; axis++) {
            block.lo[axis] <<= level;
            block.hi[axis] = min64(block.hi[axis] << level, file->grid->cells[axis]);
        }
        const Box part = box_intersect(block, box);
        if (level == file->extremes->bottom || box_count(part) == box_count(block))
            widen(range, own);
        else
            gather(file, level - 1, part, range);
    }
}

Interval cells_bounds(const CellFile *file, const Grid *grid, Box box)
{
    Range range = {INFINITY, -INFINITY};
    box = nearest_box(file->grid, grid, box);
    gather(file, file->extremes->top, box, &range);
    if (range.lo > range.hi) /* all NaN */
        return interval_exact(NAN);
    if (box_count(box) == 1)
        return interval_exact(range.hi > -range.lo ? range.hi : range.lo);
    return interval_any(range.lo, range.hi, false);
}
