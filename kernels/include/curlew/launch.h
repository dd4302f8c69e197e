/* Structures that release 0.1 declared for GPU kernels, kept so that code which names them still
 * compiles. The kernels take those of launch2.h. */
#ifndef CURLEW_LAUNCH_H
#define CURLEW_LAUNCH_H

#include <curlew/launch2.h>
#include <curlew/sweep.h>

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
