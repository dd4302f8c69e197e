/* Shortens the automatic time step by what trial steps show of the fields. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/stability.h"
#include "src/engine/step_error.h"

/* One choice of the step, as it is being made. */
typedef struct Choice {
    Epoch *epoch;
    const Clock *clock;
    const Config *config;
    const double *magnitude;
    double tolerance;
    double dt, longest;
    bool lenient;       /* it allows an error that the grid makes anyway */
    const char *reason; /* why it has been shortened, for a message; or NULL */
    bool for_stability; /* and not only for accuracy */
    bool asked;         /* by an input or by time.tolerance, to be shorter */
} Choice;

/* Each change of a leapfrog step costs accuracy, so it grows seldom, and not by a little. */
static inline bool leaps(const Config *config)
{
    return slots_any(config->plan.twins);
}

/* A trial step whose result is beyond the limit is made again,
 * since a passing fault must not change the steps of the run. */
Status trials_measure(const Choice *choice, double dt, int64_t steps, StepError *found,
                      Error *error);

/* The largest ratio of a field's error to what `tolerance` allows. */
double trials_excess(const Choice *choice, const StepError *found, double tolerance);

bool trials_are_due(const Choice *choice, bool anew);

/* With implicit terms, a step that is long enough to reach a steady state errs little, although the
 * shorter side steps for output would not. So the first step is sought from below. */
Status trials_find_first(Choice *choice, Error *error);

/* Makes trials until the choice's step is accurate, and will stay stable until the next check. */
Status trials_shorten(Choice *choice, Error *error);
