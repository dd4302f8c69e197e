/* Copies between the host and a GPU: committed cells, boxes of field arrays, inputs, and the halos
 * that go by MPI. */
#include "kernels/cuda/state.h"

#include "kernels/base/bits.h"

#include <string.h>

/* ---- Cells ---- */

static void convert(CudaState *cuda, const char *kernel, int64_t first, int64_t count,
                    PinnCell32 *to)
{
    const FieldArrays *arrays = &cuda->arrays;
    CellLaunch launch = {cuda->cells + first,
                         to,
                         {NULL},
                         {arrays->stride[1], arrays->stride[2]},
                         {box_length(arrays->patch.box, 0), box_length(arrays->patch.box, 1)},
                         first,
                         count};
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        if (arrays->plan->slot[slot].word != CURLEW_NO_WORD && arrays->array[slot])
            launch.array[arrays->plan->slot[slot].word] = arrays->array[slot];
    cuda_utility(cuda, kernel, count, 1, &launch);
}

static void upload_cells(CudaState *cuda, const Shard *shard)
{
    if (cuda->holds_cells && cuda->checksum == shard->checksum)
        return;
    cuda->holds_cells = gpu_upload(&cuda->gpu, cuda->cells, shard->cells, shard_bytes(shard));
    cuda->checksum = shard->checksum;
}

bool copies_check_out(Backend *backend, const Shard *shard)
{
    CudaState *cuda = cuda_state(backend);
    cuda->holds_cells = false;
    cuda->read_ahead = (ReadAhead){0};
    upload_cells(cuda, shard);
    convert(cuda, "check_out", 0, box_count(shard->box), NULL);
    return shard_is_intact(shard) && gpu_wait(&cuda->gpu, STREAM_WORK);
}

/* The host's copy is the one that outlives a failure of the device. */
bool copies_commit(Backend *backend, Shard *shard)
{
    CudaState *cuda = cuda_state(backend);
    upload_cells(cuda, shard);
    convert(cuda, "commit", 0, box_count(shard->box), cuda->cells);
    const uint64_t damage = shard->checksum - shard_hash(shard->cells, 0, box_count(shard->box));
    const bool arrived = gpu_download(&cuda->gpu, shard->cells, cuda->cells, shard_bytes(shard));
    shard_set_checksum(shard);
    shard->checksum += arrived ? damage : 1;
    cuda->checksum = shard->checksum;
    return arrived && damage == 0;
}

uint64_t copies_preview(Backend *backend, const Shard *shard, int64_t first, int64_t count,
                        PinnCell32 *cells)
{
    CudaState *cuda = cuda_state(backend);
    const int64_t most = (int64_t)cuda->batch / CURLEW_WORDS;
    upload_cells(cuda, shard);
    for (int64_t at = 0; at < count; at += most) {
        const int64_t length = min64(most, count - at);
        convert(cuda, "commit", first + at, length, (PinnCell32 *)cuda->staging);
        gpu_download(&cuda->gpu, cells + at, cuda->staging, (size_t)length * sizeof *cells);
    }
    return shard_hash(shard->cells + first, first, count) + !gpu_ready(&cuda->gpu);
}

/* ---- Boxes ---- */

static void move_staged(CudaState *cuda, const char *kernel, Span span)
{
    const MoveLaunch launch = {{{span, cuda->staging}}};
    cuda_utility(cuda, kernel, (int64_t)span.n[0] * span.n[1] * span.n[2], 1, &launch);
}

/* The box must fit in one batch. */
static void download(CudaState *cuda, Span span, float *values)
{
    const size_t bytes = (size_t)span.n[0] * span.n[1] * span.n[2] * sizeof *values;
    move_staged(cuda, "pack", span);
    if (!gpu_download(&cuda->gpu, values, cuda->staging, bytes))
        memset(values, 0, bytes);
}

static void upload(CudaState *cuda, int slot, Box box, const float *values)
{
    cuda->read_ahead = (ReadAhead){0};
    gpu_upload(&cuda->gpu, cuda->staging, values, (size_t)box_count(box) * sizeof *values);
    move_staged(cuda, "unpack", cuda_span(cuda, slot, box));
}

/* Output reads row by row. A download for each row would be slow, so a batch is read ahead. */
static void read_row(CudaState *cuda, int what, int port, Box run, float *values)
{
    const Box own = cuda->arrays.patch.box;
    ReadAhead *read_ahead = &cuda->read_ahead;
    while (box_count(run) > 0) {
        if (read_ahead->what != what ||
            box_count(box_intersect(box_run(run, 0, 1), read_ahead->box)) == 0) {
            const int64_t first = box_index(own, run.lo[0], run.lo[1], run.lo[2]);
            const Box box = cuda_batch(cuda, own, first);
            Span span = what < MAX_SLOTS
                            ? cuda_span(cuda, what, box)
                            : stencil_evaluate(cuda, &cuda->arrays.plan->measure, box, 0);
            span.first += (size_t)port * cuda->batch;
            download(cuda, span, cuda->buffer);
            *read_ahead = (ReadAhead){what, box};
        }
        const int64_t count = box_count(box_intersect(run, read_ahead->box));
        memcpy(values, cuda->buffer + box_index(read_ahead->box, run.lo[0], run.lo[1], run.lo[2]),
               (size_t)count * sizeof *values);
        values += count;
        run.lo[0] += count;
    }
}

void copies_read(Backend *backend, int slot, Box box, float *values)
{
    CudaState *cuda = cuda_state(backend);
    const int64_t count = box_count(box);
    if (count > 1 && count == box_length(box, 0) &&
        count == box_count(box_intersect(box, cuda->arrays.patch.box))) {
        read_row(cuda, slot, 0, box, values);
        return;
    }
    for (int64_t at = 0; at < count;) {
        const Box batch = cuda_batch(cuda, box, at);
        download(cuda, cuda_span(cuda, slot, batch), values + at);
        at += box_count(batch);
    }
}

