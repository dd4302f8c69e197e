/* Model interface 1: turns a point update, a function of one cell, into kernels for every
 * processor.
 *
 *     CURLEW_POINT void smooth(CurlewPoint p)
 *     {
 *         curlew_put(p, 0, fmaf(p.k[0], curlew_d2(p, 0, 0), curlew_get(p, 0)));
 *     }
 *     CURLEW_KERNEL(smooth_kernel, smooth(p))
 *
 * The same source is compiled for each instruction set and each number of dimensions. All give
 * the same bits, provided that contraction is off (-ffp-contract=off), fused multiply-adds are
 * written as fmaf, and only + - * /, sqrtf, fabsf and comparisons are used besides. Subnormal
 * numbers are kept, as IEEE 754 has it, never flushed to zero. */
#ifndef CURLEW_SWEEP_H
#define CURLEW_SWEEP_H

#include <curlew/common.h>
#ifdef CURLEW_ON_DEVICE
#include <curlew/access_cuda.h>
#endif

enum { CURLEW_MAX_PORTS = 20, CURLEW_MAX_CONSTANTS = 24 };

/* One call's work: n[0] x n[1] x n[2] cells. Every port points at the first of them. */
typedef struct CurlewBlock {
    const float *in[CURLEW_MAX_PORTS];
    float *out[CURLEW_MAX_PORTS];
    ptrdiff_t n[3], stride[3];
    const float *k;
    float dt;
} CurlewBlock;

typedef void CurlewSweep(const CurlewBlock *block);

typedef struct CurlewKernel {
    const char *name;
    CurlewSweep *sweep[CURLEW_ISAS][3]; /* [instruction set][dims - 1]; NULL if not built */
    const CurlewImage *image;           /* likewise */
} CurlewKernel;

/* What a point update has put, until the kernel stores it. */
typedef struct CurlewResult {
    float value[CURLEW_MAX_PORTS];
    unsigned ports;
} CurlewResult;

/* One cell, as a point update sees it. It may use the first three members directly. */
typedef struct CurlewPoint {
    int dims;       /* known at compile time, so a loop over the axes costs nothing */
    float dt;       /* the length of this step */
    const float *k; /* the stage's constants */
    const CurlewBlock *block;
    ptrdiff_t at;
    CurlewResult *result;
#ifdef CURLEW_ON_DEVICE
    CurlewAccess access; /* in place of the last three */
#endif
} CurlewPoint;

/* Put before a short loop in a point update, so that the loop over cells can be vectorised. */
#if defined(__CUDACC__)
#define CURLEW_UNROLL _Pragma("unroll")
#elif defined(CURLEW_ON_DEVICE)
#define CURLEW_UNROLL
#elif defined(__clang__)
#define CURLEW_UNROLL _Pragma("clang loop unroll(full)")
#else
#define CURLEW_UNROLL _Pragma("GCC unroll 20")
#endif

/* An input port at the neighbour (dx, dy, dz). */
CURLEW_POINT float curlew_at(CurlewPoint p, int port, int dx, int dy, int dz)
{
#ifdef CURLEW_ON_DEVICE
    return curlew_access_read(p.access, port, dx, dy, dz);
#else
    return p.block->in[port][p.at + dx + dy * p.block->stride[1] + dz * p.block->stride[2]];
#endif
}

CURLEW_POINT void curlew_put(CurlewPoint p, int port, float value)
{
#ifdef CURLEW_ON_DEVICE
    curlew_access_write(p.access, port, value);
#else
    p.result->value[port] = value;
    p.result->ports |= 1U << port;
#endif
}

CURLEW_POINT float curlew_get(CurlewPoint p, int port)
{
    return curlew_at(p, port, 0, 0, 0);
}

/* An input port, `by` cells along one axis. */
CURLEW_POINT float curlew_along(CurlewPoint p, int port, int axis, int by)
{
    return curlew_at(p, port, axis == 0 ? by : 0, axis == 1 ? by : 0, axis == 2 ? by : 0);
}

/* 2h times the first derivative. */
CURLEW_POINT float curlew_d1(CurlewPoint p, int port, int axis)
{
    return curlew_along(p, port, axis, 1) - curlew_along(p, port, axis, -1);
}

/* h^2 times the second derivative. Both operations are exact while the three values are close and
 * in one binade, so a large offset in the field costs nothing; summing the neighbours first is not.
 */
CURLEW_POINT float curlew_d2(CurlewPoint p, int port, int axis)
{
    return fmaf(-2, curlew_get(p, port), curlew_along(p, port, axis, -1)) +
           curlew_along(p, port, axis, 1);
}

/* The sum over the axes of weight[axis] * curlew_d2. */
CURLEW_POINT float curlew_laplacian(CurlewPoint p, int port, const float *weight)
{
    float sum = weight[0] * curlew_d2(p, port, 0);
    if (p.dims > 1)
        sum = fmaf(weight[1], curlew_d2(p, port, 1), sum);
    if (p.dims > 2)
        sum = fmaf(weight[2], curlew_d2(p, port, 2), sum);
    return sum;
}

/* Unlike fminf and fmaxf these vectorise, and they pass on a NaN in `b`. */
CURLEW_POINT float curlew_min(float a, float b)
{
    return a < b ? a : b;
}

CURLEW_POINT float curlew_max(float a, float b)
{
    return a > b ? a : b;
}

/* Which ports were put is known at compile time, so only their stores are left of this. */
CURLEW_POINT void curlew_store(const CurlewBlock *block, ptrdiff_t at, const CurlewResult *result)
{
    CURLEW_UNROLL
    for (int port = 0; port < CURLEW_MAX_PORTS; port++)
        if (result->ports >> port & 1)
            block->out[port][at] = result->value[port];
}

#ifdef CURLEW_ON_DEVICE
#include <curlew/sweep_cuda.h>
#else
#include <curlew/sweep_cpu.h>
#endif

#endif
