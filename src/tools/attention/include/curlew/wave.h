/* The wave operators: attention with no exponential and a state of fixed size, and its companions.
 *
 *     CurlewWave *wave;
 *     curlew_wave_create(&(CurlewWaveOptions){.batch = 1, .heads = 2, .dim = 16}, &wave, &error);
 *     curlew_wave_causal(wave, &(CurlewWaveBlock){.q = q, .k = k, .v = v, .out = out}, &error);
 *     curlew_wave_destroy(wave);
 *
 * They are in libcurlew_wave.so, which needs a BLAS but not MPI or libcurlew.so. A function that
 * takes an error returns 0, or 2 for a bad argument, or 1 if memory ran out; `error` may be NULL.
 * Threads may call at once, each with a CurlewWave of its own.
 * docs/reference/attention.md has the formulas. */
#ifndef CURLEW_WAVE_H
#define CURLEW_WAVE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The N of libcurlew_wave.so.N. It rises when anything here changes incompatibly. */
#define CURLEW_WAVE_ABI_VERSION 1

#define CURLEW_WAVE_API __attribute__((visibility("default")))

CURLEW_WAVE_API int curlew_wave_abi_version(void);

enum { CURLEW_WAVE_MAX_DIM = 512, CURLEW_WAVE_MAX_HEADS = 4096, CURLEW_WAVE_MAX_THREADS = 1024 };
#define CURLEW_WAVE_MAX_POSITION (INT64_C(1) << 40)
#define CURLEW_WAVE_ROPE_BASE 10000.0

typedef struct CurlewWaveError {
    char message[1024];
} CurlewWaveError;

/* A view of [batch][head][position][dim]. Strides count floats, and dim's is 1. An output must not
 * overlap an input, except that it may be the very same view. */
typedef struct CurlewTensor {
    float *data;
    int64_t shape[4], stride[3];
} CurlewTensor;

static inline CurlewTensor curlew_dense(float *data, int64_t batch, int64_t heads,
                                        int64_t positions, int64_t dim)
{
    CurlewTensor tensor = {
        NULL, {batch, heads, positions, dim}, {heads * positions * dim, positions * dim, dim}};
    tensor.data = data;
    return tensor;
}

/* ---- Operators without a state. A NaN in gives a NaN out. ---- */

/* The rectifier, times (offset + gamma[dim]) unless gamma is NULL: 0 for Llama, 1 for Gemma. */
CURLEW_WAVE_API int curlew_wave_rectify(const CurlewTensor *x, float alpha, const float *gamma,
                                        float offset, const CurlewTensor *out,
                                        CurlewWaveError *error);

CURLEW_WAVE_API int curlew_wave_glu(const CurlewTensor *gate, const CurlewTensor *up,
                                    const CurlewTensor *out, CurlewWaveError *error);

/* The rotary embedding of positions `first`, `first` + 1, ... */
CURLEW_WAVE_API int curlew_wave_rope(const CurlewTensor *x, int64_t first, double base,
                                     const CurlewTensor *out, CurlewWaveError *error);

/* ---- Attention ---- */

typedef struct CurlewWave CurlewWave;

typedef enum CurlewFeatures { CURLEW_FEATURES_TAYLOR, CURLEW_FEATURES_WAVE } CurlewFeatures;

/* Zero is the default of each member after `dim`. */
typedef struct CurlewWaveOptions {
    int64_t batch, heads, dim; /* of the keys; queries may have any multiple of `heads` */
    int64_t value_dim;         /* `dim` */
    CurlewFeatures features;
    int threads;      /* 1. They share out the batch entries and key heads */
    double scale;     /* of q.k in taylor: 1 / sqrt(dim) */
    double rope_base; /* none. Otherwise queries and keys are rotated as they are read */
} CurlewWaveOptions;

/* Consecutive positions of a sequence, from one to all of them. */
typedef struct CurlewWaveBlock {
    CurlewTensor q, k, v, out;
    /* Dense [batch][position], or NULL. Where it is 0, q, k and v are not read and `out` is 0. */
    const uint8_t *mask;
    int64_t first; /* its place in the sequence, for RoPE and for messages */
} CurlewWaveBlock;

/* Takes all the memory that any length of sequence needs. The state starts empty. */
CURLEW_WAVE_API int curlew_wave_create(const CurlewWaveOptions *options, CurlewWave **wave,
                                       CurlewWaveError *error);
CURLEW_WAVE_API void curlew_wave_destroy(CurlewWave *wave); /* accepts NULL */

/* `absorb` adds k and v to the state. `read` gives q's attention to the state. `causal` does both,
 * and each query sees the state, its own position and those before it.
 *
 * Wrong shapes and values that are not finite are refused before anything changes. Values so large
 * that an output overflows are refused too, but may have reached the state by then. */
CURLEW_WAVE_API int curlew_wave_absorb(CurlewWave *wave, const CurlewWaveBlock *block,
                                       CurlewWaveError *error);
CURLEW_WAVE_API int curlew_wave_read(CurlewWave *wave, const CurlewWaveBlock *block,
                                     CurlewWaveError *error);
CURLEW_WAVE_API int curlew_wave_causal(CurlewWave *wave, const CurlewWaveBlock *block,
                                       CurlewWaveError *error);

/* Where the last block that was absorbed ended: the `first` of the next. */
CURLEW_WAVE_API int64_t curlew_wave_position(const CurlewWave *wave);

/* The state itself: `*count` sums over positions, batch entry by batch entry, to read or change.
 * Zeros are the empty state, and the state of two shards is the sum of theirs. */
CURLEW_WAVE_API double *curlew_wave_sums(CurlewWave *wave, size_t *count);

/* Adds the state of `from`, and keeps the later of the two positions. */
CURLEW_WAVE_API int curlew_wave_add(CurlewWave *into, const CurlewWave *from,
                                    CurlewWaveError *error);

/* Returns the size of the state and position as bytes, and writes them if `size` has room. */
CURLEW_WAVE_API size_t curlew_wave_save(const CurlewWave *wave, void *bytes, size_t size);

/* Refuses bytes that are damaged, or were saved with other options, `threads` aside. */
CURLEW_WAVE_API int curlew_wave_restore(CurlewWave *wave, const void *bytes, size_t size,
                                        CurlewWaveError *error);

#ifdef __cplusplus
}
#endif

#endif
