/* The GPU kernels common to all models: copies, ghost cells, rejecting bad input, verification
 * and exact sums. The file is C as well as CUDA, so that tests can run it without a GPU. */
#include "kernels/cuda/utility.h"

#include "kernels/grid/gate.h"

CURLEW_DEVICE unsigned span_count(const Span *span)
{
    return span->n[0] * span->n[1] * span->n[2];
}

CURLEW_DEVICE ptrdiff_t span_offset(const Span *span, unsigned i)
{
    const unsigned row = i / span->n[0];
    return i % span->n[0] + row % span->n[1] * span->stride[0] + row / span->n[1] * span->stride[1];
}

/* ---- Copies and ghosts ---- */

UTILITY_KERNEL(pack, MoveLaunch)
{
    const Span *span = &launch.job[blockIdx.y].span;
    GRID_STRIDE_LOOP (unsigned, i, span_count(span))
        launch.job[blockIdx.y].dense[i] = span->first[span_offset(span, i)];
}

UTILITY_KERNEL(unpack, MoveLaunch)
{
    const Span *span = &launch.job[blockIdx.y].span;
    GRID_STRIDE_LOOP (unsigned, i, span_count(span))
        span->first[span_offset(span, i)] = launch.job[blockIdx.y].dense[i];
}

/* An axis with no wall has the rule 1 * v + -0, so faces, edges and corners take the same path. */
UTILITY_KERNEL(ghosts, GhostLaunch)
{
    const unsigned *n = launch.job[blockIdx.y].n;
    float *array = launch.job[blockIdx.y].array;
    GRID_STRIDE_LOOP (unsigned, i, n[0] * n[1] * n[2]) {
        const unsigned place[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        int cell[3];
        ptrdiff_t from = 0, to = 0;
        CURLEW_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = launch.job[blockIdx.y].lo[axis] + (int)place[axis];
            from += cell[axis] * launch.stride[axis];
        }
        float value = array[from];
        CURLEW_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const int side = launch.job[blockIdx.y].side[axis], low = side & 1, high = side >> 1;
            const int depth = low * cell[axis] + high * (launch.cells[axis] - 1 - cell[axis]);
            value = launch.wall[axis][side].sign * value + launch.wall[axis][side].offset[depth];
            to += (cell[axis] + (high - low) * (2 * depth + 1)) * launch.stride[axis];
        }
        array[to] = value;
    }
}

CURLEW_DEVICE ptrdiff_t cell_offset(const CellLaunch *launch, int64_t i)
{
    const int64_t at = launch->first + i, row = at / launch->n[0];
    return at % launch->n[0] + row % launch->n[1] * launch->stride[0] +
           row / launch->n[1] * launch->stride[1];
}

CURLEW_DEVICE void load_cell(const PinnCell32 *cell, float word[CURLEW_WORDS])
{
    CURLEW_UNROLL
    for (int w = 0; w < CURLEW_WORDS; w++)
        word[w] = curlew_of_quad((const float *)cell + w / 4 * 4, w % 4);
}

UTILITY_KERNEL(check_out, CellLaunch)
{
    GRID_STRIDE_LOOP (int64_t, i, launch.count) {
        const ptrdiff_t at = cell_offset(&launch, i);
        float word[CURLEW_WORDS];
        load_cell(launch.from + i, word);
        CURLEW_UNROLL
        for (int w = 0; w < CURLEW_WORDS; w++)
            if (launch.array[w])
                launch.array[w][at] = word[w];
    }
}

UTILITY_KERNEL(commit, CellLaunch)
{
    GRID_STRIDE_LOOP (int64_t, i, launch.count) {
        const ptrdiff_t at = cell_offset(&launch, i);
        float word[CURLEW_WORDS];
        load_cell(launch.from + i, word);
        CURLEW_UNROLL
        for (int w = 0; w < CURLEW_WORDS; w++)
            if (launch.array[w])
                word[w] = launch.array[w][at];
        float4 *to = (float4 *)(launch.to + i);
        to[0] = make_float4(word[0], word[1], word[2], word[3]);
        to[1] = make_float4(word[4], word[5], word[6], word[7]);
    }
}

/* ---- Reductions ---- */

CURLEW_DEVICE unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

CURLEW_DEVICE unsigned magnitude_of(float value)
{
    return __float_as_uint(value) & 0x7fffffffU;
}

/* Every lane must call these two. */
CURLEW_DEVICE void keep_largest(unsigned *largest, unsigned mine)
{
    CURLEW_UNROLL
    for (int by = CURLEW_WARP / 2; by > 0; by /= 2)
        mine = larger(mine, __shfl_down_sync(CURLEW_ALL_LANES, mine, by));
    if (threadIdx.x % CURLEW_WARP == 0)
        atomicMax(largest, mine);
}

CURLEW_DEVICE void add_up(unsigned long long *total, unsigned mine)
{
    CURLEW_UNROLL
    for (int by = CURLEW_WARP / 2; by > 0; by /= 2)
        mine += __shfl_down_sync(CURLEW_ALL_LANES, mine, by);
    if (threadIdx.x % CURLEW_WARP == 0)
        atomicAdd(total, (unsigned long long)mine);
}

