/* The Poisson problem of a streamfunction, as a LinearProblem whose cells are the nodes.
 *
 * With L the five-point Laplacian, no edges beyond a wall, and the bodies of a SolidMask:
 *
 *     at a node in the fluid     -L psi = source
 *     on the main body           psi = 0
 *     on an island               psi is constant, and the sum of -L psi over its nodes is given
 *
 * With no solid node at all, the mean of the source is ignored and psi has mean 0. */
#pragma once

#include "src/solvers/linear.h"
#include "src/solvers/streamfunction/solid_mask.h"

typedef struct Inversion {
    const SolidMask *mask;
    const FieldArrays *arrays;
    bool iterative;
    const LinearMethod *method;
    LinearProblem problem;
    void *solver;
    Contact *contact;
    Medium medium;
    double *body_source;
} Inversion;

/* The arrays are laid out as field arrays. The lists are by island, and the same on every shard. */
typedef struct InversionData {
    const void *source, *guess; /* NULL stands for zeros */
    void *psi;
    /* The iterative method finds psi on the islands from their sums, and starts from `island_psi`.
     * The direct one takes no island but a channel's low wall, and must be given its psi. */
    const double *island_sum;
    double *island_psi;
} InversionData;

/* Gives a problem its axes and its degree. */
void inversion_describe(const Setup *setup, bool iterative, LinearProblem *problem);

/* Collective. The mask and the arrays must outlive it, and it must not move. An Inversion of zeros
 * may be destroyed, and so may one that failed. */
Status inversion_create(Inversion *inversion, const SolidMask *mask, const FieldArrays *arrays,
                        bool iterative, const LinearProblem *problem, Error *error);
void inversion_destroy(Inversion *inversion);

/* Collective. */
Status inversion_solve(Inversion *inversion, const InversionData *data, LinearReport *report,
                       Error *error);
