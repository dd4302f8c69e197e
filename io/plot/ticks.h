/* Round numbers for labelling an axis. */
#pragma once

#include "io/plot/range.h"

enum { MOST_TICKS = 12, MOST_MINOR_TICKS = 96, TICK_TEXT = 32 };

typedef struct Ticks {
    int count, minors;
    double share[MOST_TICKS];          /* of the way from the low end to the high one */
    char label[MOST_TICKS][TICK_TEXT]; /* what follows a ^ is an exponent */
    double minor[MOST_MINOR_TICKS];    /* shares too, of ticks that have no label */
} Ticks;

/* The least of 1, 2 or 5 times a power of ten that is not below `least`. */
double ticks_round_step(double least);

/* Multiples of such a step, which cut the range into at most `gaps` parts, each with just enough
 * digits to tell it from the next. None unless the range has a length. */
Ticks ticks_between(Range range, double gaps);

/* The same for a logarithmic axis, which runs between these powers of ten. */
Ticks ticks_logarithmic(Range exponents, double gaps);

/* The most characters that a label of ticks_between can have. */
int ticks_label_length(Range range);
