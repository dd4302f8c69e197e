/* The Poisson problem of a streamfunction, and the interface of the methods that solve it.
 *
 * With L the five-point Laplacian, no edges beyond a wall, and the bodies of a SolidMask:
 *
 *     at a node in the fluid     -L psi = source
 *     on the main body           psi = 0
 *     on an island               psi is constant, and the sum of -L psi over its nodes is given
 *
 * With no solid node at all, the mean of the source is ignored and psi has mean 0. Arrays are f32,
 * and all arithmetic is f64. */
#pragma once

#include "src/config/config.h"
#include "src/solvers/solid_mask.h"

/* What it points at outlives the solver. */
typedef struct PoissonProblem {
    Team *team;
    const Layout *layout;
    const SolidMask *mask;
    double spacing[2];
    int threads;
    double tolerance;                                    /* of an iterative method */
    const char *options;                                 /* likewise; may be NULL */
    void (*fault_hook)(void *context, DrillPhase phase); /* called in mid-solve; may be NULL */
    void *context;
} PoissonProblem;

/* Arrays point at the node of this shard's first cell, and hold one node for each of its cells. */
typedef struct PoissonData {
    const float *source;
    const double *island_sums; /* the same on every shard */
    const float *guess;        /* may be NULL, or `psi` */
    float *psi;
    ptrdiff_t stride;
} PoissonData;

typedef struct PoissonMethod {
    /* Collective. On failure `*solver` may be set all the same, and must then be destroyed. */
    Status (*create)(const PoissonProblem *problem, void **solver, Error *error);
    /* Collective. Data that are not finite give a psi that is not. */
    Status (*solve)(void *solver, const PoissonData *data, int64_t *iterations, Error *error);
    void (*destroy)(void *solver); /* local */
} PoissonMethod;

/* FFTs and tridiagonal solves, for a box with no solids. NULL if built without FFTW. */
const PoissonMethod *poisson_direct(void);

/* Loads PETSc, which stays loaded. Fails in a build without PETSc. */
Status poisson_petsc(const PoissonMethod **method, Error *error);
bool poisson_has_petsc(void);
