/* Checked calls of the CUDA driver: opening a GPU, its memory, its streams and kernel launches. */
#include "kernels/cuda/gpu.h"

#include "kernels/backend.h"

#include <sched.h>
#include <stdio.h>

bool gpu_check(Gpu *gpu, CUresult result, const char *call)
{
    const char *text = NULL;
    if (result == CUDA_SUCCESS || !gpu_ready(gpu))
        return result == CUDA_SUCCESS;
    if (gpu->driver.cuGetErrorString(result, &text) != CUDA_SUCCESS)
        text = "an unknown error";
    error_set(gpu->failure, STATUS_FAILED, "%s%s%s failed: %s (CUDA error %d)", gpu->name,
              gpu->name[0] ? ": " : "", call, text, (int)result);
    return false;
}

Gpu *gpu_push(Gpu *gpu)
{
    if (!gpu->context)
        return NULL;
    return gpu_check(gpu, gpu->driver.cuCtxPushCurrent(gpu->context), "cuCtxPushCurrent") ? gpu
                                                                                          : NULL;
}

void gpu_pop(Gpu **pushed)
{
    if (*pushed)
        gpu_check(*pushed, (*pushed)->driver.cuCtxPopCurrent(&(CUcontext){0}), "cuCtxPopCurrent");
}

