/* Declares the GPU kernels common to all models (copies, ghost cells, rejecting bad input and
 * reductions) and their arguments. */
#pragma once

#include "kernels/grid/conditions.h"
#include "kernels/plan/cells.h"
#include "kernels/reduce/wide_sum.h"
#include "kernels/stencil/nudge.h"
#include "kernels/stencil/sample.h"

#include <curlew/launch2.h>

#define UTILITY_KERNEL(name, Launch) CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, kernel), Launch)

#define GRID_STRIDE_LOOP(type, i, count)                                                           \
    for (type i = (type)blockIdx.x * CURLEW_THREADS + threadIdx.x; (i) < (count);                  \
         (i) += (type)gridDim.x * CURLEW_THREADS)

enum { MAX_JOBS = 64 }; /* boxes in one launch */

/* A box of an array on the device. */
typedef struct Span {
    void *first;
    ptrdiff_t stride[2]; /* along y and z, in reals */
    unsigned n[3];
} Span;

/* Copies boxes, each of less than 2^31 cells, to or from dense arrays. */
typedef struct MoveLaunch {
    struct {
        Span span;
        void *dense;
    } job[MAX_JOBS];
} MoveLaunch;

/* Mirrors boxes of one array's cells into their ghosts. Along each axis, side 0 is no wall, and at
 * the others cell i has its image in cell twice_wall - i. */
typedef struct GhostLaunch {
    void *array;
    ptrdiff_t stride[3];
    CurlewMirror mirror[3][2];
    GhostRule rule[3][2]; /* which goes before `mirror`, and counts cells from the shard's first */
    const double *tables;
    int twice_wall[3][2];
    struct {
        int lo[3];
        unsigned n[3];
        unsigned char side[3];
    } job[MAX_JOBS];
} GhostLaunch;

/* Makes the additions of point sources. An argument has at most 4 kB. */
enum { MAX_NUDGES = 160 };
typedef struct NudgeLaunch {
    double least;
    int count;
    Nudge nudge[MAX_NUDGES];
} NudgeLaunch;

/* Takes those of `count` samples whose anchors are in a box. */
typedef struct SampleLaunch {
    const Sample *sample;
    int count, lo[3], hi[3];
    const void *array[MAX_FIELDS];
    ptrdiff_t stride[3];
    void *row;
} SampleLaunch;

/* Converts `count` cells of one bank, from position `first`, to or from the field arrays. */
typedef struct CellLaunch {
    const void *from;
    void *to;
    int values;
    struct {
        void *array;  /* NULL if there is none; it is moved back by a cell along each of `wall` */
        AxisSet wall; /* as in CellValue */
    } value[BANK_BYTES / sizeof(float)];
    AxisSet at_low_end; /* the axes along which the shard starts where the grid does */
    ptrdiff_t stride[2];
    int64_t n[2], first, count;
} CellLaunch;

/* The results of the reductions, which start from all zeros. */
typedef struct Counts {
    unsigned long long rejected, bad_values;
    unsigned long long first_bad;             /* the complement of position * MAX_FIELDS + field */
    unsigned long long magnitude[MAX_FIELDS]; /* the bits of a double */
    unsigned long long extreme[MAX_DIAGNOSTICS];              /* the key of one; see the kernel */
    unsigned specials[MAX_DIAGNOSTICS];                       /* SPECIAL_* */
    unsigned long long limb[MAX_DIAGNOSTICS][WIDE_SUM_LIMBS]; /* of an ExactSum or a WideSum */
} Counts;
enum { SPECIAL_HIGH = 1, SPECIAL_LOW = 2, SPECIAL_NAN = 4 };

/* Takes a dense array through the gate into `span`, in single precision; `status` has the same
 * strides. */
typedef struct GateLaunch {
    const float *dense;
    Span span;
    float *status, limit, token;
    uint32_t keep;
    Counts *counts;
} GateLaunch;

/* Reduces a box into entry `index` of one of the counts. */
typedef struct ReduceLaunch {
    Span span, other;    /* `other` is subtracted, for increments */
    CurlewNumber number; /* the limit, or the sign of an extreme */
    int index;
    Counts *counts;
} ReduceLaunch;
