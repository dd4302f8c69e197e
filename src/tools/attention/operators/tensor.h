/* The caller's tensors: finding their rows, checking them, and reporting errors. */
#pragma once

#include "kernels/base/error.h"

#include <curlew/wave.h>

enum { BATCH, HEAD, POSITION, DIM };

static inline float *tensor_row(const CurlewTensor *tensor, int64_t entry, int64_t head,
                                int64_t position)
{
    return tensor->data + entry * tensor->stride[BATCH] + head * tensor->stride[HEAD] +
           position * tensor->stride[POSITION];
}

/* Row `row` of all, counted as in a dense array. */
int64_t tensor_rows(const CurlewTensor *tensor);
float *tensor_nth_row(const CurlewTensor *tensor, int64_t row);

Status tensor_check_shape(const CurlewTensor *tensor, const char *name, const int64_t shape[4],
                          Error *error);
Status tensor_check_positions(int64_t first, int64_t positions, Error *error);

/* Skips the positions that the block masks. */
Status tensor_check_finite(const CurlewTensor *tensor, const char *name,
                           const CurlewWaveBlock *block, Error *error);

/* For a public function to return: copies a failure's message to `out`, which may be NULL. */
int return_status(Status status, const Error *error, CurlewWaveError *out);
