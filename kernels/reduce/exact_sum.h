/* Sums of f32 values with no rounding, so that the order of the terms does not matter. */
#pragma once

#include <stdint.h>

enum { EXACT_SUM_LIMBS = 12 };

/* A fixed-point number: limb n counts units of 2^(32 n - 149). All zeros is the empty sum. */
typedef struct ExactSum {
    int64_t limb[EXACT_SUM_LIMBS];
    float special; /* the sum of the terms that are NaN or infinite */
} ExactSum;

void exact_sum_add(ExactSum *sum, const float *terms, int64_t count);
void exact_sum_merge(ExactSum *into, const ExactSum *part);
double exact_sum_value(const ExactSum *sum);
