/* Chooses the ticks of an axis and formats their labels. */
#include "io/plot/ticks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double ticks_round_step(double least)
{
    const double power = pow(10, floor(log10(least))), ratio = least / power * (1 - 1e-9);
    if (ratio <= 2)
        return ratio <= 1 ? power : 2 * power;
    return ratio <= 5 ? 5 * power : 10 * power;
}

Ticks ticks_between(Range range, double gaps)
{
    Ticks ticks = {0};
    const double low = range.low, span = range.high - low;
    const double largest = fmax(fabs(low), fabs(range.high));
    if (!isnormal(span) || span < 0)
        return ticks;
    const double step = ticks_round_step(span / fmin(MOST_TICKS - 1, fmax(1, gaps)));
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

/* For less than a decade, the ticks of a linear axis. */
static Ticks within_decade(Range exponents, double gaps)
{
    Ticks ticks = ticks_between((Range){pow(10, exponents.low), pow(10, exponents.high)}, gaps);
    for (int i = 0; i < ticks.count; i++)
        ticks.share[i] = range_share(exponents, log10(strtod(ticks.label[i], NULL)));
    return ticks;
}

Ticks ticks_logarithmic(Range exponents, double gaps)
{
    const double decades = exponents.high - exponents.low;
    if (decades < 1)
        return within_decade(exponents, 0.7 * gaps);
    const int stride = (int)ceil(decades / fmin(MOST_TICKS - 1, fmax(1, gaps)));
    const bool few = decades < 2; /* then 2 and 5 are labelled too */
    Ticks ticks = {0};
    for (int power = (int)floor(exponents.low); power <= exponents.high; power++)
        for (int digit = 1; digit < (decades < 8 ? 10 : 2); digit++) {
            const double share = range_share(exponents, power + log10(digit));
            const bool labelled = few ? 10 % digit == 0 : digit == 1 && power % stride == 0;
            if (share < -1e-6 || share > 1 + 1e-6)
                continue;
            if (labelled && ticks.count < MOST_TICKS) {
                if (few)
                    snprintf(ticks.label[ticks.count], TICK_TEXT, "%g", digit * pow(10, power));
                else
                    snprintf(ticks.label[ticks.count], TICK_TEXT, "10^%d", power);
                ticks.share[ticks.count++] = share;
            } else if (decades < 30 && ticks.minors < MOST_MINOR_TICKS) {
                ticks.minor[ticks.minors++] = share;
            }
        }
    return ticks;
}

int ticks_label_length(Range range)
{
    const Ticks finest = ticks_between(range, MOST_TICKS);
    int length = 0;
    for (int i = 0; i < finest.count; i++)
        length = (int)fmax(length, (double)strlen(finest.label[i]));
    return length;
}
