/* AdamW (Loshchilov and Hutter, 2019) in one pass over flat arrays, as optax.adamw defines it:
 *
 *     m' = beta1 m + (1 - beta1) g             v' = beta2 v + (1 - beta2) g^2
 *     p' = p - rate (m'/(1 - beta1^step) / (sqrt(v'/(1 - beta2^step)) + epsilon) + weight_decay p)
 *
 * The caller owns every array, and the library keeps nothing. The bits do not depend on the
 * instruction set or the number of threads. No MPI is needed, and any thread may call. */
#ifndef CURLEW_ADAMW_H
#define CURLEW_ADAMW_H

#include "../curlew.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The next `count` parameters. Their rate is learning_rate * layer_decay^depth. */
typedef struct CurlewAdamwGroup {
    int64_t count;
    double learning_rate, weight_decay;
    int depth; /* layers between this group and the output */
} CurlewAdamwGroup;

typedef struct CurlewAdamw {
    double beta1, beta2, epsilon, layer_decay;
    int threads;
    int groups;
    const CurlewAdamwGroup *group;
} CurlewAdamw;

/* The usual values, for the start of an initialiser:
 *     CurlewAdamw adamw = {CURLEW_ADAMW_DEFAULTS, .groups = 2, .group = group}; */
#define CURLEW_ADAMW_DEFAULTS                                                                      \
    .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8, .layer_decay = 1, .threads = 1

/* Takes step number `step`, counted from 1. The four arrays are as long as the groups together and
 * must not overlap; `m` and `v` start as zeros. A refusal changes nothing. */
CURLEW_API CurlewStatus curlew_adamw_step(const CurlewAdamw *adamw, int64_t step, float *parameters,
                                          const float *gradient, float *m, float *v,
                                          CurlewError *error);

#ifdef __cplusplus
}
#endif

#endif
