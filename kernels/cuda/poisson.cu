/* The GPU kernels of the Poisson solve that run before, between and after cuFFT's two transforms.
 * The file is built in both precisions. It is C as well as CUDA, so that tests can run it without a
 * GPU. */
#include "kernels/cuda/poisson.h"

#include "kernels/cuda/utility.h"

#include <curlew/access_cuda.h>

typedef CurlewReal Real;

CURLEW_DEVICE Real *reals(void *array)
{
    return (Real *)array;
}

CURLEW_DEVICE bool has_walls(const PoissonAxis *axis)
{
    return axis->period != axis->cells;
}

CURLEW_DEVICE bool is_wall(const PoissonAxis *axis, int node)
{
    return has_walls(axis) && (node == 0 || node == axis->cells);
}

/* The node that a position stands for, from -1 to `cells`. */
CURLEW_DEVICE int node_at(const PoissonAxis *axis, int position)
{
    if (has_walls(axis))
        return position < 0 ? 0 : position;
    return position < 0 ? axis->cells - 1 : position % axis->cells;
}

/* Beyond a wall, the source is its own mirror image with the sign changed. */
UTILITY_KERNEL(extend, PoissonLaunch)
{
    const PoissonAxis *x = &launch.x, *y = &launch.y;
    GRID_STRIDE_LOOP (int, at, x->period * y->period) {
        const int i = at % x->period, j = at / x->period;
        const bool past_x = i >= x->cells, past_y = j >= y->cells;
        const ptrdiff_t from =
            (past_x ? x->period - i : i) + (past_y ? y->period - j : j) * y->stride;
        const double value = is_wall(x, i) || is_wall(y, j) ? 0 : reals(launch.state)[from];
        launch.values[at] = past_x != past_y ? -value : value;
    }
}

/* The mean, whose eigenvalue is 0, is dropped. The two transforms are not normalised. */
UTILITY_KERNEL(divide, PoissonLaunch)
{
    const int modes = launch.x.period / 2 + 1;
    GRID_STRIDE_LOOP (int, at, modes * launch.y.period) {
        const double eigenvalue = launch.x.eigenvalue[at % modes] + launch.y.eigenvalue[at / modes];
        const double factor = at == 0 ? 0 : 1 / (eigenvalue * launch.x.period * launch.y.period);
        launch.spectrum[2 * (size_t)at] *= factor;
        launch.spectrum[2 * (size_t)at + 1] *= factor;
    }
}

/* ---- Channels ---- */

/* A thread takes one line across, so that the order of each sum is fixed. */
UTILITY_KERNEL(sum_across, PoissonLaunch)
{
    const PoissonAxis *across = &launch.across;
    GRID_STRIDE_LOOP (int, node, launch.along.cells) {
        const ptrdiff_t first = node * launch.along.stride;
        double psi = 0, forcing = 0;
        for (int depth = 0; depth < across->cells; depth++) {
            const ptrdiff_t at = first + depth * across->stride;
            psi += (double)(across->cells - depth) * reals(launch.state)[at];
            forcing +=
                launch.forcing ? (across->cells - depth - 0.5) * reals(launch.forcing)[at] : 0;
        }
        double *line = launch.line + (size_t)node * CHANNEL_SUMS;
        line[CHANNEL_STATE] = reals(launch.state)[first];
        line[CHANNEL_PSI] = psi * launch.squared_spacing;
        line[CHANNEL_FORCING] = -2 * forcing;
    }
}

/* For one block. */
UTILITY_KERNEL(sum_along, PoissonLaunch)
{
    if (threadIdx.x != 0)
        return;
    const double length = launch.along.cells, width = launch.across.cells;
    double state = 0, psi = 0, forcing = 0;
    for (int node = 0; node < launch.along.cells; node++) {
        const double *line = launch.line + (size_t)node * CHANNEL_SUMS;
        state += line[CHANNEL_STATE];
        psi += line[CHANNEL_PSI];
        forcing += line[CHANNEL_FORCING];
    }
    const double shift = launch.sets_transport ? launch.transport - psi / length : 0;
    launch.wall[CHANNEL_STATE] = state / length + shift / (launch.squared_spacing * width);
    launch.wall[CHANNEL_PSI] = psi / length + shift;
    launch.wall[CHANNEL_FORCING] = forcing / (length * width);
}

/* ---- The result ---- */

CURLEW_DEVICE Real psi_at(const PoissonLaunch *launch, int i, int j)
{
    const PoissonAxis *x = &launch->x, *y = &launch->y;
    const double depth = has_walls(x) ? (double)i / x->cells : (double)j / y->cells;
    const double held = is_wall(x, i) || is_wall(y, j) ? 0 : launch->values[j * x->period + i];
    return (Real)(held + launch->wall[CHANNEL_PSI] * (1 - depth));
}

CURLEW_DEVICE Real wall_vorticity(const PoissonLaunch *launch, int i, int j)
{
    const bool on_x = is_wall(&launch->x, i), on_y = is_wall(&launch->y, j);
    if (on_x && on_y)
        return 0;
    const bool high = (on_x ? i : j) > 0;
    const WallRule *rule = on_x ? &launch->x.wall[high] : &launch->y.wall[high];
    const int inward = high ? -1 : 1, i1 = on_x ? i + inward : i, j1 = on_y ? j + inward : j;
    const double rise = (double)psi_at(launch, i1, j1) - psi_at(launch, i, j);
    const double inner = reals(launch->state)[i1 + j1 * launch->y.stride];
    return (Real)(rule->of_rise * rise + rule->of_state * inner + rule->constant);
}

/* Covers the shard and one position beyond it. The state is read only in the fluid, and written
 * only on walls. */
UTILITY_KERNEL(write_result, PoissonLaunch)
{
    const PoissonAxis *x = &launch.x, *y = &launch.y;
    GRID_STRIDE_LOOP (int, position, (x->cells + 2) * (y->cells + 2)) {
        const int px = position % (x->cells + 2) - 1, py = position / (x->cells + 2) - 1;
        const int i = node_at(x, px), j = node_at(y, py);
        const ptrdiff_t at = px + py * y->stride;
        reals(launch.psi)[at] = psi_at(&launch, i, j);
        if (!launch.vorticity)
            continue;
        const bool solid = is_wall(x, i) || is_wall(y, j);
        const bool own = px >= 0 && px < x->cells && py >= 0 && py < y->cells;
        reals(launch.vorticity)[at] =
            solid ? wall_vorticity(&launch, i, j) : reals(launch.state)[i + j * y->stride];
        if (own && launch.fluid)
            reals(launch.fluid)[at] = solid ? 0 : 1;
        else if (own && solid)
            reals(launch.state)[at] = (Real)launch.wall[CHANNEL_STATE];
        if (launch.forcing && (has_walls(x) ? px : py) < 0)
            reals(launch.forcing)[at] = (Real)launch.wall[CHANNEL_FORCING];
    }
}
