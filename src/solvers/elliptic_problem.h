/* The LinearProblem that a Solve poses under a deck, and the method that takes it. */
#pragma once

#include "src/config/config.h"
#include "src/solvers/linear.h"

typedef struct EllipticProblem {
    LinearProblem linear; /* without its team, workspace and hook */
    bool is_direct;
    unsigned open_walls; /* bit 2 axis + side: something may pass through that wall */
    bool has_inflow;     /* some value on a wall or on the solid may differ from 0 */
    bool h_varies;       /* on some Robin wall, in space or in time */
    bool keeps_wall[3];  /* the last value along that axis lies on the wall, and stays as it is */
} EllipticProblem;

/* Without MPI. Refuses what this build, or the method that the deck asks for, cannot solve. */
Status elliptic_problem(const Config *config, const Layout *layout, const Solve *solve,
                        EllipticProblem *problem, Error *error);
