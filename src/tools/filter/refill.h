/* The last step of despike, which despike.c describes: bridging the samples that are not kept. */
#ifndef CURLEW_REFILL_H
#define CURLEW_REFILL_H

#include "kernels/base/box.h"

typedef struct Refill {
    double threshold; /* a sample with z up to this is kept */
    int curved;       /* the longest chord that is bent */
    int64_t gap;      /* the longest run that is bridged */
    double period;    /* as for refill_turn */
} Refill;

/* The turn from one angle to another if the short way crosses their wrap, or else NaN. Angles lie
 * between 0 and `period`, or within half of it from 0. A period of NaN says that the values may or
 * may not be degrees, and then only a quarter turn counts. With infinity they are no angles. */
double refill_turn(double period, double from, double to);

/* `x` and `z` are dense over `box`. Takes baselines from kept samples, and writes only the others.
 * A sample whose z is NaN is neither used nor written. */
void refill(const Refill *rule, Box box, double *x, const double *z);

#endif
