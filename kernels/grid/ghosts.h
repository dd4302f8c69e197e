/* Boundary conditions. The ghost cell n places beyond a wall mirrors the cell n places inside it:
 *
 *     Dirichlet V:  ghost = 2 V - mirror        Neumann G:  ghost = mirror + G distance
 *
 * Whoever writes a cell also writes its ghosts. A ghost is then ready whenever its mirror is, in
 * whatever order tiles are updated. In a corner the rule for x applies first, then y, then z. */
#pragma once

#include "kernels/grid/arrays.h"

/* Writes the ghosts, up to `radius` deep, that mirror cells of `box` in one array of `slot`. */
void ghosts_fill(const FieldArrays *arrays, int slot, float *array, Box box, int radius);
