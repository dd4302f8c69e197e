/* Measures how far the source of a singular problem is from having the mean 0. Each line or plane
 * that axes with k = 0 cut off from the others is a region of its own. */
#pragma once

#include "src/solvers/direct/line.h"

typedef struct Imbalance {
    Line line[3];
    int64_t regions; /* 0 if the problem is never singular */
    int threads;
    double *sums; /* [thread][region]: the integrals of f and of |f| */
} Imbalance;

/* Local. free() releases `sums`. */
Status imbalance_create(Imbalance *imbalance, const LinearProblem *problem, Error *error);

void imbalance_add(const Imbalance *imbalance, int thread, Box part, StridedArray source);

/* Collective. Gives the result for all that was added since the last call. */
Status imbalance_finish(const Imbalance *imbalance, Team *team, double *largest, Error *error);
