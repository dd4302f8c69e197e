/* Hashes: the digest that identifies a grid's state, and checksums of bytes. */
#pragma once

#include "kernels/base/box.h"

/* The sum, word by word modulo 2^64, of each cell's XXH3-128 hash seeded with its global index.
 * Digests of disjoint parts add up to the digest of the whole, for any decomposition. */
typedef struct Digest {
    uint64_t word[2];
} Digest;

enum { DIGEST_TEXT = 33 };

/* Adds `count` cells with consecutive global indices. Each is a record of `cell_bytes`, which is a
 * multiple of 4 up to WIDEST_CELL. */
enum { WIDEST_CELL = 2048 };
void digest_add(Digest *digest, const void *cells, int cell_bytes, int64_t first_index,
                int64_t count);
void digest_merge(Digest *into, Digest part);
void digest_text(Digest digest, char text[DIGEST_TEXT]);

/* XXH3-64: several times faster than a digest, for data that is compared in the same pieces. */
uint64_t checksum_bytes(const void *data, size_t bytes, uint64_t seed);
uint64_t checksum_text(const char *text, uint64_t seed); /* NULL gives the seed */
