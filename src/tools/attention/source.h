/* The input of `curlew attend`: /q, /k, /v and perhaps /mask, read a block at a time. */
#ifndef CURLEW_ATTEND_SOURCE_H
#define CURLEW_ATTEND_SOURCE_H

#include "io/import/h5_array.h"

#include <curlew/wave.h>

#include <stdbool.h>

typedef struct Source {
    H5Array *q, *k, *v, *mask;
    int64_t batch, query_heads, heads, positions, dim, value_dim;
    int64_t most; /* positions in a block */
    float *memory;
    uint8_t *kept;
} Source;

/* Checks the shapes. Whatever it returns, the source is then for source_close. */
Status source_open(const char *path, Source *source, Error *error);
void source_close(Source *source);

/* All heads of `count` positions of one batch entry: their mask, the arrays asked for, and dense
 * room for `out`. The block lasts until the next call. */
typedef struct Wanted {
    int64_t entry, first, count;
    bool queries, keys_and_values;
} Wanted;
Status source_read(Source *source, Wanted wanted, CurlewWaveBlock *block, Error *error);

#endif
