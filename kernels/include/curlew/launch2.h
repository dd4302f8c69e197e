/* The arguments that the host passes to a model's GPU kernels, for both interfaces and both
 * precisions. An argument lives in the device's constant memory. */
#ifndef CURLEW_LAUNCH2_H
#define CURLEW_LAUNCH2_H

#include <curlew/binary.h>

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#define CURLEW_ENTRY(symbol, Launch)                                                               \
    extern "C" __global__ __launch_bounds__(CURLEW_THREADS, 2) void symbol(                        \
        const __grid_constant__ Launch launch)
#define CURLEW_SHARED_FLOATS(name) extern __shared__ __align__(16) float name[]
#define CURLEW_DEVICE_UNROLL _Pragma("unroll")
#else
#define CURLEW_DEVICE_UNROLL
#endif

#define CURLEW_DEVICE static __device__ __forceinline__
#define CURLEW_ALL_LANES 0xffffffffU

/* A kernel's name in its image: curlew_UNIT_NAME_VARIANT. */
#define CURLEW_SYMBOL(unit, name, variant) CURLEW_PASTE(unit, name, variant)
#define CURLEW_PASTE(unit, name, variant) curlew_##unit##_##name##_##variant

enum { CURLEW_WARP = 32, CURLEW_WARPS = 8, CURLEW_THREADS = CURLEW_WARP * CURLEW_WARPS };

/* In bytes: what a thread loads at once, and the unit in which arrays are placed. */
enum { CURLEW_VECTOR_BYTES = 16, CURLEW_LINE_BYTES = 128 };

typedef union CurlewNumber {
    float narrow;
    double wide;
} CurlewNumber;

/* Interface 2 has the plan's constants here, and interface 1 those of each pass in turn. */
typedef union CurlewConstants {
    float narrow[CURLEW_AT_K + 128];
    double wide[CURLEW_AT_K + 128];
} CurlewConstants;

/* What all passes of a launch have in common. */
typedef struct CurlewLaunch {
    CurlewBlock2 block; /* only `period` is set, and `first`, from which positions count */
    CurlewNumber dt;
    CurlewConstants constants;
} CurlewLaunch;

typedef struct CurlewPass {
    CurlewNumber time, weight[2], leap[3];
    unsigned flushed; /* in interface 1 a bit for each output port, and in 2 one for all */
} CurlewPass;

/* A whole argument. A kernel declares only as many ports as its model has, and so gets no more. */
#define CURLEW_ARGUMENT(Head, Port, ports)                                                         \
    struct {                                                                                       \
        Head head;                                                                                 \
        Port port[ports];                                                                          \
    }

/* ---- The plain kernel ---- */

/* Every address and stride is a multiple of CURLEW_VECTOR_BYTES. */
typedef struct CurlewPlain {
    const void *in;
    void *out;
    ptrdiff_t in_stride[2], out_stride[2]; /* along y and z, in reals */
    int first, end;  /* the cells of a row that are stored; `first` is in the first vector */
    int rows;        /* in a layer */
    unsigned blocks; /* along a row */
    /* As in CurlewBlock2, but nothing is checked if `stray` is NULL. `name` is on the host. */
    const char **stray, *name;
    unsigned outputs;
    CurlewPass pass;
    CurlewLaunch launch;
} CurlewPlain;

typedef struct CurlewPlainPort {
    unsigned in, out; /* in lines, from the `in` and `out` of CurlewPlain */
    int reach;        /* as in CurlewBlock2 */
} CurlewPlainPort;

/* ---- The tiled kernel. A sheet is one array's tile in shared memory. ---- */

enum { CURLEW_TILED_PASSES = 8, CURLEW_TILED_SHEETS = 16, CURLEW_TILED_GHOSTED = 4 };
#define CURLEW_TILE_WIDTH(dims) ((dims) == 1 ? 1024 : 64)

/* A boundary condition, and the spacing across its wall. */
typedef struct CurlewMirror {
    double value, spacing;
    bool dirichlet;
} CurlewMirror;

typedef struct CurlewTilePass {
    CurlewPass pass;
    int extent, ghosted;
    struct {
        unsigned char sheet, mirrors;
    } ghost[CURLEW_TILED_GHOSTED];
} CurlewTilePass;

/* Positions count from the shard's first cell. Each z layer is tiled separately. */
typedef struct CurlewTiled {
    int lo[2], hi[2], cells[2];
    int margin[2], rows; /* of a tile, whose rows include the margin */
    unsigned blocks;     /* along a row */
    ptrdiff_t stride[2]; /* along y and z */
    int radius;
    unsigned walls; /* bit 2 axis + side */
    int loads, stores, passes;
    void *load[CURLEW_TILED_SHEETS], *store[CURLEW_TILED_SHEETS];
    unsigned char loaded_sheet[CURLEW_TILED_SHEETS], stored_sheet[CURLEW_TILED_SHEETS];
    CurlewMirror mirror[CURLEW_TILED_GHOSTED][4];
    CurlewTilePass pass[CURLEW_TILED_PASSES];
    CurlewLaunch launch;
} CurlewTiled;

typedef struct CurlewTiledPort {
    unsigned char sheets[CURLEW_TILED_PASSES]; /* input + CURLEW_TILED_SHEETS * output */
} CurlewTiledPort;

#endif
