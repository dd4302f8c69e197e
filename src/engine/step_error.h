/* The error of one time step, found by taking it whole and again in two halves. */
#pragma once

#include "src/engine/stepper.h"

/* By field, the largest magnitude in any cell. All are 0 for a field that the step does not
 * advance. */
typedef struct StepError {
    double difference[MAX_FIELDS]; /* between the two results */
    double magnitude[MAX_FIELDS];  /* of the field after the whole step */
    /* The second differences in space of what the step adds, which measure the grid's own error. 0
     * if a solver keeps a field in another form than is shown. */
    double curvature[MAX_FIELDS];
    /* The mean difference over the mean magnitude. What the grid moves about cancels in it. */
    double drift[MAX_FIELDS];
    /* Of a nonlinear model: those of its diagnostics that are maxima, after the step. */
    double diagnostic[MAX_DIAGNOSTICS];
    /* Of a model that switches or has implicit terms, before and after the step: the highest value
     * of each field, and the negative of its lowest. */
    double range[2][MAX_FIELDS][2];
    double unknown; /* 1 if an input could not be read for those steps */
} StepError;

/* The order of accuracy in time that the plan is taken to have: 4 for RK4, 2 for leapfrog and IMEX,
 * 3 if a stage lies inside the step, and else 1. */
int step_order(const Plan *plan);

/* Whether the grid is too accurate for its error to excuse that of a step. */
static inline bool step_is_strict(const Plan *plan)
{
    return plan->order > 2 && !plan->captures_shocks;
}

/* The default of time.tolerance, and the value that holds. */
double step_default_tolerance(const Plan *plan);
double step_tolerance(const Config *config);

/* With the default, the model's own step is kept until it errs by this many times as much. */
enum { STEP_LENIENCE = 4 };

/* The fields that a deck may set and a step advances. */
Slots step_fields(const Config *config);

/* Collective. Compares `steps` steps of `dt` with twice as many of half that. The arrays have been
 * observed at `clock`, and are left as they were. Meanwhile it holds one copy of the fields, and
 * the state in `cells`, which it overwrites; if that is NULL, in a second copy. The curvature and
 * the drift are found only with `of_grid`. */
Status step_error_measure(Stepper *stepper, Shard *cells, const Clock *clock, double dt,
                          int64_t steps, bool of_grid, StepError *found, Error *error);
