/* Fills the ghost cells beyond Dirichlet and Neumann walls. */
#include "kernels/grid/ghosts.h"

/* One array that is being filled. */
typedef struct Filling {
    const FieldArrays *arrays;
    void *array;
    const CurlewBoundary (*boundary)[2];
    AxisSet staggered;
} Filling;

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot take them */

/* Sets each value `jump` places from a cell of `layer` to sign * cell + offset, or with sign 0 to
 * the offset. The inner loop runs along x, or along y for a layer across x. */
#define DEFINE_REFLECT(Real)                                                                       \
    static void reflect_##Real(const Filling *filling, Box layer, int axis, int64_t jump,          \
                               Real sign, Real offset)                                             \
    {                                                                                              \
        const int inner = axis == 0 ? 1 : 0, outer = axis == 2 ? 1 : 2;                            \
        const ptrdiff_t *stride = filling->arrays->stride;                                         \
        const ptrdiff_t length = layer.hi[inner] - layer.lo[inner], step = stride[inner];          \
        Real *from = (Real *)filling->array +                                                      \
                     arrays_offset(filling->arrays, layer.lo[0], layer.lo[1], layer.lo[2]);        \
        for (int64_t n = layer.lo[outer]; n < layer.hi[outer]; n++, from += stride[outer]) {       \
            Real *to = from + jump * stride[axis];                                                 \
            if (sign == 0)                                                                         \
                for (ptrdiff_t i = 0; i < length * step; i += step)                                \
                    to[i] = offset;                                                                \
            else if (step == 1)                                                                    \
                for (ptrdiff_t i = 0; i < length; i++)                                             \
                    to[i] = sign * from[i] + offset;                                               \
            else                                                                                   \
                for (ptrdiff_t i = 0; i < length * step; i += step)                                \
                    to[i] = sign * from[i] + offset;                                               \
        }                                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_REFLECT(float)
DEFINE_REFLECT(double)

/* Cell i has its image in cell `twice_wall` - i. */
static void reflect(const Filling *filling, Box cells, int axis, int side, int64_t twice_wall)
{
    const CurlewBoundary boundary = filling->boundary[axis][side];
    const bool dirichlet = boundary.kind == CURLEW_DIRICHLET;
    for (int64_t mirror = cells.lo[axis]; mirror < cells.hi[axis]; mirror++) {
        const int64_t jump = twice_wall - 2 * mirror;
        const double distance = fabs((double)jump) * filling->arrays->setup->grid.spacing[axis];
        const double sign = !dirichlet ? 1 : jump != 0 ? -1 : 0;
        const double offset = boundary.value * (dirichlet ? 1 - sign : distance);
        Box layer = cells;
        layer.lo[axis] = mirror;
        layer.hi[axis] = mirror + 1;
        if (jump == 0 && !dirichlet)
            continue;
        if (filling->arrays->wide)
            reflect_double(filling, layer, axis, jump, sign, offset);
        else
            reflect_float(filling, layer, axis, jump, (float)sign, (float)offset);
    }
}

/* Ghosts are themselves mirrored along the later axes; the depth of this recursion is three. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void fill_from(const Filling *filling, Box box, int first_axis)
{
    const Patch *patch = &filling->arrays->patch;
    const int radius = filling->arrays->plan->radius;
    for (int axis = first_axis; axis < filling->arrays->setup->grid.dims; axis++)
        for (int side = 0; side < 2; side++) {
            const int staggered = (int)(filling->staggered >> axis & 1);
            const int64_t wall = side ? patch->box.hi[axis] : patch->box.lo[axis];
            const int64_t twice_wall = 2 * wall - 1 - staggered;
            Box cells = box;
            if (side)
                cells.lo[axis] = max64(box.lo[axis], wall - radius - staggered);
            else
                cells.hi[axis] = min64(box.hi[axis], wall + radius - staggered);
            if (cells.lo[axis] >= cells.hi[axis] || patch->joined[axis][side])
                continue;
            reflect(filling, cells, axis, side, twice_wall);
            Box ghosts = cells;
            ghosts.lo[axis] = twice_wall + 1 - cells.hi[axis];
            ghosts.hi[axis] = twice_wall + 1 - cells.lo[axis];
            if (staggered && side) /* the value on the wall is the box's own */
                ghosts.lo[axis] = max64(ghosts.lo[axis], wall);
            else if (staggered)
                ghosts.hi[axis] = min64(ghosts.hi[axis], wall - 1);
            if (ghosts.lo[axis] < ghosts.hi[axis])
                fill_from(filling, ghosts, axis + 1);
        }
}

void ghosts_fill(const FieldArrays *arrays, int slot, void *array, Box box)
{
    /* A slot with no conditions of its own, such as a coefficient, has zero gradient. */
    static const CurlewBoundary level[3][2] = {{{CURLEW_NEUMANN, 0}}};
    const Slot *declared = &arrays->plan->slot[slot];
    const bool slips = arrays->setup->boundary[0][0][0].kind > CURLEW_PERIODIC ||
                       arrays->setup->boundary[0][1][0].kind > CURLEW_PERIODIC;
    if (slips || !slots_have(arrays->plan->ghosted, slot))
        return;
    const Filling filling = {
        arrays, array, declared->boundary < 0 ? level : arrays->setup->boundary[declared->boundary],
        declared->staggered};
    fill_from(&filling, arrays_with_low_walls(arrays, box, declared->staggered), 0);
}
