/* The checksum, built for AVX2 on x86-64: xxHash picks its instruction set when it is compiled. */
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_bytes_avx2(const void *data, size_t bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, bytes, seed);
}
