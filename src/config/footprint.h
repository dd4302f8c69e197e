/* What the kernels of a model of interface 1 really read and write, found by running each on one
 * cell.
 *
 * A value is changed, and if an output changes too, the kernel reads it. So what is found is
 * certain, but a read in a branch that the sample values do not take is missed. */
#pragma once

#include "kernels/plan/plan.h"

/* For each stage, the slots that its outputs were seen to depend on. */
typedef struct Footprint {
    Slots step[MAX_STAGES], observe[MAX_STAGES], measure;
} Footprint;

/* Widens the radius and the stencil of each stage that reads farther than it declares. Refuses a
 * kernel that uses a port which is not bound, and a measure that leaves a quantity out. */
Status footprint_measure(const Setup *setup, Plan *plan, Footprint *footprint, Error *error);
