/* Declares the GPU kernels common to all models (copies, ghost cells, rejecting bad input and
 * reductions) and their arguments. */
#pragma once

#include "kernels/reduce/exact_sum.h"

#include <curlew/launch.h>
#include <curlew/model.h>

#define UTILITY_KERNEL(name, Launch) CURLEW_ENTRY(CURLEW_SYMBOL(CURLEW_UNIT, name, kernel), Launch)

#define GRID_STRIDE_LOOP(type, i, count)                                                           \
    for (type i = (type)blockIdx.x * CURLEW_THREADS + threadIdx.x; (i) < (count);                  \
         (i) += (type)gridDim.x * CURLEW_THREADS)

enum { MAX_JOBS = 64 }; /* boxes in one launch */

/* A box of an array on the device. */
typedef struct Span {
    float *first;
    ptrdiff_t stride[2]; /* along y and z */
    unsigned n[3];
} Span;

/* Copies boxes, each of less than 2^31 cells, to or from dense arrays. */
typedef struct MoveLaunch {
    struct {
        Span span;
        float *dense;
    } job[MAX_JOBS];
} MoveLaunch;

/* Mirrors boxes of cells into their ghosts. Along each axis, side 0 is no wall. */
typedef struct GhostLaunch {
    ptrdiff_t stride[3];
    CurlewWall wall[3][3];
    struct {
        float *array;
        int lo[3];
        unsigned n[3];
        unsigned char side[3];
    } job[MAX_JOBS];
    int cells[3];
} GhostLaunch;

/* Converts `count` cells, from position `first` of the shard, to or from the field arrays. */
typedef struct CellLaunch {
    const PinnCell32 *from;
    PinnCell32 *to;
    float *array[CURLEW_WORDS]; /* NULL for a word that has none */
    ptrdiff_t stride[2];
    int64_t n[2], first, count;
} CellLaunch;

/* The results of the reductions, which start from all zeros. */
typedef struct Counts {
    unsigned long long rejected, bad_values;
    unsigned long long first_bad; /* the complement of position * MAX_FIELDS + field */
    unsigned long long limb[MAX_DIAGNOSTICS][EXACT_SUM_LIMBS];
    unsigned specials[MAX_DIAGNOSTICS]; /* SPECIAL_* */
    unsigned extreme[MAX_DIAGNOSTICS];
    unsigned magnitude[MAX_FIELDS];
} Counts;
enum { SPECIAL_HIGH = 1, SPECIAL_LOW = 2, SPECIAL_NAN = 4 };

/* Takes a dense array through the gate into `span`; `status` has the same strides. */
typedef struct GateLaunch {
    const float *dense;
    Span span;
    float *status, limit, token;
    uint32_t keep;
    Counts *counts;
} GateLaunch;

/* Reduces a box into entry `index` of one of the counts. */
typedef struct ReduceLaunch {
    Span span, other; /* `other` is subtracted, for increments */
    uint32_t bits;    /* the limit, or the flip of an extreme's sign */
    int index;
    Counts *counts;
} ReduceLaunch;
