/* The CUDA back end's table of operations, and the set-up and release of a shard on a GPU. */
#include "kernels/cuda/state.h"

#include <stdlib.h>
#include <string.h>

/* In reals. Kernels load whole vectors, and so read a little past both ends of an array. */
enum { ROW_UNIT = 32, SLACK = 64 };

/* In bytes: a batch, and the batches of all terms together. */
enum { MAX_BATCH = 16 << 20, MAX_TERMS = 256 << 20 };

const char *const backend_nvcc = CURLEW_NVCC;
const char *const backend_nvcc_flags = CURLEW_NVCC_FLAGS " -DCURLEW_UNIT=user";

/* The tiled kernel writes to back buffers, since other tiles are still reading the field arrays. */
static void allocate_arrays(CudaState *cuda, const FieldArrays *host)
{
    FieldArrays *arrays = &cuda->arrays;
    const int dims = host->setup->grid.dims, radius = host->plan->radius;
    ptrdiff_t origin = SLACK, reals = 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool joined = host->patch.joined[axis][0] || host->patch.joined[axis][1];
        const int64_t least = cuda->tiles && radius > 0 ? MAX_MARGIN : radius;
        const int64_t pad = axis < dims ? max64(least, joined ? host->depth : 0) : 0;
        arrays->stride[axis] = reals;
        origin += divide_up(pad * reals, ROW_UNIT) * ROW_UNIT;
        reals *= box_length(host->patch.box, axis) + 2 * pad;
        reals = divide_up(reals, ROW_UNIT) * ROW_UNIT;
    }
    reals += 2 * SLACK + ROW_UNIT;
    const Plan *plan = host->plan;
    const Slots doubled = plan->double_buffered | (cuda->tiles ? plan->step.writes : NO_SLOTS);
    const int count = slots_count(plan->in_use) + slots_count(doubled);
    /* A kernel that strays reads beyond the padding, and must live to say so. */
    const ptrdiff_t apart = 1 + arrays->stride[dims - 1] + (dims > 2 ? arrays->stride[1] : 0);
    const ptrdiff_t spare =
        cuda->stray ? divide_up(CURLEW_MAX_RADIUS * apart, ROW_UNIT) * ROW_UNIT : 0;
    origin += spare;
    arrays->bytes = cuda_bytes(cuda, (int64_t)count * reals + 2 * spare);
    char *next = arrays->memory = gpu_allocate(&cuda->gpu, arrays->bytes);
    for (int slot = 0; next && slot < plan->slots; slot++) {
        if (host->array[slot]) {
            arrays->array[slot] = next + cuda_bytes(cuda, origin);
            next += cuda_bytes(cuda, reals);
        }
        if (slots_have(doubled, slot)) {
            arrays->back[slot] = next + cuda_bytes(cuda, origin);
            next += cuda_bytes(cuda, reals);
        }
    }
    for (int slot = 0; slot < plan->slots; slot++)
        if (slots_have(plan->twins, slot))
            arrays->back[slot] = arrays->array[plan->slot[slot].twin];
}

static void allocate_batches(CudaState *cuda)
{
    const Plan *plan = cuda->arrays.plan;
    const Box box = cuda->arrays.patch.box;
    cuda->term_ports = plan->model->diagnostic_count + plan->model->derived_count;
    for (int n = 0; n < plan->increments; n++)
        cuda->term_ports = (int)max64(cuda->term_ports, plan->increment[n].port + 1);
    const int64_t bytes = min64(MAX_BATCH, MAX_TERMS / (cuda->term_ports + 1));
    const int64_t whole =
        (box_length(box, 0) + ROW_PADDING) * box_length(box, 1) * box_length(box, 2);
    cuda->batch =
        divide_up(min64(whole, bytes / (int64_t)cuda_bytes(cuda, 1)), ROW_UNIT) * ROW_UNIT;
    cuda->staging = gpu_allocate(&cuda->gpu, cuda_bytes(cuda, cuda->batch));
    cuda->terms = gpu_allocate(&cuda->gpu, cuda_bytes(cuda, cuda->batch * (cuda->term_ports + 1)));
}

Status backend_load_model(Backend *backend, void *code, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    Gpu *gpu = &cuda->gpu;
    const FieldArrays *host = backend->arrays;
    const Plan *plan = host->plan;
    const Box box = host->patch.box;
    cuda->user_image = (CurlewImage){"user", code};
    if (max64(box_length(box, 0), box_length(box, 1)) > 1 << 30 || box_length(box, 2) > 65000)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a GPU takes at most 2^30 cells along x or y, and 65000 along z");
    cuda->arrays = (FieldArrays){host->setup, plan, host->patch, host->depth, .wide = host->wide};
    cuda->tiler = backend->tiler;
    cuda->ghosted = plan->model->walls ? NO_SLOTS : plan->ghosted;
    const int passes = tiled_passes(cuda);
    cuda->tiles = passes > 0;
    cuda->prefers_plain = stencil_plain_is_faster(host);
    backend->longest_time_block =
        passes > 0 ? passes : max64(CURLEW_TILED_PASSES, plan->step.count);
    TRY(stages_load(cuda, error));

    allocate_arrays(cuda, host);
    allocate_batches(cuda);
    cuda_fit_cells(cuda, &(Shard){box, &plan->cells});
    cuda->counts = gpu_allocate(gpu, sizeof(Counts));
    cuda->buffer = allocate(1, cuda_bytes(cuda, cuda->batch), error);
    gpu_wait(gpu, STREAM_WORK);
    return cuda->buffer ? backend_status(backend, error) : error->status;
}

static void destroy(Backend *backend)
{
    CudaState *cuda = cuda_state(backend);
    cuda->gpu.tick = NULL; /* its context may already have been freed */
    nccl_leave(backend);
    spectral_destroy(cuda);
    gpu_close(&cuda->gpu);
    free((void *)cuda->user_image.code);
    free(cuda->buffer);
    free(cuda);
}

static void synchronise(Backend *backend)
{
    gpu_wait(&cuda_state(backend)->gpu, STREAM_WORK);
}

Status backend_open_gpu(Backend *backend, int place, Error *error)
{
    static const DeviceOps device = {synchronise,
                                     copies_arrays_to_host,
                                     copies_arrays_to_device,
                                     spectral_prepare,
                                     spectral_solve,
                                     copies_halo_to_host,
                                     copies_halo_to_device,
                                     nccl_load,
                                     nccl_join,
                                     nccl_exchange,
                                     nccl_leave,
                                     cuda_samples_to_host};
    static const BackendOps ops = {"cuda",
                                   destroy,
                                   cells_check_out,
                                   cells_commit,
                                   cells_preview,
                                   stencil_update_interior,
                                   stencil_update_boundary,
                                   cuda_fill_ghosts,
                                   copies_reserve_halo,
                                   copies_pack,
                                   copies_unpack,
                                   copies_read,
                                   copies_write,
                                   copies_load,
                                   cuda_scan,
                                   copies_derive,
                                   cuda_increments,
                                   &device};
    CudaState *cuda = allocate(1, sizeof *cuda, error);
    if (!cuda)
        return error->status;
    backend->ops = &ops;
    backend->device = cuda;
    Gpu *gpu = &cuda->gpu;
    gpu->failure = &backend->failure;
    gpu->tick = backend->tiler->tick;
    gpu->tick_context = backend->tiler->context;
    gpu_open(gpu, place);
    backend->device_name = gpu->name;
    memcpy(backend->device_id, &gpu->uuid, sizeof backend->device_id);
    return backend_status(backend, error);
}
