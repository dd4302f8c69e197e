/* Interpolates a field at the position of an observation, with Lagrange polynomials. A staggered
 * field is read where it lies, since its means at the centres are less accurate than it is. */
#include "src/tools/calibrate/sample.h"

enum { WIDTH = 6 };

/* Cells from `first` on, modulo the length of the axis. Cell -1 is a low wall. */
typedef struct Stencil {
    int64_t first;
    int count;
    double weight[WIDTH];
} Stencil;

void sample_weights(const double *node, int count, double at, double *weight)
{
    for (int i = 0; i < count; i++) {
        double above = 1, below = 1;
        for (int j = 0; j < count; j++) {
            above *= j == i ? 1 : at - node[j];
            below *= j == i ? 1 : node[i] - node[j];
        }
        weight[i] = above / below;
    }
}

static AxisSet staggered_axes(const Config *config, int field)
{
    const Model *model = config->model;
    return field < model->field_count
               ? model->fields[field].staggered & config->plan.slot[field].staggered
               : 0;
}

static Stencil stencil_along(const Setup *setup, int axis, AxisSet staggered, double position)
{
    static const double node[WIDTH] = {0, 1, 2, 3, 4, 5};
    const Grid *grid = &setup->grid;
    const int64_t cells = grid->cells[axis];
    const bool periodic = setup->boundary[0][axis][0].kind == CURLEW_PERIODIC;
    const bool on_faces = staggered >> axis & 1;
    const int64_t lowest = on_faces && !periodic ? -1 : 0;
    if (cells - lowest == 1)
        return (Stencil){0, 1, {1}};
    const double at = grid_locate(grid, axis, position) - (on_faces ? 1 : 0.5);
    Stencil stencil = {.count = (int)min64(WIDTH, cells - lowest)};
    int64_t first = (int64_t)floor(at + 1 - 0.5 * stencil.count);
    if (!periodic)
        first = max64(lowest, min64(first, cells - stencil.count));
    const Grid own = grid_on_faces(*grid, staggered);
    if (grid_is_stretched(grid, axis))
        grid_weights(&own, axis, first, stencil.count, position, stencil.weight);
    else
        sample_weights(node, stencil.count, at - (double)first, stencil.weight);
    stencil.first = periodic ? (first + 2 * cells) % cells : first;
    return stencil;
}

static double sample_row(const Config *config, Forward *forward, int field, const Stencil *x,
                         int64_t j, int64_t k)
{
    const bool wide = config->model->wide;
    const int64_t cells = config->setup.grid.cells[0];
    Backend *backend = forward_fields(forward);
    double value[WIDTH] = {0};
    for (int64_t done = 0; done < x->count;) {
        const int64_t i = (x->first + done) % cells;
        const Box run = {{i, j, k}, {min64(i + x->count - done, cells), j + 1, k + 1}};
        if (staggered_axes(config, field))
            backend->ops->read(backend, field, run, real_at(value, wide, done));
        else
            forward_show(forward, field, run, real_at(value, wide, done));
        done += box_length(run, 0);
    }
    double sum = 0;
    for (int i = 0; i < x->count; i++)
        sum += x->weight[i] * real_get(value, wide, i);
    return sum;
}

double sample_field(const Config *config, Forward *forward, const Observation *observation)
{
    const int64_t *cells = config->setup.grid.cells;
    const AxisSet staggered = staggered_axes(config, (int)observation->field);
    const Stencil x = stencil_along(&config->setup, 0, staggered, observation->at[0]);
    const Stencil y = stencil_along(&config->setup, 1, staggered, observation->at[1]);
    const Stencil z = stencil_along(&config->setup, 2, staggered, observation->at[2]);
    double sum = 0;
    for (int k = 0; k < z.count; k++)
        for (int j = 0; j < y.count; j++)
            sum += z.weight[k] * y.weight[j] *
                   sample_row(config, forward, (int)observation->field, &x,
                              (y.first + j) % cells[1], (z.first + k) % cells[2]);
    return sum;
}
