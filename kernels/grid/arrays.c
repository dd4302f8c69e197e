/* Lays out a shard's field arrays in memory, and copies values into and out of them. */
#include "kernels/grid/arrays.h"

#include "kernels/base/pages.h"

#include <string.h>

/* In floats: a cache line, and the distance at which addresses fall in the same cache set. */
enum { LINE = 16, WAY = 1024 };

typedef struct Shape {
    int64_t before[3]; /* padding in front of the shard */
    ptrdiff_t stride[3];
    size_t floats; /* from one array to the next */
} Shape;

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Lengthens a large stride until its multiples spread evenly over the cache sets. */
static int64_t stagger(int64_t stride, int64_t low, int64_t high)
{
    if (stride < 2 * (int64_t)WAY)
        return stride;
    for (;; stride += LINE) {
        const int64_t offset = min64(stride % WAY, WAY - stride % WAY);
        if (offset >= low && offset <= high)
            return stride;
    }
}

static Shape shape_of(const CurlewSetup *setup, const CurlewPlan *plan, Patch patch, int depth)
{
    Shape shape = {0};
    const int radius = plan_radius(plan), dims = setup->grid.dims;
    int64_t length[3];
    for (int axis = 0; axis < 3; axis++) {
        const int wall = axis < dims ? radius : 0;
        shape.before[axis] = patch.joined[axis][0] ? depth : wall;
        length[axis] = box_length(patch.box, axis) + (patch.joined[axis][1] ? depth : wall);
    }
    /* Rows start on a cache line, unless they are so short that this would waste memory. */
    const int64_t unit = length[0] >= 4 * (int64_t)LINE ? LINE : 1;
    int64_t row = round_up(shape.before[0] + length[0], unit);
    row = dims > 1 ? stagger(row, 272, 432) : row;
    const int64_t sheet = stagger(row * (shape.before[1] + length[1]), 272, 432);
    shape.before[0] = round_up(shape.before[0], LINE);
    shape.stride[0] = 1;
    shape.stride[1] = row;
    shape.stride[2] = sheet;
    const int64_t floats = shape.before[0] + sheet * (shape.before[2] + length[2]);
    shape.floats = (size_t)(round_up(floats, WAY) + 9 * (int64_t)LINE);
    return shape;
}

static Slots overwritten_neighbours(const CurlewStage *stage)
{
    return stage_reads_nearby(stage) & stage_writes(stage);
}

static Slots in_use(const CurlewPlan *plan)
{
    Slots used = plan_slots(plan, stage_reads) | plan_slots(plan, stage_writes);
    for (int slot = 0; slot < plan->slots; slot++) {
        const CurlewWord word = plan->slot[slot].word;
        if (!curlew_word_is_integer(word) || (word == CURLEW_CELL_STATUS && plan_gated(plan)))
            used |= 1U << slot;
    }
    return used;
}

int arrays_needed(const CurlewPlan *plan)
{
    return __builtin_popcount(in_use(plan)) +
           __builtin_popcount(plan_slots(plan, overwritten_neighbours));
}

size_t arrays_bytes(const CurlewSetup *setup, const CurlewPlan *plan, Patch patch, int depth)
{
    return shape_of(setup, plan, patch, depth).floats * sizeof(float) * (size_t)arrays_needed(plan);
}

Status arrays_create(FieldArrays *arrays, const CurlewSetup *setup, const CurlewPlan *plan,
                     Patch patch, int depth, Error *error)
{
    const Shape shape = shape_of(setup, plan, patch, depth);
    *arrays = (FieldArrays){.setup = setup, .plan = plan, .patch = patch, .depth = depth};
    arrays->bytes = arrays_bytes(setup, plan, patch, depth);
    arrays->memory = pages_allocate(arrays->bytes, error);
    if (!arrays->memory)
        return error->status;
    float *first = arrays->memory;
    for (int axis = 0; axis < 3; axis++) {
        arrays->stride[axis] = shape.stride[axis];
        first += shape.before[axis] * shape.stride[axis];
    }
    const Slots used = in_use(plan), double_buffered = plan_slots(plan, overwritten_neighbours);
    size_t count = 0;
    for (int slot = 0; slot < plan->slots; slot++) {
        if (slots_have(used, slot))
            arrays->array[slot] = first + count++ * shape.floats;
        if (slots_have(double_buffered, slot))
            arrays->back[slot] = first + count++ * shape.floats;
    }
    return STATUS_OK;
}

void arrays_destroy(FieldArrays *arrays)
{
    pages_free(arrays->memory, arrays->bytes);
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

CurlewBlock arrays_block(const FieldArrays *arrays, const CurlewStage *stage, Box box)
{
    CurlewBlock block = {.k = stage->k};
    for (int axis = 0; axis < 3; axis++) {
        block.n[axis] = box_length(box, axis);
        block.stride[axis] = arrays->stride[axis];
    }
    const ptrdiff_t offset = arrays_offset(arrays, box.lo[0], box.lo[1], box.lo[2]);
    for (int port = 0; port < stage->inputs; port++)
        block.in[port] = arrays->array[stage->in[port]] + offset;
    return block;
}

void arrays_read(const FieldArrays *arrays, int slot, Box box, float *values)
{
    const int64_t length = box_length(box, 0);
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++, values += length)
            memcpy(values, arrays->array[slot] + arrays_offset(arrays, box.lo[0], j, k),
                   (size_t)length * sizeof *values);
}

void arrays_write(const FieldArrays *arrays, int slot, Box box, const float *values)
{
    const int64_t length = box_length(box, 0);
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++, values += length)
            memcpy(arrays->array[slot] + arrays_offset(arrays, box.lo[0], j, k), values,
                   (size_t)length * sizeof *values);
}

static void copy_words(void *to, size_t to_stride, const void *from, size_t from_stride,
                       int64_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy((char *)to + i * to_stride, (const char *)from + i * from_stride, sizeof(float));
}

static void exchange(const FieldArrays *arrays, int64_t first, int64_t count, PinnCell32 *cells,
                     bool to_cells)
{
    for (int64_t done = 0, length; done < count; done += length) {
        const Box run = box_run(arrays->patch.box, first + done, count - done);
        const ptrdiff_t offset = arrays_offset(arrays, run.lo[0], run.lo[1], run.lo[2]);
        length = box_length(run, 0);
        for (int slot = 0; slot < arrays->plan->slots; slot++) {
            const CurlewWord word = arrays->plan->slot[slot].word;
            if (word == CURLEW_NO_WORD || !arrays->array[slot])
                continue;
            char *words = (char *)&cells[done] + (size_t)word * sizeof(float);
            float *values = arrays->array[slot] + offset;
            if (to_cells)
                copy_words(words, sizeof *cells, values, sizeof *values, length);
            else
                copy_words(values, sizeof *values, words, sizeof *cells, length);
        }
    }
}

void arrays_from_cells(const FieldArrays *arrays, int64_t first, int64_t count,
                       const PinnCell32 *cells)
{
    exchange(arrays, first, count, (PinnCell32 *)cells, false);
}

void arrays_to_cells(const FieldArrays *arrays, int64_t first, int64_t count, PinnCell32 *cells)
{
    exchange(arrays, first, count, cells, true);
}
