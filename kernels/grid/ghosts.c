/* Fills the ghost cells beyond the walls. */
#include "kernels/grid/ghosts.h"

/* One array that is being filled. */
typedef struct Filling {
    const FieldArrays *arrays;
    void *array;
    const CurlewBoundary (*boundary)[2];
    AxisSet staggered;
    const Conditions *varying; /* or NULL */
} Filling;

/* Layers of cells at one wall. Layer n has its image `jump` - 2 n layers on, and that image is
 * sign * cell + offset[n]. */
typedef struct Mirror {
    Box cells;
    int axis;
    int64_t jump;
    double sign, offset[CURLEW_MAX_RADIUS + 1];
} Mirror;

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot take them */

/* Each row is visited once, also at a wall across x, where it has a cell of every layer. */
#define DEFINE_REFLECT(Real)                                                                       \
    static void reflect_##Real(const Filling *filling, const Mirror *mirror)                       \
    {                                                                                              \
        const Box *cells = &mirror->cells;                                                         \
        const int axis = mirror->axis;                                                             \
        const ptrdiff_t *stride = filling->arrays->stride, length = box_length(*cells, 0);         \
        const ptrdiff_t rows = box_length(*cells, 1), down = stride[1], jump = mirror->jump;       \
        const Real sign = (Real)mirror->sign;                                                      \
        Real offset[CURLEW_MAX_RADIUS + 1] = {0};                                                  \
        for (int64_t n = 0; n < box_length(*cells, axis); n++)                                     \
            offset[n] = (Real)mirror->offset[n];                                                   \
        for (ptrdiff_t k = 0; k < box_length(*cells, 2); k++) {                                    \
            Real *row = (Real *)filling->array + arrays_offset(filling->arrays, cells->lo[0],      \
                                                               cells->lo[1], cells->lo[2] + k);    \
            if (axis == 0 && length == 1) {                                                        \
                for (ptrdiff_t j = 0; j < rows; j++, row += down)                                  \
                    row[jump] = sign * *row + offset[0];                                           \
            } else if (axis == 0) {                                                                \
                for (ptrdiff_t j = 0; j < rows; j++, row += down)                                  \
                    for (ptrdiff_t i = 0; i < length && i <= CURLEW_MAX_RADIUS; i++)               \
                        row[jump - i] = sign * row[i] + offset[i];                                 \
            } else {                                                                               \
                for (ptrdiff_t j = 0; j < rows; j++, row += down) {                                \
                    const ptrdiff_t n = axis == 1 ? j : k;                                         \
                    const Real added = offset[n];                                                  \
                    Real *image = row + (jump - 2 * n) * stride[axis];                             \
                    for (ptrdiff_t i = 0; i < length; i++)                                         \
                        image[i] = sign * row[i] + added;                                          \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_REFLECT(float)
DEFINE_REFLECT(double)

/* From the values of a layer to those that are `jump` layers on. */
static double distance_of(const Filling *filling, int axis, int64_t layer, int64_t jump)
{
    const Grid *grid = &filling->arrays->setup->grid;
    if (!grid_is_stretched(grid, axis))
        return fabs((double)jump) * grid->spacing[axis];
    double sum = 0;
    for (int64_t i = min64(layer, layer + jump); i < max64(layer, layer + jump); i++)
        sum += filling->staggered >> axis & 1 ? grid_width(grid, axis, i + 1)
                                              : grid_distance(grid, axis, i);
    return sum;
}

/* Mirrors `cells` by a wall's rule. False if it has none. */
static bool follow_rule(const Filling *filling, Box cells, int axis, int side, int64_t twice_wall)
{
    if (!filling->varying || filling->varying->rule[axis][side].kind == RULE_NONE)
        return false;
    const FieldArrays *arrays = filling->arrays;
    const GhostRule rule = filling->varying->rule[axis][side];
    const double *tables = arrays->walls->tables;
    const bool wide = arrays->wide;
    const int along = axis == 0, other = 3 - axis - along; /* the axes of the wall */
    for (int64_t layer = cells.lo[axis]; layer < cells.hi[axis]; layer++) {
        const int64_t jump = twice_wall - 2 * layer;
        const double distance = distance_of(filling, axis, layer, jump);
        const ptrdiff_t next = arrays->stride[along], image = jump * arrays->stride[axis];
        for (int64_t line = cells.lo[other]; line < cells.hi[other]; line++) {
            int64_t cell[3];
            cell[axis] = layer;
            cell[other] = line;
            cell[along] = cells.lo[along];
            ptrdiff_t at = arrays_offset(arrays, cell[0], cell[1], cell[2]);
            int64_t value = wall_entry(&rule.value, cell), h = wall_entry(&rule.h, cell);
            for (int64_t n = box_length(cells, along); n > 0; n--) {
                real_set(filling->array, wide, at + image,
                         ghost_by_rule(&rule, tables, value, h, distance,
                                       real_get(filling->array, wide, at)));
                at += next;
                value += rule.value.stride[along];
                h += rule.h.stride[along];
            }
        }
    }
    return true;
}

static void set_wall(const Filling *filling, Box box, int axis, int side)
{
    const CurlewBoundary boundary = filling->boundary[axis][side];
    if (boundary.kind != CURLEW_DIRICHLET ||
        follow_rule(filling, box, axis, side, 2 * box.lo[axis]))
        return;
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
            for (int64_t i = box.lo[0]; i < box.hi[0]; i++)
                real_set(filling->array, filling->arrays->wide,
                         arrays_offset(filling->arrays, i, j, k), boundary.value);
}

/* Mirrors the layers of `box` from `first` up to `end`. Cell i has its image in `twice_wall` - i.
 */
static void reflect(const Filling *filling, const Box *box, int axis, int side, int64_t first,
                    int64_t end, int64_t twice_wall)
{
    const CurlewBoundary boundary = filling->boundary[axis][side];
    const bool dirichlet = boundary.kind == CURLEW_DIRICHLET;
    Mirror mirror;
    mirror.cells = *box;
    mirror.cells.lo[axis] = first;
    mirror.cells.hi[axis] = end;
    if (follow_rule(filling, mirror.cells, axis, side, twice_wall))
        return;
    mirror.axis = axis;
    mirror.jump = twice_wall - 2 * first;
    mirror.sign = dirichlet ? -1 : 1;
    for (int64_t n = 0; n < end - first; n++) {
        const double distance = distance_of(filling, axis, first + n, mirror.jump - 2 * n);
        mirror.offset[n] = boundary.value * (dirichlet ? 2 : distance);
    }
    (filling->arrays->wide ? reflect_double : reflect_float)(filling, &mirror);
}

static Box layers_of(const Box *box, int axis, int64_t first, int64_t end)
{
    Box layers = *box;
    layers.lo[axis] = first;
    layers.hi[axis] = end;
    return layers;
}

/* Ghosts are themselves mirrored along the later axes; the depth of this recursion is three. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void fill_from(const Filling *filling, const Box *box, int first_axis)
{
    const Patch *patch = &filling->arrays->patch;
    const int radius = filling->arrays->plan->radius, dims = filling->arrays->setup->grid.dims;
    for (int axis = first_axis; axis < dims; axis++)
        for (int side = 0; side < 2; side++) {
            const int staggered = (int)(filling->staggered >> axis & 1);
            const int64_t wall = side ? patch->box.hi[axis] : patch->box.lo[axis];
            const int64_t twice_wall = 2 * wall - 1 - staggered;
            int64_t first = side ? max64(box->lo[axis], wall - radius - staggered) : box->lo[axis];
            int64_t end = side ? box->hi[axis] : min64(box->hi[axis], wall + radius - staggered);
            if (first >= end || patch->joined[axis][side])
                continue;
            if (staggered && (side ? end - 1 : first) == wall - 1) { /* the value on the wall */
                set_wall(filling, layers_of(box, axis, wall - 1, wall), axis, side);
                first += !side;
                end -= side;
            }
            reflect(filling, box, axis, side, first, end, twice_wall);
            if (axis + 1 < dims && first < end) {
                const Box ghosts =
                    layers_of(box, axis, twice_wall + 1 - end, twice_wall + 1 - first);
                fill_from(filling, &ghosts, axis + 1);
            }
        }
}

void ghosts_fill(const FieldArrays *arrays, int slot, void *array, Box box)
{
    ghosts_fill_under(arrays, ghosts_conditions(arrays->walls, slot), slot, array, box);
}

void ghosts_fill_under(const FieldArrays *arrays, const Conditions *conditions, int slot,
                       void *array, Box box)
{
    /* A slot with no conditions of its own, such as a coefficient, has zero gradient. */
    static const CurlewBoundary level[3][2] = {{{CURLEW_NEUMANN, 0}}};
    const Slot *declared = &arrays->plan->slot[slot];
    const bool slips = arrays->setup->boundary[0][0][0].kind > CURLEW_PERIODIC ||
                       arrays->setup->boundary[0][1][0].kind > CURLEW_PERIODIC;
    if (slips || !slots_have(arrays->plan->ghosted, slot) ||
        ghosts_must_wait(arrays->walls, conditions, slot))
        return;
    const Filling filling = {arrays, array,
                             conditions               ? conditions->boundary
                             : declared->boundary < 0 ? level
                                                      : arrays->setup->boundary[declared->boundary],
                             declared->staggered, conditions};
    if (declared->staggered)
        box = arrays_with_low_walls(arrays, box, declared->staggered);
    fill_from(&filling, &box, 0);
}
