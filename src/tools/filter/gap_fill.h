/* Replaces the samples whose outlier score z exceeds a threshold, by interpolating between those
 * that are kept. This is the last step of the despike stage. */
#pragma once

#include "kernels/base/box.h"

typedef struct GapFill {
    double threshold; /* a sample with z up to this is kept */
    int curved;       /* the longest chord that is bent */
    int64_t gap;      /* the longest run that is bridged */
    double period;    /* as for gap_fill_turn */
} GapFill;

/* The turn from one angle to another if the short way crosses their wrap, or else NaN. Angles lie
 * between 0 and `period`, or within half of it from 0. A period of NaN says that the values may or
 * may not be degrees, and then only a quarter turn counts. With infinity they are no angles. */
double gap_fill_turn(double period, double from, double to);

/* `x` and `z` are dense over `box`. Takes baselines from kept samples, and writes only the others.
 * A sample whose z is NaN is neither used nor written. */
void gap_fill(const GapFill *rule, Box box, double *x, const double *z);
