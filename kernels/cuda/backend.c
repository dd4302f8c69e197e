/* The CUDA back end's table of operations, and the set-up and release of a shard on a GPU. */
#include "kernels/cuda/state.h"

#include <stdlib.h>
#include <string.h>

/* In floats. Kernels load four floats at a time, and so read a little past both ends of an array.
 */
enum { ROW_UNIT = 32, SLACK = 64, MAX_BATCH = 1 << 22 };

const char *const backend_nvcc = CURLEW_NVCC;
const char *const backend_nvcc_flags = CURLEW_NVCC_FLAGS " -DCURLEW_UNIT=user";

/* The tiled kernel writes to back buffers, since other tiles are still reading the field arrays. */
static void allocate_arrays(CudaState *cuda, const FieldArrays *host)
{
    FieldArrays *arrays = &cuda->arrays;
    const int dims = host->setup->grid.dims, radius = host->plan->radius;
    ptrdiff_t origin = SLACK, floats = 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool joined = host->patch.joined[axis][0] || host->patch.joined[axis][1];
        const int64_t least = cuda->tiles && radius > 0 ? MAX_MARGIN : radius;
        const int64_t pad = axis < dims ? max64(least, joined ? host->depth : 0) : 0;
        arrays->stride[axis] = floats;
        origin += divide_up(pad * floats, ROW_UNIT) * ROW_UNIT;
        floats *= box_length(host->patch.box, axis) + 2 * pad;
        floats = divide_up(floats, ROW_UNIT) * ROW_UNIT;
    }
    floats += 2 * SLACK + ROW_UNIT;
    const Slots written = cuda->tiles ? host->plan->step.writes : 0;
    size_t count = 0;
    for (int slot = 0; slot < host->plan->slots; slot++)
        count += (host->array[slot] != NULL) + (host->back[slot] || slots_have(written, slot));
    arrays->bytes = count * (size_t)floats * sizeof(float);
    float *next = arrays->memory = gpu_allocate(&cuda->gpu, arrays->bytes);
    for (int slot = 0; next && slot < host->plan->slots; slot++) {
        if (host->array[slot]) {
            arrays->array[slot] = next + origin;
            next += floats;
        }
        if (host->back[slot] || slots_have(written, slot)) {
            arrays->back[slot] = next + origin;
            next += floats;
        }
    }
}

Status backend_load_model(Backend *backend, const Model *model, void *code, Error *error)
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
    cuda->arrays = (FieldArrays){host->setup, plan, host->patch, host->depth};
    cuda->ghosted = model->walls ? 0 : backend->tiler->ghosted;
    const int passes = stencil_tiled_passes(backend);
    cuda->tiles = passes > 0;
    cuda->prefers_plain = stencil_plain_is_faster(host);
    backend->longest_time_block =
        passes > 0 ? passes : max64(CURLEW_TILED_PASSES, plan->step.count);
    TRY(stencil_load(cuda, error));

    allocate_arrays(cuda, host);
    const int64_t rows = box_length(box, 1) * box_length(box, 2);
    cuda->batch = (size_t)min64(MAX_BATCH, divide_up(box_count(box) + 8 * rows, 64) * 64);
    cuda->term_ports = model->diagnostic_count + model->derived_count;
    cuda->term_ports = (int)max64(cuda->term_ports, plan->increments);
    const size_t bytes = cuda->batch * sizeof(float);
    cuda->cells = gpu_allocate(gpu, (size_t)box_count(box) * sizeof(PinnCell32));
    cuda->staging = gpu_allocate(gpu, bytes);
    cuda->terms = gpu_allocate(gpu, bytes * (size_t)(cuda->term_ports + 1));
    cuda->counts = gpu_allocate(gpu, sizeof(Counts));
    cuda->buffer = allocate(1, bytes, error);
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
                                     nccl_leave};
    static const BackendOps ops = {"cuda",
                                   destroy,
                                   copies_check_out,
                                   copies_commit,
                                   copies_preview,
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
