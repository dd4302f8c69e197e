/* The input of `curlew attend`: /q, /k, /v and perhaps /mask, read a block at a time. */
#pragma once

#include "io/import/h5_array.h"

#include <curlew/wave.h>

#include <stdbool.h>

typedef struct Source {
    H5Array *q, *k, *v, *mask;
    int64_t batch, query_heads, heads, positions, dim, value_dim;
    int64_t block_positions; /* the most in one block */
    float *memory;
    uint8_t *kept;
} Source;

/* Checks the shapes. Call source_close even if it fails. */
Status source_open(const char *path, Source *source, Error *error);
void source_close(Source *source);

/* Asks for all heads of `count` positions of one batch entry. The block gets their mask, the arrays
 * asked for, and a dense buffer for `out`, and is valid until the next call. */
typedef struct BlockRequest {
    int64_t entry, first, count;
    bool queries, keys_and_values;
} BlockRequest;
Status source_read(Source *source, BlockRequest request, CurlewWaveBlock *block, Error *error);
