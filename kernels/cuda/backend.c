#include "kernels/cuda/resident.h"

#include <stdlib.h>
#include <string.h>

/* In floats. Kernels read whole quads, and so a little way past either end of a plane. */
enum { ROW_UNIT = 32, SLACK = 64, LARGEST_BATCH = 1 << 22, CHORE_BLOCKS = 2048 };

const char *const backend_nvcc = CURLEW_NVCC;
const char *const backend_nvcc_flags = CURLEW_NVCC_FLAGS " -DCURLEW_UNIT=user";

Span resident_span(const Resident *resident, int slot, Box box)
{
    const FieldArrays *arrays = &resident->arrays;
    return (Span){arrays->array[slot] + arrays_offset(arrays, box.lo[0], box.lo[1], box.lo[2]),
                  {arrays->stride[1], arrays->stride[2]},
                  {box_length(box, 0), box_length(box, 1), box_length(box, 2)}};
}

/* A row of terms is padded to whole quads, which adds up to 6 floats. */
Box resident_batch(const Resident *resident, Box box, int64_t first)
{
    Box batch = box_run(box, first, (int64_t)resident->batch - 8);
    if (box_length(batch, 0) < box_length(box, 0))
        return batch;
    const int64_t rows = (int64_t)resident->batch / (box_length(box, 0) + 8);
    batch.hi[1] = min64(box.hi[1], batch.lo[1] + rows);
    if (box_length(batch, 1) == box_length(box, 1))
        batch.hi[2] = min64(box.hi[2], batch.lo[2] + rows / max64(1, box_length(box, 1)));
    return batch;
}

void resident_launch(Resident *resident, const CurlewImage *image, const char *name, int64_t count,
                     int jobs, const void *launch)
{
    const Grid grid = {{min64(CHORE_BLOCKS, divide_up(count, 4 * (int64_t)CURLEW_THREADS)), jobs},
                       CURLEW_THREADS,
                       EXACT_SUM_LIMBS * sizeof(int64_t)};
    Gpu *gpu = &resident->gpu;
    gpu_launch(gpu, gpu_function(gpu, image, name, "chore"), grid, launch);
}

void resident_chore(Resident *resident, const char *name, int64_t count, int jobs,
                    const void *launch)
{
    extern const CurlewImage curlew_image_chores;
    resident_launch(resident, &curlew_image_chores, name, count, jobs, launch);
}

Counts resident_counts(Resident *resident)
{
    Counts counts = {0};
    if (!gpu_download(&resident->gpu, &counts, resident->counts, sizeof counts))
        counts = (Counts){0};
    gpu_clear(&resident->gpu, resident->counts, sizeof counts);
    return counts;
}

/* A tile's results go to the twins, since other tiles are still reading the planes. */
static void allocate_arrays(Resident *resident, const FieldArrays *host)
{
    FieldArrays *arrays = &resident->arrays;
    const int dims = host->setup->grid.dims, radius = plan_radius(host->plan);
    ptrdiff_t origin = SLACK, floats = 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool joined = host->patch.joined[axis][0] || host->patch.joined[axis][1];
        const int64_t least = resident->tiles && radius > 0 ? WIDEST_MARGIN : radius;
        const int64_t pad = axis < dims ? max64(least, joined ? host->depth : 0) : 0;
        arrays->stride[axis] = floats;
        origin += divide_up(pad * floats, ROW_UNIT) * ROW_UNIT;
        floats *= box_length(host->patch.box, axis) + 2 * pad;
        floats = divide_up(floats, ROW_UNIT) * ROW_UNIT;
    }
    floats += 2 * SLACK + ROW_UNIT;
    const Slots written = resident->tiles ? stages_slots(&host->plan->step, stage_writes) : 0;
    size_t count = 0;
    for (int slot = 0; slot < host->plan->slots; slot++)
        count += (host->array[slot] != NULL) + (host->back[slot] || slots_have(written, slot));
    arrays->bytes = count * (size_t)floats * sizeof(float);
    float *next = arrays->memory = gpu_allocate(&resident->gpu, arrays->bytes);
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

