/* Times each model's step against the device's copy bandwidth. A stage is charged for reading each
 * of its inputs and writing each of its outputs once, so a share above 100% is traffic saved. */
#include "rig.h"

#include "kernels/base/cpu.h"
#include "kernels/cuda/state.h"

#include <regex.h>
#include <stdio.h>

static const double SECONDS = 0.1;

static double copy_bytes_per_second(Rig *rig)
{
    CudaState *cuda = cuda_state(&rig->backend);
    Gpu *gpu = &cuda->gpu;
    const size_t bytes = cuda->arrays.bytes / 2;
    const CUdeviceptr from = (CUdeviceptr)cuda->arrays.memory;
    for (int64_t copies = 1;; copies *= 2) {
        const double began = cpu_seconds();
        for (int64_t i = 0; i < copies; i++)
            (void)GPU_CALL(gpu, cuMemcpyDtoDAsync, from + bytes, from, bytes,
                           gpu->stream[STREAM_WORK]);
        if (!gpu_wait(gpu, STREAM_WORK) || cpu_seconds() - began > SECONDS)
            return 2.0 * (double)bytes * (double)copies / (cpu_seconds() - began);
    }
}

static double steps_per_second(Rig *rig, int64_t most)
{
    for (int64_t steps = 8;; steps *= 2) {
        const double began = cpu_seconds();
        rig_run(rig, &rig->plan.step, steps * rig->plan.step.count, most);
        rig->backend.ops->device->synchronise(&rig->backend);
        if (rig->backend.failure.status != STATUS_OK || cpu_seconds() - began > SECONDS)
            return (double)steps / (cpu_seconds() - began);
    }
}

static Status time_rig(Rig *rig, const char *name, Error *error)
{
    const double cells = (double)box_count(rig->arrays.patch.box),
                 copy = copy_bytes_per_second(rig);
    double bytes = 0;
    for (int s = 0; s < rig->plan.step.count; s++) {
        const Stage *stage = &rig->plan.step.stage[s];
        if (!stage->solver)
            bytes += (double)plan_real_bytes(&rig->plan) * cells *
                     (slots_count(stage->reads) + slots_count(stage->writes));
    }
    CudaState *cuda = cuda_state(&rig->backend);
    const char *chosen = cuda->tiles && !cuda->prefers_plain ? "tiled" : "plain";
    cuda->prefers_plain = false;
    const double plain = steps_per_second(rig, 1);
    const double tiled = cuda->tiles ? steps_per_second(rig, MAX_PASSES) : 0;
    TRY(backend_status(&rig->backend, error));
    printf("%-32s %10.1f %8s %10.2f %7.0f%%", name, copy / 1e9, chosen, plain * cells / 1e9,
           100 * plain * bytes / copy);
    if (tiled > 0)
        printf(" %10.2f %7.0f%%", tiled * cells / 1e9, 100 * tiled * bytes / copy);
    printf("\n");
    return STATUS_OK;
}

static Status time_case(const Case *test, Precision precision, int64_t cells, const regex_t *rows,
                        Error *error)
{
    static Rig rig;
    for (int dims = 2; dims <= 3; dims++) {
        char name[100];
        snprintf(name, sizeof name, "%s %s %d-D", test->name, real_name(precision), dims);
        if (!case_has(test, precision, dims) || regexec(rows, name, 0, NULL, 0) != 0)
            continue;
        const int64_t side = llround(pow((double)cells, 1.0 / dims));
        const Shape shape = {dims, {side, side, dims > 2 ? side : 1}};
        Status status = rig_create(&rig, test, precision, shape, 0, error);
        status = status ? status : time_rig(&rig, name, error);
        rig_destroy(&rig);
        TRY(status);
    }
    return STATUS_OK;
}

Status time_all(int64_t cells, const char *rows, Error *error)
{
    regex_t pattern;
    if (regcomp(&pattern, rows, REG_EXTENDED | REG_NOSUB) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a regular expression", rows);
    printf("%43s %8s %19s %19s\n", "copy", "a run", "plain kernel", "tiled kernel");
    printf("%43s %8s %19s %19s\n", "GB/s", "uses", "Gcell/s  of copy", "Gcell/s  of copy");
    Status status = STATUS_OK;
    for (const Case *test = cases; test->name; test++)
        for (Precision precision = PRECISION_SINGLE; !status && precision <= PRECISION_DOUBLE;
             precision++)
            status = time_case(test, precision, cells, &pattern, error);
    regfree(&pattern);
    return status;
}
