/* Disjoint sets of the numbers below `count`. The root of each is its lowest member. */
#pragma once

#include <stdint.h>

static inline void sets_start(int32_t *set, int32_t count)
{
    for (int32_t member = 0; member < count; member++)
        set[member] = member;
}

static inline int32_t sets_find(int32_t *set, int32_t member)
{
    while (set[member] != member)
        member = set[member] = set[set[member]];
    return member;
}

static inline void sets_join(int32_t *set, int32_t a, int32_t b)
{
    a = sets_find(set, a);
    b = sets_find(set, b);
    set[a > b ? a : b] = a > b ? b : a;
}
