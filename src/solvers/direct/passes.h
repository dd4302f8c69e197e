/* The local work of a solve: passes over a worker's box, shared among its threads. */
#pragma once

#include "src/solvers/direct/imbalance.h"
#include "src/solvers/direct/sweep.h"
#include "src/solvers/direct/transform.h"

typedef struct Pass {
    const LinearProblem *problem;
    const LinearData *data;
    const Transform *transform; /* of each axis; with no eigenvalues for one that has none */
    Box box;
    double *values; /* in the shape of pass_array */
    Lanes *work;    /* pass_work_size for each thread */
    int64_t work_size;

    /* For the passes up and down. */
    bool has_shard;             /* they read the source and write the result */
    bool transforms[2];         /* along x and y */
    const Imbalance *imbalance; /* or NULL */
} Pass;

/* Rows are whole vectors, and strides avoid the powers of two, which caches hold badly. */
StridedArray pass_array(double *values, Box box);
int64_t pass_array_size(Box box); /* in vectors */

/* In vectors, for an axis that is transformed or swept, with `width` cells of the box along x. */
int64_t pass_work_size(const Line *line, int axis, int64_t width, bool sweeps, bool transforms);

/* Each takes one plane, or a few rows, through all its steps while that is in the cache. */
void pass_up(const Pass *pass);
void pass_down(const Pass *pass);

/* With the other axes transformed, each solves along the last one. */
void pass_sweep(const Pass *pass, int axis, const Sweep *sweep);
void pass_divide(const Pass *pass, int axis);

/* For a problem that couples no cells. */
void pass_scale(const Pass *pass, double divisor);

/* The eigenvalue of A for a mode in the box on which the polynomial all but vanishes, or 0. */
double pass_find_resonance(const Pass *pass);
