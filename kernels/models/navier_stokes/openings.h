/* The faces through which fluid leaves navier_stokes. Along them, the other components and the
 * scalars have no gradient.
 *
 * On an outflow the pressure has none either. The velocity through it is carried out by the flow,
 *
 *     u_t + speed du/dn = 0
 *
 * and is then raised evenly until as much leaves the box as enters. That hardly disturbs a vortex
 * or a stratified fluid, but cannot share a flow between two faces.
 *
 * On an open face the pressure is 0, and the velocity has its own equation on half a cell. Fluid
 * that enters has had to speed up from rest, which lowers the pressure by u^2 / 2. */
#pragma once

#include "fields.h"

CURLEW_POINT bool has_face(unsigned faces, int axis, int side)
{
    return faces >> (2 * axis + side) & 1;
}

/* Whether the value of component c in this cell lies on that side, and the side is one of `faces`.
 */
CURLEW_POINT bool is_on_face(CurlewPoint p, unsigned faces, int c, int side)
{
    return has_face(faces, c, side) && is_on_side(p, c, side, here());
}

/* What enters through some faces, over the area of the outflow. */
CURLEW_POINT real net_inflow(CurlewPoint p, unsigned faces)
{
    real sum = 0;
    EACH_AXIS (a)
        EACH_SIDE (side)
            if (has_face(faces, a, side))
                sum -= outward(side) * p.k[K_AREA + a] * p.k[K_THROUGH + 2 * a + side];
    return sum;
}

/* Replaces the `rate` that the mirrored ghost cells have given component c. */
CURLEW_POINT real rate_on_openings(CurlewPoint p, int c, real rate)
{
    EACH_SIDE (side) {
        if (!has_face(OUTFLOWS | OPEN, c, side))
            continue;
        const real own = curlew_get(p, U + c), inner = at(p, U + c, neighbour(here(), c, !side));
        const real per_width = curlew_inverse_width(p, c, 0);
        real changed;
        if (OPEN) {
            const real mean = (real)0.5 * (own + inner),
                       entering = curlew_min(outward(side) * own, 0);
            changed = rate + outward(side) * per_width *
                                 (2 * (mean - own) * (mean + own) + entering * entering);
        } else {
            const real speed = curlew_max(curlew_abs(net_inflow(p, INFLOWS)),
                                          curlew_max(curlew_abs(own), curlew_abs(inner)));
            changed = curlew_fma(speed, per_width, p.k[K_CREEP + c]) * (inner - own);
        }
        rate = curlew_select(is_on_side(p, c, side, here()), changed, rate);
    }
    return rate;
}

/* The divergence of this cell as it will be once the outflow has been raised. */
CURLEW_POINT real with_outflow_balanced(CurlewPoint p, real net)
{
    EACH_AXIS (a)
        EACH_SIDE (side)
            if (has_face(OUTFLOWS, a, side))
                net += curlew_select(
                    is_on_side(p, a, side, face_of(here(), a, side)),
                    net_inflow(p, INFLOWS | OUTFLOWS) * curlew_inverse_width(p, a, 0), 0);
    return net;
}

/* Raises the outflow, or gives an open face the gradient of a potential that is 0 on it. */
CURLEW_POINT real project_on_openings(CurlewPoint p, int c, real u)
{
    EACH_SIDE (side) {
        if (!has_face(OUTFLOWS | OPEN, c, side))
            continue;
        const real more = OPEN ? 2 * curlew_inverse_width(p, c, 0) * curlew_get(p, PHI)
                               : net_inflow(p, INFLOWS | OUTFLOWS);
        u = curlew_select(is_on_side(p, c, side, here()), u + outward(side) * more, u);
    }
    return u;
}
