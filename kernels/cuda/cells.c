/* Keeps a GPU's copy of the committed cells, and converts between it and the field arrays. */
#include "kernels/cuda/state.h"

static void convert(CudaState *cuda, const char *kernel, const CellLayout *layout, BankPiece piece,
                    void *to)
{
    const FieldArrays *arrays = &cuda->arrays;
    const Box box = arrays->patch.box;
    const int first = cells_first_value(layout, piece.bank);
    CellLaunch launch = {shard_cell(&cuda->shard, piece.bank, piece.first),
                         to,
                         cells_first_value(layout, piece.bank + 1) - first,
                         .stride = {arrays->stride[1], arrays->stride[2]},
                         {box_length(box, 0), box_length(box, 1)},
                         piece.first,
                         piece.count};
    for (int axis = 0; axis < 3; axis++)
        launch.at_low_end |= (AxisSet)(box.lo[axis] == 0) << axis;
    for (int i = 0; i < launch.values; i++) {
        const CellValue *value = &layout->value[first + i];
        launch.value[i].wall = (AxisSet)value->wall;
        if (value->slot >= 0)
            launch.value[i].array = arrays_corner(
                arrays, value->slot, arrays_with_low_walls(arrays, box, (AxisSet)value->wall));
    }
    cuda_utility(cuda, kernel, piece.count, 1, &launch);
}

static void convert_banks(CudaState *cuda, const char *kernel, const Shard *shard)
{
    for (int bank = 0; bank < cells_banks(shard->layout); bank++)
        convert(cuda, kernel, shard->layout, (BankPiece){bank, 0, box_count(shard->box)},
                shard_cell(&cuda->shard, bank, 0));
}

static void upload(CudaState *cuda, const Shard *shard)
{
    cuda_fit_cells(cuda, shard);
    if (cuda->holds_cells && cuda->shard.checksum == shard->checksum)
        return;
    cuda->holds_cells = gpu_upload(&cuda->gpu, cuda->shard.cells, shard->cells, shard_bytes(shard));
    cuda->shard.checksum = shard->checksum;
}

/* What kernels did before this, straying included, is forgotten. */
bool cells_check_out(Backend *backend, const Shard *shard)
{
    CudaState *cuda = cuda_state(backend);
    cuda->holds_cells = false;
    cuda->read_ahead = (ReadAhead){0};
    if (cuda->stray)
        gpu_clear(&cuda->gpu, (void *)cuda->stray, sizeof *cuda->stray);
    upload(cuda, shard);
    convert_banks(cuda, "check_out", shard);
    return shard_is_intact(shard) && gpu_wait(&cuda->gpu, STREAM_WORK);
}

/* The host's copy is the one that outlives a failure of the device. */
bool cells_commit(Backend *backend, Shard *shard)
{
    CudaState *cuda = cuda_state(backend);
    upload(cuda, shard);
    convert_banks(cuda, "commit", shard);
    const uint64_t damage = shard->checksum - shard_hash(shard);
    const bool arrived =
        gpu_download(&cuda->gpu, shard->cells, cuda->shard.cells, shard_bytes(shard));
    shard_set_checksum(shard);
    shard->checksum += arrived ? damage : 1;
    cuda->shard.checksum = shard->checksum;
    return arrived && damage == 0;
}

uint64_t cells_preview(Backend *backend, const Shard *shard, BankPiece piece, void *cells)
{
    CudaState *cuda = cuda_state(backend);
    const int64_t width = cells_width(shard->layout, piece.bank);
    const int64_t most = (int64_t)cuda_bytes(cuda, cuda->batch) / width;
    upload(cuda, shard);
    for (int64_t at = 0; at < piece.count; at += most) {
        const BankPiece part = {piece.bank, piece.first + at, min64(most, piece.count - at)};
        convert(cuda, "commit", shard->layout, part, cuda->staging);
        gpu_download(&cuda->gpu, (char *)cells + at * width, cuda->staging,
                     (size_t)(part.count * width));
    }
    return shard_hash_piece(shard->layout, piece, shard_cell(shard, piece.bank, piece.first)) +
           !gpu_ready(&cuda->gpu);
}
