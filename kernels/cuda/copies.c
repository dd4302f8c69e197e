/* All that crosses between the host and a GPU, halos by NCCL aside. */
#include "kernels/cuda/resident.h"

#include "kernels/base/bits.h"

#include <string.h>

/* ---- Cells ---- */

static void convert(Resident *resident, const char *chore, int64_t first, int64_t count,
                    PinnCell32 *to)
{
    const FieldArrays *arrays = &resident->arrays;
    CellLaunch launch = {resident->cells + first,
                         to,
                         {NULL},
                         {arrays->stride[1], arrays->stride[2]},
                         {box_length(arrays->patch.box, 0), box_length(arrays->patch.box, 1)},
                         first,
                         count};
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        if (arrays->plan->slot[slot].word != CURLEW_NO_WORD && arrays->array[slot])
            launch.array[arrays->plan->slot[slot].word] = arrays->array[slot];
    resident_chore(resident, chore, count, 1, &launch);
}

static void hold(Resident *resident, const Shard *shard)
{
    if (resident->holds_cells && resident->checksum == shard->checksum)
        return;
    resident->holds_cells =
        gpu_upload(&resident->gpu, resident->cells, shard->cells, shard_bytes(shard));
    resident->checksum = shard->checksum;
}

bool copies_check_out(Backend *backend, const Shard *shard)
{
    Resident *resident = resident_of(backend);
    resident->holds_cells = false;
    resident->preread = (Preread){0};
    hold(resident, shard);
    convert(resident, "check_out", 0, box_count(shard->box), NULL);
    return shard_is_intact(shard) && gpu_wait(&resident->gpu, STREAM_WORK);
}

/* The host's copy is the one that outlives a failure of the device. */
bool copies_commit(Backend *backend, Shard *shard)
{
    Resident *resident = resident_of(backend);
    hold(resident, shard);
    convert(resident, "commit", 0, box_count(shard->box), resident->cells);
    const uint64_t damage = shard->checksum - shard_hash(shard->cells, 0, box_count(shard->box));
    const bool arrived =
        gpu_download(&resident->gpu, shard->cells, resident->cells, shard_bytes(shard));
    shard_set_checksum(shard);
    shard->checksum += arrived ? damage : 1;
    resident->checksum = shard->checksum;
    return arrived && damage == 0;
}

uint64_t copies_preview(Backend *backend, const Shard *shard, int64_t first, int64_t count,
                        PinnCell32 *cells)
{
    Resident *resident = resident_of(backend);
    const int64_t most = (int64_t)resident->batch / CURLEW_WORDS;
    hold(resident, shard);
    for (int64_t at = 0; at < count; at += most) {
        const int64_t length = min64(most, count - at);
        convert(resident, "commit", first + at, length, (PinnCell32 *)resident->staging);
        gpu_download(&resident->gpu, cells + at, resident->staging, (size_t)length * sizeof *cells);
    }
    return shard_hash(shard->cells + first, first, count) + !gpu_ready(&resident->gpu);
}

/* ---- Boxes ---- */

static void stage(Resident *resident, const char *chore, Span span)
{
    const MoveLaunch launch = {{{span, resident->staging}}};
    resident_chore(resident, chore, (int64_t)span.n[0] * span.n[1] * span.n[2], 1, &launch);
}

/* Each takes one batch. */
static void download(Resident *resident, Span span, float *values)
{
    const size_t bytes = (size_t)span.n[0] * span.n[1] * span.n[2] * sizeof *values;
    stage(resident, "pack", span);
    if (!gpu_download(&resident->gpu, values, resident->staging, bytes))
        memset(values, 0, bytes);
}

static void upload(Resident *resident, int slot, Box box, const float *values)
{
    resident->preread = (Preread){0};
    gpu_upload(&resident->gpu, resident->staging, values, (size_t)box_count(box) * sizeof *values);
    stage(resident, "unpack", resident_span(resident, slot, box));
}

/* Output asks for row after row, and a journey to the device for each would take far too long. */
static void read_row(Resident *resident, int what, int port, Box run, float *values)
{
    const Box own = resident->arrays.patch.box;
    Preread *preread = &resident->preread;
    while (box_count(run) > 0) {
        if (preread->what != what ||
            box_count(box_intersect(box_run(run, 0, 1), preread->box)) == 0) {
            const int64_t first = box_index(own, run.lo[0], run.lo[1], run.lo[2]);
            const Box box = resident_batch(resident, own, first);
            Span span = what < CURLEW_MAX_SLOTS
                            ? resident_span(resident, what, box)
                            : sweeps_evaluate(resident, &resident->arrays.plan->measure, box, 0);
            span.first += (size_t)port * resident->batch;
            download(resident, span, resident->buffer);
            *preread = (Preread){what, box};
        }
        const int64_t count = box_count(box_intersect(run, preread->box));
        memcpy(values, resident->buffer + box_index(preread->box, run.lo[0], run.lo[1], run.lo[2]),
               (size_t)count * sizeof *values);
        values += count;
        run.lo[0] += count;
    }
}

