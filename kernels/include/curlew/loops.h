/* Turns a point update into loops for CPUs, one for each instruction set and number of dimensions.
 * Include <curlew/model2.h>, not this.
 *
 * Curlew compiles a model for the deck and the processor at hand by defining CURLEW_DIMS,
 * CURLEW_FLUSHES, CURLEW_STRETCHED and CURLEW_ISA, the number of a CurlewIsa. Without them, the
 * object serves any. */
#ifndef CURLEW_LOOPS_H
#define CURLEW_LOOPS_H

#include <curlew/point.h>

#ifdef CURLEW_DIMS
#define CURLEW_BUILDS(dims) ((dims) == CURLEW_DIMS)
#else
#define CURLEW_BUILDS(dims) 1
#endif
#if defined(CURLEW_ISA) && CURLEW_DIMS > 0
#define CURLEW_ONE_LOOP
#endif
#ifndef CURLEW_FLUSHES
#define CURLEW_FLUSHES block->flushes
#endif
#ifndef CURLEW_STRETCHED
#define CURLEW_STRETCHED block->stretched
#endif

enum { CURLEW_LINE = 64 / sizeof(real) };

/* All that the cells of a block have in common. */
CURLEW_POINT CurlewPoint curlew_point(const CurlewBlock2 *block, const void *constants, int dims,
                                      int fields, CurlewForm form)
{
    return (CurlewPoint){dims,
                         block->flushes,
                         (real)block->dt,
                         (real)block->time,
                         (const real *)constants + CURLEW_AT_K,
                         fields,
                         form,
                         {(real)block->weight[0], (real)block->weight[1]},
                         {(real)block->leap[0], (real)block->leap[1], (real)block->leap[2]},
                         block,
                         .stretched = CURLEW_TAKES_STRETCH && CURLEW_STRETCHED};
}

/* Stores what a cell has put, and tells whether it strayed from the trace. If all cells use the
 * same ports, the compiler leaves nothing of this but those stores. */
CURLEW_POINT int curlew_store(CurlewPoint p, int outputs, bool flushes)
{
    CURLEW_UNROLL_UP_TO(512)
    for (int port = 0; port < outputs; port++)
        if (p.put[port])
            ((real *)p.block->out[port])[p.at] =
                flushes ? curlew_flush(p.value[port], CURLEW_TINY) : p.value[port];
    return __builtin_constant_p(p.use->inputs + p.use->outputs)
               ? 0
               : p.use->stray | (p.use->outputs != p.block->outputs);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): attributes and pragmas cannot take them */

/* Updates cell x of `rows` layers. Nothing is stored until all have been computed, so they share
 * the loads and the arithmetic that they can. */