/* Loads the driver. The answer is that of backend_count_gpus. */
static int count_devices(Gpu *gpu)
{
    static const char *const names[] = {DRIVER_FUNCTIONS(LIBRARY_NAME) NULL};
    if (library_open("libcuda.so.1", names, &gpu->driver, gpu->failure) != STATUS_OK) {
        (void)error_context(gpu->failure, "no NVIDIA driver was found");
        return gpu->driver.cuInit ? -1 : 0;
    }
    int count = 0;
    const CUresult started = gpu->driver.cuInit(0);
    if (!gpu_check(gpu, started, "cuInit"))
        return started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY ? 0 : -1;
    if (!GPU_CALL(gpu, cuDeviceGetCount, &count))
        return -1;
    if (count == 0)
        gpu_check(gpu, CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
    return count;
}

int backend_count_gpus(Error *why)
{
    *why = (Error){0};
    return count_devices(&(Gpu){.failure = why});
}

bool gpu_open(Gpu *gpu, int place)
{
    const int count = count_devices(gpu);
    if (count <= 0)
        return false;
    gpu->ordinal = place % count;
    (void)GPU_CALL(gpu, cuDeviceGet, &gpu->device, gpu->ordinal);
    (void)GPU_CALL(gpu, cuDeviceGetName, gpu->name, sizeof gpu->name, gpu->device);
    (void)GPU_CALL(gpu, cuDeviceGetUuid, &gpu->uuid, gpu->device);
    (void)GPU_CALL(gpu, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
    for (int s = 0; s < STREAMS; s++) {
        (void)GPU_CALL(gpu, cuStreamCreate, &gpu->stream[s], CU_STREAM_NON_BLOCKING);
        (void)GPU_CALL(gpu, cuEventCreate, &gpu->reached[s], CU_EVENT_DISABLE_TIMING);
    }
    return gpu_ready(gpu);
}

/* Each is tried whatever became of the others, since a failure such as lack of memory leaves the
 * context usable. */
#define RELEASE(gpu, function, handle)                                                             \
    (void)(!(handle) || gpu_check(gpu, (gpu)->driver.function(handle), #function))

static void release_objects(Gpu *gpu)
{
    GPU_SCOPE(gpu);
    for (int s = 0; s < STREAMS; s++)
        while (gpu->stream[s] && gpu->driver.cuStreamQuery(gpu->stream[s]) == CUDA_ERROR_NOT_READY)
            sched_yield();
    for (int s = 0; s < STREAMS; s++) {
        RELEASE(gpu, cuEventDestroy, gpu->reached[s]);
        RELEASE(gpu, cuStreamDestroy, gpu->stream[s]);
    }
    for (int i = 0; i < gpu->allocations; i++)
        RELEASE(gpu, cuMemFree, gpu->allocation[i]);
    for (int i = 0; i < gpu->modules; i++)
        RELEASE(gpu, cuModuleUnload, gpu->module[i].handle);
    RELEASE(gpu, cuMemFreeHost, gpu->pinned);
}

void gpu_close(Gpu *gpu)
{
    if (!gpu->context)
        return;
    release_objects(gpu);
    gpu_check(gpu, gpu->driver.cuDevicePrimaryCtxRelease(gpu->device), "cuDevicePrimaryCtxRelease");
    gpu->context = NULL;
}

static bool below_limit(Gpu *gpu, int count, int most, const char *what)
{
    if (count == most && gpu_ready(gpu))
        error_set(gpu->failure, STATUS_FAILED, "the GPU back end is limited to %d %s", most, what);
    return count < most;
}

void *gpu_allocate(Gpu *gpu, size_t bytes)
{
    CUdeviceptr address = 0;
    if (!below_limit(gpu, gpu->allocations, GPU_ALLOCATIONS, "allocations") ||
        !GPU_CALL(gpu, cuMemAlloc, &address, bytes ? bytes : 1))
        return NULL;
    gpu->allocation[gpu->allocations++] = address;
    void *memory = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    gpu_clear(gpu, memory, bytes);
    return memory;
}

void gpu_clear(Gpu *gpu, void *memory, size_t bytes)
{
    if (bytes > 0)
        (void)GPU_CALL(gpu, cuMemsetD8Async, (CUdeviceptr)memory, 0, bytes,
                       gpu->stream[STREAM_WORK]);
}

static void forget(Gpu *gpu, const void *memory)
{
    for (int i = 0; i < gpu->allocations; i++)
        if (gpu->allocation[i] == (CUdeviceptr)memory)
            gpu->allocation[i] = gpu->allocation[--gpu->allocations];
}

void gpu_free(Gpu *gpu, const void *memory)
{
    if (GPU_CALL(gpu, cuMemFree, (CUdeviceptr)memory))
        forget(gpu, memory);
}

void gpu_hand_over(Gpu *gpu, const void *memory, Gpu *new_owner)
{
    forget(gpu, memory);
    new_owner->allocation[new_owner->allocations++] = (CUdeviceptr)memory;
}

void *gpu_allocate_pinned(Gpu *gpu, size_t bytes)
{
    return GPU_CALL(gpu, cuMemAllocHost, &gpu->pinned, bytes ? bytes : 1) ? gpu->pinned : NULL;
}

void gpu_start_upload(Gpu *gpu, Stream stream, void *to, const void *from, size_t bytes)
{
    (void)GPU_CALL(gpu, cuMemcpyHtoDAsync, (CUdeviceptr)to, from, bytes, gpu->stream[stream]);
}

void gpu_start_download(Gpu *gpu, Stream stream, void *to, const void *from, size_t bytes)
{
    (void)GPU_CALL(gpu, cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, gpu->stream[stream]);
}

/* With memory that is not pinned the driver may block until the stream is idle, and the rank would
 * send no heartbeat meanwhile. Hence the first wait in each of these. */
bool gpu_upload(Gpu *gpu, void *to, const void *from, size_t bytes)
{
    gpu_wait(gpu, STREAM_WORK);
    gpu_start_upload(gpu, STREAM_WORK, to, from, bytes);
    return gpu_wait(gpu, STREAM_WORK);
}

bool gpu_download(Gpu *gpu, void *to, const void *from, size_t bytes)
{
    gpu_wait(gpu, STREAM_WORK);
    gpu_start_download(gpu, STREAM_WORK, to, from, bytes);
    return gpu_wait(gpu, STREAM_WORK);
}

void gpu_stream_wait(Gpu *gpu, Stream stream, Stream other)
{
    (void)GPU_CALL(gpu, cuEventRecord, gpu->reached[other], gpu->stream[other]);
    (void)GPU_CALL(gpu, cuStreamWaitEvent, gpu->stream[stream], gpu->reached[other], 0);
}

bool gpu_is_idle(Gpu *gpu, Stream stream)
{
    GPU_SCOPE(gpu);
    if (!gpu_ready(gpu))
        return true;
    const CUresult result = gpu->driver.cuStreamQuery(gpu->stream[stream]);
    if (result != CUDA_ERROR_NOT_READY)
        gpu_check(gpu, result, "a kernel or a copy");
    return result != CUDA_ERROR_NOT_READY;
}

bool gpu_wait(Gpu *gpu, Stream stream)
{
    while (!gpu_is_idle(gpu, stream)) {
        if (gpu->tick)
            gpu->tick(gpu->tick_context, true);
        sched_yield();
    }
    return gpu_ready(gpu);
}

static CUmodule module_of(Gpu *gpu, const CurlewImage *image)
{
    for (int i = 0; i < gpu->modules; i++)
        if (gpu->module[i].image == image)
            return gpu->module[i].handle;
    CUmodule handle = NULL;
    if (!below_limit(gpu, gpu->modules, GPU_MODULES, "model files") ||
        !GPU_CALL(gpu, cuModuleLoadData, &handle, image->code))
        return NULL;
    gpu->module[gpu->modules].image = image;
    return gpu->module[gpu->modules++].handle = handle;
}

CUfunction gpu_function(Gpu *gpu, const CurlewImage *image, const char *name, const char *variant)
{
    for (int i = 0; i < gpu->functions; i++)
        if (gpu->function[i].image == image && gpu->function[i].name == name &&
            gpu->function[i].variant == variant)
            return gpu->function[i].handle;
    char symbol[300];
    snprintf(symbol, sizeof symbol, "curlew_%s_%s_%s", image->unit, name, variant);
    CUmodule module = module_of(gpu, image);
    CUfunction handle = NULL;
    if (!below_limit(gpu, gpu->functions, GPU_FUNCTIONS, "kernels") ||
        !GPU_CALL(gpu, cuModuleGetFunction, &handle, module, symbol))
        return NULL;
    gpu->function[gpu->functions].image = image;
    gpu->function[gpu->functions].name = name;
    gpu->function[gpu->functions].variant = variant;
    return gpu->function[gpu->functions++].handle = handle;
}

void gpu_launch(Gpu *gpu, CUfunction function, LaunchGrid grid, const void *argument)
{
    void *arguments[] = {(void *)argument};
    if (grid.blocks[0] > 0 && grid.blocks[1] > 0)
        (void)GPU_CALL(gpu, cuLaunchKernel, function, (unsigned)grid.blocks[0],
                       (unsigned)grid.blocks[1], 1, grid.width, CURLEW_THREADS / grid.width, 1,
                       (unsigned)grid.shared_bytes, gpu->stream[STREAM_WORK], arguments, NULL);
}
