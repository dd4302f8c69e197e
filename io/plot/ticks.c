/* Chooses the ticks of an axis and formats their labels. */
#include "io/plot/ticks.h"

#include <math.h>
#include <stdio.h>

static double round_step(double least)
{
    const double power = pow(10, floor(log10(least))), ratio = least / power * (1 - 1e-9);
    if (ratio <= 2)
        return ratio <= 1 ? power : 2 * power;
    return ratio <= 5 ? 5 * power : 10 * power;
}

Ticks ticks_between(double low, double high, double gaps)
{
    Ticks ticks = {0};
    const double span = high - low, largest = fmax(fabs(low), fabs(high));
    if (!isnormal(span) || span < 0)
        return ticks;
    const double step = round_step(span / fmin(MOST_TICKS - 1, fmax(1, gaps)));
    const int last_digit = (int)floor(log10(step) + 1e-9);
    const double first = ceil(low / step - 1e-6);
    for (; ticks.count < MOST_TICKS; ticks.count++) {
        const double value = (first + ticks.count) * step, share = (value - low) / span;
        if (share > 1 + 1e-6)
            break;
        ticks.share[ticks.count] = share;
        char *label = ticks.label[ticks.count];
        if (value == 0)
            snprintf(label, TICK_TEXT, "0");
        else if (largest >= 1e-3 && largest < 1e6)
            snprintf(label, TICK_TEXT, "%.*f", (int)fmin(17, fmax(0, -last_digit)), value);
        else
            snprintf(label, TICK_TEXT, "%.*e",
                     (int)fmin(17, fmax(0, floor(log10(largest)) - last_digit)), value);
    }
    return ticks;
}
