/* This processor's instruction sets and cache sizes, and a monotonic clock. */
#pragma once

#include <curlew/common.h>

#include <stdbool.h>

bool cpu_supports(CurlewIsa isa);
CurlewIsa cpu_best_isa(void);
const char *cpu_isa_name(CurlewIsa isa);

/* The size of one core's level 1 (data) or level 2 cache, or a cautious guess. */
size_t cpu_cache_bytes(int level);

/* Seconds on a clock that never jumps. */
double cpu_seconds(void);
