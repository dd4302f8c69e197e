/* Turns a model's point update into kernels for NVIDIA GPUs. Include <curlew/sweep.h>, not this.
 * A model file is compiled a second time, for the device alone, and each CURLEW_KERNEL becomes two
 * kernels for each number of dimensions:
 *
 *   plain   (CURLEW_CUDA_SWEEP) One stage. A thread has a quad, four cells of a row, so that every
 *           access is 16 bytes wide. It gets their neighbours along the row by warp shuffles.
 *   tiled   (CURLEW_CUDA_TILED) Several stages. A block loads a tile and its margin into shared
 *           memory, runs each stage on a narrower margin than the last, and stores the tile.
 *
 * All of it is C as well as CUDA, so that tests can run it without a GPU. */
#ifndef CURLEW_SWEEP_CUDA_H
#define CURLEW_SWEEP_CUDA_H

#include <curlew/launch.h>

#include <stdbool.h>

/* ---- The plain kernel ---- */

/* Sets where this thread's four cells are. False if its whole warp has none. Lanes past the end of
 * a row stay active, since the last quad gets its neighbour from them. */
CURLEW_DEVICE bool curlew_find_quad(const CurlewSweepLaunch *launch, int dims, int place[3])
{
    const int along =
        dims > 1 ? blockIdx.x % launch->blocks : blockIdx.x * CURLEW_WARPS + threadIdx.y;
    const int wished = 4 * (along * CURLEW_WARP + threadIdx.x), last = (launch->end + 3) & ~3;
    place[0] = wished < last ? wished : last;
    place[1] = dims > 1 ? blockIdx.x / launch->blocks * CURLEW_WARPS + threadIdx.y : 0;
    place[2] = dims > 2 ? blockIdx.y : 0;
    return place[1] < launch->block.n[1] && along * 4 * CURLEW_WARP < launch->end;
}

/* The lanes at the ends of a warp have no neighbour, and go to memory. */
CURLEW_DEVICE void curlew_shuffle(CurlewPoint p)
{
    CURLEW_UNROLL
    for (int i = 0; i < 4 * CURLEW_LANE_PORTS; i++) {
        const int port = i / 4, c = i % 4;
        const float *quad = p.block->in[port] + p.at;
        if (p.lane->wanted[port] >> c & 1) {
            const float got = __shfl_up_sync(CURLEW_ALL_LANES, curlew_of_quad(quad, c), 1);
            p.lane->beside[port][c] = threadIdx.x == 0 ? quad[c - 4] : got;
        }
        if (p.lane->wanted[port] >> (4 + c) & 1) {
            const float got = __shfl_down_sync(CURLEW_ALL_LANES, curlew_of_quad(quad, c), 1);
            p.lane->beside[port][4 + c] = threadIdx.x == CURLEW_WARP - 1 ? quad[c + 4] : got;
        }
    }
}

/* An output may be an input too, so every load must be complete before the first store. */
CURLEW_DEVICE void curlew_before_stores(const CurlewResult result[4])
{
#ifdef __CUDA_ARCH__
    CURLEW_UNROLL
    for (int port = 0; port < CURLEW_MAX_PORTS; port++)
        if (result[0].ports >> port & 1)
            asm volatile("" ::"f"(result[0].value[port]), "f"(result[1].value[port]),
                         "f"(result[2].value[port]), "f"(result[3].value[port])
                         : "memory");
#else
    (void)result;
#endif
}

CURLEW_DEVICE void curlew_store_quads(const CurlewSweepLaunch *launch, const int place[3],
                                      const CurlewResult result[4])
{
    const ptrdiff_t at =
        place[2] * launch->out_stride[1] + place[1] * launch->out_stride[0] + place[0];
    const int first = launch->first - place[0], end = launch->end - place[0];
    curlew_before_stores(result);
    if (first <= 0 && end >= 4) {
        CURLEW_UNROLL
        for (int port = 0; port < CURLEW_MAX_PORTS; port++)
            if (result[0].ports >> port & 1)
                *(float4 *)(launch->block.out[port] + at) =
                    make_float4(result[0].value[port], result[1].value[port], result[2].value[port],
                                result[3].value[port]);
        return;
    }
    CURLEW_UNROLL
    for (int c = 0; c < 4; c++)
        if (c >= first && c < end)
            curlew_store(&launch->block, at + c, &result[c]);
}

