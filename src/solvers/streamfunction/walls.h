/* The vorticity of walls and solids, and the ghost nodes that a stencil meets beyond a wall.
 *
 * A free-slip wall has no vorticity. At a no-slip wall, with node 1 the next one into the fluid and
 * psi' the slope that the wall's speed sets, Woods' second-order formula is
 *
 *     w0 = -3 (psi1 - psi0 - h psi') / h^2 - w1 / 2
 *
 * A corner that juts into the fluid takes the mean of its two directions. Across a gap one cell
 * wide, node 1 is solid too, and Thom's formula w0 = -2 (psi1 - psi0 - h psi') / h^2 is used. */
#pragma once

#include "src/solvers/streamfunction/solid_mask.h"

typedef struct WallTerm WallTerm;
typedef struct Ghost Ghost;

typedef struct Walls {
    WallTerm *term;
    Ghost *ghost;
    int64_t terms, ghosts;
    bool wide;
} Walls;

/* Local. A Walls of zeros may be destroyed. */
Status walls_create(Walls *walls, const SolidMask *mask, const FieldArrays *arrays,
                    bool solids_no_slip, Error *error);
void walls_destroy(Walls *walls);

/* `psi` and `state` must be right one cell into the halo, and `vorticity` must be 0 on the shard's
 * solid nodes. Sets it on those at an edge, and sets the ghosts of `psi` and `vorticity`. */
void walls_apply(const Walls *walls, void *psi, const void *state, void *vorticity);
