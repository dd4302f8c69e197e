/* The solver "streamfunction", which serves the built-in model `flow` alone, and its ports.
 *
 * It finds psi from a 2-D vorticity by -lap psi = vorticity, with both kept at the cells' lower
 * corners. The walls are the boundary conditions of the first field, and the other settings are
 * flow's parameters. A port that a set-up does not need is not bound. */
#pragma once

#include "kernels/plan/named_solve.h"

typedef enum SolvePort {
    SOLVE_STATE, /* the vorticity. If it is written too, it is evened out over each solid body */
    SOLVE_PSI,
    SOLVE_WALLED,  /* gets the state, with the vorticity of the walls at the nodes on them */
    SOLVE_FLUID,   /* gets 0 at those nodes, and 1 elsewhere */
    SOLVE_FORCING, /* in a channel, its ghosts are set so that the force along it has mean 0 */
    SOLVE_SOLID,   /* cells are solid where it is above 0 */
    SOLVE_STATUS,  /* gets CURLEW_CELL_SOLID in those cells */
    /* With these the method is the iterative one. They hold psi as it is expected in the next
     * solve, and dt times its rate of change. A trend that is written but not read is taken as 0 at
     * the start of a step, so it need not be committed. The step must be one of RK3. */
    SOLVE_GUESS,
    SOLVE_TREND
} SolvePort;
