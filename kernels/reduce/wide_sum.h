/* Sums of doubles with no rounding, in any order. For floats, ExactSum is faster. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { WIDE_SUM_LIMBS = 68 };

/* Limb n counts units of 2^(32 n - 1074). All zeros is the empty sum. */
typedef struct WideSum {
    int64_t limb[WIDE_SUM_LIMBS];
    double special; /* the sum of the terms that are NaN or infinite */
} WideSum;

/* `count` is below 2^30. */
void wide_sum_add(WideSum *sum, const double *terms, int64_t count);
void wide_sum_merge(WideSum *into, const WideSum *part);
double wide_sum_value(const WideSum *sum);

/* Merges two arrays of sums, in the form that a reduction over ranks takes. */
void wide_sums_merge(void *into, const void *from, size_t bytes);
