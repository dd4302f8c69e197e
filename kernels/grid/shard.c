/* A shard's committed cells: their checksum, and copies between them and the field arrays. */
#include "kernels/grid/shard.h"

#include "kernels/base/pages.h"

#include <string.h>

Status shard_create(Shard *shard, Box box, Error *error)
{
    *shard = (Shard){.box = box};
    shard->cells = pages_allocate(shard_bytes(shard), error);
    return shard->cells ? STATUS_OK : error->status;
}

void shard_destroy(Shard *shard)
{
    pages_free(shard->cells, shard_bytes(shard));
    *shard = (Shard){0};
}

void shard_number(Shard *shard, const CurlewGrid *grid)
{
    const int64_t length = box_length(shard->box, 0);
    for (int64_t at = 0; at < box_count(shard->box); at += length) {
        const Box row = box_run(shard->box, at, length);
        const int64_t first = box_index(grid_box(grid), row.lo[0], row.lo[1], row.lo[2]);
        for (int64_t i = 0; i < length; i++)
            shard->cells[at + i].coordinate_id = (uint32_t)(first + i);
    }
}

uint64_t shard_hash(const PinnCell32 *cells, int64_t first, int64_t count)
{
    uint64_t sum = 0;
    for (int64_t at = 0; at < count; at += SHARD_CHUNK) {
        const size_t bytes = (size_t)min64(SHARD_CHUNK, count - at) * sizeof *cells;
        sum += checksum_bytes(cells + at, bytes, (uint64_t)(first + at));
    }
    return sum;
}

void shard_set_checksum(Shard *shard)
{
    shard->checksum = shard_hash(shard->cells, 0, box_count(shard->box));
}

bool shard_is_intact(const Shard *shard)
{
    return shard->checksum == shard_hash(shard->cells, 0, box_count(shard->box));
}

bool shard_check_out(const Shard *shard, const FieldArrays *arrays, int threads)
{
    const int64_t total = box_count(shard->box);
    uint64_t found = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : found)
    for (int64_t at = 0; at < total; at += SHARD_CHUNK) {
        const int64_t count = min64(SHARD_CHUNK, total - at);
        found += shard_hash(shard->cells + at, at, count);
        arrays_from_cells(arrays, at, count, shard->cells + at);
    }
    return found == shard->checksum;
}

bool shard_commit(Shard *shard, const FieldArrays *arrays, int threads)
{
    const int64_t total = box_count(shard->box);
    uint64_t before = 0, after = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : before, after)
    for (int64_t at = 0; at < total; at += SHARD_CHUNK) {
        const int64_t count = min64(SHARD_CHUNK, total - at);
        before += shard_hash(shard->cells + at, at, count);
        arrays_to_cells(arrays, at, count, shard->cells + at);
        after += shard_hash(shard->cells + at, at, count);
    }
    const bool intact = before == shard->checksum;
    shard->checksum += after - before;
    return intact;
}

uint64_t shard_preview(const Shard *shard, const FieldArrays *arrays, int64_t first, int64_t count,
                       PinnCell32 *cells)
{
    uint64_t before = 0;
    for (int64_t at = 0; at < count; at += SHARD_CHUNK) {
        const int64_t length = min64(SHARD_CHUNK, count - at);
        memcpy(cells + at, shard->cells + first + at, (size_t)length * sizeof *cells);
        before += shard_hash(cells + at, first + at, length);
        arrays_to_cells(arrays, first + at, length, cells + at);
    }
    return before;
}
