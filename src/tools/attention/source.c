/* Opens and checks the input file of `curlew attend`, and reads blocks of positions from it. */
#include "src/tools/attention/source.h"

#include "io/base/h5.h"
#include "io/base/text.h"
#include "kernels/base/box.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_FLOATS = 1 << 20, BLOCK_STEP = 256 };
static const char *const axis_names[] = {"batch", "head", "position", "dim"};
static const char layout[] = "[batch][head][position][dim]";

static Status check_axes(const H5Array *array, int axes, const char *names, Error *error)
{
    const int found = h5_array_shape(array)->axes;
    if (found != axes)
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected the %d axes %s, found %d",
                    h5_array_name(array), axes, names, found);
    return STATUS_OK;
}

/* Lengths alone cannot show that two axes have been swapped, but names can. */
static Status check_names(const H5Array *array, Error *error)
{
    AUTO(array_axes_free) ArrayAxes axes = {0};
    TRY(h5_array_axes(array, &axes, error));
    for (int axis = 0; axis < axes.count; axis++) {
        const int place = text_position(axes.axis[axis].name, axis_names, 4);
        if (place >= 0 && place != axis)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: expected the axes %s, found %s in place of %s", h5_array_name(array),
                        layout, axis_names[place], axis_names[axis]);
    }
    return STATUS_OK;
}

static Status open_tensor(const char *path, const char *name, H5Array **array, Error *error)
{
    static const int64_t most[] = {INT32_MAX, CURLEW_WAVE_MAX_HEADS, CURLEW_WAVE_MAX_POSITION,
                                   CURLEW_WAVE_MAX_DIM};
    TRY(h5_array_open(path, name, array, error));
    TRY(check_axes(*array, 4, layout, error));
    TRY(check_names(*array, error));
    const int64_t *length = h5_array_shape(*array)->length;
    for (int axis = 0; axis < 4; axis++)
        if (length[axis] > most[axis] || length[axis] < 1)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: in %s the %s axis may be %" PRId64 " long, found %" PRId64,
                        h5_array_name(*array), layout, axis_names[axis], most[axis], length[axis]);
    return STATUS_OK;
}

/* Axis `axis` of `array` against axis `like` of /k. */
static Status check_length(const Source *source, const H5Array *array, int axis, int like,
                           Error *error)
{
    const int64_t found = h5_array_shape(array)->length[axis];
    const int64_t expected = h5_array_shape(source->k)->length[like];
    if (found != expected)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected the %s axis to be %" PRId64 " long, as in /k, found %" PRId64,
                    h5_array_name(array), axis_names[like], expected, found);
    return STATUS_OK;
}

static Status open_mask(const char *path, Source *source, Error *error)
{
    hid_t file = H5I_INVALID_HID;
    TRY(h5_open(path, &file, error));
    const bool present = H5Lexists(file, "/mask", H5P_DEFAULT) > 0;
    h5_close(file);
    if (!present)
        return STATUS_OK;
    TRY(h5_array_open(path, "/mask", &source->mask, error));
    TRY(check_axes(source->mask, 2, "[batch][position]", error));
    TRY(check_length(source, source->mask, 0, 0, error));
    return check_length(source, source->mask, 1, 2, error);
}

static Status read_shapes(Source *source, Error *error)
{
    for (int axis = 0; axis < 4; axis++) {
        if (axis != 1)
            TRY(check_length(source, source->q, axis, axis, error));
        if (axis != 3)
            TRY(check_length(source, source->v, axis, axis, error));
    }
    const int64_t *k = h5_array_shape(source->k)->length;
    source->batch = k[0];
    source->heads = k[1];
    source->positions = k[2];
    source->dim = k[3];
    source->query_heads = h5_array_shape(source->q)->length[1];
    source->value_dim = h5_array_shape(source->v)->length[3];
    if (source->query_heads % source->heads)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected a multiple of the %" PRId64 " heads of /k, found %" PRId64,
                    h5_array_name(source->q), source->heads, source->query_heads);
    return STATUS_OK;
}

