/* Hashes a shard's uncommitted fields, on the CPU or a GPU. */
#include "kernels/backend.h"

#include "kernels/base/pages.h"

Status backend_digest(Backend *backend, const Shard *shard, Digest *digest, Error *error)
{
    const int64_t total = box_count(shard->box), most = min64(total, 64 * (int64_t)SHARD_CHUNK);
    const Box grid = grid_box(&backend->arrays->setup->grid);
    PinnCell32 *cells = pages_allocate((size_t)most * sizeof *cells, error);
    if (!cells)
        return error->status;
    *digest = (Digest){0};
    for (int64_t first = 0; first < total; first += most) {
        const int64_t count = min64(most, total - first);
        backend->ops->preview(backend, shard, first, count, cells);
        for (int64_t at = 0, length; at < count; at += length) {
            const Box run = box_run(shard->box, first + at, count - at);
            length = box_length(run, 0);
            digest_add(digest, cells + at, sizeof *cells,
                       box_index(grid, run.lo[0], run.lo[1], run.lo[2]), length);
        }
    }
    pages_free(cells, (size_t)most * sizeof *cells);
    return STATUS_OK;
}
