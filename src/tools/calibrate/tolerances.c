/* The thresholds of a fit in single and in double precision. */
#include "src/tools/calibrate/tolerances.h"

#include <float.h>

/* In double precision the interpolation and the sums round as coarsely as the run does, so the
 * margins are wider. */
const Tolerances *tolerances_of(bool is_wide)
{
    static const Tolerances narrow = {.rounding = 4 * FLT_EPSILON,
                                      .least_error = FLT_EPSILON / 2,
                                      .exact = 1e-5,
                                      .notable = 1e-4,
                                      .difference = 0.01,
                                      .shortest_step = 1e-6,
                                      .least_damping = 1e-7,
                                      .least_share = 2e-3,
                                      .ridge = 1e-10,
                                      .same_time = 1e-6,
                                      .digits = 7};
    static const Tolerances wide = {.rounding = 16 * DBL_EPSILON,
                                    .least_error = 16 * DBL_EPSILON,
                                    .exact = 1e-11,
                                    .notable = 1e-10,
                                    .difference = 1e-4,
                                    .shortest_step = 1e-13,
                                    .least_damping = 1e-11,
                                    .least_share = 2e-5,
                                    .ridge = 1e-12,
                                    .same_time = 1e-9,
                                    .digits = 16};
    return is_wide ? &wide : &narrow;
}
