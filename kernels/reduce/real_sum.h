/* An exact sum of reals of either precision. */
#pragma once

#include "kernels/reduce/exact_sum.h"
#include "kernels/reduce/wide_sum.h"

#include <stdbool.h>

/* All zeros is the empty sum. */
typedef union RealSum {
    WideSum wide;
    ExactSum narrow;
} RealSum;

static inline void real_sum_add(RealSum *sum, bool wide, const void *terms, int64_t count)
{
    if (wide)
        wide_sum_add(&sum->wide, terms, count);
    else
        exact_sum_add(&sum->narrow, terms, count);
}

static inline void real_sum_merge(RealSum *into, bool wide, const RealSum *part)
{
    if (wide)
        wide_sum_merge(&into->wide, &part->wide);
    else
        exact_sum_merge(&into->narrow, &part->narrow);
}

static inline double real_sum_value(const RealSum *sum, bool wide)
{
    return wide ? wide_sum_value(&sum->wide) : exact_sum_value(&sum->narrow);
}
