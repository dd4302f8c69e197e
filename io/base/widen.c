/* Widens floats a block at a time, from the end, so that it can be done in place. */
#include "io/base/widen.h"

#include "kernels/base/bits.h"
#include "kernels/base/box.h"

#include <math.h>

enum { BLOCK = 1024 };

static void copy_nan(uint64_t narrow, double *value)
{
    const uint64_t wide = narrow >> 31 << 63 | UINT64_C(0x7ff) << 52 | (narrow & 0x7fffff) << 29;
    memcpy(value, &wide, sizeof wide);
}

void widen_floats(const void *floats, int64_t count, double *values)
{
    float block[BLOCK];
    for (int64_t end = count; end > 0; end -= BLOCK) {
        const int64_t first = max64(0, end - BLOCK), length = end - first;
        memcpy(block, (const float *)floats + first, (size_t)length * sizeof *block);
        int any_nan = 0;
        for (int64_t i = 0; i < length; i++) {
            values[first + i] = block[i];
            any_nan |= magnitude_bits(block[i]) > INFINITY_BITS;
        }
        for (int64_t i = 0; any_nan && i < length; i++)
            if (isnan(block[i]))
                copy_nan(bits_of(block[i]), &values[first + i]);
    }
}