/* The update first runs on zeros, for the two outer cells, only to note which neighbours it asks
 * for. The compiler works that out and drops the run; and every lane notes the same, so no shuffle
 * can diverge, whatever branches the update takes. */
#define CURLEW_CUDA_SWEEP(name, dimensions)                                                        \
    CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, sweep##dimensions), CurlewSweepLaunch)           \
    {                                                                                              \
        int place[3];                                                                              \
        if (!curlew_find_quad(&launch, dimensions, place))                                         \
            return;                                                                                \
        const ptrdiff_t at =                                                                       \
            place[2] * launch.block.stride[2] + place[1] * launch.block.stride[1] + place[0];      \
        CurlewLane lane = {{0}};                                                                   \
        CurlewResult result[4];                                                                    \
        CurlewPoint p = {dimensions, launch.block.dt, launch.k, &launch.block,                     \
                         at,         result,          &lane,    CURLEW_FROM_NOWHERE};              \
        result[0].ports = 0;                                                                       \
        name##_update(p);                                                                          \
        p.cell = 3;                                                                                \
        name##_update(p);                                                                          \
        curlew_shuffle(p);                                                                         \
        p.source = CURLEW_FROM_QUADS;                                                              \
        CURLEW_UNROLL for (p.cell = 0; p.cell < 4; p.cell++)                                       \
        {                                                                                          \
            p.result = &result[p.cell];                                                            \
            p.result->ports = 0;                                                                   \
            name##_update(p);                                                                      \
        }                                                                                          \
        curlew_store_quads(&launch, place, result);                                                \
    }

/* ---- The tiled kernel ---- */

/* Where this block's tile starts, margin included, and the size of the part that it stores. */
typedef struct CurlewTile {
    int width, corner[2], size[2];
} CurlewTile;

CURLEW_DEVICE CurlewTile curlew_tile(const CurlewTiledLaunch *launch, int dims)
{
    CurlewTile tile;
    tile.width = CURLEW_TILE_WIDTH(dims);
    const int inner[2] = {tile.width - 2 * launch->margin[0], launch->rows - 2 * launch->margin[1]};
    const int place[2] = {(int)(blockIdx.x % launch->blocks), (int)(blockIdx.x / launch->blocks)};
    CURLEW_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int first = launch->lo[axis] + place[axis] * inner[axis];
        const int left = launch->hi[axis] - first;
        tile.corner[axis] = first - launch->margin[axis];
        tile.size[axis] = left < inner[axis] ? left : inner[axis];
    }
    return tile;
}

/* Loops over this thread's share of the block's own cells and `extent` more on each side. */
#define CURLEW_OVER_TILE(launch, tile, extent)                                                     \
    for (int y = (launch)->margin[1] - ((launch)->margin[1] ? (extent) : 0) + threadIdx.y;         \
         y < (launch)->margin[1] + (tile).size[1] + ((launch)->margin[1] ? (extent) : 0);          \
         y += blockDim.y)                                                                          \
        for (int x = (launch)->margin[0] - (extent) + threadIdx.x;                                 \
             x < (launch)->margin[0] + (tile).size[0] + (extent); x += blockDim.x)

CURLEW_DEVICE ptrdiff_t curlew_tile_offset(const CurlewTiledLaunch *launch, CurlewTile tile, int x,
                                           int y)
{
    return blockIdx.y * launch->stride[1] + (tile.corner[1] + y) * launch->stride[0] +
           tile.corner[0] + x;
}