/* No branch depends on a value. */
UTILITY_KERNEL(gate, GateLaunch)
{
    unsigned rejected = 0, largest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const ptrdiff_t at = span_offset(&launch.span, i);
        const float value = launch.dense[i];
        const uint32_t bad = (uint32_t)gate_passes(value, launch.limit, launch.token) - 1;
        const float kept = __uint_as_float(__float_as_uint(value) & ~bad);
        launch.span.first[at] = kept;
        if (launch.status)
            launch.status[at] = __uint_as_float((__float_as_uint(launch.status[at]) & launch.keep) |
                                                (bad & CURLEW_CELL_REJECTED));
        rejected += bad & 1;
        largest = larger(largest, magnitude_of(kept));
    }
    add_up(&launch.counts->rejected, rejected);
    keep_largest(&launch.counts->magnitude[0], largest);
}

/* A shard may have more than 2^32 cells, so here a warp takes runs of a row, 16 bytes a lane. */
UTILITY_KERNEL(verify, ReduceLaunch)
{
    const Span *span = &launch.span;
    const unsigned runs = (span->n[0] + 4 * CURLEW_WARP - 1) / (4 * CURLEW_WARP);
    unsigned largest = 0, bad_values = 0;
    unsigned long long first = 0;
    for (unsigned job = blockIdx.x * CURLEW_WARPS + threadIdx.x / CURLEW_WARP;
         job < runs * span->n[1] * span->n[2]; job += gridDim.x * CURLEW_WARPS) {
        const unsigned row = job / runs,
                       x = 4 * (job % runs * CURLEW_WARP + threadIdx.x % CURLEW_WARP);
        const float *quad = span->first + row % span->n[1] * span->stride[0] +
                            row / span->n[1] * span->stride[1] + x;
        if (x >= span->n[0])
            continue;
        CURLEW_UNROLL
        for (int c = 0; c < 4; c++) {
            const unsigned bits = magnitude_of(curlew_of_quad(quad, c));
            const unsigned magnitude = x + c < span->n[0] ? bits : 0;
            const unsigned long long position = (unsigned long long)row * span->n[0] + x + c;
            largest = larger(largest, magnitude);
            if (magnitude > launch.bits && bad_values++ == 0)
                first = ~(position * MAX_FIELDS + launch.index);
        }
    }
    if (bad_values > 0)
        atomicMax(&launch.counts->first_bad, first);
    add_up(&launch.counts->bad_values, bad_values);
    keep_largest(&launch.counts->magnitude[launch.index], largest);
}

/* Each float is mapped to an unsigned key in the same order, with NaN highest, as on the CPU. */
UTILITY_KERNEL(extreme, ReduceLaunch)
{
    unsigned highest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const float value = launch.span.first[span_offset(&launch.span, i)];
        const unsigned bits = __float_as_uint(value) ^ launch.bits;
        highest =
            larger(highest, (bits ^ (-(bits >> 31) | 0x80000000U)) | -(unsigned)(value != value));
    }
    keep_largest(&launch.counts->extreme[launch.index], highest);
}

UTILITY_KERNEL(increment, ReduceLaunch)
{
    unsigned largest = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span))
        largest = larger(largest, magnitude_of(launch.span.first[span_offset(&launch.span, i)] -
                                               launch.other.first[span_offset(&launch.other, i)]));
    keep_largest(&launch.counts->magnitude[launch.index], largest);
}

CURLEW_DEVICE void deposit(unsigned long long *limb, long long low, long long high)
{
    if (low != 0)
        atomicAdd(&limb[0], (unsigned long long)low);
    if (high != 0)
        atomicAdd(&limb[1], (unsigned long long)high);
}

/* A term is an integer that straddles two limbs of an ExactSum. Neighbouring terms mostly straddle
 * the same two, so a thread keeps those in registers until it meets a term that does not. */
UTILITY_KERNEL(sum, ReduceLaunch)
{
    CURLEW_SHARED_FLOATS(shared);
    unsigned long long *limb = (unsigned long long *)shared;
    if (threadIdx.x < EXACT_SUM_LIMBS)
        limb[threadIdx.x] = 0;
    __syncthreads();
    long long low = 0, high = 0;
    unsigned held = 0, specials = 0;
    GRID_STRIDE_LOOP (unsigned, i, span_count(&launch.span)) {
        const unsigned bits = __float_as_uint(launch.span.first[span_offset(&launch.span, i)]);
        const unsigned biased = bits >> 23 & 0xff, fraction = bits & 0x7fffff;
        const unsigned place = larger(biased, 1) - 1;
        if (biased == 0xff) {
            specials |= fraction ? SPECIAL_NAN : bits >> 31 ? SPECIAL_LOW : SPECIAL_HIGH;
            continue;
        }
        const long long whole = (long long)(fraction | (biased ? 1U << 23 : 0)) << place % 32;
        if (whole != 0 && place / 32 != held) {
            deposit(limb + held, low, high);
            held = place / 32;
            low = high = 0;
        }
        low += (bits >> 31 ? -1 : 1) * (whole & 0xffffffff);
        high += (bits >> 31 ? -1 : 1) * (whole >> 32);
    }
    deposit(limb + held, low, high);
    if (specials)
        atomicOr(&launch.counts->specials[launch.index], specials);
    __syncthreads();
    if (threadIdx.x < EXACT_SUM_LIMBS && limb[threadIdx.x] != 0)
        atomicAdd(&launch.counts->limb[launch.index][threadIdx.x], limb[threadIdx.x]);
}
