/* The GPU kernels common to all models: copies, ghost cells, rejecting bad input, verification
 * and exact sums. The file is built in both precisions. It is C as well as CUDA, so that tests can
 * run it without a GPU. */
#include "kernels/cuda/utility.h"

#include "kernels/grid/gate.h"

#include <curlew/access_cuda.h>

typedef CurlewReal Real;
#ifdef CURLEW_SINGLE
typedef unsigned Bits;
#define BITS_OF(value) __float_as_uint(value)
#define REAL_OF(bits) __uint_as_float(bits)
enum { FRACTION_BITS = 23, SPECIAL_EXPONENT = 0xff };
#else
typedef unsigned long long Bits;
#define BITS_OF(value) ((Bits)__double_as_longlong(value))
#define REAL_OF(bits) __longlong_as_double((long long)(bits))
enum { FRACTION_BITS = 52, SPECIAL_EXPONENT = 0x7ff };
#endif

CURLEW_DEVICE unsigned span_count(const Span *span)
{
    return span->n[0] * span->n[1] * span->n[2];
}

CURLEW_DEVICE ptrdiff_t span_offset(const Span *span, unsigned i)
{
    const unsigned row = i / span->n[0];
    return i % span->n[0] + row % span->n[1] * span->stride[0] + row / span->n[1] * span->stride[1];
}

CURLEW_DEVICE Real *span_at(const Span *span, unsigned i)
{
    return (Real *)span->first + span_offset(span, i);
}

/* ---- Sources and receivers ---- */

UTILITY_KERNEL(nudges, NudgeLaunch)
{
    GRID_STRIDE_LOOP (int, i, launch.count)
        nudge_apply(launch.nudge[i], sizeof(Real) == sizeof(double), launch.least);
}

UTILITY_KERNEL(samples, SampleLaunch)
{
    GRID_STRIDE_LOOP (int, i, launch.count) {
        const Sample *sample = &launch.sample[i];
        bool inside = true;
        for (int axis = 0; axis < 3; axis++)
            inside = inside && sample->anchor[axis] >= launch.lo[axis] &&
                     sample->anchor[axis] < launch.hi[axis];
        if (inside)
            sample_take(sample, launch.array[sample->field], launch.stride,
                        sizeof(Real) == sizeof(double), launch.row);
    }
}

/* ---- Copies and ghosts ---- */

UTILITY_KERNEL(pack, MoveLaunch)
{
    const Span *span = &launch.job[blockIdx.y].span;
    GRID_STRIDE_LOOP (unsigned, i, span_count(span))
        ((Real *)launch.job[blockIdx.y].dense)[i] = *span_at(span, i);
}

UTILITY_KERNEL(unpack, MoveLaunch)
{
    const Span *span = &launch.job[blockIdx.y].span;
    GRID_STRIDE_LOOP (unsigned, i, span_count(span))
        *span_at(span, i) = ((const Real *)launch.job[blockIdx.y].dense)[i];
}

/* Faces, edges and corners are filled at once, each from a cell. A value on a Dirichlet wall may be
 * read while it is being set, but its rule then ignores what was read. */
UTILITY_KERNEL(ghosts, GhostLaunch)
{
    const unsigned *n = launch.job[blockIdx.y].n;
    Real *array = (Real *)launch.array;
    GRID_STRIDE_LOOP (unsigned, i, n[0] * n[1] * n[2]) {
        const unsigned place[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        int64_t cell[3];
        ptrdiff_t at = 0;
        CURLEW_DEVICE_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = launch.job[blockIdx.y].lo[axis] + (int)place[axis];
            at += cell[axis] * launch.stride[axis];
        }
        Real value = array[at];
        CURLEW_DEVICE_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const int side = launch.job[blockIdx.y].side[axis];
            if (side == 0)
                continue;
            const int jump = launch.twice_wall[axis][side - 1] - 2 * (int)cell[axis];
            const CurlewMirror *mirror = &launch.mirror[axis][side - 1];
            const GhostRule *rule = &launch.rule[axis][side - 1];
            if (rule->kind == RULE_NONE)
                value = curlew_mirrored(mirror, jump, value);
            else
                value = (Real)ghost_by_rule(rule, launch.tables, wall_entry(&rule->value, cell),
                                            wall_entry(&rule->h, cell),
                                            fabs((double)jump) * mirror->spacing, value);
            cell[axis] += jump;
            at += jump * launch.stride[axis];
        }
        array[at] = value;
    }
}

