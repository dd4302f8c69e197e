/* The arithmetic of the domain decomposition. */
#include "mpi/comm/layout.h"

Layout layout_whole(const Setup *setup)
{
    Layout layout = {.dims = setup->grid.dims, .parts = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) {
        layout.cells[axis] = setup->grid.cells[axis];
        layout.periodic[axis] = axis < layout.dims && axis_is_periodic(setup, axis);
    }
    return layout;
}

int layout_shards(const Layout *layout)
{
    return layout->parts[0] * layout->parts[1] * layout->parts[2];
}

static void coordinates_of(const Layout *layout, int shard, int coordinate[3])
{
    for (int axis = 0; axis < 3; axis++) {
        coordinate[axis] = shard % layout->parts[axis];
        shard /= layout->parts[axis];
    }
}

Box layout_box(const Layout *layout, int shard)
{
    int coordinate[3];
    coordinates_of(layout, shard, coordinate);
    Box box;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = layout_thinnest(layout, axis);
        const int64_t longer = layout->cells[axis] % layout->parts[axis];
        box.lo[axis] = coordinate[axis] * length + min64(coordinate[axis], longer);
        box.hi[axis] = box.lo[axis] + length + (coordinate[axis] < longer);
    }
    return box;
}

Box layout_padded_box(const Layout *layout, int shard)
{
    Box box = layout_box(layout, shard);
    for (int axis = 0; axis < layout->dims; axis++) {
        box.lo[axis]--;
        box.hi[axis]++;
    }
    return box;
}

Patch layout_patch(const Layout *layout, int shard)
{
    Patch patch = {.box = layout_box(layout, shard)};
    for (int axis = 0; axis < layout->dims; axis++) {
        patch.joined[axis][0] = layout->periodic[axis] || patch.box.lo[axis] > 0;
        patch.joined[axis][1] = layout->periodic[axis] || patch.box.hi[axis] < layout->cells[axis];
    }
    return patch;
}

int layout_neighbour(const Layout *layout, int shard, const int direction[3])
{
    int coordinate[3], neighbour = 0;
    coordinates_of(layout, shard, coordinate);
    for (int axis = 2; axis >= 0; axis--) {
        const int parts = layout->parts[axis], next = coordinate[axis] + direction[axis];
        if ((next < 0 || next >= parts) && !layout->periodic[axis])
            return -1;
        neighbour = neighbour * parts + (next + parts) % parts;
    }
    return neighbour;
}

int64_t layout_thinnest(const Layout *layout, int axis)
{
    return layout->cells[axis] / layout->parts[axis];
}

static bool fits(const Layout *layout, int radius)
{
    for (int axis = 0; axis < 3; axis++)
        if (layout_thinnest(layout, axis) < (axis < layout->dims ? max64(radius, 1) : 1))
            return false;
    return true;
}

bool layout_next(Layout *layout, int shards, int radius)
{
    int *parts = layout->parts;
    int y = parts[0] ? parts[1] + 1 : 1;
    for (int x = parts[0] ? parts[0] : 1; x <= shards; x++, y = 1)
        for (; shards % x == 0 && y <= shards / x; y++) {
            parts[0] = x;
            parts[1] = y;
            parts[2] = shards / x / y;
            if (layout_shards(layout) == shards && fits(layout, radius))
                return true;
        }
    return false;
}
