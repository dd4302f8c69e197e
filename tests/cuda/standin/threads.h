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
uint64_t threads_shuffle(unsigned lanes, uint64_t value, int by, const char *site);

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

typedef struct double2 {
    alignas(16) double x;
    double y;
} double2;

#define STANDIN_CAST(From, To, value)                                                              \
    (((union {                                                                                     \
         From from;                                                                                \
         To to;                                                                                    \
     }){value})                                                                                    \
         .to)
#define __float_as_uint(value) STANDIN_CAST(float, unsigned, value)
#define __uint_as_float(value) STANDIN_CAST(unsigned, float, value)
#define __double_as_longlong(value) STANDIN_CAST(double, long long, value)
#define __longlong_as_double(value) STANDIN_CAST(long long, double, value)

#define STANDIN_TEXT(line) #line
#define STANDIN_SITE(line) __FILE__ ":" STANDIN_TEXT(line)
#define __syncthreads() threads_barrier(STANDIN_SITE(__LINE__))
#define STANDIN_SHUFFLE(lanes, value, by)                                                          \
    STANDIN_CAST(uint64_t, __typeof__(value),                                                      \
                 threads_shuffle(lanes, STANDIN_CAST(__typeof__(value), uint64_t, value), by,      \
                                 STANDIN_SITE(__LINE__)))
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
