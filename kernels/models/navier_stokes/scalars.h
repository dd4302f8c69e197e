/* The scalars of navier_stokes. The value that a face carries is the mean of its two cells, which
 * conserves the variance. For a bounded scalar it comes from upwind, with a limited slope, and the
 * substeps are means of Euler steps, so that no new extreme can arise. */
#pragma once

#include "subgrid.h"

/* The solve along the last axis would pass through a solid. */
enum { SCALARS_ARE_IMPLICIT = STRETCHED && !SOLID };

CURLEW_POINT bool is_bounded(int s)
{
    return BOUNDED >> s & 1;
}

/* The velocity into a cell through one face, over the cell's width. */
CURLEW_POINT real inflow(CurlewPoint p, Offset o, int a, int side)
{
    const real u = at(p, U + a, face_of(o, a, side));
    return (side == HIGH ? -u : u) * curlew_inverse_width(p, a, along(o, a));
}

/* Fluid passes through the corner of a cell whose centre is in a solid. Such a cell holds nothing,
 * and gives out the mean of what comes in. This is that mean, less the value here. */
CURLEW_POINT real passed_on(CurlewPoint p, int field, Offset solid)
{
    real sum = 0, flow = 0;
    EACH_AXIS (a)
        EACH_SIDE (side) {
            const Offset from = neighbour(solid, a, side);
            const real in = curlew_select(is_in_solid(p, field, from), 0,
                                          curlew_max(0, inflow(p, solid, a, side)));
            sum = curlew_fma(in, at(p, field, from) - curlew_get(p, field), sum);
            flow += in;
        }
    return curlew_select(flow > 0, sum / flow, 0);
}

/* On one face of cell `o`, from its limited slope. Next to a wall or a solid it has no slope. */
CURLEW_POINT real limited(CurlewPoint p, int field, Offset o, int a, int side)
{
    const Offset behind = neighbour(o, a, !side);
    const bool is_cut_off =
        is_on_wall(p, a, o) | is_on_wall(p, a, move(o, a, -1)) | is_in_solid(p, field, behind);
    const real own = at(p, field, o);
    return curlew_select(
        is_cut_off, own,
        curlew_slope(at(p, field, behind), own, at(p, field, neighbour(o, a, side))));
}

/* The value that passes one face of this cell, less the cell's own. */
CURLEW_POINT real carried(CurlewPoint p, int s, int a, int side)
{
    const int field = SCALAR + s;
    const Offset other = neighbour(here(), a, side);
    const bool enters = inflow(p, here(), a, side) > 0;
    const real own = curlew_get(p, field);
    real value = (real)0.5 * (at(p, field, other) - own);
    if (is_bounded(s)) {
        const real brought = curlew_select(is_on_wall(p, a, face_of(here(), a, side)), value,
                                           limited(p, field, other, a, !side) - own);
        value = curlew_select(enters, brought, limited(p, field, here(), a, side) - own);
    }
    if (SOLID)
        value = curlew_select(is_in_solid(p, field, other),
                              curlew_select(enters, passed_on(p, field, other), 0), value);
    return value;
}

/* What diffuses into this cell through one face, explicitly. On a solid that fixes no value, the
 * outward gradient is deck_solid_value - deck_solid_h times the value on the face. */
CURLEW_POINT real diffused(CurlewPoint p, int s, int a, int side)
{
    const int field = SCALAR + s;
    const Offset face = face_of(here(), a, side);
    const real own = SCALARS_ARE_IMPLICIT && a == LAST ? 0 : curlew_number(p, DIFFUSIVITY + s);
    const real flux = (SUBGRID ? own + eddy_diffusivity(p, a, face) : own) * outward(side) *
                      slope(p, field, a, face);
    if (!SOLID || is_fixed_on_solid(s))
        return flux;
    const real share = normal(p, a), h = share * deck_solid_h(p, s);
    const real rise = (share * deck_solid_value(p, s) - h * curlew_get(p, field)) /
                      curlew_fma(h, (real)0.5 * curlew_width(p, a, 0), 1);
    return curlew_select(is_in_solid(p, field, neighbour(here(), a, side)), own * rise, flux);
}

/* As u has no divergence, differences from the cell's own value conserve the scalar, and a large
 * offset in it costs no digits. */
CURLEW_POINT real scalar_rate(CurlewPoint p, int s)
{
    real sum = deck_source(p, s);
    EACH_AXIS (a)
        EACH_SIDE (side) {
            sum = curlew_fma(inflow(p, here(), a, side), carried(p, s, a, side), sum);
            sum = curlew_fma(curlew_inverse_width(p, a, 0), diffused(p, s, a, side), sum);
        }
    return sum;
}

/* A bounded scalar keeps its value from the start of the step where the others keep a rate. */
CURLEW_POINT void begin_scalars(CurlewPoint p)
{
    EACH_SCALAR (s)
        curlew_put(p, Q + DIMS + s, is_bounded(s) ? curlew_get(p, SCALAR + s) : 0);
}

CURLEW_POINT void transport_scalar(CurlewPoint p, int s)
{
    const int field = SCALAR + s;
    const real own = curlew_get(p, field), kept = curlew_get(p, Q + DIMS + s);
    const real span = of_substep(p, is_bounded(s) ? K_BOUNDED_SPAN : K_SPAN) * p.dt;
    const real diffusivity = curlew_number(p, DIFFUSIVITY + s);
    real change;
    if (is_bounded(s)) {
        change = curlew_fma(span, scalar_rate(p, s), of_substep(p, K_BOUNDED_START) * (kept - own));
    } else {
        const real q = curlew_fma(of_substep(p, K_MEMORY), kept, scalar_rate(p, s));
        curlew_put(p, Q + DIMS + s, q);
        change = of_substep(p, K_WEIGHT) * p.dt * q;
        if (SCALARS_ARE_IMPLICIT)
            change = curlew_fma((span - of_substep(p, K_IMPLICIT) * p.dt) * diffusivity,
                                along_last_axis(p, field), change);
    }
    real value = curlew_select(is_in_solid(p, field, here()), own, own + change);
    if (is_fixed_on_solid(s))
        value = curlew_fma(kept_by_solid(p, field, span * diffusivity),
                           value - deck_solid_value(p, s), deck_solid_value(p, s));
    curlew_put(p, field, value);
}

#if SCALARS > 0
CURLEW_KERNEL(transport, EACH_SCALAR (s) transport_scalar(p, s))
#endif
