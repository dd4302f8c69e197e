/* The cost model: it predicts the time of a step, and so chooses how to decompose the grid and how
 * deep to make the halos. The choice uses fixed coefficients, so that every rank makes the same
 * one. */
#pragma once

#include "mpi/comm/layout.h"
#include "src/config/config.h"
#include "src/solvers/linear.h"

/* The global solves of a step, or of the start if the run takes no steps. */
typedef struct SolveCosts {
    double seconds;     /* of all that are direct */
    LinearCost dearest; /* of those */
    bool iterates;      /* whether there are others, whose time is unknown */
} SolveCosts;

typedef struct Decomposition {
    Layout layout;
    int depth; /* of the halos, and the greatest lag in a time block */
    double steps_per_time_block;
    SolveCosts solves;
    double step_seconds;
    double worker_bytes; /* of the largest worker */
} Decomposition;

/* Refuses a number of workers that the grid, parallel.shards or the solver does not allow. */
Status cost_check(const Config *config, int workers, Error *error);

/* The most workers, up to `most`, whose shards are as thick as the stencil; at least 1. */
int cost_most_workers(const Config *config, int most);

/* parallel.shards is followed for as long as it matches the number of workers. */
Status cost_choose(const Config *config, int workers, bool mirrored, Decomposition *decomposition,
                   Error *error);

/* What it costs a worker to send one mirror of so many cells, and to receive one. */
double cost_mirror_seconds(const Config *config, double cells);

/* How long to go between commits that take `commit_seconds` each. */
double cost_commit_interval(const Config *config, double commit_seconds);

/* The time of a step, given what one core takes to update one cell while it is in cache. */
double cost_step_seconds(const Config *config, const Decomposition *decomposition,
                         double cell_seconds, bool mirrored);
