/* Lays out a shard's field arrays in memory, and copies values into and out of them. */
#include "kernels/grid/arrays.h"

#include "kernels/base/pages.h"

#include <stdlib.h>
#include <string.h>

/* In bytes: a cache line, and the distance at which addresses fall in the same cache set. */
enum { LINE = 64, WAY = 4096 };

/* In reals. */
typedef struct Shape {
    int64_t before[3]; /* padding in front of the shard */
    ptrdiff_t stride[3];
    size_t reals; /* from one array to the next */
} Shape;

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Lengthens a large stride of reals until its multiples spread evenly over the cache sets. */
static int64_t stagger(int64_t stride, int64_t size)
{
    if (stride * size < 2 * (int64_t)WAY)
        return stride;
    for (;; stride += LINE / size) {
        const int64_t offset = min64(stride * size % WAY, WAY - stride * size % WAY);
        if (offset >= 17 * (int64_t)LINE && offset <= 27 * (int64_t)LINE)
            return stride;
    }
}

static Shape shape_of(const Setup *setup, const Plan *plan, Patch patch, int depth)
{
    Shape shape = {0};
    const int dims = setup->grid.dims;
    const int64_t size = (int64_t)plan_real_bytes(plan), line = LINE / size;
    int64_t length[3];
    for (int axis = 0; axis < 3; axis++) {
        const int wall = axis < dims ? plan->radius : 0;
        shape.before[axis] = patch.joined[axis][0] ? depth : wall;
        length[axis] = box_length(patch.box, axis) + (patch.joined[axis][1] ? depth : wall);
    }
    /* Rows start on a cache line, unless they are so short that this would waste memory. */
    int64_t row = round_up(shape.before[0] + length[0], length[0] >= 4 * line ? line : 1);
    row = dims > 1 ? stagger(row, size) : row;
    const int64_t sheet = stagger(row * (shape.before[1] + length[1]), size);
    shape.before[0] = round_up(shape.before[0], line);
    shape.stride[0] = 1;
    shape.stride[1] = row;
    shape.stride[2] = sheet;
    const int64_t reals = shape.before[0] + sheet * (shape.before[2] + length[2]);
    shape.reals = (size_t)(round_up(reals, WAY / size) + 9 * line);
    return shape;
}

int arrays_needed(const Plan *plan)
{
    return slots_count(plan->in_use) + slots_count(plan->double_buffered);
}

size_t arrays_bytes(const Setup *setup, const Plan *plan, Patch patch, int depth)
{
    return shape_of(setup, plan, patch, depth).reals * plan_real_bytes(plan) *
           (size_t)arrays_needed(plan);
}

/* Kernels run in the halo and on the low wall too. */
static Status make_metric(FieldArrays *arrays, Error *error)
{
    const Grid *grid = &arrays->setup->grid;
    const int axis = grid->dims - 1, margin = arrays->depth + 1 + CURLEW_METRIC_REACH;
    const int64_t stride = box_length(arrays->patch.box, axis) + 2 * (int64_t)margin;
    arrays->metric_first = arrays->patch.box.lo[axis] - margin;
    arrays->metric_stride = stride;
    arrays->metric = allocate(CURLEW_METRICS * (size_t)stride, real_bytes(arrays->wide), error);
    for (int64_t column = 0; arrays->metric && column < stride; column++) {
        const int64_t cell = arrays->metric_first + column;
        const double width = grid_width(grid, axis, cell),
                     distance = grid_distance(grid, axis, cell);
        const double entry[CURLEW_METRICS] = {
            [CURLEW_CENTRE] = grid_centre(grid, axis, cell),
            [CURLEW_HIGH_FACE] = grid_edge(grid, axis, cell + 1),
            [CURLEW_WIDTH] = width,
            [CURLEW_INVERSE_WIDTH] = 1 / width,
            [CURLEW_INVERSE_DISTANCE] = 1 / distance,
            [CURLEW_INVERSE_SPAN] = 1 / (grid_distance(grid, axis, cell - 1) + distance)};
        for (int row = 0; row < CURLEW_METRICS; row++)
            real_set(arrays->metric, arrays->wide, row * stride + column, entry[row]);
    }
    return arrays->metric ? STATUS_OK : STATUS_FAILED;
}

