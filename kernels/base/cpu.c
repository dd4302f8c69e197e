/* Asks the processor for its instruction sets and cache sizes, and reads the clock. */
#include "kernels/base/cpu.h"

#include <time.h>
#include <unistd.h>

bool cpu_supports(CurlewIsa isa)
{
#if defined(__x86_64__)
    if (isa == CURLEW_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == CURLEW_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
#elif defined(__aarch64__)
    if (isa == CURLEW_NEON)
        return true;
#endif
    return isa == CURLEW_PLAIN;
}

CurlewIsa cpu_best_isa(void)
{
    CurlewIsa isa = CURLEW_ISAS - 1;
    while (!cpu_supports(isa))
        isa--;
    return isa;
}

const char *cpu_isa_name(CurlewIsa isa)
{
    static const char *const names[CURLEW_ISAS] = {"plain", "avx2", "avx512", "neon"};
    return names[isa];
}

size_t cpu_cache_bytes(int level)
{
    long bytes = 0;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
#endif
    if (bytes > 0)
        return (size_t)bytes;
    return (size_t)(level == 1 ? 32 : 512) << 10;
}

double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