#define CURLEW_CELLS(name, dims, rows, x, flush, fence)                                            \
    {                                                                                              \
        real value[rows][name##_outputs];                                                          \
        bool put[rows][name##_outputs] = {{0}};                                                    \
        CurlewUse use[rows] = {{0}};                                                               \
        CurlewPoint p = common;                                                                    \
        p.flushes = flush && !name##_measures;                                                     \
        CURLEW_UNROLL for (int r = 0; r < (rows); r++)                                             \
        {                                                                                          \
            p.at = row + r * apart + (x), p.index[0] = (int)(x), p.index[1] = (int)y;              \
            p.index[(dims) > 1 ? (dims)-1 : 1] = (int)layer + r;                                   \
            p.value = value[r], p.put = put[r], p.use = &use[r];                                   \
            name##_update(p);                                                                      \
        }                                                                                          \
        CURLEW_UNROLL for (int r = 0; r < (rows); r++)                                             \
        {                                                                                          \
            p.at = row + r * apart + (x);                                                          \
            p.value = value[r], p.put = put[r], p.use = &use[r];                                   \
            stray |= curlew_store(p, name##_outputs, flush && !name##_measures);                   \
        }                                                                                          \
        fence;                                                                                     \
    }

/* Updates the layers from `layer` on, `rows` at a time for as long as that many are left. A layer
 * is a row in 2-D and a sheet in 3-D, so that each stream of addresses runs on unbroken.
 *
 * A wide stencil in 3-D goes a cache line at a time. The compiler then addresses all neighbours
 * from a few registers, where in one long vector loop it keeps a pointer for each. */
#define CURLEW_ROWS(name, dims, rows, flush, hint, fence)                                          \
    for (; layer + (rows) <= layers; layer += (rows))                                              \
        for (ptrdiff_t y = 0; y < ((dims) > 2 ? block->n[1] : 1); y++) {                           \
            const ptrdiff_t row = layer * apart + y * block->stride[1];                            \
            ptrdiff_t x = 0;                                                                       \
            for (; name##_wide && (dims) > 2 && x + CURLEW_LINE <= length; x += CURLEW_LINE) {     \
                __builtin_prefetch((const real *)block->ahead + row + x);                          \
                hint CURLEW_PRAGMA(GCC unroll 1) for (int i = 0; i < CURLEW_LINE; i++)             \
                    CURLEW_CELLS(name, dims, rows, x + i, flush, fence)                            \
            }                                                                                      \
            hint for (int i = (int)x; i < length; i++)                                             \
                CURLEW_CELLS(name, dims, rows, i, flush, fence)                                    \
        }

#define CURLEW_LAYERS(name, dims, rows, flush, hint, fence)                                        \
    {                                                                                              \
        if ((dims) > 1 && (rows) > 1)                                                              \
            CURLEW_ROWS(name, dims, rows, flush, hint, fence)                                      \
        CURLEW_ROWS(name, dims, 1, flush, hint, fence)                                             \
    }

/* An even grid gets loops of its own, which know nothing of stretching. */
#ifdef CURLEW_STRETCHES
#define CURLEW_DECLARED curlew_fields
#define CURLEW_BY_GRID(name, dims, rows, flush, hint, fence)                                       \
    {                                                                                              \
        if (CURLEW_STRETCHED) {                                                                    \
            common.stretched = true;                                                               \
            CURLEW_LAYERS(name, dims, rows, flush, hint, fence)                                    \
        } else {                                                                                   \
            common.stretched = false;                                                              \
            CURLEW_LAYERS(name, dims, rows, flush, hint, fence)                                    \
        }                                                                                          \
    }
#else
#define CURLEW_DECLARED NULL
#define CURLEW_BY_GRID CURLEW_LAYERS
#endif

/* `restrict` and the local copies tell the compiler that no store changes a constant or a pointer.
 * It keeps only the copies that the update uses. */
#define CURLEW_LOOP(name, variant, dims, rows, target, hint, fence)                                \
    target static void name##_##variant##_##dims(                                                  \
        const CurlewBlock2 *given, const void *restrict constants, const void *restrict metric)    \
    {                                                                                              \
        const int length = (int)given->n[0];                                                       \
        if (!CURLEW_BUILDS(dims) || length <= 0)                                                   \
            return;                                                                                \
        enum {                                                                                     \
            PORTS = CURLEW_INPUT_PORT(CURLEW_FIELD_COUNT, CURLEW_AT_K - CURLEW_AT_PARAMETERS)      \
        };                                                                                         \
        const void *in[PORTS];                                                                     \
        void *out[name##_outputs];                                                                 \
        short reach[PORTS];                                                                        \
        CURLEW_UNROLL_UP_TO(512)                                                                   \
        for (int port = 0; port < PORTS; port++)                                                   \
            in[port] = given->in[port], reach[port] = given->reach[port];                          \
        CURLEW_UNROLL_UP_TO(512)                                                                   \
        for (int port = 0; port < name##_outputs; port++)                                          \
            out[port] = given->out[port];                                                          \
        CurlewBlock2 copy = *given;                                                                \
        const CurlewBlock2 *const block = &copy;                                                   \
        copy.in = in, copy.out = out, copy.reach = reach;                                          \
        CurlewPoint common =                                                                       \
            curlew_point(block, constants, dims, CURLEW_FIELD_COUNT, (CurlewForm)name##_form);     \
        common.metric = metric, common.declared = CURLEW_DECLARED;                                 \
        const ptrdiff_t layers = (dims) > 1 ? block->n[(dims)-1] : 1;                              \
        const ptrdiff_t apart = block->stride[(dims)-1];                                           \
        ptrdiff_t layer = 0;                                                                       \
        int stray = 0;                                                                             \
        if (sizeof #hint == 1) /* the plain variant, which is not worth compiling twice */         \
            CURLEW_LAYERS(name, dims, 1, block->flushes, hint, fence)                              \
        else if (CURLEW_FLUSHES)                                                                   \
            CURLEW_BY_GRID(name, dims, rows, true, hint, fence)                                    \
        else                                                                                       \
            CURLEW_BY_GRID(name, dims, rows, false, hint, fence)                                   \
        if (stray)                                                                                 \
            *block->stray = #name;                                                                 \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef CURLEW_ONE_LOOP
#define CURLEW_VARIANT(name, variant, rows, target, hint, fence)                                   \
    CURLEW_LOOP(name, only, CURLEW_DIMS, rows, target, hint, fence)
#else
#define CURLEW_VARIANT(name, variant, rows, target, hint, fence)                                   \
    CURLEW_LOOP(name, variant, 1, rows, target, hint, fence)                                       \
    CURLEW_LOOP(name, variant, 2, rows, target, hint, fence)                                       \
    CURLEW_LOOP(name, variant, 3, rows, target, hint, fence)
#endif

/* The empty asm keeps the plain variant scalar, so that it is a real check on the others. */
#define CURLEW_PLAIN_VARIANT(name) CURLEW_VARIANT(name, plain, 1, , , __asm__ volatile(""))

#ifndef CURLEW_ONE_LOOP
#define CURLEW_VARIANTS(name, rows) CURLEW_PLAIN_VARIANT(name) CURLEW_VECTOR_VARIANTS(name, rows)
#elif CURLEW_ISA == 0
#define CURLEW_VARIANTS(name, rows) CURLEW_PLAIN_VARIANT(name)
#elif CURLEW_ISA == 1
#define CURLEW_VARIANTS(name, rows) CURLEW_VECTOR_VARIANT(name, avx2, rows, CURLEW_TARGET_AVX2)
#elif CURLEW_ISA == 2
#define CURLEW_VARIANTS(name, rows) CURLEW_VECTOR_VARIANT(name, avx512, rows, CURLEW_TARGET_AVX512)
#else
#define CURLEW_VARIANTS(name, rows) CURLEW_VECTOR_VARIANT(name, neon, rows, )
#endif

#ifdef CURLEW_ONE_LOOP
#define CURLEW_TABLE(name) [CURLEW_ISA][CURLEW_DIMS - 1] = name##_only_CURLEW_DIMS
#else
#define CURLEW_TABLE(name) {CURLEW_BY_DIMS(name##_plain)}, CURLEW_VECTOR_TABLE(name)
#endif

#define CURLEW_TRACE_IN(name, dimensions)                                                          \
    if (CURLEW_BUILDS(dimensions) && dims == (dimensions)) {                                       \
        CurlewUse use = {0};                                                                       \
        CurlewPoint p = curlew_point(block, constants, dimensions, CURLEW_FIELD_COUNT,             \
                                     (CurlewForm)name##_form);                                     \
        p.trace = trace, p.use = &use, p.declared = CURLEW_DECLARED;                               \
        name##_update(p);                                                                          \
        return __builtin_constant_p(use.inputs + use.outputs);                                     \
    }

#define CURLEW_DEFINE_LOOPS(name, rows)                                                            \
    __attribute__((nonnull)) static bool name##_trace(                                             \
        const CurlewBlock2 *block, const void *constants, int dims, CurlewTrace *trace)            \
    {                                                                                              \
        CURLEW_TRACE_IN(name, 1)                                                                   \
        CURLEW_TRACE_IN(name, 2)                                                                   \
        CURLEW_TRACE_IN(name, 3)                                                                   \
        return true;                                                                               \
    }                                                                                              \
    CURLEW_VARIANTS(name, rows)                                                                    \
    static const CurlewKernel2 name = {                                                            \
        #name, name##_measures, name##_trace, {CURLEW_TABLE(name)}, CURLEW_OWN_IMAGE};

#endif
