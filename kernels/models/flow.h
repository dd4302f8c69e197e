/* What the flow model and its solver, src/solvers/streamfunction.c, agree on. */
#ifndef CURLEW_FLOW_H
#define CURLEW_FLOW_H

#include <curlew/model.h>

/* The parameters, in the order of their declaration. */
enum {
    FLOW_VISCOSITY,
    FLOW_DRAG,
    FLOW_BETA,
    FLOW_FORCING,
    FLOW_SOLID,
    FLOW_SOLID_WALL,
    FLOW_TRANSPORT,
    FLOW_HOLD_TRANSPORT,
    FLOW_STEADY_TOLERANCE,
    FLOW_COMPENSATED,
    FLOW_SOLVER,
    FLOW_SOLVER_TOLERANCE,
    FLOW_PETSC_OPTIONS
};
enum { FLOW_NO_SLIP, FLOW_FREE_SLIP };
enum { FLOW_AUTO, FLOW_DIRECT, FLOW_PETSC };

/* The ports of a solve. An input that is not needed is bound to the state. */
enum { SOLVE_STATE, SOLVE_GUESS, SOLVE_FORCING, SOLVE_SOLID, SOLVE_INPUTS };
enum {
    SOLVE_PSI,
    SOLVE_VORTICITY, /* the state, with the vorticity of the walls at the nodes on them */
    SOLVE_NEW_STATE, /* in `start` and `step`: the state's own slot, tidied at those nodes */
    SOLVE_FLUID = SOLVE_NEW_STATE, /* in `observe`: 0 at those nodes and 1 elsewhere */
    SOLVE_OUTPUTS                  /* with no walls at all, psi is the only output */
};

/* The first constant of a solve says which list it is in. */
typedef enum SolveUse { SOLVE_TO_START, SOLVE_TO_STEP, SOLVE_TO_OBSERVE } SolveUse;

static inline bool flow_is_periodic(const CurlewSetup *setup, int axis)
{
    return setup->boundary[0][axis][0].kind == CURLEW_PERIODIC;
}

static inline bool flow_is_channel(const CurlewSetup *setup)
{
    return flow_is_periodic(setup, 0) != flow_is_periodic(setup, 1);
}

#endif