/* Axes in another order are the usual mistake, and only the whole shapes show it. */
static Status add_shapes(const Source *source, Error *error)
{
    const H5Array *const arrays[] = {source->q, source->k, source->v};
    char text[3][96];
    for (int i = 0; i < 3; i++) {
        const int64_t *n = h5_array_shape(arrays[i])->length;
        snprintf(text[i], sizeof text[i], "[%" PRId64 "][%" PRId64 "][%" PRId64 "][%" PRId64 "]",
                 n[0], n[1], n[2], n[3]);
    }
    const Error cause = *error;
    return FAIL(error, STATUS_BAD_INPUT, "%s. As %s, /q is %s, /k %s and /v %s", cause.message,
                layout, text[0], text[1], text[2]);
}

Status source_open(const char *path, Source *source, Error *error)
{
    *source = (Source){0};
    TRY(open_tensor(path, "/q", &source->q, error));
    TRY(open_tensor(path, "/k", &source->k, error));
    TRY(open_tensor(path, "/v", &source->v, error));
    if (read_shapes(source, error))
        return add_shapes(source, error);
    TRY(open_mask(path, source, error));
    const int64_t each = (source->query_heads + source->heads) * (source->dim + source->value_dim);
    source->block_positions =
        min64(source->positions, max64(BLOCK_FLOATS / each / BLOCK_STEP, 1) * BLOCK_STEP);
    source->memory = allocate((size_t)(source->block_positions * each), sizeof(float), error);
    source->kept = allocate((size_t)source->block_positions, 1, error);
    return source->memory && source->kept ? STATUS_OK : STATUS_FAILED;
}

void source_close(Source *source)
{
    h5_array_close(source->q);
    h5_array_close(source->k);
    h5_array_close(source->v);
    h5_array_close(source->mask);
    free(source->memory);
    free(source->kept);
}

/* An additive mask, of 0 and -inf, would mean the opposite if any number but 0 were true. */
static Status read_mask(Source *source, BlockRequest request, Error *error)
{
    const Slab slab = {{request.entry, request.first}, {1, request.count}};
    const float *values = source->memory;
    TRY(h5_array_read(source->mask, &slab, source->memory, error));
    for (int64_t i = 0; i < request.count; i++) {
        if (values[i] != 0 && values[i] != 1)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: expected 1 to keep a position or 0 to mask it, found %g at batch "
                        "entry %" PRId64 ", position %" PRId64,
                        h5_array_name(source->mask), values[i], request.entry, request.first + i);
        source->kept[i] = values[i] == 1;
    }
    return STATUS_OK;
}

static CurlewTensor next_tensor(float **next, int64_t heads, int64_t count, int64_t dim)
{
    const CurlewTensor tensor = curlew_dense(*next, 1, heads, count, dim);
    *next += heads * count * dim;
    return tensor;
}

static Status read_tensor(H5Array *array, BlockRequest request, const CurlewTensor *tensor,
                          Error *error)
{
    const Slab slab = {{request.entry, 0, request.first, 0},
                       {1, tensor->shape[1], request.count, tensor->shape[3]}};
    return h5_array_read(array, &slab, tensor->data, error);
}

Status source_read(Source *source, BlockRequest request, CurlewWaveBlock *block, Error *error)
{
    float *next = source->memory;
    block->q = next_tensor(&next, source->query_heads, request.count, source->dim);
    block->k = next_tensor(&next, source->heads, request.count, source->dim);
    block->v = next_tensor(&next, source->heads, request.count, source->value_dim);
    block->out = next_tensor(&next, source->query_heads, request.count, source->value_dim);
    block->mask = source->mask ? source->kept : NULL;
    block->first = request.first;
    if (source->mask)
        TRY(read_mask(source, request, error));
    if (request.queries)
        TRY(read_tensor(source->q, request, &block->q, error));
    if (request.keys_and_values) {
        TRY(read_tensor(source->k, request, &block->k, error));
        TRY(read_tensor(source->v, request, &block->v, error));
    }
    return STATUS_OK;
}
