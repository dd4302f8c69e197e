/* What all parts of the CUDA back end use: boxes of device arrays, and utility kernel launches. */
#include "kernels/cuda/state.h"

#include <string.h>

enum { MAX_UTILITY_BLOCKS = 2048 };

Span cuda_span(const CudaState *cuda, int slot, Box box)
{
    const FieldArrays *arrays = &cuda->arrays;
    return (Span){arrays_corner(arrays, slot, box),
                  {arrays->stride[1], arrays->stride[2]},
                  {box_length(box, 0), box_length(box, 1), box_length(box, 2)}};
}

Box cuda_batch(const CudaState *cuda, Box box, int64_t first)
{
    Box batch = box_run(box, first, cuda->batch - ROW_PADDING);
    if (box_length(batch, 0) < box_length(box, 0))
        return batch;
    const int64_t rows = cuda->batch / (box_length(box, 0) + ROW_PADDING);
    batch.hi[1] = min64(box.hi[1], batch.lo[1] + rows);
    if (box_length(batch, 1) == box_length(box, 1))
        batch.hi[2] = min64(box.hi[2], batch.lo[2] + rows / max64(1, box_length(box, 1)));
    return batch;
}

void cuda_launch(CudaState *cuda, const CurlewImage *image, const char *name, int64_t count,
                 int jobs, const void *launch)
{
    const LaunchGrid grid = {
        {min64(MAX_UTILITY_BLOCKS, divide_up(count, 4 * (int64_t)CURLEW_THREADS)), jobs},
        CURLEW_THREADS,
        WIDE_SUM_LIMBS * sizeof(int64_t)};
    Gpu *gpu = &cuda->gpu;
    gpu_launch(gpu, gpu_function(gpu, image, name, "kernel"), grid, launch);
}

void cuda_utility(CudaState *cuda, const char *name, int64_t count, int jobs, const void *launch)
{
    extern const CurlewImage curlew_image_utility, curlew_image_utility_single;
    cuda_launch(cuda, cuda->arrays.wide ? &curlew_image_utility : &curlew_image_utility_single,
                name, count, jobs, launch);
}

Counts cuda_counts(CudaState *cuda)
{
    Counts counts = {0};
    if (!gpu_download(&cuda->gpu, &counts, cuda->counts, sizeof counts))
        counts = (Counts){0};
    gpu_clear(&cuda->gpu, cuda->counts, sizeof counts);
    return counts;
}

double counts_magnitude(const Counts *counts, int index)
{
    double magnitude;
    memcpy(&magnitude, &counts->magnitude[index], sizeof magnitude);
    return magnitude;
}

void cuda_fit_cells(CudaState *cuda, const Shard *shard)
{
    Shard *copy = &cuda->shard;
    if (copy->layout && shard_bytes(copy) == shard_bytes(shard))
        return;
    if (copy->cells && gpu_wait(&cuda->gpu, STREAM_WORK))
        gpu_free(&cuda->gpu, copy->cells);
    *copy = (Shard){shard->box, shard->layout, gpu_allocate(&cuda->gpu, shard_bytes(shard))};
    cuda->holds_cells = false;
}