/* The copies are asynchronous, so that the whole tile is in flight at once. */
CURLEW_DEVICE void curlew_tile_load(const CurlewTiledLaunch *launch, CurlewTile tile, float *shared)
{
    for (int i = 0; i < launch->loads; i++)
        CURLEW_OVER_TILE(launch, tile, launch->margin[0])
        {
            __pipeline_memcpy_async(shared + launch->load[i].sheet + y * tile.width + x,
                                    launch->load[i].plane + curlew_tile_offset(launch, tile, x, y),
                                    sizeof(float));
        }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

CURLEW_DEVICE void curlew_tile_store(const CurlewTiledLaunch *launch, CurlewTile tile,
                                     const float *shared)
{
    for (int i = 0; i < launch->stores; i++)
        CURLEW_OVER_TILE(launch, tile, 0)
        {
            launch->store[i].plane[curlew_tile_offset(launch, tile, x, y)] =
                shared[launch->store[i].sheet + y * tile.width + x];
        }
}

/* Mirrors the outputs of a pass at the walls that cross the tile: along x, and then along y, which
 * gives the corners. */
CURLEW_DEVICE void curlew_tile_ghosts(const CurlewTiledLaunch *launch, const CurlewTiledPass *pass,
                                      CurlewTile tile, float *shared)
{
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, radius = launch->radius;
    CURLEW_UNROLL
    for (int face = 0; face < 4; face++) {
        const int axis = face / 2, high = face % 2;
        const int length = axis ? launch->rows : tile.width,
                  lines = axis ? tile.width : launch->rows;
        const int step = axis ? tile.width : 1, line_step = axis ? 1 : tile.width;
        const int wall = (high ? launch->cells[axis] : 0) - tile.corner[axis];
        if (!(launch->walls >> face & 1) || wall <= 0 || wall >= length)
            continue;
        for (int i = 0; i < pass->ghosted; i++) {
            const CurlewWall *rule = &launch->wall[pass->ghost[i].walls][face];
            for (int job = thread; job < lines * radius; job += CURLEW_THREADS) {
                float *line = shared + pass->ghost[i].sheet + job % lines * line_step;
                const int n = job / lines, below = wall - 1 - n, above = wall + n;
                if (below >= 0 && above < length)
                    line[(high ? above : below) * step] =
                        rule->sign * line[(high ? below : above) * step] + rule->offset[n];
            }
        }
        __syncthreads();
    }
}

CURLEW_DEVICE void curlew_tile_ports(const CurlewTiledPass *pass, CurlewTile tile, float *shared,
                                     CurlewBlock *block)
{
    block->stride[1] = tile.width;
    block->stride[2] = 0;
    CURLEW_UNROLL
    for (int port = 0; port < CURLEW_MAX_PORTS; port++) {
        block->in[port] = shared + pass->in[port];
        block->out[port] = shared + pass->out[port];
    }
}

#define CURLEW_CUDA_TILED(name, dimensions)                                                        \
    CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, tiled##dimensions), CurlewTiledLaunch)           \
    {                                                                                              \
        CURLEW_SHARED_FLOATS(shared);                                                              \
        const CurlewTile tile = curlew_tile(&launch, dimensions);                                  \
        curlew_tile_load(&launch, tile, shared);                                                   \
        for (int index = 0; index < launch.passes; index++) {                                      \
            const CurlewTiledPass *pass = &launch.pass[index];                                     \
            CurlewBlock block;                                                                     \
            curlew_tile_ports(pass, tile, shared, &block);                                         \
            CURLEW_OVER_TILE(&launch, tile, pass->extent)                                          \
            {                                                                                      \
                CurlewResult result;                                                               \
                result.ports = 0;                                                                  \
                const CurlewPoint p = {dimensions, launch.dt,          pass->k,                    \
                                       &block,     y * tile.width + x, &result};                   \
                name##_update(p);                                                                  \
                curlew_store(&block, p.at, &result);                                               \
            }                                                                                      \
            __syncthreads();                                                                       \
            curlew_tile_ghosts(&launch, pass, tile, shared);                                       \
        }                                                                                          \
        curlew_tile_store(&launch, tile, shared);                                                  \
    }

/* The CurlewKernel is there only so that the rest of the model file compiles. */
#define CURLEW_KERNEL(name, update)                                                                \
    CURLEW_POINT void name##_update(CurlewPoint p)                                                 \
    {                                                                                              \
        update;                                                                                    \
    }                                                                                              \
    CURLEW_CUDA_SWEEP(name, 1)                                                                     \
    CURLEW_CUDA_SWEEP(name, 2)                                                                     \
    CURLEW_CUDA_SWEEP(name, 3)                                                                     \
    CURLEW_CUDA_TILED(name, 1)                                                                     \
    CURLEW_CUDA_TILED(name, 2)                                                                     \
    CURLEW_CUDA_TILED(name, 3)                                                                     \
    static const CurlewKernel name = {#name};

#define CURLEW_KERNEL_OF_ROWS(name, rows, update) CURLEW_KERNEL(name, update)

#endif
