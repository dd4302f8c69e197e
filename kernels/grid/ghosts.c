/* Fills the ghost cells beyond Dirichlet and Neumann walls. */
#include "kernels/grid/ghosts.h"

static void reflect(const FieldArrays *arrays, float *array, Box cells, int axis, int side,
                    CurlewBoundary boundary)
{
    const bool dirichlet = boundary.kind == CURLEW_DIRICHLET;
    const int64_t wall = side ? arrays->patch.box.hi[axis] : arrays->patch.box.lo[axis];
    const float sign = dirichlet ? -1 : 1;
    for (int64_t mirror = cells.lo[axis]; mirror < cells.hi[axis]; mirror++) {
        const int64_t jump = 2 * (wall - mirror) - 1;
        const double distance = fabs((double)jump) * arrays->setup->grid.spacing[axis];
        const float offset = (float)(boundary.value * (dirichlet ? 2 : distance));
        Box layer = cells;
        layer.lo[axis] = mirror;
        layer.hi[axis] = mirror + 1;
        /* The inner loop runs along x, or along y for a layer across x. */
        const int inner = axis == 0 ? 1 : 0, outer = axis == 2 ? 1 : 2;
        const ptrdiff_t *stride = arrays->stride;
        const ptrdiff_t length = layer.hi[inner] - layer.lo[inner], step = stride[inner];
        float *from = array + arrays_offset(arrays, layer.lo[0], layer.lo[1], layer.lo[2]);
        for (int64_t n = layer.lo[outer]; n < layer.hi[outer]; n++, from += stride[outer]) {
            float *to = from + jump * stride[axis];
            if (step == 1)
                for (ptrdiff_t i = 0; i < length; i++)
                    to[i] = sign * from[i] + offset;
            else
                for (ptrdiff_t i = 0; i < length * step; i += step)
                    to[i] = sign * from[i] + offset;
        }
    }
}

/* Ghosts are themselves mirrored along the later axes; the depth of this recursion is three. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void fill_from(const FieldArrays *arrays, const CurlewBoundary (*boundary)[2], float *array,
                      Box box, int radius, int first_axis)
{
    const Patch *patch = &arrays->patch;
    for (int axis = first_axis; axis < arrays->setup->grid.dims; axis++)
        for (int side = 0; side < 2; side++) {
            const int64_t wall = side ? patch->box.hi[axis] : patch->box.lo[axis];
            Box cells = box;
            if (side)
                cells.lo[axis] = max64(box.lo[axis], wall - radius);
            else
                cells.hi[axis] = min64(box.hi[axis], wall + radius);
            if (cells.lo[axis] >= cells.hi[axis] || patch->joined[axis][side])
                continue;
            reflect(arrays, array, cells, axis, side, boundary[axis][side]);
            Box ghosts = cells;
            ghosts.lo[axis] = 2 * wall - cells.hi[axis];
            ghosts.hi[axis] = 2 * wall - cells.lo[axis];
            fill_from(arrays, boundary, array, ghosts, radius, axis + 1);
        }
}

void ghosts_fill(const FieldArrays *arrays, int slot, float *array, Box box, int radius)
{
    /* A slot with no conditions of its own, such as a coefficient, has zero gradient. */
    static const CurlewBoundary level[3][2] = {{{CURLEW_NEUMANN, 0}}};
    const int field = arrays->plan->slot[slot].boundary;
    const bool slips = arrays->setup->boundary[0][0][0].kind > CURLEW_PERIODIC ||
                       arrays->setup->boundary[0][1][0].kind > CURLEW_PERIODIC;
    if (!slips)
        fill_from(arrays, field < 0 ? level : arrays->setup->boundary[field], array, box, radius,
                  0);
}