void copies_read(Backend *backend, int slot, Box box, float *values)
{
    Resident *resident = resident_of(backend);
    const int64_t count = box_count(box);
    if (count > 1 && count == box_length(box, 0) &&
        count == box_count(box_intersect(box, resident->arrays.patch.box))) {
        read_row(resident, slot, 0, box, values);
        return;
    }
    for (int64_t at = 0; at < count;) {
        const Box batch = resident_batch(resident, box, at);
        download(resident, resident_span(resident, slot, batch), values + at);
        at += box_count(batch);
    }
}

void copies_derive(Backend *backend, const CurlewModel *model, int derived, Box run, float *values)
{
    read_row(resident_of(backend), CURLEW_MAX_SLOTS + derived,
             quantity_count(model->diagnostics) + derived, run, values);
}

void copies_write(Backend *backend, int slot, Box box, const float *values)
{
    for (int64_t at = 0; at < box_count(box);) {
        const Box batch = resident_batch(resident_of(backend), box, at);
        upload(resident_of(backend), slot, batch, values + at);
        at += box_count(batch);
    }
}

Intake copies_load(Backend *backend, int slot, Box box, float *values, bool clear)
{
    Resident *resident = resident_of(backend);
    const CurlewPlan *plan = resident->arrays.plan;
    if (!plan->slot[slot].gated) {
        copies_write(backend, slot, box, values);
        return (Intake){0, bits_largest_magnitude(values, box_count(box))};
    }
    const int status = plan_status_slot(plan);
    resident->preread = (Preread){0};
    for (int64_t at = 0, count; at < box_count(box); at += count) {
        const Box batch = resident_batch(resident, box, at);
        count = box_count(batch);
        const GateLaunch launch = {resident->staging,
                                   resident_span(resident, slot, batch),
                                   status < 0 ? NULL : resident_span(resident, status, batch).first,
                                   plan->gate_limit,
                                   plan->gate_token,
                                   clear ? ~(uint32_t)CURLEW_CELL_REJECTED : ~0U,
                                   resident->counts};
        gpu_upload(&resident->gpu, resident->staging, values + at, (size_t)count * sizeof *values);
        resident_chore(resident, "gate", count, 1, &launch);
    }
    const Counts counts = resident_counts(resident);
    return (Intake){(int64_t)counts.rejected, counts.magnitude[0]};
}

/* The ghosts go too, since a solver fills those at its walls. */
static void copy_arrays(Backend *backend, Slots slots, bool to_host)
{
    Resident *resident = resident_of(backend);
    const FieldArrays *host = backend->arrays;
    Box box = host->patch.box;
    for (int axis = 0; axis < host->setup->grid.dims; axis++) {
        box.lo[axis] -= plan_radius(host->plan);
        box.hi[axis] += plan_radius(host->plan);
    }
    resident->preread = (Preread){0};
    for (int slot = 0; slot < host->plan->slots; slot++)
        for (int64_t at = 0; slots_have(slots, slot) && at < box_count(box);) {
            const Box batch = resident_batch(resident, box, at);
            if (to_host) {
                download(resident, resident_span(resident, slot, batch), resident->buffer);
                arrays_write(host, slot, batch, resident->buffer);
            } else {
                arrays_read(host, slot, batch, resident->buffer);
                upload(resident, slot, batch, resident->buffer);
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
    Resident *resident = resident_of(backend);
    resident->halo_buffer = gpu_allocate(&resident->gpu, floats * sizeof(float));
    backend->halo_buffer = gpu_allocate_pinned(&resident->gpu, floats * sizeof(float));
    return backend_status(backend, error);
}

static void move_pieces(Resident *resident, const char *chore, const HaloPiece *pieces, int count)
{
    for (int first = 0; first < count; first += CHORE_JOBS) {
        const int jobs = (int)min64(CHORE_JOBS, count - first);
        MoveLaunch launch;
        int64_t largest = 0;
        for (int job = 0; job < jobs; job++) {
            const HaloPiece *piece = &pieces[first + job];
            launch.job[job].span = resident_span(resident, piece->slot, piece->box);
            launch.job[job].dense = resident->halo_buffer + piece->at;
            largest = max64(largest, box_count(piece->box));
        }
        resident_chore(resident, chore, largest, jobs, &launch);
    }
}

/* The halo stream's wait also keeps it from overwriting what the last unpacking has yet to read. */
void copies_pack(Backend *backend, const HaloPiece *pieces, int count)
{
    move_pieces(resident_of(backend), "pack", pieces, count);
    gpu_follow(&resident_of(backend)->gpu, STREAM_HALO, STREAM_WORK);
}

void copies_unpack(Backend *backend, const HaloPiece *pieces, int count)
{
    gpu_follow(&resident_of(backend)->gpu, STREAM_WORK, STREAM_HALO);
    move_pieces(resident_of(backend), "unpack", pieces, count);
    sweeps_fill_ghosts_of_pieces(resident_of(backend), pieces, count);
}

void copies_halo_to_host(Backend *backend, size_t floats)
{
    Resident *resident = resident_of(backend);
    gpu_start_download(&resident->gpu, STREAM_HALO, backend->halo_buffer, resident->halo_buffer,
                       floats * sizeof(float));
    gpu_wait(&resident->gpu, STREAM_HALO);
}

void copies_halo_to_device(Backend *backend, size_t at, size_t floats)
{
    Resident *resident = resident_of(backend);
    gpu_start_upload(&resident->gpu, STREAM_HALO, resident->halo_buffer + at,
                     backend->halo_buffer + at, floats * sizeof(float));
}
