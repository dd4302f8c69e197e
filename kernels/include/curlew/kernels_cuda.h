/* Turns a point update into kernels for NVIDIA GPUs. Include <curlew/model2.h>, not this.
 * A model file is compiled a second time, for the device alone, and each of its kernels becomes two
 * for each number of dimensions:
 *
 *   plain   One stage. A thread has one vector of a row, so that every access is 16 bytes wide. It
 *           gets the neighbours along the row by warp shuffles.
 *   tiled   Several stages. A block loads a tile and its margin into shared memory, runs each
 *           stage on a narrower margin than the last, and stores the tile.
 *
 * Each interface provides NAME_on_device, which updates the cell of a CurlewAccess. */
#ifndef CURLEW_KERNELS_CUDA_H
#define CURLEW_KERNELS_CUDA_H

#include <curlew/access_cuda.h>

CURLEW_DEVICE void curlew_clear_outputs(CurlewOutput *output, int outputs)
{
    CURLEW_DEVICE_UNROLL
    for (int port = 0; port < outputs; port++)
        output[port].cells = 0;
}

/* ---- The plain kernel ---- */

#define CURLEW_ALL_CELLS ((1U << CURLEW_VECTOR) - 1)

/* Sets where this thread's vector is. False if its whole warp has none. Lanes past the end of a row
 * stay active, since the last vector gets its neighbour from them. */
CURLEW_DEVICE bool curlew_find_vector(const CurlewPlain *plain, int dims, int place[3])
{
    const int along =
        dims > 1 ? blockIdx.x % plain->blocks : blockIdx.x * CURLEW_WARPS + threadIdx.y;
    const int wished = CURLEW_VECTOR * (along * CURLEW_WARP + threadIdx.x);
    const int last = (plain->end + CURLEW_VECTOR - 1) & -CURLEW_VECTOR;
    place[0] = wished < last ? wished : last;
    place[1] = dims > 1 ? blockIdx.x / plain->blocks * CURLEW_WARPS + threadIdx.y : 0;
    place[2] = dims > 2 ? blockIdx.y : 0;
    return place[1] < plain->rows && along * CURLEW_VECTOR * CURLEW_WARP < plain->end;
}

CURLEW_DEVICE ptrdiff_t curlew_offset(CurlewAccess access, const ptrdiff_t stride[2])
{
    return access.z * stride[1] + access.y * stride[0] + access.x;
}

/* Moves to the thread's own vector, and gets what is wanted of those beside it. The lanes at the
 * ends of a warp have no neighbour, and go to memory. */
CURLEW_DEVICE void curlew_shuffle(CurlewAccess *access, const int place[3])
{
    CurlewLane *lane = access->lane;
    access->source = CURLEW_FROM_VECTORS;
    access->x = place[0], access->y = place[1], access->z = place[2];
    access->in =
        (const CurlewReal *)access->plain->in + curlew_offset(*access, access->plain->in_stride);
    CURLEW_DEVICE_UNROLL
    for (int i = 0; i < CURLEW_VECTOR * CURLEW_LANE_PORTS; i++) {
        const int port = i / CURLEW_VECTOR, c = i % CURLEW_VECTOR, after = CURLEW_VECTOR + c;
        const CurlewReal *own = curlew_own_vector(*access, port);
        if (lane->wanted[port] >> c & 1) {
            const CurlewReal got = __shfl_up_sync(CURLEW_ALL_LANES, curlew_of_vector(own, c), 1);
            lane->beside[port][c] = threadIdx.x == 0 ? own[c - CURLEW_VECTOR] : got;
        }
        if (lane->wanted[port] >> after & 1) {
            const CurlewReal got = __shfl_down_sync(CURLEW_ALL_LANES, curlew_of_vector(own, c), 1);
            lane->beside[port][after] = threadIdx.x == CURLEW_WARP - 1 ? own[after] : got;
        }
    }
}

