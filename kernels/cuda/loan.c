#include "kernels/device_view.h"

#include "kernels/cuda/resident.h"

#include <stdlib.h>

enum { CELLS_AT_ONCE = 256 * SHARD_CHUNK };

static uint64_t hash_on_host(const Shard *shard)
{
    return shard_hash(shard->cells, 0, box_count(shard->box));
}

/* The borrower's streams are not known, so this waits for the whole context, which they share. */
static void await_borrower(Gpu *gpu)
{
    if (gpu_ready(gpu))
        gpu_check(gpu, gpu->driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

Status device_view_refresh(Backend *backend, const Shard *shard, Error *error)
{
    Resident *resident = resident_of(backend);
    await_borrower(&resident->gpu);
    resident->holds_cells =
        gpu_upload(&resident->gpu, resident->cells, shard->cells, shard_bytes(shard));
    resident->checksum = hash_on_host(shard);
    return backend_status(backend, error);
}

Status device_view_open(DeviceView *device_view, Backend *backend, const Shard *shard, Error *error)
{
    Resident *resident = resident_of(backend);
    TRY(device_view_refresh(backend, shard, error));
    device_view->owner = allocate(1, sizeof *device_view->owner, error);
    if (!device_view->owner)
        return error->status;
    device_view->owner->failure = &device_view->failure;
    if (!gpu_open(device_view->owner, resident->gpu.ordinal)) {
        *error = device_view->failure;
        return error->status;
    }
    gpu_hand_over(&resident->gpu, resident->cells, device_view->owner);
    device_view->cells = resident->cells;
    device_view->device = resident->gpu.ordinal;
    return STATUS_OK;
}

void device_view_close(DeviceView *device_view)
{
    if (device_view->cells)
        await_borrower(device_view->owner);
    if (device_view->owner)
        gpu_close(device_view->owner);
    free(device_view->owner);
    *device_view = (DeviceView){0};
}

static Status hash_on_device(Backend *backend, int64_t cells, uint64_t *hash, Error *error)
{
    Resident *resident = resident_of(backend);
    PinnCell32 *part = aligned_alloc(sizeof *part, CELLS_AT_ONCE * sizeof *part);
    if (!part)
        return FAIL(error, STATUS_FAILED, "no memory to read the GPU's cells");
    *hash = 0;
    for (int64_t first = 0; first < cells; first += CELLS_AT_ONCE) {
        const int64_t count = min64(CELLS_AT_ONCE, cells - first);
        if (gpu_download(&resident->gpu, part, resident->cells + first, count * sizeof *part))
            *hash += shard_hash(part, first, count);
    }
    free(part);
    return backend_status(backend, error);
}

Status device_view_collect(Backend *backend, Shard *shard, Error *error)
{
    Resident *resident = resident_of(backend);
    uint64_t hash;
    await_borrower(&resident->gpu);
    TRY(hash_on_device(backend, box_count(shard->box), &hash, error));
    if (hash == resident->checksum)
        return STATUS_OK;
    if (hash_on_host(shard) != resident->checksum) {
        TRY(device_view_refresh(backend, shard, error));
        return FAIL(error, STATUS_BAD_INPUT,
                    "the cells were written both on the host and on the GPU since the last call; "
                    "the host's writes stand, and the GPU's have been undone");
    }
    gpu_download(&resident->gpu, shard->cells, resident->cells, shard_bytes(shard));
    resident->checksum = hash;
    return backend_status(backend, error);
}
