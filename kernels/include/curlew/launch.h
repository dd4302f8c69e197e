/* The arguments that the host passes to a model's GPU kernels. An argument lives in the device's
 * constant memory, and with it the stage's constants, such as reciprocal spacings. */
#include <curlew/sweep.h> /* outside the guard, since on a device it includes this */

#ifndef CURLEW_LAUNCH_H
#define CURLEW_LAUNCH_H

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#define CURLEW_ENTRY(symbol, Launch)                                                               \
    extern "C" __global__ __launch_bounds__(CURLEW_THREADS, 2) void symbol(                        \
        const __grid_constant__ Launch launch)
#define CURLEW_SHARED_FLOATS(name) extern __shared__ __align__(16) float name[]
#endif

#define CURLEW_DEVICE static __device__ __forceinline__
#define CURLEW_ALL_LANES 0xffffffffU

/* A kernel's name in its image: curlew_UNIT_NAME_VARIANT. */
#define CURLEW_SYMBOL(unit, name, variant) CURLEW_PASTE(unit, name, variant)
#define CURLEW_PASTE(unit, name, variant) curlew_##unit##_##name##_##variant

enum { CURLEW_WARP = 32, CURLEW_WARPS = 8, CURLEW_THREADS = CURLEW_WARP * CURLEW_WARPS };

/* For the plain kernel. Every port's address and every stride is a multiple of 16 bytes. */
typedef struct CurlewSweepLaunch {
    CurlewBlock block;
    ptrdiff_t out_stride[2]; /* along y and z */
    int first, end;          /* the cells of a row that are stored; `first` is below 4 */
    unsigned blocks;         /* along a row */
    float k[CURLEW_MAX_CONSTANTS];
} CurlewSweepLaunch;

/* The ghost n places beyond a wall is sign * mirror + offset[n]. */
enum { CURLEW_MOST_GHOSTS = 8 };
typedef struct CurlewWall {
    float sign, offset[CURLEW_MOST_GHOSTS];
} CurlewWall;

enum { CURLEW_TILED_PASSES = 8, CURLEW_TILED_SHEETS = 16, CURLEW_TILED_GHOSTED = 4 };
#define CURLEW_TILE_WIDTH(dims) ((dims) == 1 ? 1024 : 64)

/* A sheet is one field array's tile in shared memory, known by the position of its first float. */
typedef struct CurlewTiledPass {
    float k[CURLEW_MAX_CONSTANTS];
    int in[CURLEW_MAX_PORTS], out[CURLEW_MAX_PORTS];
    int extent, ghosted;
    struct {
        int sheet, walls;
    } ghost[CURLEW_TILED_GHOSTED];
} CurlewTiledPass;

/* Positions count from the shard's first cell. Each z layer is tiled separately. */
typedef struct CurlewTiledLaunch {
    int lo[2], hi[2], cells[2];
    int margin[2], rows; /* of a tile, whose rows include the margin */
    unsigned blocks;     /* along a row */
    ptrdiff_t stride[2]; /* along y and z */
    float dt;
    int radius;
    unsigned walls; /* bit 2 axis + side */
    int loads, stores, passes;
    struct {
        float *plane;
        int sheet;
    } load[CURLEW_TILED_SHEETS], store[CURLEW_TILED_SHEETS];
    CurlewWall wall[CURLEW_TILED_GHOSTED][4];
    CurlewTiledPass pass[CURLEW_TILED_PASSES];
} CurlewTiledLaunch;

#endif
