/* Sets of slots. A slot is the array of a field, an input or a temporary. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SLOTS = 512 };

/* A bit for each slot. As a vector, it takes the operators |, &, ^ and ~. */
typedef uint64_t Slots __attribute__((vector_size(MAX_SLOTS / 8), aligned(8)));

#define NO_SLOTS ((Slots){0})
#define ALL_SLOTS (~NO_SLOTS)

/* A macro, so that the set is not copied. */
#define slots_have(set, slot) ((bool)((set)[(slot) >> 6] >> ((slot)&63) & 1))

static inline Slots slots_of(int slot)
{
    Slots set = NO_SLOTS;
    set[slot >> 6] = (uint64_t)1 << (slot & 63);
    return set;
}

static inline Slots slots_if(bool wanted, int slot)
{
    return wanted ? slots_of(slot) : NO_SLOTS;
}

static inline bool slots_any(Slots set)
{
    uint64_t any = 0;
    for (int word = 0; word < MAX_SLOTS / 64; word++)
        any |= set[word];
    return any != 0;
}

static inline int slots_count(Slots set)
{
    int count = 0;
    for (int word = 0; word < MAX_SLOTS / 64; word++)
        count += __builtin_popcountll(set[word]);
    return count;
}

/* The set must not be empty. */
static inline int slots_first(Slots set)
{
    int slot = 0;
    while (!slots_have(set, slot))
        slot++;
    return slot;
}
