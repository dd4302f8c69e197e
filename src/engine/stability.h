/* The model's stable time step. `magnitude` has the MAGNITUDES values of model.h. The values at the
 * walls are added here. */
#pragma once

#include "src/config/config.h"

/* As the model gives it for `setup`. It is infinite if nothing limits the step. */
double stability_limit(const Config *config, const Setup *setup, const double *magnitude);

/* For the deck's own set-up, finite, and rounded to f32 in either precision. */
double stability_dt(const Config *config, const double *magnitude);

/* That, or time.max_dt if it is shorter: the automatic step, unless accuracy needs a shorter one.
 */
double stability_longest_dt(const Config *config, const double *magnitude);

/* Whether `dt` is so far above the stable step that the model's margin will not cover it. */
bool stability_is_at_risk(const Config *config, double dt, const double *magnitude);
