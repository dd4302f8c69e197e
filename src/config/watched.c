/* Keeps the list of expressions in t that the time step must follow, and where each is evaluated.
 */
#include "src/config/reader.h"

#include "io/expr/expr.h"

#include <stdlib.h>
#include <string.h>

Places config_cells(const Config *config)
{
    return (Places){config->setup.grid, grid_box(&config->setup.grid)};
}

Places config_face(const Config *config, int face, AxisSet staggered)
{
    Places places = config_cells(config);
    Grid *grid = &places.grid;
    const int across = face / 2, side = face % 2;
    *grid = grid_on_plane(grid_on_faces(*grid, staggered), across,
                          side ? config->upper[across] : grid->lower[across]);
    places.box.lo[across] = side * (grid->cells[across] - 1);
    places.box.hi[across] = places.box.lo[across] + 1;
    return places;
}

Status watch_input(const Reader *reader, Watched input)
{
    Config *config = reader->config;
    Expr *expr = NULL;
    if (expr_compile(input.expression, config->constants, &expr, reader->error) != STATUS_OK)
        return error_context(reader->error, "%s", input.where);
    const bool timed = expr_uses_time(expr), uniform = !expr_uses_space(expr);
    expr_free(expr);
    if (!timed)
        return STATUS_OK;
    for (int i = 0; uniform && i < config->watches; i++)
        if (config->watched[i].magnitude == input.magnitude &&
            strcmp(config->watched[i].expression, input.expression) == 0)
            return STATUS_OK;
    Watched *list = reallocarray(config->watched, (size_t)config->watches + 1, sizeof *list);
    if (!list)
        return FAIL(reader->error, STATUS_FAILED, "out of memory");
    config->watched = list;
    list[config->watches++] = input;
    return STATUS_OK;
}
