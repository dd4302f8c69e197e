/* Indexes the caller's tensors, and checks their shapes and values. */
#include "src/tools/attention/operators/tensor.h"

#include "kernels/base/bits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define SHAPE "[%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]"

int64_t tensor_rows(const CurlewTensor *tensor)
{
    return tensor->shape[DIM] ? tensor->shape[BATCH] * tensor->shape[HEAD] * tensor->shape[POSITION]
                              : 0;
}

float *tensor_nth_row(const CurlewTensor *tensor, int64_t row)
{
    const int64_t positions = tensor->shape[POSITION], heads = tensor->shape[HEAD];
    return tensor_row(tensor, row / positions / heads, row / positions % heads, row % positions);
}

Status tensor_check_shape(const CurlewTensor *tensor, const char *name, const int64_t shape[4],
                          Error *error)
{
    const int64_t *found = tensor->shape;
    if (memcmp(found, shape, sizeof tensor->shape) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected [batch, head, position, dim] to be " SHAPE ", found " SHAPE, name,
                    shape[0], shape[1], shape[2], shape[3], found[0], found[1], found[2], found[3]);
    if (found[0] < 0 || found[1] < 0 || found[2] < 0 || found[3] < 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s has a negative length", name);
    if (!tensor->data && tensor_rows(tensor) > 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s has no data", name);
    return STATUS_OK;
}

Status tensor_check_positions(int64_t first, int64_t positions, Error *error)
{
    if (first < 0 || positions > CURLEW_WAVE_MAX_POSITION - first)
        return FAIL(error, STATUS_BAD_INPUT,
                    "positions must lie between 0 and 2^40, but these start at %" PRId64, first);
    return STATUS_OK;
}

/* The first of a head's positions that has a value which is not finite, or -1. */
VECTORISED static int64_t find_bad_row(const CurlewTensor *tensor, int64_t entry, int64_t head,
                                       const uint8_t *mask)
{
    for (int64_t position = 0; position < tensor->shape[POSITION]; position++) {
        if (mask && !mask[position])
            continue;
        const float *row = tensor_row(tensor, entry, head, position);
        int bad = 0;
        for (int64_t i = 0; i < tensor->shape[DIM]; i++)
            bad |= magnitude_bits(row[i]) >= INFINITY_BITS;
        if (bad)
            return position;
    }
    return -1;
}

Status tensor_check_finite(const CurlewTensor *tensor, const char *name,
                           const CurlewWaveBlock *block, Error *error)
{
    for (int64_t entry = 0; entry < tensor->shape[BATCH]; entry++)
        for (int64_t head = 0; head < tensor->shape[HEAD]; head++) {
            const uint8_t *mask =
                block->mask ? block->mask + entry * tensor->shape[POSITION] : NULL;
            const int64_t position = find_bad_row(tensor, entry, head, mask);
            if (position < 0)
                continue;
            const float *row = tensor_row(tensor, entry, head, position);
            int i = 0;
            while (isfinite(row[i]))
                i++;
            error_set(error, STATUS_BAD_INPUT,
                      "%s is %s at head %" PRId64 ", position %" PRId64 ", dim %d", name,
                      isnan(row[i]) ? "NaN" : "infinite in f32", head, block->first + position, i);
            return tensor->shape[BATCH] > 1 ? error_context(error, "batch entry %" PRId64, entry)
                                            : STATUS_BAD_INPUT;
        }
    return STATUS_OK;
}

int return_status(Status status, const Error *error, CurlewWaveError *out)
{
    if (status != STATUS_OK && out)
        snprintf(out->message, sizeof out->message, "%s", error->message);
    return (int)status;
}
