/* What the plain and the tiled kernel need of a stage, whichever interface it comes from: its
 * function, its constants, and whether it can stray from its trace. */
#include "kernels/cuda/state.h"

#include <curlew/sweep.h>

#include <string.h>

static_assert(sizeof(CurlewConstants) == sizeof((Plan *)0)->constants &&
                  sizeof(CurlewConstants) >= CURLEW_TILED_PASSES * sizeof((Stage *)0)->k,
              "a launch has room for the constants of either interface");

static const CurlewImage *image_of(const CudaState *cuda, const Stage *stage)
{
    const CurlewImage *own = stage->kernel ? stage->kernel->image : stage->kernel1->image;
    return own ? own : &cuda->user_image;
}

CUfunction stage_function(CudaState *cuda, const Stage *stage, bool tiled)
{
    static const char *const variant[2][3] = {{"sweep1", "sweep2", "sweep3"},
                                              {"tiled1", "tiled2", "tiled3"}};
    return gpu_function(&cuda->gpu, image_of(cuda, stage), stage->name,
                        variant[tiled][cuda->arrays.setup->grid.dims - 1]);
}

static Status load_stage(CudaState *cuda, const Stage *stage, Error *error)
{
    if (!stage->kernel && !stage->kernel1)
        return STATUS_OK;
    if (!image_of(cuda, stage)->code)
        return FAIL(error, STATUS_BAD_INPUT, "the kernel %s was not compiled for CUDA",
                    stage->name);
    stage_function(cuda, stage, false);
    if (!cuda->stray && !stage_is_certain(&cuda->arrays, stage))
        cuda->stray = (const char **)gpu_allocate(&cuda->gpu, sizeof *cuda->stray);
    return STATUS_OK;
}

Status stages_load(CudaState *cuda, Error *error)
{
    const Plan *plan = cuda->arrays.plan;
    const Stages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; s < lists[list]->count; s++)
            TRY(load_stage(cuda, &lists[list]->stage[s], error));
    return load_stage(cuda, &plan->measure, error);
}

/* ---- Straying ---- */

static double read_one(CurlewTrace *trace, int port, int dx, int dy, int dz)
{
    (void)trace, (void)port, (void)dx, (void)dy, (void)dz;
    return 1;
}

static void write_nothing(CurlewTrace *trace, int port)
{
    (void)trace, (void)port;
}

static void grant(CurlewTrace *trace, CurlewClaim claim, int index, int of)
{
    (void)trace, (void)claim, (void)index, (void)of;
}

/* nvcc cannot tell, but the host's compiler could. */
bool stage_is_certain(const FieldArrays *arrays, const Stage *stage)
{
    return !stage->kernel || stage->kernel->trace(&(CurlewBlock2){0}, &arrays->plan->constants,
                                                  arrays->setup->grid.dims,
                                                  &(CurlewTrace){read_one, write_nothing, grant});
}

void stage_collect_stray(CudaState *cuda)
{
    const char *name = NULL;
    if (cuda->stray &&
        gpu_download(&cuda->gpu, (void *)&name, (const void *)cuda->stray, sizeof name) && name)
        *cuda->tiler->stray = name;
}

/* ---- Arguments ---- */

void stage_begin_launch(const CudaState *cuda, const int64_t origin[3], double dt,
                        CurlewLaunch *launch)
{
    const Setup *setup = cuda->arrays.setup;
    for (int axis = 0; axis < 3; axis++) {
        launch->block.first[axis] = (int)origin[axis];
        launch->block.period[axis] =
            axis_is_periodic(setup, axis) ? (int)setup->grid.cells[axis] : 0;
    }
    launch->dt = cuda_number(cuda, dt);
    memcpy(&launch->constants, &cuda->arrays.plan->constants, sizeof launch->constants);
}

CurlewPass stage_add_pass(const CudaState *cuda, const Pass *pass, int number, double dt,
                          bool flushes, CurlewLaunch *launch)
{
    const Stage *stage = pass->stage;
    CurlewPass added = {cuda_number(cuda, pass->time), .flushed = flushes && stage->kernel};
    double leap[3];
    pass_leap(pass, dt, leap);
    for (int n = 0; n < 3; n++)
        added.leap[n] = cuda_number(cuda, leap[n]);
    for (int n = 0; n < 2; n++)
        added.weight[n] = cuda_number(cuda, stage->weight[n]);
    if (pass->signals && stage->kernel)
        launch->constants = pass->signals->constants;
    if (stage->kernel)
        return added;
    memcpy(launch->constants.narrow + (ptrdiff_t)number * CURLEW_MAX_CONSTANTS, stage->k,
           sizeof stage->k);
    for (const Binding *out = stage->out; flushes && out < stage->out + stage->outputs; out++)
        if (!curlew_word_is_integer(cuda->arrays.plan->slot[out->slot].word))
            added.flushed |= 1U << out->port;
    return added;
}
