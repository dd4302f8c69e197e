/* What the inputs that are expressions in t will do in the coming steps, and what that asks of the
 * time step. Nothing here needs the fields or another rank. */
#pragma once

#include "io/expr/bounds.h"
#include "src/config/config.h"

typedef struct Lookahead {
    const Config *config;
    ExprBounds **of; /* for each of config->watched */
    bool any;
} Lookahead;

/* Close it even after a failure. */
Status lookahead_open(Lookahead *lookahead, const Config *config, Error *error);
void lookahead_close(Lookahead *lookahead);

typedef struct Forecast {
    double dt;
    int input;   /* the watched one that shortened the step, or that no step can follow; else -1 */
    bool failed; /* no step can follow it, and `dt` is as it was */
} Forecast;

/* Halves `dt` until the steps from `time` to the next check follow every input to `tolerance`
 * and stay stable as it grows. `magnitude` is as in stability.h. */
Forecast lookahead_limit(const Lookahead *lookahead, double time, double dt, double tolerance,
                         const double *magnitude);

/* Whether no input will change after `time` by more than `change`, or by a thousandth of itself. */
bool lookahead_is_steady(const Lookahead *lookahead, double time, double dt, double change);

/* A bound on the magnitude of the inputs that are no parameters, such as the values on the walls,
 * from `time` to `end`. It leaves out those that have none. */
double lookahead_largest(const Lookahead *lookahead, double time, double end);
