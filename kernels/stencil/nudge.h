/* An addition to one value of a field array, with the same arithmetic on the host and on a GPU. */
#pragma once

#include <curlew/common.h>

typedef struct Nudge {
    void *value;
    void *carry; /* gets what rounding loses; may be NULL */
    double amount;
} Nudge;

/* A result below `least` becomes 0. */
CURLEW_POINT void nudge_apply(Nudge nudge, bool wide, double least)
{
    const double before = wide ? *(double *)nudge.value : *(float *)nudge.value;
    const double sum = wide ? before + nudge.amount : (float)(before + nudge.amount);
    const double after = fabs(sum) < least ? 0 : sum, lost = nudge.amount - (sum - before);
    if (wide)
        *(double *)nudge.value = after;
    else
        *(float *)nudge.value = (float)after;
    if (nudge.carry && wide)
        *(double *)nudge.carry += lost;
    else if (nudge.carry)
        *(float *)nudge.carry += (float)lost;
}
