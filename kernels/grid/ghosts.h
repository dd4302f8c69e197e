/* Boundary conditions. The ghost cell n places beyond a wall mirrors the cell n places inside it:
 *
 *     Dirichlet V:  ghost = 2 V - mirror        Neumann G:  ghost = mirror + G distance
 *     Robin H, V:   ghost = mirror - H distance ((ghost + mirror) / 2 - V)
 *
 * Along an axis on which a slot is staggered, one of its values lies on each wall: the last, and
 * the one before the first. Dirichlet sets that value to V, and Neumann leaves it to the kernel.
 *
 * Whoever writes a cell also writes its ghosts. A ghost is then ready whenever its mirror is, in
 * whatever order tiles are updated. In a corner the rule for x applies first, then y, then z. */
#pragma once

#include "kernels/grid/arrays.h"
#include "kernels/grid/conditions.h"

/* The slots whose conditions are not the plain numbers of the set-up. */
typedef struct VaryingWalls {
    Slots slots;
    /* For what their arrays hold now. Where that is NULL, their ghosts are left alone. */
    const Conditions *now[MAX_SLOTS];
    double *tables;        /* the entries of every WallValue, on the host */
    size_t entries, fixed; /* the first `fixed` never change */
    uint64_t version;      /* it rises when any does */
} VaryingWalls;

/* Those of a slot's array, or NULL. */
static inline const Conditions *ghosts_conditions(const VaryingWalls *walls, int slot)
{
    return walls ? walls->now[slot] : NULL;
}

/* Whether a slot's conditions vary, and are not known for now. */
static inline bool ghosts_must_wait(const VaryingWalls *walls, const Conditions *conditions,
                                    int slot)
{
    return walls && !conditions && slots_have(walls->slots, slot);
}

/* Writes the ghosts that mirror cells of `box` in one array of `slot`, if that slot has ghosts. A
 * value on a low wall goes with the cell next to it. */
void ghosts_fill(const FieldArrays *arrays, int slot, void *array, Box box);

/* The same for values that belong to another time. `conditions` is NULL if they do not vary. */
void ghosts_fill_under(const FieldArrays *arrays, const Conditions *conditions, int slot,
                       void *array, Box box);
