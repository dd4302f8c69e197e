/* Model interface 1: turns a point update, a function of one cell, into kernels for every processor.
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

#ifdef CURLEW_ON_DEVICE
/* What a thread of a GPU knows of the four cells on either side of its own four, for the first
 * ports, which are those of the fields. Other neighbours come through the cache. */
enum { CURLEW_LANE_PORTS = 4 };
typedef struct CurlewLane {
    unsigned wanted[CURLEW_LANE_PORTS]; /* a bit for each of `beside` */
    float beside[CURLEW_LANE_PORTS][8];
} CurlewLane;

typedef enum CurlewSource {
    CURLEW_FROM_CELLS,
    CURLEW_FROM_QUADS,
    CURLEW_FROM_NOWHERE
} CurlewSource;
#endif

/* One cell, as a point update sees it. It may use the first three members directly. */
typedef struct CurlewPoint {
    int dims;       /* known at compile time, so a loop over the axes costs nothing */
    float dt;       /* the length of this step */
    const float *k; /* the stage's constants */
    const CurlewBlock *block;
    ptrdiff_t at;
    CurlewResult *result;
#ifdef CURLEW_ON_DEVICE
    CurlewLane *lane;
    CurlewSource source;
    int cell; /* which of the four at `at` */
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

#ifdef CURLEW_ON_DEVICE
/* All four are loaded at once, and the compiler shares that load among their readers. Left to
 * itself, nvcc would split it. It may also move this load; see curlew_before_stores. */
CURLEW_POINT float curlew_of_quad(const float *quad, int cell)
{
#ifdef __CUDA_ARCH__
    float4 all;
    asm("ld.global.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(all.x), "=f"(all.y), "=f"(all.z), "=f"(all.w)
        : "l"(__cvta_generic_to_global(quad)));
#else
    const float4 all = *(const float4 *)quad;
#endif
    return cell == 0 ? all.x : cell == 1 ? all.y : cell == 2 ? all.z : all.w;
}

CURLEW_POINT float curlew_from_lane(CurlewPoint p, int port, int dx, int dy, int dz)
{
    const int x = p.cell + dx, side = x < 0 ? x + 4 : x;
    const unsigned bit = dy == 0 && dz == 0 && x >= -4 && x < 8 && x >> 2 != 0 ? 1U << side : 0;
    if (p.source == CURLEW_FROM_NOWHERE) {
        if (port < CURLEW_LANE_PORTS)
            p.lane->wanted[port] |= bit;
        return 0;
    }
    if (port < CURLEW_LANE_PORTS && (p.lane->wanted[port] & bit))
        return p.lane->beside[port][side];
    const float *row = p.block->in[port] + p.at + dy * p.block->stride[1] + dz * p.block->stride[2];
    return x >> 2 == 0 ? curlew_of_quad(row, x) : row[x];
}
#endif

/* An input port at the neighbour (dx, dy, dz). */
CURLEW_POINT float curlew_at(CurlewPoint p, int port, int dx, int dy, int dz)
{
#ifdef CURLEW_ON_DEVICE
    if (p.source != CURLEW_FROM_CELLS)
        return curlew_from_lane(p, port, dx, dy, dz);
#endif
    return p.block->in[port][p.at + dx + dy * p.block->stride[1] + dz * p.block->stride[2]];
}

CURLEW_POINT void curlew_put(CurlewPoint p, int port, float value)
{
    p.result->value[port] = value;
    p.result->ports |= 1U << port;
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
