/* Synchronises the host's cells with the GPU copy that an embedding program sees. */
#include "kernels/device_view.h"

#include "kernels/cuda/state.h"

#include <stdlib.h>

enum { CELLS_AT_ONCE = 256 * SHARD_CHUNK };

/* The caller's streams are not known, so this waits for the whole context, which they share. */
static void synchronize(Gpu *gpu)
{
    (void)GPU_CALL(gpu, cuCtxSynchronize, );
}

Status device_view_refresh(Backend *backend, const Shard *shard, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    synchronize(&cuda->gpu);
    cuda_fit_cells(cuda, shard);
    cuda->holds_cells = gpu_upload(&cuda->gpu, cuda->shard.cells, shard->cells, shard_bytes(shard));
    cuda->shard.checksum = shard_hash(shard);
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
    gpu_hand_over(&cuda->gpu, cuda->shard.cells, view->owner);
    view->cells = cuda->shard.cells;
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

static Status hash_on_device(Backend *backend, uint64_t *hash, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    const Shard *copy = &cuda->shard;
    AUTO_FREE char *part = allocate(CELLS_AT_ONCE, BANK_BYTES, error);
    if (!part)
        return error->status;
    for (int bank = 0; bank < cells_banks(copy->layout); bank++)
        for (int64_t first = 0; first < box_count(copy->box); first += CELLS_AT_ONCE) {
            const BankPiece piece = {bank, first,
                                     min64(CELLS_AT_ONCE, box_count(copy->box) - first)};
            if (gpu_download(&cuda->gpu, part, shard_cell(copy, bank, first),
                             (size_t)(piece.count * cells_width(copy->layout, bank))))
                *hash += shard_hash_piece(copy->layout, piece, part);
        }
    return backend_status(backend, error);
}

Status device_view_collect(Backend *backend, Shard *shard, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    uint64_t hash = 0;
    synchronize(&cuda->gpu);
    TRY(hash_on_device(backend, &hash, error));
    if (hash == cuda->shard.checksum)
        return STATUS_OK;
    if (shard_hash(shard) != cuda->shard.checksum) {
        TRY(device_view_refresh(backend, shard, error));
        return FAIL(error, STATUS_BAD_INPUT,
                    "the cells were written both on the host and on the GPU since the last call; "
                    "the host's writes stand, and the GPU's have been undone");
    }
    gpu_download(&cuda->gpu, shard->cells, cuda->shard.cells, shard_bytes(shard));
    cuda->shard.checksum = hash;
    return backend_status(backend, error);
}
