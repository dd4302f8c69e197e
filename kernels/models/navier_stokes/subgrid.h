/* The subgrid model of navier_stokes: Vreman's eddy viscosity.
 * With g[c][a] the gradient of component c along axis a, and h the widths of the cell,
 *
 *     b[c][d] = sum over a of h[a]^2 g[c][a] g[d][a]
 *     nu_t = 0.07 sqrt(sum over c < d of (b[c][c] b[d][d] - b[c][d]^2) / sum of g^2)
 *
 * It is 0 in a laminar shear flow, and so needs no damping at walls. */
#pragma once

#include "solid.h"

#define VREMAN ((real)0.07)
#define TURBULENT_PRANDTL ((real)0.7)

CURLEW_POINT real gradient_at_centre(CurlewPoint p, int c, int a)
{
    if (a == c)
        return gradient(p, c, a, here());
    real sum = 0;
    CURLEW_UNROLL
    for (int edge = 0; edge < 4; edge++)
        sum += gradient(p, c, a, edge_of(c, a, edge));
    return (real)0.25 * sum;
}

CURLEW_POINT real eddy_viscosity(CurlewPoint p)
{
    real b[3][3] = {{0}}, square = 0, minors = 0;
    EACH_AXIS (a) {
        real g[3];
        EACH_AXIS (c) {
            g[c] = gradient_at_centre(p, c, a);
            square = curlew_fma(g[c], g[c], square);
            g[c] *= curlew_width(p, a, 0);
        }
        EACH_AXIS (c)
            EACH_AXIS (d)
                b[c][d] = curlew_fma(g[c], g[d], b[c][d]);
    }
    EACH_AXIS (c)
        EACH_AXIS (d)
            if (c < d)
                minors += b[c][c] * b[d][d] - b[c][d] * b[c][d];
    const bool mixes = (minors > 0) & (square > 0) & !is_in_solid(p, EDDY, here());
    return curlew_select(mixes, VREMAN * curlew_sqrt(curlew_abs(minors) / square), 0);
}

/* It lies where gradient(c, a) does. */
CURLEW_POINT real subgrid_stress(CurlewPoint p, int c, int a, Offset o)
{
    const Offset next = move(o, c, 1);
    const real eddy = a == c ? at(p, EDDY, o)
                             : (real)0.5 * (mean_of(p, EDDY, o, move(next, a, 1)) +
                                            mean_of(p, EDDY, next, move(o, a, 1)));
    return eddy * (gradient(p, c, a, o) + gradient(p, a, c, o));
}

/* Of the scalars, on the high face of a cell. */
CURLEW_POINT real eddy_diffusivity(CurlewPoint p, int axis, Offset o)
{
    return SUBGRID ? mean_of(p, EDDY, o, move(o, axis, 1)) * (1 / TURBULENT_PRANDTL) : 0;
}

#if SUBGRID
CURLEW_KERNEL(find_eddy_viscosity, curlew_put(p, EDDY, eddy_viscosity(p)))
#endif
