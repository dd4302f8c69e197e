/* The kernels of interface 2 for GPUs. Include <curlew/model2.h>, not this. With CURLEW_DIMS
 * defined, they are built for that number of dimensions alone. */
#ifndef CURLEW_LOOPS_CUDA_H
#define CURLEW_LOOPS_CUDA_H

#include <curlew/kernels_cuda.h>
#include <curlew/point.h>

CURLEW_POINT CurlewPoint curlew_point_at(CurlewAccess access, int fields, CurlewForm form)
{
    const CurlewLaunch *launch = access.launch;
    const CurlewPass *pass = access.pass;
    CurlewPoint p = {access.dims,
                     pass->flushed != 0,
                     launch->dt.CURLEW_PRECISION,
                     pass->time.CURLEW_PRECISION,
                     launch->constants.CURLEW_PRECISION + CURLEW_AT_K,
                     fields,
                     form,
                     {pass->weight[0].CURLEW_PRECISION, pass->weight[1].CURLEW_PRECISION},
                     {pass->leap[0].CURLEW_PRECISION, pass->leap[1].CURLEW_PRECISION,
                      pass->leap[2].CURLEW_PRECISION},
                     &launch->block};
    p.index[0] = access.x + access.cell, p.index[1] = access.y, p.index[2] = access.z;
    p.access = access;
    return p;
}

/* The CurlewKernel2 is there only so that the rest of the model file compiles. */
#define CURLEW_DEFINE_LOOPS(name, rows)                                                            \
    CURLEW_POINT void name##_on_device(CurlewAccess access)                                        \
    {                                                                                              \
        name##_update(curlew_point_at(access, CURLEW_FIELD_COUNT, (CurlewForm)name##_form));       \
    }                                                                                              \
    CURLEW_CUDA_KERNELS(name,                                                                      \
                        CURLEW_INPUT_PORT(CURLEW_FIELD_COUNT, CURLEW_AT_K - CURLEW_AT_PARAMETERS), \
                        name##_outputs, !name##_measures)                                          \
    static const CurlewKernel2 name = {#name};

#endif
