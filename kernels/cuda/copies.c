/* Copies between the host and a GPU: boxes of field arrays, inputs, and the halos that go by MPI.
 */
#include "kernels/cuda/state.h"

#include <string.h>

/* ---- Boxes ---- */

static void move_staged(CudaState *cuda, const char *kernel, Span span)
{
    const MoveLaunch launch = {{{span, cuda->staging}}};
    cuda_utility(cuda, kernel, (int64_t)span.n[0] * span.n[1] * span.n[2], 1, &launch);
}

/* The box must fit in one batch. */
static void download(CudaState *cuda, Span span, void *values)
{
    const size_t bytes = cuda_bytes(cuda, (int64_t)span.n[0] * span.n[1] * span.n[2]);
    move_staged(cuda, "pack", span);
    if (!gpu_download(&cuda->gpu, values, cuda->staging, bytes))
        memset(values, 0, bytes);
}

static void upload(CudaState *cuda, int slot, Box box, const void *values)
{
    cuda->read_ahead = (ReadAhead){0};
    gpu_upload(&cuda->gpu, cuda->staging, values, cuda_bytes(cuda, box_count(box)));
    move_staged(cuda, "unpack", cuda_span(cuda, slot, box));
}

static bool contains(Box outer, Box inner)
{
    return box_count(box_intersect(outer, inner)) == box_count(inner);
}

/* Grows a batch to whole rows, layers and more, for as long as it fits. That of a staggered slot
 * takes in the faces before the shard's first cells. A probe's few cells are left as they are. */
static Box read_ahead_of(const CudaState *cuda, int what, Box box)
{
    Box all = cuda->arrays.patch.box;
    const bool probes = box_length(box, 0) < min64(3, box_length(all, 0));
    for (int axis = 0; axis < 3 && what < MAX_SLOTS; axis++)
        all.lo[axis] -= cuda->arrays.plan->slot[what].staggered >> axis & 1;
    for (int axis = 0; axis < 3 && !probes && contains(all, box); axis++) {
        const int64_t padding = axis == 0 ? ROW_PADDING : 0;
        Box slice = box;
        slice.hi[0] += ROW_PADDING;
        slice.hi[axis] = slice.lo[axis] + 1;
        const int64_t most = cuda->batch / max64(1, box_count(slice)) - padding;
        box.hi[axis] = min64(all.hi[axis], box.lo[axis] + most);
        if (most < box_length(all, axis))
            break;
        box.lo[axis] = all.lo[axis];
    }
    return box;
}

static void fetch(CudaState *cuda, int what, Box box)
{
    const Plan *plan = cuda->arrays.plan;
    if (what < MAX_SLOTS) {
        download(cuda, cuda_span(cuda, what, box), cuda->buffer);
    } else {
        plain_evaluate(cuda, &plan->measure, box, 0);
        download(cuda, plain_terms(cuda, box, plan->model->derived[what - MAX_SLOTS].port),
                 cuda->buffer);
        stage_collect_stray(cuda);
    }
    cuda->read_ahead = (ReadAhead){what, box};
}

/* Output reads a few rows at a time. A download for each would be slow, so this reads ahead. */
static void read_box(CudaState *cuda, int what, Box box, char *values)
{
    const ReadAhead *held = &cuda->read_ahead;
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda, box, at);
        if (held->what != what || !contains(held->box, batch))
            fetch(cuda, what, read_ahead_of(cuda, what, batch));
        const int64_t length = box_length(batch, 0);
        for (int64_t done = 0; done < box_count(batch); done += length, at += length) {
            const Box row = box_run(batch, done, length);
            const int64_t from = box_index(held->box, row.lo[0], row.lo[1], row.lo[2]);
            memcpy(values + cuda_bytes(cuda, at), (char *)cuda->buffer + cuda_bytes(cuda, from),
                   cuda_bytes(cuda, length));
        }
    }
}

void copies_read(Backend *backend, int slot, Box box, void *values)
{
    read_box(cuda_state(backend), slot, box, values);
}

void copies_derive(Backend *backend, int derived, Box run, void *values)
{
    read_box(cuda_state(backend), MAX_SLOTS + derived, run, values);
}

void copies_write(Backend *backend, int slot, Box box, const void *values)
{
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = cuda_batch(cuda_state(backend), box, at);
        upload(cuda_state(backend), slot, batch, real_at(values, backend->arrays->wide, at));
        at += box_count(batch);
    }
}

LoadResult copies_load(Backend *backend, int slot, Box box, void *values, bool clear)
{
    CudaState *cuda = cuda_state(backend);
    const Plan *plan = cuda->arrays.plan;
    if (!plan->slot[slot].gated) {
        copies_write(backend, slot, box, values);
        return (LoadResult){0, reals_largest_magnitude(values, cuda->arrays.wide, box_count(box))};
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
        gpu_upload(&cuda->gpu, cuda->staging, (float *)values + at, cuda_bytes(cuda, count));
        cuda_utility(cuda, "gate", count, 1, &launch);
    }
    const Counts counts = cuda_counts(cuda);
    return (LoadResult){(int64_t)counts.rejected, counts_magnitude(&counts, 0)};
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

Status copies_reserve_halo(Backend *backend, size_t bytes, Error *error)
{
    CudaState *cuda = cuda_state(backend);
    cuda->halo_buffer = gpu_allocate(&cuda->gpu, bytes);
    backend->halo_buffer = gpu_allocate_pinned(&cuda->gpu, bytes);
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
    cuda_state(backend)->read_ahead = (ReadAhead){0};
    move_pieces(cuda_state(backend), "unpack", pieces, count);
    cuda_fill_halo_ghosts(cuda_state(backend), pieces, count);
}

void copies_halo_to_host(Backend *backend, size_t bytes)
{
    CudaState *cuda = cuda_state(backend);
    gpu_start_download(&cuda->gpu, STREAM_HALO, backend->halo_buffer, cuda->halo_buffer, bytes);
    gpu_wait(&cuda->gpu, STREAM_HALO);
}

void copies_halo_to_device(Backend *backend, size_t at, size_t bytes)
{
    CudaState *cuda = cuda_state(backend);
    gpu_start_upload(&cuda->gpu, STREAM_HALO, cuda->halo_buffer + at, backend->halo_buffer + at,
                     bytes);
}
