/* How a point update of either interface reads and writes on a GPU. Include <curlew/model2.h>, not
 * this. All of it is C as well as CUDA, so that tests can run it without a GPU. */
#ifndef CURLEW_ACCESS_CUDA_H
#define CURLEW_ACCESS_CUDA_H

#include <curlew/launch2.h>

/* A vector is 16 bytes of a row: four floats or two doubles. Interface 1 is in single precision. */
#if defined(CURLEW_SINGLE) || defined(CURLEW_SWEEP_H)
typedef float CurlewReal;
typedef float4 CurlewVector;
#define CURLEW_PRECISION narrow
#define CURLEW_DEVICE_TINY CURLEW_TINY_SINGLE
#define CURLEW_STORE_VECTOR(address, value)                                                        \
    asm volatile("st.global.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address), "f"((value)[0]),       \
                 "f"((value)[1]), "f"((value)[2]), "f"((value)[3])                                 \
                 : "memory")
#define CURLEW_PART_OF(all, n)                                                                     \
    ((n) == 0 ? (all).x : (n) == 1 ? (all).y : (n) == 2 ? (all).z : (all).w)
#define CURLEW_KEEP_WHOLE(all) asm("" : "+f"(all.x), "+f"(all.y), "+f"(all.z), "+f"(all.w))
#else
typedef double CurlewReal;
typedef double2 CurlewVector;
#define CURLEW_PRECISION wide
#define CURLEW_DEVICE_TINY CURLEW_TINY_DOUBLE
#define CURLEW_STORE_VECTOR(address, value)                                                        \
    asm volatile("st.global.v2.f64 [%0], {%1, %2};" ::"l"(address), "d"((value)[0]),               \
                 "d"((value)[1])                                                                   \
                 : "memory")
#define CURLEW_PART_OF(all, n) ((n) == 0 ? (all).x : (all).y)
#define CURLEW_KEEP_WHOLE(all) asm("" : "+d"(all.x), "+d"(all.y))
#endif
#define CURLEW_VECTOR ((int)(CURLEW_VECTOR_BYTES / sizeof(CurlewReal)))

/* What a thread knows of the vectors on either side of its own, for the first ports, which are
 * those of the fields. Other neighbours come through the cache. */
enum { CURLEW_LANE_PORTS = 4 };
typedef struct CurlewLane {
    unsigned wanted[CURLEW_LANE_PORTS]; /* a bit for each of `beside` */
    CurlewReal beside[CURLEW_LANE_PORTS][2 * CURLEW_VECTOR];
    unsigned strays; /* a bit for each cell that has read what the trace did not */
} CurlewLane;

/* What has been put in one port, until the kernel stores it. */
typedef struct CurlewOutput {
    unsigned cells; /* a bit for each of `value` */
    CurlewReal value[CURLEW_VECTOR];
} CurlewOutput;

typedef enum CurlewSource {
    CURLEW_FROM_SHEETS,
    CURLEW_FROM_VECTORS,
    CURLEW_FROM_NOWHERE /* reads give 0, and only note what the lane wants */
} CurlewSource;

/* One thread's cell. It is passed by value, so that the compiler keeps none of it in memory. */
typedef struct CurlewAccess {
    CurlewSource source;
    int dims;
    const CurlewLaunch *launch;
    const CurlewPass *pass;
    CurlewOutput *output; /* by port */
    int x, y, z, cell;    /* it is `cell` places along the row from (x, y, z) */
    const CurlewReal *in; /* at (x, y, z), in the first array or sheet */
    /* For the plain kernel. */
    const CurlewPlain *plain;
    const CurlewPlainPort *plain_port;
    CurlewLane *lane;
    /* For the tiled one. */
    const CurlewTiledPort *tiled_port;
    int pass_number, sheet_bytes;
} CurlewAccess;

/* The whole vector is loaded at once, and the compiler shares that load among its readers, even
 * across a branch or a division. Without a use for every part, nvcc would split it. */
CURLEW_POINT CurlewReal curlew_of_vector(const CurlewReal *vector, int cell)
{
    CurlewVector all = *(const CurlewVector *)vector;
#ifdef __CUDA_ARCH__
    CURLEW_KEEP_WHOLE(all);
#endif
    return CURLEW_PART_OF(all, cell);
}

CURLEW_POINT void curlew_store_vector(CurlewReal *to, const CurlewReal *value)
{
#ifdef __CUDA_ARCH__
    CURLEW_STORE_VECTOR(__cvta_generic_to_global(to), value);
#else
    CurlewVector all;
    __builtin_memcpy(&all, value, sizeof all);
    *(CurlewVector *)to = all;
#endif
}

/* The same cell, `count` lines or sheets of `bytes` each further on. */
#define CURLEW_FURTHER(cell, count, bytes) ((CurlewReal *)((char *)(cell) + (count) * (bytes)))

CURLEW_POINT const CurlewReal *curlew_own_vector(CurlewAccess access, int port)
{
    return CURLEW_FURTHER(access.in, access.plain_port[port].in, (size_t)CURLEW_LINE_BYTES);
}

CURLEW_POINT int curlew_farther(int reach, int by)
{
    return by > reach ? by : -by > reach ? -by : reach;
}

CURLEW_POINT CurlewReal curlew_access_read(CurlewAccess access, int port, int dx, int dy, int dz)
{
    if (access.source == CURLEW_FROM_SHEETS) {
        const int sheet = access.tiled_port[port].sheets[access.pass_number] % CURLEW_TILED_SHEETS;
        return CURLEW_FURTHER(access.in, sheet,
                              access.sheet_bytes)[dx + dy * CURLEW_TILE_WIDTH(access.dims)];
    }
    const int x = access.cell + dx, side = x < 0 ? x + CURLEW_VECTOR : x;
    const bool own = x >= 0 && x < CURLEW_VECTOR;
    const bool beside = !own && dy == 0 && dz == 0 && x >= -CURLEW_VECTOR &&
                        x < 2 * CURLEW_VECTOR && port < CURLEW_LANE_PORTS;
    if (access.source == CURLEW_FROM_NOWHERE) {
        if (beside)
            access.lane->wanted[port] |= 1U << side;
        return 0;
    }
    const int reach = curlew_farther(curlew_farther(curlew_farther(0, dx), dy), dz);
    access.lane->strays |= (unsigned)(reach >= access.plain_port[port].reach) << access.cell;
    if (beside && access.lane->wanted[port] >> side & 1)
        return access.lane->beside[port][side];
    const ptrdiff_t *stride = access.plain->in_stride;
    const CurlewReal *row = curlew_own_vector(access, port) + dy * stride[0] + dz * stride[1];
    return own ? curlew_of_vector(row, x) : row[x];
}

CURLEW_POINT void curlew_access_write(CurlewAccess access, int port, CurlewReal value)
{
    if (access.source == CURLEW_FROM_NOWHERE)
        return;
#ifdef CURLEW_SWEEP_H
    const bool flushes = access.pass->flushed >> port & 1;
#else
    const bool flushes = access.pass->flushed;
#endif
    const CurlewReal least = flushes ? CURLEW_DEVICE_TINY : 0;
    access.output[port].value[access.cell] = (CurlewReal)fabs(value) < least ? 0 : value;
    access.output[port].cells |= 1U << access.cell;
}

/* The ghost that lies `jump` places from a cell with this value, as on the CPU. */
CURLEW_POINT CurlewReal curlew_mirrored(const CurlewMirror *mirror, int jump, CurlewReal value)
{
    if (!mirror->dirichlet)
        return value + (CurlewReal)(mirror->value * (curlew_farther(0, jump) * mirror->spacing));
    return jump == 0 ? (CurlewReal)mirror->value : (CurlewReal)(2 * mirror->value) - value;
}

#endif