Status arrays_create(FieldArrays *arrays, const Setup *setup, const Plan *plan, Patch patch,
                     int depth, Error *error)
{
    const Shape shape = shape_of(setup, plan, patch, depth);
    *arrays = (FieldArrays){.setup = setup, .plan = plan, .patch = patch, .depth = depth};
    arrays->wide = plan->model->wide;
    arrays->bytes = arrays_bytes(setup, plan, patch, depth);
    arrays->memory = pages_allocate(arrays->bytes, error);
    if (!arrays->memory)
        return error->status;
    ptrdiff_t at = 0;
    for (int axis = 0; axis < 3; axis++) {
        arrays->stride[axis] = shape.stride[axis];
        at += shape.before[axis] * shape.stride[axis];
    }
    for (int i = 0; i < 2 * plan->slots; i++)
        if (slots_have(i % 2 ? plan->double_buffered : plan->in_use, i / 2)) {
            (i % 2 ? arrays->back : arrays->array)[i / 2] =
                real_at(arrays->memory, arrays->wide, at);
            at += (ptrdiff_t)shape.reals;
        }
    for (int slot = 0; slot < plan->slots; slot++)
        if (slots_have(plan->twins, slot))
            arrays->back[slot] = arrays->array[plan->slot[slot].twin];
    return setup->grid.edges ? make_metric(arrays, error) : STATUS_OK;
}

void arrays_destroy(FieldArrays *arrays)
{
    pages_free(arrays->memory, arrays->bytes);
    free(arrays->metric);
    *arrays = (FieldArrays){0};
}

void arrays_place(const FieldArrays *arrays, int threads)
{
    const size_t count = (size_t)arrays_needed(arrays->plan), bytes = arrays->bytes / count;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; thread++)
        for (size_t array = 0; array < count; array++) {
            char *base = (char *)arrays->memory + array * bytes;
            const size_t end = bytes * (size_t)(thread + 1) / (size_t)threads;
            for (size_t at = bytes * (size_t)thread / (size_t)threads; at < end; at += 4096)
                base[at] = 0;
        }
}

void arrays_weigh(const FieldArrays *arrays, Box run, void *values)
{
    const Grid *grid = &arrays->setup->grid;
    if (!grid->edges)
        return;
    const int axis = grid->dims - 1;
    const double *edge = grid->edges + run.lo[axis], per_mean = 1 / grid->spacing[axis];
    const int64_t count = box_length(run, 0), step = axis == 0;
    for (int64_t i = 0; i < count; i++) {
        const double share = (edge[i * step + 1] - edge[i * step]) * per_mean;
        real_set(values, arrays->wide, i, share * real_get(values, arrays->wide, i));
    }
}

static inline void wrap_row(char *row, size_t length, size_t end, size_t size)
{
    for (size_t at = 0; at < end; at += size) {
        memcpy(row + length + at, row + at, size);
        memcpy(row - size - at, row + length - size - at, size);
    }
}

void arrays_wrap(const FieldArrays *arrays, void *array, Box rows, int depth)
{
    const size_t size = real_bytes(arrays->wide), length = (size_t)box_length(rows, 0) * size;
    const ptrdiff_t down = arrays->stride[1] * (ptrdiff_t)size;
    for (int64_t k = rows.lo[2]; k < rows.hi[2]; k++) {
        char *row = real_at(array, arrays->wide, arrays_offset(arrays, rows.lo[0], rows.lo[1], k));
        for (int64_t j = rows.lo[1]; j < rows.hi[1]; j++, row += down)
            if (size == sizeof(double)) /* with a constant size, each copy is one instruction */
                wrap_row(row, length, (size_t)depth * size, sizeof(double));
            else
                wrap_row(row, length, (size_t)depth * size, sizeof(float));
    }
}

static void copy_rows(const FieldArrays *arrays, int slot, Box box, char *values, bool reads)
{
    const size_t bytes = (size_t)box_length(box, 0) * real_bytes(arrays->wide);
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++, values += bytes) {
            char *row = arrays_corner(arrays, slot, (Box){{box.lo[0], j, k}});
            memcpy(reads ? values : row, reads ? row : values, bytes);
        }
}

void arrays_read(const FieldArrays *arrays, int slot, Box box, void *values)
{
    copy_rows(arrays, slot, box, values, true);
}

void arrays_write(const FieldArrays *arrays, int slot, Box box, const void *values)
{
    copy_rows(arrays, slot, box, (char *)values, false);
}
