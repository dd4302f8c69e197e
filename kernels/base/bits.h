/* Floats as integers, for loops that must vectorise and treat NaN and -0 the same way always. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Compile a static function for AVX2 as well, or for AVX-512 too, and pick at load time. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#define WIDE
#endif

/* Starts to load memory that will be read soon, for a loop whose streams the processor loses. The
 * memory need not exist. */
static inline void prefetch(const void *first, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const char *)first + at, 0, 3);
}

enum { INFINITY_BITS = 0x7f800000 };

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Orders as the magnitude does, with NaN above infinity. */
static inline uint32_t magnitude_bits(float value)
{
    return bits_of(value) & 0x7fffffffU;
}
