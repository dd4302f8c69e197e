/* What nvcc gives a kernel, for compiling the same source as C. It is forced in front of each file
 * of kernels, whose threads then run as the fibres of threads.c. */
#pragma once

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

typedef struct Index {
    unsigned x, y, z;
} Index;
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern float *threads_shared;

void threads_barrier(const char *site);
uint32_t threads_shuffle(unsigned lanes, uint32_t value, int by, const char *site);

/* Runs a grid of `kernel`, which takes its one argument by address. */
typedef void Kernel(const void *argument);
void threads_run(Kernel *kernel, const void *argument, Index grid, Index block,
                 size_t shared_bytes);

#ifdef CURLEW_ON_DEVICE

/* The stand-in driver finds both of these by name. */
#define CURLEW_ENTRY(symbol, Launch) STANDIN_ENTRY(symbol, Launch)
#define STANDIN_ENTRY(symbol, Launch)                                                              \
    static void symbol##_body(Launch launch);                                                      \
    __attribute__((visibility("default"))) const size_t symbol##_bytes = sizeof(Launch);           \
    __attribute__((visibility("default"))) void symbol(const void *argument)                       \
    {                                                                                              \
        symbol##_body(*(const Launch *)argument);                                                  \
    }                                                                                              \
    static void symbol##_body(const Launch launch)

#define CURLEW_SHARED_FLOATS(name) float *name = threads_shared
#define __device__
#define __forceinline__ inline
#define always_inline /* which would only make these slow to compile */

typedef struct float4 {
    alignas(16) float x;
    float y, z, w;
} float4;
#define make_float4(...) ((float4){__VA_ARGS__})

typedef union Word {
    float real;
    uint32_t bits;
} Word;
#define __float_as_uint(value) ((Word){.real = (value)}.bits)
#define __uint_as_float(value) ((Word){.bits = (value)}.real)

#define STANDIN_TEXT(line) #line
#define STANDIN_SITE(line) __FILE__ ":" STANDIN_TEXT(line)
#define __syncthreads() threads_barrier(STANDIN_SITE(__LINE__))
#define STANDIN_SHUFFLE(lanes, value, by)                                                          \
    _Generic((value), float                                                                        \
             : __uint_as_float(                                                                    \
                   threads_shuffle(lanes, __float_as_uint(value), by, STANDIN_SITE(__LINE__))),    \
               unsigned                                                                            \
             : threads_shuffle(lanes, value, by, STANDIN_SITE(__LINE__)))
#define __shfl_up_sync(lanes, value, by) STANDIN_SHUFFLE(lanes, value, -(by))
#define __shfl_down_sync(lanes, value, by) STANDIN_SHUFFLE(lanes, value, by)

#define __pipeline_memcpy_async memcpy
#define __pipeline_commit() (void)0
#define __pipeline_wait_prior(batches) (void)0

/* Only one fibre runs at a time. */
#define atomicAdd(address, value) (*(address) += (value))
#define atomicOr(address, value) (*(address) |= (value))
#define atomicMax(address, value) (*(address) = *(address) > (value) ? *(address) : (value))

#endif
