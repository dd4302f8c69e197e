/* The outflow of navier_stokes. The velocity through it is carried out by the flow,
 *
 *     u_t + speed du/dn = 0
 *
 * and is then raised evenly until as much leaves the box as enters. The other components and the
 * scalars have no gradient there, and neither has the pressure. */
#pragma once

#include "fields.h"

CURLEW_POINT bool has_face(unsigned faces, int axis, int side)
{
    return faces >> (2 * axis + side) & 1;
}

/* Gives `u`, or on an outflow what component c becomes in a time `span`. That update is implicit.
 * Viscosity adds to the speed, so that a slow flow follows the fluid inside too. */
CURLEW_POINT real let_out(CurlewPoint p, int c, real span, real u)
{
    EACH_SIDE (side) {
        if (!has_face(OUTFLOWS, c, side))
            continue;
        const real own = curlew_get(p, U + c), inner = at(p, U + c, neighbour(here(), c, !side));
        const real per_width = curlew_inverse_width(p, c, 0);
        const real speed = curlew_fma(2 * per_width, curlew_number(p, VISCOSITY),
                                      curlew_max(curlew_abs(own), curlew_abs(inner)));
        u = curlew_select(is_on_side(p, c, side, here()),
                          inner + (own - inner) / curlew_fma(span * per_width, speed, 1), u);
    }
    return u;
}

/* What the outward velocity lacks, on every outflow. */
CURLEW_POINT real lacking_outflow(CurlewPoint p)
{
    real sum = 0;
    EACH_AXIS (a)
        EACH_SIDE (side)
            if (has_face(OPENINGS, a, side))
                sum += (side == HIGH ? -1 : 1) * p.k[K_AREA + a] * p.k[K_THROUGH + 2 * a + side];
    return sum;
}

/* Adds that to component c. */
CURLEW_POINT real balance_outflow(CurlewPoint p, int c, real u)
{
    EACH_SIDE (side)
        if (has_face(OUTFLOWS, c, side))
            u = curlew_select(is_on_side(p, c, side, here()),
                              u + (side == HIGH ? 1 : -1) * lacking_outflow(p), u);
    return u;
}

/* The divergence of this cell as it will be once that has been done. */
CURLEW_POINT real with_outflow_balanced(CurlewPoint p, real net)
{
    EACH_AXIS (a)
        EACH_SIDE (side)
            if (has_face(OUTFLOWS, a, side))
                net += curlew_select(is_on_side(p, a, side, move(here(), a, side - 1)),
                                     lacking_outflow(p) * curlew_inverse_width(p, a, 0), 0);
    return net;
}
