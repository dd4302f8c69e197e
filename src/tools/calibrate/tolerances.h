/* The thresholds of a fit that follow from the precision of its runs. Steps and errors are in the
 * optimisers' coordinates. */
#pragma once

#include <stdbool.h>

typedef struct Tolerances {
    double rounding;      /* of a predicted value, as a share of it */
    double least_error;   /* of an observed value, likewise, and of an unknown */
    double exact;         /* a misfit of this share of the values is rounding */
    double notable;       /* a change in the misfit of this share of the values is not */
    double difference;    /* the step for a derivative, which balances rounding against curvature */
    double shortest_step; /* a fit has converged when its step is below this */
    double least_damping;
    /* An unknown is inseparable if less than this share of its effect is its own. Finite
     * differences cannot tell a smaller share from none. */
    double least_share;
    double ridge;     /* keeps J'J invertible; it is well below the square of that share */
    double same_time; /* as a share of a time step */
    int digits;       /* of a fitted value in a message */
} Tolerances;

const Tolerances *tolerances_of(bool is_wide);