void copies_derive(Backend *backend, const Model *model, int derived, Box run, float *values)
{
    read_row(cuda_state(backend), MAX_SLOTS + derived, model->diagnostic_count + derived, run,
             values);
}

void copies_write(Backend *backend, int slot, Box box, const float *values)
{
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda_state(backend), box, at);
        upload(cuda_state(backend), slot, batch, values + at);
        at += box_count(batch);
    }
}

LoadResult copies_load(Backend *backend, int slot, Box box, float *values, bool clear)
{
    CudaState *cuda = cuda_state(backend);
    const Plan *plan = cuda->arrays.plan;
    if (!plan->slot[slot].gated) {
        copies_write(backend, slot, box, values);
        return (LoadResult){0, bits_largest_magnitude(values, box_count(box))};
    }
    const int status = plan_status_slot(plan);
    cuda->read_ahead = (ReadAhead){0};
    for (int64_t at = 0, count; at < box_count(box); at += count) {
        const Box batch = cuda_batch(cuda, box, at);
        count = box_count(batch);
        const GateLaunch launch = {cuda->staging,
                                   cuda_span(cuda, slot, batch),
                                   status < 0 ? NULL : cuda_span(cuda, status, batch).first,
                                   plan->gate_limit,
                                   plan->gate_token,
                                   clear ? ~(uint32_t)CURLEW_CELL_REJECTED : ~0U,
                                   cuda->counts};
        gpu_upload(&cuda->gpu, cuda->staging, values + at, (size_t)count * sizeof *values);
        cuda_utility(cuda, "gate", count, 1, &launch);
    }
    const Counts counts = cuda_counts(cuda);
    return (LoadResult){(int64_t)counts.rejected, counts.magnitude[0]};
}

/* The ghosts go too, since a solver fills those at its walls. */
static void copy_arrays(Backend *backend, Slots slots, bool to_host)
{
    CudaState *cuda = cuda_state(backend);
    const FieldArrays *host = backend->arrays;
    Box box = host->patch.box;
    for (int axis = 0; axis < host->setup->grid.dims; axis++) {
        box.lo[axis] -= host->plan->radius;
        box.hi[axis] += host->plan->radius;
    }
    cuda->read_ahead = (ReadAhead){0};
    for (int slot = 0; slot < host->plan->slots; slot++)
        for (int64_t at = 0; slots_have(slots, slot) && at < box_count(box);) {
            const Box batch = cuda_batch(cuda, box, at);
            if (to_host) {
                download(cuda, cuda_span(cuda, slot, batch), cuda->buffer);
                arrays_write(host, slot, batch, cuda->buffer);
            } else {
                arrays_read(host, slot, batch, cuda->buffer);
                upload(cuda, slot, batch, cuda->buffer);
            }
            at += box_count(batch);
        }
}

void copies_arrays_to_host(Backend *backend, Slots slots)
{
    copy_arrays(backend, slots, true);
}

void copies_arrays_to_device(Backend *backend, Slots slots)
{
    copy_arrays(backend, slots, false);
}

/* ---- Halos ---- */

Status copies_reserve_halo(Backend *backend, size_t floats, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    cuda->halo_buffer = gpu_allocate(&cuda->gpu, floats * sizeof(float));
    backend->halo_buffer = gpu_allocate_pinned(&cuda->gpu, floats * sizeof(float));
    return backend_status(backend, error);
}

static void move_pieces(CudaState *cuda, const char *kernel, const HaloPiece *pieces, int count)
{
    for (int first = 0; first < count; first += MAX_JOBS) {
        const int jobs = (int)min64(MAX_JOBS, count - first);
        MoveLaunch launch;
        int64_t largest = 0;
        for (int job = 0; job < jobs; job++) {
            const HaloPiece *piece = &pieces[first + job];
            launch.job[job].span = cuda_span(cuda, piece->slot, piece->box);
            launch.job[job].dense = cuda->halo_buffer + piece->at;
            largest = max64(largest, box_count(piece->box));
        }
        cuda_utility(cuda, kernel, largest, jobs, &launch);
    }
}

/* The halo stream's wait also keeps it from overwriting what the last unpacking has yet to read. */
void copies_pack(Backend *backend, const HaloPiece *pieces, int count)
{
    move_pieces(cuda_state(backend), "pack", pieces, count);
    gpu_stream_wait(&cuda_state(backend)->gpu, STREAM_HALO, STREAM_WORK);
}

void copies_unpack(Backend *backend, const HaloPiece *pieces, int count)
{
    gpu_stream_wait(&cuda_state(backend)->gpu, STREAM_WORK, STREAM_HALO);
    move_pieces(cuda_state(backend), "unpack", pieces, count);
    cuda_fill_halo_ghosts(cuda_state(backend), pieces, count);
}

void copies_halo_to_host(Backend *backend, size_t floats)
{
    CudaState *cuda = cuda_state(backend);
    gpu_start_download(&cuda->gpu, STREAM_HALO, backend->halo_buffer, cuda->halo_buffer,
                       floats * sizeof(float));
    gpu_wait(&cuda->gpu, STREAM_HALO);
}

void copies_halo_to_device(Backend *backend, size_t at, size_t floats)
{
    CudaState *cuda = cuda_state(backend);
    gpu_start_upload(&cuda->gpu, STREAM_HALO, cuda->halo_buffer + at, backend->halo_buffer + at,
                     floats * sizeof(float));
}
