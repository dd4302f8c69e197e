/* The search for the values of the unknowns that fit the observations best. It runs on rank 0.
 *
 * AdamW steps for as long as it lowers the misfit, and Levenberg-Marquardt finishes. Only a step
 * that lowers the misfit is taken, so the present point is always the best so far.
 *
 * Both work at the scale that the starts suggest, which may be wrong by many decades. So before the
 * search ends, it checks each unknown's scale, and goes on if it has had to change one.
 *
 * In double precision it first searches with the tolerances of single precision, which keep it from
 * following faint effects far from the answer. Then it refines the result with its own. */
#pragma once

#include "src/tools/calibrate/squares.h"
#include "src/tools/calibrate/worker_pool.h"

typedef enum Method {
    METHOD_START,
    METHOD_ADAMW,
    METHOD_SQUARES,
    METHOD_SCAN,
    METHOD_REFINE
} Method;

typedef struct Iterate {
    int64_t method; /* that led here */
    int64_t runs;   /* so far */
    double misfit;  /* the root mean square of the weighted residuals */
    double value[MAX_UNKNOWNS];
} Iterate;

/* All that a fit needs in order to go on to the same bits. It is stored as it is. */
typedef struct FitState {
    int64_t iterates;
    int64_t runs, failed_runs;
    double coordinate[MAX_UNKNOWNS];
    float m[MAX_UNKNOWNS], v[MAX_UNKNOWNS];
    double damping;
    Pacing pacing;
    Iterate iterate[MAX_ITERATIONS + 1];
    double scale[MAX_UNKNOWNS]; /* as in an Unknown */
} FitState;

typedef enum Ending {
    ENDING_NONE,
    ENDING_CONVERGED,
    ENDING_OUT_OF_ITERATIONS,
    ENDING_BLOCKED, /* the way down leads to trials that fail */
    ENDING_ROUGH    /* the misfit does not fall where its slope says that it should */
} Ending;

typedef struct Search {
    WorkerPool *pool;
    const Tolerances *tolerances; /* at present; the model's own once the fit has ended */
    FitState state;
    Ending ending;
    Error last_failure;       /* of a trial */
    Squares squares;          /* at the present point, once the fit has ended */
    double *predicted, *next; /* at the present point, and at a candidate */
} Search;

static inline const Iterate *fit_present(const Search *fit)
{
    return &fit->state.iterate[fit->state.iterates - 1];
}

/* The unknown at the scale that the search has given it. */
static inline Unknown fit_unknown(const Search *fit, int u)
{
    Unknown unknown = fit->pool->problem->unknown[u];
    unknown.scale = fit->state.scale[u];
    return unknown;
}

/* Makes a search with a new state, which fit_state_load may replace. `pool` must outlive it.
 * Destroy it even after a failure. */
Status fit_create(Search *fit, WorkerPool *pool, Error *error);
void fit_destroy(Search *fit);

/* Runs the present point, which for a new state is the start and becomes the first iterate. */
Status fit_begin(Search *fit, Error *error);

/* Adds an iterate, or else sets `ending`. */
Status fit_advance(Search *fit, Error *error);
