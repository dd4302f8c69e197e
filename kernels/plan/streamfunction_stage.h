/* How a model asks for the solver "streamfunction": the ports and constants of such a stage.
 *
 * The solver finds psi from a 2-D vorticity by -lap psi = vorticity, with both kept at the cells'
 * lower corners. The walls are the boundary conditions of the model's first field. The first stage
 * of the model's step must be a solve, and all its solves must have the same settings. */
#pragma once

/* The ports. An input that is not needed is bound to the same slot as the state. */
enum { SOLVE_STATE, SOLVE_GUESS, SOLVE_FORCING, SOLVE_SOLID, SOLVE_INPUTS };
enum {
    SOLVE_PSI,
    SOLVE_VORTICITY, /* the state, with the vorticity of the walls at the nodes on them */
    SOLVE_NEW_STATE, /* in `start` and `step`: the state's own slot, evened out at those nodes */
    SOLVE_FLUID = SOLVE_NEW_STATE, /* in `observe`: 0 at those nodes and 1 elsewhere */
    SOLVE_OUTPUTS                  /* with no walls at all, psi is the only output */
};

/* Which of the plan's lists the stage is in. */
typedef enum SolveUse { SOLVE_TO_START, SOLVE_TO_STEP, SOLVE_TO_OBSERVE } SolveUse;

/* The constants: a SolveUse, then the settings. A setting that does not fit in a float is given as
 * the position of the model's parameter that holds it. */
enum {
    SOLVE_USE,
    SOLVE_WITH_PETSC,      /* 1, or 0 for the direct method, which takes no solids */
    SOLVE_SOLIDS_NO_SLIP,  /* 1, or 0 for free slip at the edges of solids */
    SOLVE_HOLDS_TRANSPORT, /* 1 to set a channel's transport in each solve, 0 at the start only */
    SOLVE_TRANSPORT_PARAMETER, /* a number: the flow along a channel, as area / time */
    SOLVE_SOLID_PARAMETER, /* the field in the solid port: cells are solid where it is above 0 */
    SOLVE_TOLERANCE_PARAMETER, /* a number: the relative error that PETSc may leave in psi */
    SOLVE_OPTIONS_PARAMETER    /* a text: options for PETSc */
};
