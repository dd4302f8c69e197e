/* In place of kernels/grid/digest.c, which needs xxHash. The check only compares its own checksums,
 * and so any hash will do. */
#include "kernels/grid/digest.h"

#include <string.h>

uint64_t checksum_bytes(const void *data, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at + sizeof(uint32_t) <= bytes; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        seed = (seed ^ word ^ seed >> 29) * 0x9e3779b97f4a7c15U;
    }
    return seed;
}

void digest_add(Digest *digest, const void *cells, int cell_bytes, int64_t first_index,
                int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        digest->word[0] += checksum_bytes((const char *)cells + i * cell_bytes, (size_t)cell_bytes,
                                          (uint64_t)(first_index + i));
}
