/* The CPU back end: each operation works directly on the host's field arrays. */
#include "kernels/backend.h"

#include "kernels/grid/gate.h"
#include "kernels/grid/ghosts.h"

#include <stdlib.h>

static void destroy(Backend *backend)
{
    free(backend->halo_buffer);
}

static bool check_out(Backend *backend, const Shard *shard)
{
    return shard_check_out(shard, backend->arrays, backend->tiler->threads);
}

static bool commit(Backend *backend, Shard *shard)
{
    return shard_commit(shard, backend->arrays, backend->tiler->threads);
}

static uint64_t preview(Backend *backend, const Shard *shard, BankPiece piece, void *cells)
{
    return shard_preview(shard, backend->arrays, piece, cells);
}

static void update_interior(Backend *backend, const TimeBlock *time_block, double dt)
{
    tiles_update_interior(backend->tiler, time_block, dt);
}

static void update_boundary(Backend *backend, const TimeBlock *time_block, double dt)
{
    tiles_update_boundary(backend->tiler, time_block, dt);
    time_block_finish(time_block, backend->arrays);
}

static void fill_ghosts(Backend *backend, int slot, Box box)
{
    ghosts_fill(backend->arrays, slot, backend->arrays->array[slot], box);
}

static Status reserve_halo(Backend *backend, size_t bytes, Error *error)
{
    backend->halo_buffer = allocate(bytes, 1, error);
    return backend->halo_buffer ? STATUS_OK : error->status;
}

static void pack(Backend *backend, const HaloPiece *pieces, int count)
{
    for (const HaloPiece *piece = pieces; piece < pieces + count; piece++)
        arrays_read(backend->arrays, piece->slot, piece->box, backend->halo_buffer + piece->at);
}

static void unpack(Backend *backend, const HaloPiece *pieces, int count)
{
    for (const HaloPiece *piece = pieces; piece < pieces + count; piece++) {
        arrays_write(backend->arrays, piece->slot, piece->box, backend->halo_buffer + piece->at);
        fill_ghosts(backend, piece->slot, piece->box);
    }
}

static void read_box(Backend *backend, int slot, Box box, void *values)
{
    arrays_read(backend->arrays, slot, box, values);
}

static void write_box(Backend *backend, int slot, Box box, const void *values)
{
    arrays_write(backend->arrays, slot, box, values);
}

static LoadResult load(Backend *backend, int slot, Box box, void *values, bool clear)
{
    const FieldArrays *arrays = backend->arrays;
    const int status = plan_status_slot(arrays->plan);
    const int64_t length = box_length(box, 0);
    LoadResult loaded = {0};
    for (int64_t j = 0; arrays->plan->slot[slot].gated && j < box_length(box, 1); j++) {
        const ptrdiff_t row = arrays_offset(arrays, box.lo[0], box.lo[1] + j, box.lo[2]);
        float *flags = status < 0 ? NULL : (float *)arrays->array[status] + row;
        loaded.rejected +=
            gate_apply((float *)values + j * length, flags, length, arrays->plan, clear);
    }
    loaded.largest = reals_largest_magnitude(values, arrays->wide, box_count(box));
    arrays_write(arrays, slot, box, values);
    return loaded;
}

static void run_scan(Backend *backend, const Scanner *scanner, Scan *scan)
{
    (void)backend;
    scan_shard(scanner, scan);
}

static void derive(Backend *backend, int derived, Box run, void *values)
{
    scan_derived(backend->tiler, derived, run, values);
}

static void increments(Backend *backend, double dt, double increment[MAX_FIELDS])
{
    scan_increments(backend->tiler, dt, increment);
}

Backend backend_on_cpu(FieldArrays *arrays, const Tiler *tiler)
{
    static const BackendOps ops = {
        "cpu",           destroy,     check_out,    commit, preview,   update_interior,
        update_boundary, fill_ghosts, reserve_halo, pack,   unpack,    read_box,
        write_box,       load,        run_scan,     derive, increments};
    return (Backend){
        .ops = &ops, .arrays = arrays, .tiler = tiler, .longest_time_block = INT64_MAX};
}
