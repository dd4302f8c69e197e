/* The immersed boundary of navier_stokes: a body at rest, where the level set is above 0.
 *
 * A value inside the body is set to that of its surface. Where a value has a neighbour inside, the
 * surface lies between them, at the share theta of their distance h that the level set gives.
 * Diffusion along that line is then 1 / theta times what the usual stencil finds. The excess,
 *
 *     diffusivity (1 / theta - 1) / h^2 (surface value - value)
 *
 * is implicit, so a small theta does not limit the step. That makes the surface second order. The
 * idea is Luchini's.
 *
 * The projection knows nothing of the body, and so moves the fluid in it a little. Since it finds
 * only the change of the pressure, that leak is of order dt^2, and 0 in a steady flow. */
#pragma once

#include "fields.h"

/* The level set where a field lies. */
CURLEW_POINT real level(CurlewPoint p, int field, Offset o)
{
    if (!SOLID)
        return -1;
    return field < P ? mean_of(p, CURLEW_INPUT(LEVEL_SET), o, move(o, field - U, 1))
                     : at(p, CURLEW_INPUT(LEVEL_SET), o);
}

CURLEW_POINT bool is_in_solid(CurlewPoint p, int field, Offset o)
{
    return level(p, field, o) > 0;
}

CURLEW_POINT bool is_fixed_on_solid(int s)
{
    return SOLID && FIXED_ON_SOLID >> s & 1;
}

/* The share of a field's difference from the surface value that is left after some time. `reach`
 * is that time times the diffusivity. */
CURLEW_POINT real kept_by_solid(CurlewPoint p, int field, real reach)
{
    real pull = 0; /* 1 / theta - 1 is the level inside over minus the level here */
    EACH_AXIS (a)
        EACH_SIDE (side) {
            const real per_distance = field == U + a ? curlew_inverse_width(p, a, side)
                                                     : curlew_inverse_distance(p, a, side - 1);
            pull = curlew_fma(curlew_max(0, level(p, field, neighbour(here(), a, side))),
                              per_distance * inverse_extent(p, field - U, a), pull);
        }
    const real gap = -level(p, field, here()), sum = curlew_fma(reach, pull, gap);
    const real kept = curlew_select(gap < 0, 0, curlew_select(sum > 0, gap / sum, 1));
    return curlew_select(p.dt > 0, kept, 1);
}

/* The surface's normal along an axis. A staircase has more area than the surface, and a flux
 * through each of its faces is weighed by this to make up for that. */
CURLEW_POINT real normal(CurlewPoint p, int axis)
{
    real square = 0;
    EACH_AXIS (a) {
        const real rise = curlew_derivative(p, CURLEW_INPUT(LEVEL_SET), a);
        square = curlew_fma(rise, rise, square);
    }
    const real own = curlew_abs(curlew_derivative(p, CURLEW_INPUT(LEVEL_SET), axis));
    return curlew_select(own > 0, own / curlew_sqrt(square), 1);
}

CURLEW_POINT void fill_solid_at(CurlewPoint p)
{
    EACH_AXIS (c)
        curlew_put(p, U + c, curlew_select(is_in_solid(p, U + c, here()), 0, curlew_get(p, U + c)));
    EACH_SCALAR (s)
        if (is_fixed_on_solid(s))
            curlew_put(p, SCALAR + s,
                       curlew_select(is_in_solid(p, SCALAR, here()), deck_solid_value(p, s),
                                     curlew_get(p, SCALAR + s)));
}

#if SOLID
CURLEW_KERNEL(fill_solid, fill_solid_at(p))
#endif
