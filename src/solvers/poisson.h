/* The Poisson problem of a streamfunction, and the interface of the methods that solve it.
 *
 * With L the five-point Laplacian, and no edges beyond a wall:
 *
 *     at a node in the fluid     -L psi = source
 *     on the mainland            psi = 0
 *     on an island               psi is constant, and the sum of -L psi over its nodes is given
 *
 * With no land at all, the mean of the source is ignored and psi has mean 0. Arrays are f32, and
 * all arithmetic is f64. */
#ifndef CURLEW_POISSON_H
#define CURLEW_POISSON_H

#include "src/solvers/coast.h"

/* What it points at outlives the solver. */
typedef struct PoissonProblem {
    Team *team;
    const Layout *layout;
    const Coast *coast;
    double spacing[2];
    int threads;
    double tolerance;                  /* of an iterative method */
    const char *options;               /* likewise; may be NULL */
    void (*fault_hook)(void *context); /* to be called in the thick of each solve; may be NULL */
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

/* FFTW and tridiagonal sweeps, for a coast of walls alone. NULL if built without FFTW. */
const PoissonMethod *poisson_direct(void);

/* Loads PETSc, which stays loaded. It is refused if built without. */
Status poisson_petsc(const PoissonMethod **method, Error *error);
bool poisson_has_petsc(void);

#endif
