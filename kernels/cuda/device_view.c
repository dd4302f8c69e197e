/* Synchronises the host's cells with the GPU copy that an embedding program sees. */
#include "kernels/device_view.h"

#include "kernels/cuda/state.h"

#include <stdlib.h>

enum { CELLS_AT_ONCE = 256 * SHARD_CHUNK };

static uint64_t hash_on_host(const Shard *shard)
{
    return shard_hash(shard->cells, 0, box_count(shard->box));
}

/* The caller's streams are not known, so this waits for the whole context, which they share. */
static void synchronize(Gpu *gpu)
{
    (void)GPU_CALL(gpu, cuCtxSynchronize, );
}

Status device_view_refresh(Backend *backend, const Shard *shard, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    synchronize(&cuda->gpu);
    cuda->holds_cells = gpu_upload(&cuda->gpu, cuda->cells, shard->cells, shard_bytes(shard));
    cuda->checksum = hash_on_host(shard);
    return backend_status(backend, error);
}

Status device_view_open(DeviceView *view, Backend *backend, const Shard *shard, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    TRY(device_view_refresh(backend, shard, error));
    view->owner = allocate(1, sizeof *view->owner, error);
    if (!view->owner)
        return error->status;
    view->owner->failure = &view->failure;
    if (!gpu_open(view->owner, cuda->gpu.ordinal)) {
        *error = view->failure;
        return error->status;
    }
    gpu_hand_over(&cuda->gpu, cuda->cells, view->owner);
    view->cells = cuda->cells;
    view->device = cuda->gpu.ordinal;
    return STATUS_OK;
}

void device_view_close(DeviceView *view)
{
    if (view->cells)
        synchronize(view->owner);
    if (view->owner)
        gpu_close(view->owner);
    free(view->owner);
    *view = (DeviceView){0};
}

static Status hash_on_device(Backend *backend, int64_t cells, uint64_t *hash, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    PinnCell32 *part = aligned_alloc(sizeof *part, CELLS_AT_ONCE * sizeof *part);
    if (!part)
        return FAIL(error, STATUS_FAILED, "no memory to read the GPU's cells");
    *hash = 0;
    for (int64_t first = 0; first < cells; first += CELLS_AT_ONCE) {
        const int64_t count = min64(CELLS_AT_ONCE, cells - first);
        if (gpu_download(&cuda->gpu, part, cuda->cells + first, count * sizeof *part))
            *hash += shard_hash(part, first, count);
    }
    free(part);
    return backend_status(backend, error);
}

Status device_view_collect(Backend *backend, Shard *shard, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    uint64_t hash;
    synchronize(&cuda->gpu);
    TRY(hash_on_device(backend, box_count(shard->box), &hash, error));
    if (hash == cuda->checksum)
        return STATUS_OK;
    if (hash_on_host(shard) != cuda->checksum) {
        TRY(device_view_refresh(backend, shard, error));
        return FAIL(error, STATUS_BAD_INPUT,
                    "the cells were written both on the host and on the GPU since the last call; "
                    "the host's writes stand, and the GPU's have been undone");
    }
    gpu_download(&cuda->gpu, shard->cells, cuda->cells, shard_bytes(shard));
    cuda->checksum = hash;
    return backend_status(backend, error);
}