/* `cells` has a bit for each that is to be stored. */
CURLEW_DEVICE void curlew_store_cells(CurlewAccess access, int outputs, unsigned cells)
{
    CurlewReal *out =
        (CurlewReal *)access.plain->out + curlew_offset(access, access.plain->out_stride);
    CURLEW_DEVICE_UNROLL
    for (int port = 0; port < outputs; port++) {
        const CurlewOutput *output = &access.output[port];
        if (!output->cells)
            continue;
        CurlewReal *to =
            CURLEW_FURTHER(out, access.plain_port[port].out, (size_t)CURLEW_LINE_BYTES);
        if ((cells & output->cells) == CURLEW_ALL_CELLS) {
            curlew_store_vector(to, output->value);
            continue;
        }
        CURLEW_DEVICE_UNROLL
        for (int c = 0; c < CURLEW_VECTOR; c++)
            if ((cells & output->cells) >> c & 1)
                to[c] = output->value[c];
    }
}

/* Only the cells that are stored are held to the trace, since the others may hold anything. */
CURLEW_DEVICE void curlew_finish_vector(CurlewAccess access, int outputs)
{
    const CurlewPlain *plain = access.plain;
    const int before = plain->first - access.x, after = access.x + CURLEW_VECTOR - plain->end;
    const unsigned cells =
        CURLEW_ALL_CELLS << (before > 0 ? before : 0) & CURLEW_ALL_CELLS >> (after > 0 ? after : 0);
    unsigned marks[CURLEW_VECTOR] = {0};
    CURLEW_DEVICE_UNROLL
    for (int port = 0; port < outputs; port++) {
        CURLEW_DEVICE_UNROLL
        for (int c = 0; c < CURLEW_VECTOR; c++)
            marks[c] += access.output[port].cells >> c & 1 ? CURLEW_MARK(port) : 0;
    }
    curlew_store_cells(access, outputs, cells);
    if (!plain->stray)
        return;
    unsigned strays = access.lane->strays;
    CURLEW_DEVICE_UNROLL
    for (int c = 0; c < CURLEW_VECTOR; c++)
        strays |= (unsigned)(marks[c] != plain->outputs) << c;
    if (strays & cells)
        *plain->stray = plain->name;
}

/* The update first runs on zeros, for the two outer cells, only to note which neighbours it asks
 * for. The compiler works that out and drops the run. Every lane does so at the same place, and so
 * no shuffle can diverge, whatever branches the update takes. */
#define CURLEW_CUDA_PLAIN(name, dims, outputs)                                                     \
    CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, sweep##dims), name##_Plain)                      \
    {                                                                                              \
        int place[3];                                                                              \
        if (!curlew_find_vector(&launch.head, dims, place))                                        \
            return;                                                                                \
        CurlewLane lane = {{0}};                                                                   \
        CurlewOutput output[outputs];                                                              \
        curlew_clear_outputs(output, outputs);                                                     \
        CurlewAccess access = {CURLEW_FROM_NOWHERE, dims, &launch.head.launch, &launch.head.pass,  \
                               output};                                                            \
        access.plain = &launch.head, access.plain_port = launch.port, access.lane = &lane;         \
        name##_on_device(access);                                                                  \
        access.cell = CURLEW_VECTOR - 1;                                                           \
        name##_on_device(access);                                                                  \
        curlew_shuffle(&access, place);                                                            \
        CURLEW_DEVICE_UNROLL for (int cell = 0; cell < CURLEW_VECTOR; cell++)                      \
        {                                                                                          \
            access.cell = cell;                                                                    \
            name##_on_device(access);                                                              \
        }                                                                                          \
        curlew_finish_vector(access, outputs);                                                     \
    }

/* ---- The tiled kernel ---- */

/* Where this block's tile starts, margin included, and the size of the part that it stores. */
typedef struct CurlewTile {
    CurlewReal *shared;
    int width, reals, corner[2], size[2];
} CurlewTile;