Status backend_move_in(Backend *backend, const CurlewModel *model, void *code, Error *error)
{
    Resident *resident = resident_of(backend);
    Gpu *gpu = &resident->gpu;
    const FieldArrays *host = backend->arrays;
    const CurlewPlan *plan = host->plan;
    const Box box = host->patch.box;
    resident->users_image = (CurlewImage){"user", code};
    if (max64(box_length(box, 0), box_length(box, 1)) > 1 << 30 || box_length(box, 2) > 65000)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a GPU takes at most 2^30 cells along x or y, and 65000 along z");
    resident->arrays = (FieldArrays){host->setup, plan, host->patch, host->depth};
    resident->ghosted = model->walls ? 0 : backend->tiler->ghosted;
    const int passes = sweeps_tiled_passes(backend);
    resident->tiles = passes > 0;
    backend->longest_time_block =
        passes > 0 ? passes : max64(CURLEW_TILED_PASSES, plan->step.count);
    TRY(sweeps_load(resident, error));

    allocate_arrays(resident, host);
    const int64_t rows = box_length(box, 1) * box_length(box, 2);
    resident->batch = (size_t)min64(LARGEST_BATCH, divide_up(box_count(box) + 8 * rows, 64) * 64);
    resident->term_ports = quantity_count(model->diagnostics) + quantity_count(model->derived);
    resident->term_ports = (int)max64(resident->term_ports, plan->increments);
    const size_t bytes = resident->batch * sizeof(float);
    resident->cells = gpu_allocate(gpu, (size_t)box_count(box) * sizeof(PinnCell32));
    resident->staging = gpu_allocate(gpu, bytes);
    resident->terms = gpu_allocate(gpu, bytes * (size_t)(resident->term_ports + 1));
    resident->counts = gpu_allocate(gpu, sizeof(Counts));
    resident->buffer = allocate(1, bytes, error);
    gpu_wait(gpu, STREAM_WORK);
    return resident->buffer ? backend_status(backend, error) : error->status;
}

static void destroy(Backend *backend)
{
    Resident *resident = resident_of(backend);
    resident->gpu.tick = NULL; /* what it would serve may be gone */
    courier_leave(backend);
    spectral_destroy(resident);
    gpu_close(&resident->gpu);
    free((void *)resident->users_image.code);
    free(resident->buffer);
    free(resident);
}

static void settle(Backend *backend)
{
    gpu_wait(&resident_of(backend)->gpu, STREAM_WORK);
}

Status backend_open_gpu(Backend *backend, int place, Error *error)
{
    static const DeviceOps device = {settle,
                                     copies_arrays_to_host,
                                     copies_arrays_to_device,
                                     spectral_prepare,
                                     spectral_solve,
                                     copies_halo_to_host,
                                     copies_halo_to_device,
                                     courier_invite,
                                     courier_join,
                                     courier_exchange,
                                     courier_leave};
    static const BackendOps ops = {"cuda",
                                   destroy,
                                   copies_check_out,
                                   copies_commit,
                                   copies_preview,
                                   sweeps_core,
                                   sweeps_rim,
                                   sweeps_fill_ghosts,
                                   copies_reserve_halo,
                                   copies_pack,
                                   copies_unpack,
                                   copies_read,
                                   copies_write,
                                   copies_load,
                                   surveys_take,
                                   copies_derive,
                                   surveys_increments,
                                   &device};
    Resident *resident = allocate(1, sizeof *resident, error);
    if (!resident)
        return error->status;
    backend->ops = &ops;
    backend->device = resident;
    Gpu *gpu = &resident->gpu;
    gpu->failure = &backend->failure;
    gpu->tick = backend->tiler->tick;
    gpu->tick_context = backend->tiler->context;
    gpu_open(gpu, place);
    backend->device_name = gpu->name;
    memcpy(backend->device_id, &gpu->uuid, sizeof backend->device_id);
    return backend_status(backend, error);
}
