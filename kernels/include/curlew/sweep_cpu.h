/* CURLEW_KERNEL for CPUs: one loop nest, instantiated per instruction set and dimension count.
 * Include <curlew/sweep.h>, not this. */
#ifndef CURLEW_SWEEP_CPU_H
#define CURLEW_SWEEP_CPU_H

/* NOLINTBEGIN(bugprone-macro-parentheses): attributes and pragmas cannot take them */

/* Updates the layers from `layer` on, `rows` at a time for as long as that many are left. A layer
 * is a row in 2-D and a sheet in 3-D, so that each stream of addresses runs on unbroken. Nothing is
 * stored until all rows have been computed, so they share the loads and the arithmetic that they
 * can. */
#define CURLEW_ROWS(name, dimensions, rows, hint, fence)                                           \
    for (; layer + (rows) <= layers; layer += (rows))                                              \
        for (ptrdiff_t y = 0; y < ((dimensions) > 2 ? block.n[1] : 1); y++) {                      \
            const ptrdiff_t row = layer * apart + y * block.stride[1];                             \
            hint for (ptrdiff_t x = 0; x < block.n[0]; x++)                                        \
            {                                                                                      \
                CurlewResult result[rows];                                                         \
                CURLEW_UNROLL for (int r = 0; r < (rows); r++)                                     \
                {                                                                                  \
                    result[r].ports = 0;                                                           \
                    name##_update((CurlewPoint){dimensions, block.dt, k, &block,                   \
                                                row + r * apart + x, &result[r]});                 \
                }                                                                                  \
                CURLEW_UNROLL for (int r = 0; r < (rows); r++)                                     \
                    curlew_store(&block, row + r * apart + x, &result[r]);                         \
                fence;                                                                             \
            }                                                                                      \
        }

/* The local copies tell the compiler that no store changes a constant or a pointer. */
#define CURLEW_LOOPS(name, variant, dimensions, rows, target, hint, fence)                         \
    target static void name##_##variant##_##dimensions(const CurlewBlock *given)                   \
    {                                                                                              \
        const CurlewBlock block = *given;                                                          \
        float k[CURLEW_MAX_CONSTANTS];                                                             \
        __builtin_memcpy(k, block.k, sizeof k);                                                    \
        const ptrdiff_t layers = (dimensions) > 1 ? block.n[(dimensions)-1] : 1;                   \
        const ptrdiff_t apart = block.stride[(dimensions)-1];                                      \
        ptrdiff_t layer = 0;                                                                       \
        if ((dimensions) > 1 && (rows) > 1)                                                        \
            CURLEW_ROWS(name, dimensions, rows, hint, fence)                                       \
        CURLEW_ROWS(name, dimensions, 1, hint, fence)                                              \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#define CURLEW_VARIANT(name, variant, rows, target, hint, fence)                                   \
    CURLEW_LOOPS(name, variant, 1, rows, target, hint, fence)                                      \
    CURLEW_LOOPS(name, variant, 2, rows, target, hint, fence)                                      \
    CURLEW_LOOPS(name, variant, 3, rows, target, hint, fence)

/* As CURLEW_KERNEL, updating `rows` rows together, which is faster for a very simple stencil.
 * The empty asm keeps the plain variant scalar, so that it is a real check on the others. */
#define CURLEW_KERNEL_OF_ROWS(name, rows, update)                                                  \
    CURLEW_POINT void name##_update(CurlewPoint p)                                                 \
    {                                                                                              \
        update;                                                                                    \
    }                                                                                              \
    CURLEW_VARIANT(name, plain, 1, , , __asm__ volatile(""))                                       \
    CURLEW_VECTOR_VARIANTS(name, rows)                                                             \
    static const CurlewKernel name = {                                                             \
        #name, {{CURLEW_BY_DIMS(name##_plain)}, CURLEW_VECTOR_TABLE(name)}, CURLEW_OWN_IMAGE};

/* Defines the CurlewKernel `name`, which runs the statement `update` for each CurlewPoint `p`. */
#define CURLEW_KERNEL(name, update) CURLEW_KERNEL_OF_ROWS(name, 1, update)

#endif