/* Where a cell's value is in its field array, or NULL if the cell alone holds it. */
CURLEW_DEVICE Real *working_value(const CellLaunch *launch, int64_t i, int value)
{
    const int64_t at = launch->first + i, row = at / launch->n[0];
    const int64_t x = at % launch->n[0], y = row % launch->n[1], z = row / launch->n[1];
    const AxisSet walls = launch->at_low_end & ((x == 0) | (y == 0) << 1 | (z == 0) << 2);
    Real *array = (Real *)launch->value[value].array;
    return array && !(launch->value[value].wall & ~walls)
               ? array + x + y * launch->stride[0] + z * launch->stride[1]
               : NULL;
}

UTILITY_KERNEL(check_out, CellLaunch)
{
    GRID_STRIDE_LOOP (int64_t, i, launch.count)
        for (int value = 0; value < launch.values; value++) {
            Real *working = working_value(&launch, i, value);
            if (working)
                *working = ((const Real *)launch.from)[i * launch.values + value];
        }
}

UTILITY_KERNEL(commit, CellLaunch)
{
    GRID_STRIDE_LOOP (int64_t, i, launch.count)
        for (int value = 0; value < launch.values; value++) {
            const Real *working = working_value(&launch, i, value);
            const int64_t at = i * launch.values + value;
            ((Real *)launch.to)[at] = working ? *working : ((const Real *)launch.from)[at];
        }
}

/* ---- Reductions ---- */

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* As integers, magnitudes are in order, with NaN on top. */
CURLEW_DEVICE Bits magnitude_of(Real value)
{
    return BITS_OF(value) & ~(Bits)0 >> 1;
}

/* Every lane must call these three. */
CURLEW_DEVICE void keep_largest(unsigned long long *largest, unsigned long long mine)
{
    CURLEW_DEVICE_UNROLL
    for (int by = CURLEW_WARP / 2; by > 0; by /= 2) {
        const unsigned long long other = __shfl_down_sync(CURLEW_ALL_LANES, mine, by);
        mine = LARGER(mine, other);
    }
    if (threadIdx.x % CURLEW_WARP == 0)
        atomicMax(largest, mine);
}

CURLEW_DEVICE void keep_magnitude(Counts *counts, int index, Bits mine)
{
    keep_largest(&counts->magnitude[index], __double_as_longlong((double)REAL_OF(mine)));
}

CURLEW_DEVICE void add_up(unsigned long long *total, unsigned mine)
{
    CURLEW_DEVICE_UNROLL
    for (int by = CURLEW_WARP / 2; by > 0; by /= 2)
        mine += __shfl_down_sync(CURLEW_ALL_LANES, mine, by);
    if (threadIdx.x % CURLEW_WARP == 0)
        atomicAdd(total, (unsigned long long)mine);
}

#ifdef CURLEW_SINGLE
/* No branch depends on a value. */
UTILITY_KERNEL(gate, GateLaunch)
{
    unsigned rejected = 0, largest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const ptrdiff_t at = span_offset(&launch.span, i);
        const float value = launch.dense[i];
        const uint32_t bad = (uint32_t)gate_passes(value, launch.limit, launch.token) - 1;
        const float kept = __uint_as_float(__float_as_uint(value) & ~bad);
        ((float *)launch.span.first)[at] = kept;
        if (launch.status)
            launch.status[at] = __uint_as_float((__float_as_uint(launch.status[at]) & launch.keep) |
                                                (bad & CURLEW_CELL_REJECTED));
        rejected += bad & 1;
        largest = LARGER(largest, magnitude_of(kept));
    }
    add_up(&launch.counts->rejected, rejected);
    keep_magnitude(launch.counts, 0, largest);
}
#endif

