/* The gate rejects incoming values that are not finite, too large, or the token for "missing". It
 * is for incoming data only: in a simulated field -99 and 1e7 are ordinary values. */
#pragma once

#include <curlew/common.h>

#include <float.h>

/* Whether a value is finite, within the limit and clear of the token. Both may be infinite. */
CURLEW_POINT bool gate_passes(float value, float limit, float token)
{
    return (int)(fabsf(value) <= (limit < FLT_MAX ? limit : FLT_MAX)) &
           (int)(fabsf(value - token) >= 1e-3F);
}

/* Zeroes the values that do not pass, and counts them. `status` is an array of cell_status words,
 * or NULL. They are flagged in it, and with `clear` the flag is taken off the others. */
struct Plan;
int64_t gate_apply(float *values, float *status, int64_t count, const struct Plan *plan,
                   bool clear);
