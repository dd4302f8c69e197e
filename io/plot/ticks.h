/* Round numbers for labelling an axis. */
#pragma once

enum { MOST_TICKS = 12, TICK_TEXT = 32 };

typedef struct Ticks {
    int count;
    double share[MOST_TICKS]; /* of the way from the low end to the high one */
    char label[MOST_TICKS][TICK_TEXT];
} Ticks;

/* Multiples of 1, 2 or 5 times a power of ten, which cut the span into at most `gaps` parts, each
 * with just enough digits to tell it from the next. None unless low < high. */
Ticks ticks_between(double low, double high, double gaps);