/* A shard may have more than 2^32 cells, so here a warp takes runs of a row, a vector a lane. */
UTILITY_KERNEL(verify, ReduceLaunch)
{
    const Span *span = &launch.span;
    const unsigned runs = (span->n[0] - 1) / (CURLEW_VECTOR * CURLEW_WARP) + 1;
    const Bits limit = BITS_OF(launch.number.CURLEW_PRECISION);
    Bits largest = 0;
    unsigned bad_values = 0;
    unsigned long long first = 0;
    for (unsigned job = blockIdx.x * CURLEW_WARPS + threadIdx.x / CURLEW_WARP;
         job < runs * span->n[1] * span->n[2]; job += gridDim.x * CURLEW_WARPS) {
        const unsigned row = job / runs;
        const unsigned x = CURLEW_VECTOR * (job % runs * CURLEW_WARP + threadIdx.x % CURLEW_WARP);
        const Real *vector = (const Real *)span->first + row % span->n[1] * span->stride[0] +
                             row / span->n[1] * span->stride[1] + x;
        if (x >= span->n[0])
            continue;
        CURLEW_DEVICE_UNROLL
        for (int c = 0; c < CURLEW_VECTOR; c++) {
            const Bits bits = magnitude_of(curlew_of_vector(vector, c));
            const Bits magnitude = x + c < span->n[0] ? bits : 0;
            const unsigned long long position = (unsigned long long)row * span->n[0] + x + c;
            largest = LARGER(largest, magnitude);
            if (magnitude > limit && bad_values++ == 0)
                first = ~(position * MAX_FIELDS + launch.index);
        }
    }
    if (bad_values > 0)
        atomicMax(&launch.counts->first_bad, first);
    add_up(&launch.counts->bad_values, bad_values);
    keep_magnitude(launch.counts, launch.index, largest);
}

/* A double's key is its bits, with the sign flipped if it is positive and all flipped if negative.
 * Keys are in the order of the values, with NaN made highest, as on the CPU. */
UTILITY_KERNEL(extreme, ReduceLaunch)
{
    unsigned long long highest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const double value = launch.number.CURLEW_PRECISION * *span_at(&launch.span, i);
        const unsigned long long bits = __double_as_longlong(value);
        const unsigned long long key = value != value ? ~0ULL
                                       : bits >> 63   ? ~bits
                                                      : bits | 1ULL << 63;
        highest = LARGER(highest, key);
    }
    keep_largest(&launch.counts->extreme[launch.index], highest);
}

UTILITY_KERNEL(increment, ReduceLaunch)
{
    Bits largest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const Bits magnitude = magnitude_of(*span_at(&launch.span, i) - *span_at(&launch.other, i));
        largest = LARGER(largest, magnitude);
    }
    keep_magnitude(launch.counts, launch.index, largest);
}

/* Adds each part to its limb, and leaves it 0. */
CURLEW_DEVICE void deposit(unsigned long long *limb, long long part[3])
{
    CURLEW_DEVICE_UNROLL
    for (int n = 0; n < 3; n++) {
        if (part[n] != 0)
            atomicAdd(&limb[n], (unsigned long long)part[n]);
        part[n] = 0;
    }
}

/* A term is an integer that straddles up to three limbs of an exact sum. Neighbouring terms mostly
 * straddle the same, so a thread keeps those in registers until it meets a term that does not. A
 * block carries once, so that the limbs of the whole shard cannot overflow. */
UTILITY_KERNEL(sum, ReduceLaunch)
{
    CURLEW_SHARED_FLOATS(shared);
    unsigned long long *limb = (unsigned long long *)shared;
    if (threadIdx.x < WIDE_SUM_LIMBS)
        limb[threadIdx.x] = 0;
    __syncthreads();
    const Bits hidden = (Bits)1 << FRACTION_BITS;
    long long part[3] = {0, 0, 0};
    unsigned held = 0, specials = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const Bits bits = BITS_OF(*span_at(&launch.span, i)), fraction = bits & (hidden - 1);
        const unsigned biased = bits >> FRACTION_BITS & SPECIAL_EXPONENT;
        const unsigned place = LARGER(biased, 1) - 1;
        const bool negative = bits >> (8 * sizeof bits - 1);
        if (biased == SPECIAL_EXPONENT) {
            specials |= fraction ? SPECIAL_NAN : negative ? SPECIAL_LOW : SPECIAL_HIGH;
            continue;
        }
        const long long digits = (long long)(fraction | (biased ? hidden : 0));
        if (digits != 0 && place / 32 != held) {
            deposit(limb + held, part);
            held = place / 32;
        }
        const long long upper = digits >> (32 - place % 32), sign = negative ? -1 : 1;
        part[0] += sign * ((unsigned)digits << place % 32);
        part[1] += sign * (upper & 0xffffffff);
        part[2] += sign * (upper >> 32);
    }
    deposit(limb + held, part);
    if (specials)
        atomicOr(&launch.counts->specials[launch.index], specials);
    __syncthreads();
    if (threadIdx.x < WIDE_SUM_LIMBS) {
        const long long total = (long long)limb[threadIdx.x];
        part[0] = total & 0xffffffff, part[1] = total >> 32;
        deposit(&launch.counts->limb[launch.index][threadIdx.x], part);
    }
}
