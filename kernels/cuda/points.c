/* Point sources and receivers on a GPU. The host works out what a source adds to each cell, and
 * passes that as a kernel's argument. Samples stay on the device until the host asks for them. */
#include "kernels/cuda/state.h"

#include "kernels/stencil/injection.h"
#include "kernels/stencil/sampling.h"

typedef struct Batch {
    CudaState *cuda;
    NudgeLaunch launch;
} Batch;

static void launch_nudges(Batch *batch)
{
    if (batch->launch.count > 0)
        cuda_utility(batch->cuda, "nudges", batch->launch.count, 1, &batch->launch);
    batch->launch.count = 0;
}

static void add_nudge(void *context, Nudge nudge)
{
    Batch *batch = context;
    batch->launch.nudge[batch->launch.count++] = nudge;
    if (batch->launch.count == MAX_NUDGES)
        launch_nudges(batch);
}

void cuda_inject(CudaState *cuda, const Pass *pass, Box box)
{
    if (!pass->intake)
        return;
    Batch batch = {cuda, {injection_least(&cuda->arrays)}};
    injection_visit(&cuda->arrays, pass, box, add_nudge, &batch);
    launch_nudges(&batch);
}

static void upload_samples(CudaState *cuda, const PointSampler *sampler)
{
    const size_t bytes = (size_t)sampler->first[sampler->receivers->count] * sizeof(Sample);
    cuda->samples = gpu_allocate(&cuda->gpu, bytes + (size_t)sampler->bytes);
    cuda->records = cuda->samples ? (char *)cuda->samples + bytes : NULL;
    gpu_upload(&cuda->gpu, cuda->samples, sampler->sample, bytes);
}

void cuda_sample(CudaState *cuda, const Pass *pass, Box box)
{
    const FieldArrays *arrays = &cuda->arrays;
    const PointSampler *sampler = pass->sampler;
    SampleLaunch launch = {0};
    for (int axis = 0; axis < 3; axis++) {
        launch.stride[axis] = arrays->stride[axis];
        launch.lo[axis] = (int)(box.lo[axis] - arrays->patch.box.lo[axis]);
        launch.hi[axis] = (int)(box.hi[axis] - arrays->patch.box.lo[axis]);
    }
    for (int field = 0; field < arrays->plan->model->field_count; field++)
        launch.array[field] =
            arrays_pick(arrays, &pass->reads_back, arrays->plan->slot[field].shown);
    for (int s = 0; s < sampler->receivers->count; s++) {
        const int64_t row = sampling_row(pass, s, box);
        if (row >= 0 && !cuda->samples)
            upload_samples(cuda, sampler);
        if (row < 0 || !cuda->samples)
            continue;
        launch.sample = cuda->samples + sampler->first[s];
        launch.count = sampler->anchors[s].count;
        launch.row = cuda->records + row;
        cuda_utility(cuda, "samples", 4 * (int64_t)launch.count, 1, &launch); /* a thread each */
    }
}

void cuda_samples_to_host(Backend *backend, void *records, size_t bytes)
{
    CudaState *cuda = cuda_state(backend);
    if (!cuda->samples)
        return;
    gpu_download(&cuda->gpu, records, cuda->records, bytes);
    gpu_clear(&cuda->gpu, cuda->records, bytes);
}
