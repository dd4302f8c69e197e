/* A stand-in for the CUDA driver, for tests without a GPU. A process has one context at a time. */
#include "standin.h"
#include "threads.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_BLOCKS = 64, MAX_ARGUMENT = 8192, ALIGNMENT = 256 };
static const uint32_t FATBIN_MAGIC = 0xba55ed50;

typedef struct Work {
    struct Work *next;
    Task *task;
    alignas(32) char data[];
} Work;

struct CUstream_st {
    Work *first, *last;
    uint64_t queued, done;
    bool asked, ignores_waits;
    CUstream next; /* of the context */
};

struct CUevent_st {
    CUstream stream;
    uint64_t position;
};

struct CUfunc_st {
    Kernel *kernel;
    size_t bytes;
    CUfunction next;
};

struct CUmod_st {
    CUfunction functions;
};

typedef struct Block {
    char *memory;
    size_t bytes;
    bool pinned;
} Block;

static struct CUctx_st {
    int users, device, objects, streams;
    long launches;
    CUresult health;
    CUstream newest;
    Block block[MAX_BLOCKS];
} context;
static bool initialised, is_set;
static int pushes;

void standin_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("stand-in: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

long standin_setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static CUresult health(void)
{
    REQUIRE((is_set || pushes > 0) && context.users > 0, "a call with no current context");
    return context.health;
}

int standin_device(void)
{
    health();
    return context.device;
}

/* ---- Devices and contexts ---- */

CUresult cuInit(unsigned Flags)
{
    initialised = Flags == 0 && standin_setting("STANDIN_DEVICES", 1) > 0;
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "stand-in error";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = (int)standin_setting("STANDIN_DEVICES", 1);
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    const bool exists = ordinal >= 0 && ordinal < standin_setting("STANDIN_DEVICES", 1);
    return exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "stand-in %d (not a GPU)", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    *uuid = (CUuuid){{(char)(1 + dev)}};
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    REQUIRE(initialised && (context.users == 0 || context.device == dev), "a second context");
    if (context.health != CUDA_SUCCESS)
        return context.health;
    context.users++;
    context.device = dev;
    *pctx = &context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    REQUIRE(context.users > 0 && dev == context.device, "release of a context that is not held");
    REQUIRE(--context.users > 0 || context.objects == 0, "%d objects leak", context.objects);
    context.streams = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    is_set = ctx == &context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = is_set || pushes > 0 ? &context : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    pushes++;
    return ctx == &context && context.users > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    REQUIRE(pushes-- > 0, "a pop of the caller's context");
    *pctx = &context;
    return CUDA_SUCCESS;
}

static void *create(size_t bytes)
{
    void *object = calloc(1, bytes);
    REQUIRE(object, "out of memory");
    context.objects++;
    return object;
}

static CUresult destroy(void *object)
{
    free(object);
    context.objects--;
    return health();
}

/* ---- Memory ---- */

static size_t whole_pages(size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

char *standin_map(size_t bytes)
{
    const size_t page = whole_pages(1), pages = whole_pages(bytes);
    char *first = mmap(NULL, pages + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(first != MAP_FAILED && mprotect(first + page, pages, PROT_READ | PROT_WRITE) == 0,
            "out of memory");
    return first + page + pages - bytes;
}

static char *first_page(const Block *block)
{
    return block->memory - (uintptr_t)block->memory % whole_pages(1);
}

static void expose_device_memory(bool exposed)
{
    for (const Block *block = context.block; block < context.block + MAX_BLOCKS; block++)
        if (block->memory && !block->pinned)
            mprotect(first_page(block), whole_pages(block->bytes),
                     exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static Block *block_of(const void *memory, size_t bytes)
{
    const uintptr_t at = (uintptr_t)memory;
    for (Block *block = context.block; block < context.block + MAX_BLOCKS; block++)
        if (at >= (uintptr_t)block->memory && at + bytes <= (uintptr_t)block->memory + block->bytes)
            return block;
    return NULL;
}

void standin_require_device(const void *memory, size_t bytes)
{
    const Block *block = block_of(memory, bytes);
    REQUIRE(memory && block && !block->pinned, "%zu bytes at %p are not on the device", bytes,
            memory);
}

static CUresult allocate_block(char **memory, size_t bytes, bool pinned)
{
    if (health() != CUDA_SUCCESS || bytes == 0)
        return bytes == 0 ? CUDA_ERROR_INVALID_VALUE : health();
    const size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    Block *block = block_of(NULL, 0);
    REQUIRE(block, "too many allocations");
    *block = (Block){*memory = memset(standin_map(padded), 0xff, padded), bytes, pinned};
    context.objects++;
    expose_device_memory(false);
    return CUDA_SUCCESS;
}

static CUresult free_block(const void *memory, bool pinned)
{
    Block *block = block_of(memory, 1);
    REQUIRE(block && block->memory == memory && block->pinned == pinned, "a bad free");
    munmap(first_page(block) - whole_pages(1), whole_pages(block->bytes) + 2 * whole_pages(1));
    *block = (Block){0};
    return destroy(NULL);
}

static void *pointer(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    char *memory = NULL;
    const CUresult result = allocate_block(&memory, bytesize, false);
    *dptr = (CUdeviceptr)memory;
    return result;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return free_block(pointer(dptr), false);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return allocate_block((char **)pp, bytesize, true);
}

CUresult cuMemFreeHost(void *p)
{
    return free_block(p, true);
}

/* ---- Streams and events ---- */

CUresult standin_queue(CUstream stream, Task *task, const void *data, size_t bytes)
{
    REQUIRE(stream, "work on the default stream");
    if (health() != CUDA_SUCCESS)
        return health();
    Work *work = aligned_alloc(32, sizeof *work + (bytes + 31) / 32 * 32);
    REQUIRE(work, "out of memory");
    *work = (Work){NULL, task};
    memcpy(work->data, data, bytes);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->queued++;
    return CUDA_SUCCESS;
}

/* A broken device drops its work. */
static bool advance(CUstream stream, uint64_t position)
{
    while (stream->done < position) {
        Work *work = stream->first;
        if (context.health == CUDA_SUCCESS && !work->task(work->data))
            return false;
        stream->first = work->next;
        stream->done++;
        free(work);
    }
    return true;
}

static bool await_event(void *data)
{
    const struct CUevent_st *event = data;
    return advance(event->stream, event->position);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    REQUIRE(Flags == CU_STREAM_NON_BLOCKING, "a stream that the default stream would hold up");
    *phStream = create(sizeof **phStream);
    (*phStream)->ignores_waits = ++context.streams == standin_setting("STANDIN_DROP_WAIT", 0);
    (*phStream)->next = context.newest;
    context.newest = *phStream;
    return health();
}

CUresult cuStreamDestroy(CUstream hStream)
{
    REQUIRE(!hStream->first, "a stream is destroyed with work that nothing has waited for");
    CUstream *link = &context.newest;
    while (*link != hStream)
        link = &(*link)->next;
    *link = hStream->next;
    return destroy(hStream);
}

/* The first answer is always that it is not ready. */
CUresult cuStreamQuery(CUstream hStream)
{
    hStream->asked = hStream->first && !hStream->asked;
    if (!hStream->first || (hStream->asked && health() == CUDA_SUCCESS))
        return hStream->first ? CUDA_ERROR_NOT_READY : health();
    expose_device_memory(true);
    const bool finished = advance(hStream, hStream->queued);
    expose_device_memory(false);
    return finished ? health() : CUDA_ERROR_NOT_READY;
}

CUresult cuCtxSynchronize(void)
{
    for (CUstream stream = context.newest; stream; stream = stream->next)
        while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) {
        }
    return health();
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    REQUIRE(hEvent->stream && Flags == 0, "a wait for an event that was never recorded");
    return hStream->ignores_waits ? health()
                                  : standin_queue(hStream, await_event, hEvent, sizeof *hEvent);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    *phEvent = create(sizeof **phEvent);
    return health();
}

CUresult cuEventDestroy(CUevent hEvent)
{
    return destroy(hEvent);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    *hEvent = (struct CUevent_st){hStream, hStream->queued};
    return health();
}

/* ---- Copies ---- */

typedef struct Copy {
    void *to;
    const void *from; /* NULL to set every byte */
    size_t bytes;
    unsigned char value;
} Copy;

static bool do_copy(void *data)
{
    const Copy *copy = data;
    if (copy->from)
        memcpy(copy->to, copy->from, copy->bytes);
    else
        memset(copy->to, copy->value, copy->bytes);
    return true;
}

static CUresult queue_copy(CUstream stream, Copy copy, const void *on_device, const void *on_host)
{
    const Block *block = on_host ? block_of(on_host, 1) : NULL;
    standin_require_device(on_device, copy.bytes);
    REQUIRE(!block || (block->pinned && block == block_of(on_host, copy.bytes)),
            "%zu bytes at %p are not on the host", copy.bytes, on_host);
    return standin_queue(stream, do_copy, &copy, sizeof copy);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return queue_copy(hStream, (Copy){pointer(dstDevice), NULL, N, uc}, pointer(dstDevice), NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    return queue_copy(hStream, (Copy){pointer(dstDevice), srcHost, ByteCount}, pointer(dstDevice),
                      srcHost);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return queue_copy(hStream, (Copy){dstHost, pointer(srcDevice), ByteCount}, pointer(srcDevice),
                      dstHost);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    standin_require_device(pointer(srcDevice), ByteCount);
    return queue_copy(hStream, (Copy){pointer(dstDevice), pointer(srcDevice), ByteCount},
                      pointer(dstDevice), NULL);
}

/* ---- Kernels ---- */

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    if (memcmp(image, &FATBIN_MAGIC, sizeof FATBIN_MAGIC) != 0 || (uintptr_t)image % 8 != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    *module = create(sizeof **module);
    return health();
}

CUresult cuModuleUnload(CUmodule hmod)
{
    for (CUfunction next; hmod->functions; hmod->functions = next) {
        next = hmod->functions->next;
        destroy(hmod->functions);
    }
    return destroy(hmod);
}

/* The image holds a GPU's code, so this finds the same source compiled into the stand-in, or for
 * a user's model into the library named by STANDIN_KERNELS. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    char size_name[400];
    snprintf(size_name, sizeof size_name, "%s_bytes", name);
    const char *users = strstr(name, "curlew_user_") ? getenv("STANDIN_KERNELS") : NULL;
    void *library = dlopen(users ? users : "libcuda.so.1", RTLD_NOW);
    const size_t *bytes = library ? dlsym(library, size_name) : NULL;
    const char *missing = getenv("STANDIN_MISSING");
    if (!bytes || *bytes > MAX_ARGUMENT || (missing && strstr(name, missing)))
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = create(sizeof **hfunc);
    **hfunc = (struct CUfunc_st){(Kernel *)dlsym(library, name), *bytes, hmod->functions};
    hmod->functions = *hfunc;
    return health();
}

typedef struct Launch {
    Kernel *kernel;
    Index grid, block;
    size_t shared_bytes;
    alignas(32) char argument[MAX_ARGUMENT];
} Launch;

static bool do_launch(void *data)
{
    const Launch *launch = data;
    if (standin_setting("STANDIN_FAIL_DEVICE", -1) == context.device &&
        standin_setting("STANDIN_FAIL_LAUNCH", 0) == context.launches++)
        context.health = CUDA_ERROR_ECC_UNCORRECTABLE;
    else
        threads_run(launch->kernel, launch->argument, launch->grid, launch->block,
                    launch->shared_bytes);
    return true;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    if (!f || extra || gridDimX == 0 || gridDimX > INT32_MAX || gridDimY == 0 || gridDimY > 65535)
        return CUDA_ERROR_INVALID_VALUE;
    Launch launch = {f->kernel,
                     {gridDimX, gridDimY, gridDimZ},
                     {blockDimX, blockDimY, blockDimZ},
                     sharedMemBytes};
    memcpy(launch.argument, kernelParams[0], f->bytes);
    return standin_queue(hStream, do_launch, &launch, offsetof(Launch, argument) + f->bytes);
}
