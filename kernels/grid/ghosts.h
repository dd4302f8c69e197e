/* Boundary conditions. The ghost cell n places beyond a wall mirrors the cell n places inside it:
 *
 *     Dirichlet V:  ghost = 2 V - mirror        Neumann G:  ghost = mirror + G distance
 *
 * Along an axis on which a slot is staggered, one of its values lies on each wall: the last, and
 * the one before the first. Dirichlet sets that value to V, and Neumann leaves it to the kernel.
 *
 * Whoever writes a cell also writes its ghosts. A ghost is then ready whenever its mirror is, in
 * whatever order tiles are updated. In a corner the rule for x applies first, then y, then z. */
#pragma once

#include "kernels/grid/arrays.h"

/* Writes the ghosts that mirror cells of `box` in one array of `slot`, if that slot has ghosts. A
 * value on a low wall goes with the cell next to it. */
void ghosts_fill(const FieldArrays *arrays, int slot, void *array, Box box);
