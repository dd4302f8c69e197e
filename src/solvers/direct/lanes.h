/* The direct solver works on eight lines at once, one in each lane of a vector. Lanes never mix,
 * so a line's bits depend neither on its neighbours nor on the processor's vector width. */
#pragma once

#include "kernels/base/bits.h"

#include <curlew/common.h>

#include <stddef.h>
#include <stdint.h>

enum { LANES = 8 };

typedef struct Lanes {
    double at[LANES];
} Lanes;

/* A loop that becomes one instruction for each operation, or a few where vectors are narrower.
 * GCC's vector types are ten times as slow there. */
#define FOR_EACH_LANE(lane)                                                                        \
    CURLEW_INDEPENDENT _Pragma("GCC unroll 1") for (int(lane) = 0; (lane) < LANES; (lane)++)

/* LANES lines that lie side by side. Their values number i are first[i * stride]. */
typedef struct Tile {
    Lanes *first;
    ptrdiff_t stride;
} Tile;

/* How many vectors hold `count` doubles. */
static inline int64_t vectors_for(int64_t count)
{
    return (count + LANES - 1) / LANES;
}

/* What a WIDE function calls must be this, to share in its instruction set. */
#define INLINED static inline __attribute__((always_inline))

/* Before a short loop whose length is known once its function has been inlined. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 5")
#endif
