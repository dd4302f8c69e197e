/* The interpolation of one field at one receiver, with the same arithmetic on the host and on a
 * GPU. */
#pragma once

#include <curlew/common.h>

enum { MAX_SPREAD = 8 }; /* values along one axis */

/* Indices count from the shard's first cell. */
typedef struct Sample {
    int field, column;
    int anchor[3]; /* the cell with which it is taken */
    int first[3], count[3];
    double weight[3][MAX_SPREAD];
} Sample;

/* Sets the sample's column of `row`. The sums along x come last, so that the rest vectorises. */
CURLEW_POINT void sample_take(const Sample *sample, const void *array, const ptrdiff_t stride[3],
                              bool wide, void *row)
{
    double sum[MAX_SPREAD] = {0}, total = 0;
    for (int k = 0; k < sample->count[2]; k++)
        for (int j = 0; j < sample->count[1]; j++) {
            const double weight = sample->weight[2][k] * sample->weight[1][j];
            const ptrdiff_t at = sample->first[0] + (sample->first[1] + j) * stride[1] +
                                 (sample->first[2] + k) * stride[2];
            for (int i = 0; i < MAX_SPREAD && i < sample->count[0]; i++)
                sum[i] += weight *
                          (wide ? ((const double *)array)[at + i] : ((const float *)array)[at + i]);
        }
    for (int i = 0; i < MAX_SPREAD && i < sample->count[0]; i++)
        total += sample->weight[0][i] * sum[i];
    if (wide)
        ((double *)row)[sample->column] = total;
    else
        ((float *)row)[sample->column] = (float)total;
}
