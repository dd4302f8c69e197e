/* Evaluates a coefficient over a box that may reach beyond the grid. */
#include "src/engine/coefficient.h"

#include <stdlib.h>

static Box layers(Box box, int axis, int64_t first, int64_t end)
{
    box.lo[axis] = first;
    box.hi[axis] = end;
    return box;
}

/* NOLINTBEGIN(misc-no-recursion): once for each axis */

static Status fill(const CoefficientValues *values, const Grid *grid, Box box, int axis,
                   double time, double *to, Error *error);

/* `layer` is one cell thick, and lies beyond the grid along `axis`. */
static Status fill_beyond(const CoefficientValues *values, const Grid *grid, Box layer, int axis,
                          double time, double *to, Error *error)
{
    const int64_t cells = grid->cells[axis], at = layer.lo[axis];
    const bool wraps = axis_is_periodic(&values->config->setup, axis);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every axis has cells */
    const int64_t image = wraps ? (at % cells + cells) % cells : (at < 0 ? 0 : 2 * cells) - 1 - at;
    const int64_t inside = max64(0, min64(image, cells - 1));
    TRY(fill(values, grid, layers(layer, axis, inside, inside + 1), axis - 1, time, to, error));
    if (wraps || values->source.is_mirrored)
        return STATUS_OK;
    AUTO_FREE double *wall = allocate((size_t)box_count(layer), sizeof *wall, error);
    if (!wall)
        return STATUS_FAILED;
    const Grid flat =
        grid_on_plane(*grid, axis, at < 0 ? grid->lower[axis] : values->config->upper[axis]);
    const int64_t nearest = at < 0 ? 0 : cells - 1;
    TRY(fill(values, &flat, layers(layer, axis, nearest, nearest + 1), axis - 1, time, wall,
             error));
    for (int64_t i = 0; i < box_count(layer); i++)
        to[i] = isfinite(wall[i]) ? 2 * wall[i] - to[i] : to[i];
    return STATUS_OK;
}

/* Fills a dense array for a box that may leave the grid along the axes up to `axis`. Along the
 * later ones it is one cell thick, so that its layers follow each other in the array. */
static Status fill(const CoefficientValues *values, const Grid *grid, Box box, int axis,
                   double time, double *to, Error *error)
{
    if (axis < 0 || box_count(box_intersect(box, grid_box(grid))) == box_count(box))
        return expr_evaluate(values->expr, grid, box, time, to, error);
    for (int64_t at = box.lo[axis], end; at < box.hi[axis]; at = end) {
        const bool inside = at >= 0 && at < grid->cells[axis];
        end = inside && axis == 0 ? min64(box.hi[0], grid->cells[0]) : at + 1;
        const Box part = layers(box, axis, at, end);
        TRY(inside ? fill(values, grid, part, axis - 1, time, to, error)
                   : fill_beyond(values, grid, part, axis, time, to, error));
        to += box_count(part);
    }
    return STATUS_OK;
}

/* NOLINTEND(misc-no-recursion) */

static Status evaluate(CoefficientValues *values, double time, Error *error)
{
    return fill(values, &values->config->setup.grid, values->box, 2, time, values->value, error);
}

Status coefficient_open(CoefficientValues *values, const Config *config, Coefficient source,
                        Box shard, int reach, Error *error)
{
    *values = (CoefficientValues){source, config, .box = {.hi = {1, 1, 1}}};
    for (int axis = 0; axis < config->setup.grid.dims; axis++)
        if (source.depends >> axis & 1)
            values->box = layers(values->box, axis, shard.lo[axis] - reach, shard.hi[axis] + reach);
    TRY(expr_compile(source.text, config->constants, &values->expr, error));
    values->value = allocate((size_t)box_count(values->box), sizeof(double), error);
    if (!values->value)
        return STATUS_FAILED;
    return source.depends & ON_TIME ? STATUS_OK : evaluate(values, 0, error);
}

void coefficient_close(CoefficientValues *values)
{
    expr_free(values->expr);
    free(values->value);
}

Status coefficient_set_time(CoefficientValues *values, double time, Error *error)
{
    return values->source.depends & ON_TIME ? evaluate(values, time, error) : STATUS_OK;
}
