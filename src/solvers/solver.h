/* Global solves: the stages of a plan that name a solver instead of a kernel. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "src/config/config.h"
#include "src/solvers/linear.h"

/* All of it outlives the solver, which lasts for one epoch. */
typedef struct SolverContext {
    const Config *config;
    Team *team;
    const Layout *layout;
    /* Call it midway through each solve, for drills. */
    void (*fault_hook)(void *context, DrillPhase phase);
    void *context;
} SolverContext;

/* The hook of a LinearProblem whose context is a SolverContext. */
static inline void solver_fault_hook(void *context)
{
    const SolverContext *given = context;
    given->fault_hook(given->context, PHASE_SOLVE);
}

/* One stage, as it is run. The arrays' walls have the conditions of its time. */
typedef struct SolveCall {
    const Stage *stage;
    const FieldArrays *arrays;
    double dt;             /* of the step; 0 outside one */
    const void *constants; /* as a kernel would get them */
    Slots changing;        /* those whose values may differ from one solve to the next */
    bool walls_change;     /* likewise, the conditions of its first output */
    bool checks;           /* whether the source is compatible */
    LinearReport report;   /* starts as zeros */
} SolveCall;

/* A plan uses one solver, in any number of stages. What a solve gives must follow from its input
 * ports alone, so that a replay gives the same bits: a warm start comes through a port. It talks
 * to other ranks only through the Team, whose waits end when a rank dies. */
typedef struct SolverMethod {
    const char *name;
    /* Without MPI: refuses what this build cannot solve, and estimates a worker's memory. */
    Status (*check)(const Config *config, const Layout *layout, double *bytes, Error *error);
    /* Collective. Field arrays that hold constant inputs are loaded by now. On failure `*solver`
     * may be set all the same, and is destroyed later. */
    Status (*create)(const SolverContext *context, const FieldArrays *arrays, void **solver,
                     Error *error);
    /* Collective. Reads the shard's own cells of the input slots and writes those of the output
     * slots; the engine exchanges halos when a later stage needs them, and before a `solve` for
     * those of its inputs that have a reach. Ghost cells beyond a slip or no-slip wall, corners
     * included, are left to the solver. A non-finite input is not an error: pass it on, for
     * verification to find. */
    Status (*solve)(void *solver, SolveCall *call, Error *error);
    /* Local; it must not wait for other ranks, which may be dead. Called after the next epoch has
     * been agreed, or at the end. */
    void (*destroy)(void *solver);

    /* Whether a device could run these solves, in place of `create` and `solve`. If none ever can,
     * this and the next two are NULL. */
    bool (*suits_device)(const Config *config, const Team *team);
    /* Local. False if this device cannot run them after all, and the host then does. */
    bool (*prepare_device)(const Config *config, Backend *backend);
    void (*solve_on_device)(const Config *config, const Stage *stage, Backend *backend);

    /* Without MPI: what the solve of one stage takes. All zeros if it is iterative. */
    LinearCost (*cost)(const Config *config, const Layout *layout, const Stage *stage);
} SolverMethod;

/* NULL if there is none of that name. */
const SolverMethod *solver_named(const char *name);

/* The libraries that this build solves with, such as "PETSc 3.26.0, FFTW", or "none". */
const char *solver_backends(void);
