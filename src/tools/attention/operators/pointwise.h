/* The scalar clip, cubic and soft sign of attention. They keep NaN, and they vectorise. */
#pragma once

#include <math.h>

static inline float at_least(float x, float floor)
{
    return x < floor ? floor : x;
}

static inline float clipped(float x, float limit)
{
    return at_least(x > limit ? limit : x, -limit);
}

/* P(x) = x + x^2 + x^3 / 2 */
static inline float cubic(float x)
{
    return x * (1 + x * (1 + x / 2));
}

/* R(x) = z - alpha z^3, with z = x / sqrt(max(x^2, 1e-4)), which is x / max(|x|, 0.01). */
static inline float rectified(float x, float alpha)
{
    x = clipped(x, 50);
    const float z = x / at_least(fabsf(x), 0.01F);
    return z - alpha * z * z * z;
}
