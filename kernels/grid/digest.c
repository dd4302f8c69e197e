/* Digests and checksums, by xxHash. */
#include "kernels/grid/digest.h"

#include "kernels/base/cpu.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checksum_bytes_avx2(const void *data, size_t bytes, uint64_t seed);

static inline void add_cells(Digest *digest, const char *cells, size_t cell_bytes,
                             int64_t first_index, int64_t count)
{
    Digest sum = *digest;
    for (int64_t i = 0; i < count; i++, cells += cell_bytes) {
        const XXH128_hash_t hash =
            XXH3_128bits_withSeed(cells, cell_bytes, (uint64_t)(first_index + i));
        sum.word[0] += hash.high64;
        sum.word[1] += hash.low64;
    }
    *digest = sum;
}

/* The hash is much faster for a width that the compiler knows. */
__attribute__((flatten, noinline)) static void add_pinn_cells(Digest *digest, const void *cells,
                                                              int64_t first_index, int64_t count)
{
    add_cells(digest, cells, sizeof(PinnCell32), first_index, count);
}

void digest_add(Digest *digest, const void *cells, int cell_bytes, int64_t first_index,
                int64_t count)
{
    if (cell_bytes == sizeof(PinnCell32))
        add_pinn_cells(digest, cells, first_index, count);
    else
        add_cells(digest, cells, (size_t)cell_bytes, first_index, count);
}

void digest_merge(Digest *into, Digest part)
{
    into->word[0] += part.word[0];
    into->word[1] += part.word[1];
}

void digest_text(Digest digest, char text[DIGEST_TEXT])
{
    snprintf(text, DIGEST_TEXT, "%016" PRIx64 "%016" PRIx64, digest.word[0], digest.word[1]);
}

uint64_t checksum_bytes(const void *data, size_t bytes, uint64_t seed)
{
    if (cpu_supports(CURLEW_AVX2))
        return checksum_bytes_avx2(data, bytes, seed);
    return XXH3_64bits_withSeed(data, bytes, seed);
}

uint64_t checksum_text(const char *text, uint64_t seed)
{
    return text ? checksum_bytes(text, strlen(text), seed) : seed;
}
