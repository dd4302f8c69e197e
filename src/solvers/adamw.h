/* The AdamW update of parameters that share a learning rate and a weight decay. */
#pragma once

#include <curlew/sweep.h>

#include <stdint.h>

typedef struct AdamwRule {
    double beta1, beta2, epsilon, rate, weight_decay;
} AdamwRule;

/* None may overlap another. */
typedef struct AdamwArrays {
    float *parameters;
    const float *gradient;
    float *m, *v;
} AdamwArrays;

/* Step number `step`, counted from 1, for the elements from `first` up to `end`. */
void adamw_update(CurlewIsa isa, AdamwRule rule, int64_t step, AdamwArrays arrays, int64_t first,
                  int64_t end);

/* By squaring, so that it does not depend on the maths library. */
double adamw_power(double base, int64_t exponent);
