/* One GPU, through CUDA's driver interface: its memory, its kernels and two streams.
 *
 * The first call that fails is recorded in `*failure`, and from then on calls do nothing. So a
 * sequence of calls needs one check, at its end, and yet no status goes unseen. */
#pragma once

#include "kernels/cuda/library.h"

#include <cuda.h>
#include <curlew/launch2.h>
#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(cuInit) F(cuGetErrorString) F(cuDeviceGetCount) F(cuDeviceGet) F(cuDeviceGetName)            \
    F(cuDeviceGetUuid) F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease)                    \
    F(cuCtxPushCurrent) F(cuCtxPopCurrent) F(cuCtxSynchronize)                                     \
    F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction) F(cuLaunchKernel)                 \
    F(cuMemAlloc) F(cuMemFree) F(cuMemAllocHost) F(cuMemFreeHost) F(cuMemsetD8Async)               \
    F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuMemcpyDtoDAsync)                                 \
    F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamQuery) F(cuStreamWaitEvent)                     \
    F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord)
/* clang-format on */

enum { GPU_MODULES = 8, GPU_FUNCTIONS = 256, GPU_ALLOCATIONS = 16 };

typedef enum Stream { STREAM_WORK, STREAM_HALO, STREAMS } Stream;

typedef struct Gpu {
    struct {
        DRIVER_FUNCTIONS(LIBRARY_MEMBER)
    } driver;
    Error *failure;
    void (*tick)(void *context, bool main_thread); /* called during waits; may be NULL */
    void *tick_context;
    int ordinal;
    CUdevice device;
    CUcontext context;
    CUuuid uuid;
    char name[100];
    CUstream stream[STREAMS];
    CUevent reached[STREAMS];
    int modules, functions, allocations;
    struct {
        const CurlewImage *image;
        CUmodule handle;
    } module[GPU_MODULES];
    struct {
        const CurlewImage *image;
        const char *name, *variant;
        CUfunction handle;
    } function[GPU_FUNCTIONS];
    CUdeviceptr allocation[GPU_ALLOCATIONS];
    void *pinned;
} Gpu;

/* Opens GPU number `place`, modulo the number that CUDA_VISIBLE_DEVICES leaves. Start from zeros
 * and `failure`. Close it even after a failure; that frees all that came from it. */
bool gpu_open(Gpu *gpu, int place);
void gpu_close(Gpu *gpu);

/* Makes this GPU's context the thread's until the end of the enclosing block. Every call of an
 * NVIDIA library needs that. The caller's context is then restored, since CuPy and others rely on
 * finding it as they left it. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define GPU_SCOPE(gpu) Gpu *pushed __attribute__((cleanup(gpu_pop), unused)) = gpu_push(gpu)
Gpu *gpu_push(Gpu *gpu);
void gpu_pop(Gpu **pushed);

/* Whether nothing has failed. */
static inline bool gpu_ready(const Gpu *gpu)
{
    return gpu->failure->status == STATUS_OK;
}

bool gpu_check(Gpu *gpu, CUresult result, const char *call);
#define GPU_CALL(gpu, function, ...)                                                               \
    __extension__({                                                                                \
        GPU_SCOPE(gpu);                                                                            \
        gpu_ready(gpu) && gpu_check(gpu, (gpu)->driver.function(__VA_ARGS__), #function);          \
    })

/* Zeros on the device, or NULL. The host may do arithmetic on the pointer, but never follow it. */
void *gpu_allocate(Gpu *gpu, size_t bytes);
void gpu_free(Gpu *gpu, const void *memory); /* which no queued work may use */
void gpu_clear(Gpu *gpu, void *memory, size_t bytes);

/* Leaves it to `new_owner`, newly opened on the same GPU, to free that memory. */
void gpu_hand_over(Gpu *gpu, const void *memory, Gpu *new_owner);

/* Host memory that copies can use in the background. There is one such block. */
void *gpu_allocate_pinned(Gpu *gpu, size_t bytes);

/* In the background. The host's side must be pinned. */
void gpu_start_upload(Gpu *gpu, Stream stream, void *to, const void *from, size_t bytes);
void gpu_start_download(Gpu *gpu, Stream stream, void *to, const void *from, size_t bytes);

/* On the work stream, with any host memory, and finished when they return. */
bool gpu_upload(Gpu *gpu, void *to, const void *from, size_t bytes);
bool gpu_download(Gpu *gpu, void *to, const void *from, size_t bytes);

/* What is queued on `stream` from now on waits for what is on `other` so far. */
void gpu_stream_wait(Gpu *gpu, Stream stream, Stream other);

/* Whether the stream has nothing left to do, or the GPU has failed. */
bool gpu_is_idle(Gpu *gpu, Stream stream);
bool gpu_wait(Gpu *gpu, Stream stream);

/* A kernel of launch2.h's naming. The strings must last, and are compared by address. */
CUfunction gpu_function(Gpu *gpu, const CurlewImage *image, const char *name, const char *variant);

/* Blocks have CURLEW_THREADS threads, in rows of `width`. */
typedef struct LaunchGrid {
    int64_t blocks[2];
    unsigned width;
    size_t shared_bytes;
} LaunchGrid;

/* Queues a kernel on the work stream, with a copy of its one argument. */
void gpu_launch(Gpu *gpu, CUfunction function, LaunchGrid grid, const void *argument);
