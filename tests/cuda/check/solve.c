/* The device's Poisson solve, checked against the equations that it must satisfy. */
#include "tests/cuda/check/rig.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Solved {
    const Setup *setup;
    bool wide;
    const void *source, *psi;
} Solved;

static double psi_beside(const Solved *s, const int64_t *node, int axis, int by)
{
    const int64_t n = s->setup->grid.cells[axis];
    int64_t other[2] = {node[0], node[1]};
    other[axis] += by;
    if (axis_is_periodic(s->setup, axis))
        other[axis] = (other[axis] + n) % n;
    other[axis] = max64(other[axis], 0);
    return other[axis] == n
               ? 0
               : real_get(s->psi, s->wide, other[1] * s->setup->grid.cells[0] + other[0]);
}

static double minus_laplacian(const Solved *s, const int64_t *node)
{
    double sum = 0;
    for (int axis = 0; axis < 2; axis++)
        sum += (2 * psi_beside(s, node, axis, 0) - psi_beside(s, node, axis, -1) -
                psi_beside(s, node, axis, 1)) /
               pow(s->setup->grid.spacing[axis], 2);
    return sum;
}

/* The equation holds at each node in the fluid, and on average along a channel's low wall. */
static Status check_equations(const Solved *s, int walls, Error *error)
{
    const int64_t nx = s->setup->grid.cells[0], count = nx * s->setup->grid.cells[1];
    double mean = 0, largest = 0, on_wall = 0, wall_nodes = 0;
    for (int64_t at = 0; at < count; at++) {
        mean += walls ? 0 : real_get(s->source, s->wide, at) / (double)count;
        largest = fmax(largest, fabs(real_get(s->psi, s->wide, at)));
    }
    /* What rounding psi to f32 can leave, or else the rounding in the transforms. */
    const double tolerance = (s->wide ? 1e-13 : 8 * 0x1p-24) * largest;
    for (int64_t at = 0; at < count; at++) {
        const int64_t node[2] = {at % nx, at / nx};
        const bool is_wall = ((walls & 1) && node[0] == 0) || ((walls & 2) && node[1] == 0);
        const double residual =
            minus_laplacian(s, node) - (real_get(s->source, s->wide, at) - mean);
        on_wall += !is_wall ? 0 : walls == 3 ? fabs(real_get(s->psi, s->wide, at)) : residual;
        wall_nodes += is_wall;
        if (!is_wall && !(fabs(residual) <= tolerance))
            return FAIL(error, STATUS_FAILED, "cuFFT: a residual of %g in cell %" PRId64, residual,
                        at);
    }
    if (!(fabs(on_wall) <= tolerance * wall_nodes))
        return FAIL(error, STATUS_FAILED, "cuFFT: a residual of %g on the walls", on_wall);
    return STATUS_OK;
}

Status check_solve(Rig *rig, int walls, void *const values[2], Error *error)
{
    Backend *backend = &rig->backend;
    for (int face = 0; face < 4; face++)
        rig->setup.boundary[0][face / 2][face % 2].kind =
            walls >> face / 2 & 1 ? CURLEW_NO_SLIP : CURLEW_PERIODIC;
    if (!backend->ops->device->prepare_solve(backend, 0)) {
        puts("not checked: cuFFT is missing");
        return STATUS_OK;
    }
    const BoxPoisson problem = {0, 1, walls ? 2 : -1, walls ? 3 : -1, -1, false};
    backend->ops->device->solve(backend, &problem);
    for (int slot = 0; slot < 2; slot++)
        backend->ops->read(backend, slot, rig->arrays.patch.box, values[slot]);
    TRY(backend_status(backend, error));
    return check_equations(&(Solved){&rig->setup, rig->model.wide, values[0], values[1]}, walls,
                           error);
}