CURLEW_DEVICE CurlewTile curlew_tile(const CurlewTiled *tiled, int dims, void *shared)
{
    CurlewTile tile = {(CurlewReal *)shared, CURLEW_TILE_WIDTH(dims),
                       CURLEW_TILE_WIDTH(dims) * tiled->rows};
    const int inner[2] = {tile.width - 2 * tiled->margin[0], tiled->rows - 2 * tiled->margin[1]};
    const int place[2] = {(int)(blockIdx.x % tiled->blocks), (int)(blockIdx.x / tiled->blocks)};
    CURLEW_DEVICE_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int first = tiled->lo[axis] + place[axis] * inner[axis];
        const int left = tiled->hi[axis] - first;
        tile.corner[axis] = first - tiled->margin[axis];
        tile.size[axis] = left < inner[axis] ? left : inner[axis];
    }
    return tile;
}

/* Loops over this thread's share of the block's own cells and `extent` more on each side. */
#define CURLEW_OVER_TILE(tiled, tile, extent)                                                      \
    for (int y = (tiled)->margin[1] - ((tiled)->margin[1] ? (extent) : 0) + threadIdx.y;           \
         y < (tiled)->margin[1] + (tile).size[1] + ((tiled)->margin[1] ? (extent) : 0);            \
         y += blockDim.y)                                                                          \
        for (int x = (tiled)->margin[0] - (extent) + threadIdx.x;                                  \
             x < (tiled)->margin[0] + (tile).size[0] + (extent); x += blockDim.x)

CURLEW_DEVICE CurlewReal *curlew_in_sheet(CurlewTile tile, int sheet, int x, int y)
{
    return tile.shared + (sheet * tile.reals + y * tile.width + x);
}

CURLEW_DEVICE CurlewReal *curlew_in_array(const CurlewTiled *tiled, CurlewTile tile, void *array,
                                          int x, int y)
{
    return (CurlewReal *)array + (blockIdx.y * tiled->stride[1] +
                                  (tile.corner[1] + y) * tiled->stride[0] + tile.corner[0] + x);
}

