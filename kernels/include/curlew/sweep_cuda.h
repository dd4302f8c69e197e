/* CURLEW_KERNEL of interface 1 for GPUs. Include <curlew/sweep.h>, not this. */
#ifndef CURLEW_SWEEP_CUDA_H
#define CURLEW_SWEEP_CUDA_H

#include <curlew/kernels_cuda.h>

CURLEW_POINT CurlewPoint curlew_point_at(CurlewAccess access)
{
    const CurlewLaunch *launch = access.launch;
    CurlewPoint p = {access.dims, launch->dt.narrow,
                     launch->constants.narrow + access.pass_number * CURLEW_MAX_CONSTANTS};
    p.access = access;
    return p;
}

/* The CurlewKernel is there only so that the rest of the model file compiles. */
#define CURLEW_KERNEL(name, update)                                                                \
    CURLEW_POINT void name##_update(CurlewPoint p)                                                 \
    {                                                                                              \
        update;                                                                                    \
    }                                                                                              \
    CURLEW_POINT void name##_on_device(CurlewAccess access)                                        \
    {                                                                                              \
        name##_update(curlew_point_at(access));                                                    \
    }                                                                                              \
    CURLEW_CUDA_KERNELS(name, CURLEW_MAX_PORTS, CURLEW_MAX_PORTS, true)                            \
    static const CurlewKernel name = {#name};

#define CURLEW_KERNEL_OF_ROWS(name, rows, update) CURLEW_KERNEL(name, update)

#endif
