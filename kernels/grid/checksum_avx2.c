/* xxHash picks its instruction set when it is compiled; on x86-64 this file is built for AVX2. */
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_bytes_avx2(const void *data, size_t bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, bytes, seed);
}