/* The copies are asynchronous, so that the whole tile is in flight at once. */
CURLEW_DEVICE void curlew_tile_load(const CurlewTiled *tiled, CurlewTile tile)
{
    for (int i = 0; i < tiled->loads; i++)
        CURLEW_OVER_TILE(tiled, tile, tiled->margin[0])
        {
            __pipeline_memcpy_async(curlew_in_sheet(tile, tiled->loaded_sheet[i], x, y),
                                    curlew_in_array(tiled, tile, tiled->load[i], x, y),
                                    sizeof(CurlewReal));
        }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

CURLEW_DEVICE void curlew_tile_store(const CurlewTiled *tiled, CurlewTile tile)
{
    for (int i = 0; i < tiled->stores; i++)
        CURLEW_OVER_TILE(tiled, tile, 0)
        {
            *curlew_in_array(tiled, tile, tiled->store[i], x, y) =
                *curlew_in_sheet(tile, tiled->stored_sheet[i], x, y);
        }
}

/* Mirrors the outputs of a pass at the walls that cross the tile: along x, and then along y, which
 * gives the corners. */
CURLEW_DEVICE void curlew_tile_ghosts(const CurlewTiled *tiled, const CurlewTilePass *pass,
                                      CurlewTile tile)
{
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, radius = tiled->radius;
    CURLEW_DEVICE_UNROLL
    for (int face = 0; face < 4; face++) {
        const int axis = face / 2, high = face % 2;
        const int length = axis ? tiled->rows : tile.width, lines = axis ? tile.width : tiled->rows;
        const int step = axis ? tile.width : 1, line_step = axis ? 1 : tile.width;
        const int wall = (high ? tiled->cells[axis] : 0) - tile.corner[axis];
        if (!(tiled->walls >> face & 1) || wall <= 0 || wall >= length)
            continue;
        for (int i = 0; i < pass->ghosted; i++) {
            const CurlewMirror *mirror = &tiled->mirror[pass->ghost[i].mirrors][face];
            for (int job = thread; job < lines * radius; job += CURLEW_THREADS) {
                CurlewReal *line =
                    curlew_in_sheet(tile, pass->ghost[i].sheet, job % lines * line_step, 0);
                const int n = job / lines, below = wall - 1 - n, above = wall + n;
                if (below >= 0 && above < length)
                    line[(high ? above : below) * step] =
                        curlew_mirrored(mirror, 2 * n + 1, line[(high ? below : above) * step]);
            }
        }
        __syncthreads();
    }
}

CURLEW_DEVICE void curlew_tile_visit(CurlewAccess *access, CurlewTile tile, int x, int y)
{
    access->in = curlew_in_sheet(tile, 0, x, y);
    access->x = tile.corner[0] + x;
    access->y = tile.corner[1] + y;
    access->z = blockIdx.y;
}

CURLEW_DEVICE void curlew_tile_put(CurlewAccess access, int outputs)
{
    CURLEW_DEVICE_UNROLL
    for (int port = 0; port < outputs; port++)
        if (access.output[port].cells) {
            const int sheet =
                access.tiled_port[port].sheets[access.pass_number] / CURLEW_TILED_SHEETS;
            *CURLEW_FURTHER(access.in, sheet, access.sheet_bytes) = access.output[port].value[0];
        }
}

/* It does not check itself against a trace, so the host gives it only kernels that need not. */
#define CURLEW_CUDA_TILED(name, dims, outputs, steps)                                              \
    CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, tiled##dims), name##_Tiled)                      \
    {                                                                                              \
        CURLEW_SHARED_FLOATS(shared);                                                              \
        if (steps) {                                                                               \
            const CurlewTiled *tiled = &launch.head;                                               \
            const CurlewTile tile = curlew_tile(tiled, dims, shared);                              \
            curlew_tile_load(tiled, tile);                                                         \
            for (int number = 0; number < tiled->passes; number++) {                               \
                const CurlewTilePass *pass = &tiled->pass[number];                                 \
                CURLEW_OVER_TILE(tiled, tile, pass->extent)                                        \
                {                                                                                  \
                    CurlewOutput output[outputs];                                                  \
                    curlew_clear_outputs(output, outputs);                                         \
                    CurlewAccess access = {CURLEW_FROM_SHEETS, dims, &tiled->launch, &pass->pass,  \
                                           output};                                                \
                    access.tiled_port = launch.port;                                               \
                    access.pass_number = number,                                                   \
                    access.sheet_bytes = tile.reals * sizeof(CurlewReal);                          \
                    curlew_tile_visit(&access, tile, x, y);                                        \
                    name##_on_device(access);                                                      \
                    curlew_tile_put(access, outputs);                                              \
                }                                                                                  \
                __syncthreads();                                                                   \
                curlew_tile_ghosts(tiled, pass, tile);                                             \
            }                                                                                      \
            curlew_tile_store(tiled, tile);                                                        \
        }                                                                                          \
    }

/* ---- All the kernels of one update. `steps` is false if it can be no stage of a step. ---- */

#define CURLEW_CUDA_KERNELS(name, ports, outputs, steps)                                           \
    typedef CURLEW_ARGUMENT(CurlewPlain, CurlewPlainPort, ports) name##_Plain;                     \
    typedef CURLEW_ARGUMENT(CurlewTiled, CurlewTiledPort, ports) name##_Tiled;                     \
    CURLEW_CUDA_DIMS(name, outputs, steps)

#define CURLEW_CUDA_IN(name, dims, outputs, steps)                                                 \
    CURLEW_CUDA_PLAIN(name, dims, outputs)                                                         \
    CURLEW_CUDA_TILED(name, dims, outputs, steps)

#ifdef CURLEW_DIMS
#define CURLEW_CUDA_DIMS(name, outputs, steps) CURLEW_CUDA_IN(name, CURLEW_DIMS, outputs, steps)
#else
#define CURLEW_CUDA_DIMS(name, outputs, steps)                                                     \
    CURLEW_CUDA_IN(name, 1, outputs, steps)                                                        \
    CURLEW_CUDA_IN(name, 2, outputs, steps)                                                        \
    CURLEW_CUDA_IN(name, 3, outputs, steps)
#endif

#endif
