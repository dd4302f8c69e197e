/* Incompressible flow in two or three dimensions, with any number of scalars c:
 *
 *     u_t + div(u u) = -grad p + viscosity lap u + force        div u = 0
 *     c_t + div(u c) = diffusivity lap c + source
 *
 * These are finite volumes of second order on a staggered grid: each component of u lies on the
 * faces that it crosses, and p and c lie at the centres. Advection conserves momentum and energy,
 * on a stretched grid too, in the form of Verstappen and Veldman.
 *
 * Each of a step's three substeps moves u on with the pressure that it has so far, and then
 * projects it:
 *
 *     q = memory q + rate(u)                                   accelerate
 *     u = u + weight dt q - span dt grad p                     advance
 *     lap phi = div u                                          find_divergence, and a solve
 *     u = u - grad phi        p = p + phi / (span dt)          project
 *
 * Curlew compiles this file for each deck, behind the definitions that fields.h lists. */
#include "fields.h"
#include "openings.h"
#include "scalars.h"
#include "solid.h"
#include "subgrid.h"

/* ---- Momentum ---- */

/* The flux of component c along axis a, without the pressure. It lies where gradient(c, a) does. */
CURLEW_POINT real momentum_flux(CurlewPoint p, int c, int a, Offset o, bool is_viscous)
{
    const real carried = mean_of(p, U + c, o, move(o, a, a == c ? -1 : 1));
    const real carrier = a == c ? carried : on_face(p, U + a, c, o);
    const real stress = is_viscous ? curlew_number(p, VISCOSITY) * gradient(p, c, a, o) : 0;
    const real flux = is_viscous ? curlew_fma(carrier, carried, -stress) : carrier * carried;
    return SUBGRID ? flux - subgrid_stress(p, c, a, o) : flux;
}

/* du/dt, without the pressure and without the diffusion that is implicit. */
CURLEW_POINT real rate(CurlewPoint p, int c)
{
    real sum = deck_force(p, c);
    EACH_AXIS (a) {
        const bool is_viscous = !(IMPLICIT && a == LAST);
        const real net = momentum_flux(p, c, a, side_of(c, a, LOW), is_viscous) -
                         momentum_flux(p, c, a, side_of(c, a, HIGH), is_viscous);
        sum = curlew_fma(net, inverse_extent(p, c, a), sum);
    }
    return rate_on_openings(p, c, sum);
}

/* The rest of du/dt. A held bulk velocity adds a uniform pressure gradient, the drive. */
CURLEW_POINT real pressure_force(CurlewPoint p, int c)
{
    const real force = -curlew_derivative_on_face(p, P, c);
    return is_held(c) ? force + curlew_get(p, DRIVE + c) : force;
}

/* It is 0 for the values on the sides of the box that the solve does not reach. */
CURLEW_POINT real implicit_rate(CurlewPoint p, int c)
{
    if (!IMPLICIT)
        return 0;
    const bool is_left_out = is_on_face(p, OUTFLOWS | OPEN, c, LOW) |
                             is_on_face(p, c == LAST ? OUTFLOWS | OPEN : OUTFLOWS, c, HIGH);
    return curlew_select(is_left_out, 0, curlew_number(p, VISCOSITY) * along_last_axis(p, U + c));
}

/* ---- A substep ---- */

CURLEW_POINT void begin_step_at(CurlewPoint p)
{
    EACH_AXIS (c)
        curlew_put(p, Q + c, 0);
    begin_scalars(p);
}

CURLEW_POINT void accelerate_at(CurlewPoint p)
{
    EACH_AXIS (c)
        curlew_put(p, Q + c, curlew_fma(of_substep(p, K_MEMORY), curlew_get(p, Q + c), rate(p, c)));
}

/* On a stretched grid, a solve follows that gives back the implicit share of the diffusion. */
CURLEW_POINT void advance_at(CurlewPoint p)
{
    const real span = of_substep(p, K_SPAN) * p.dt;
    EACH_AXIS (c) {
        real u =
            curlew_fma(of_substep(p, K_WEIGHT) * p.dt, curlew_get(p, Q + c), curlew_get(p, U + c));
        u = curlew_fma(span, pressure_force(p, c), u);
        if (IMPLICIT)
            u = curlew_fma(span, implicit_rate(p, c), u);
        if (SOLID)
            u *= kept_by_solid(p, U + c, span * curlew_number(p, VISCOSITY));
        if (IMPLICIT)
            u = curlew_fma(-of_substep(p, K_IMPLICIT) * p.dt, implicit_rate(p, c), u);
        curlew_put(p, U + c, u);
    }
}

CURLEW_POINT void find_divergence_at(CurlewPoint p)
{
    curlew_put(p, PHI, with_outflow_balanced(p, divergence(p, U)));
}

/* Makes u free of divergence, and adds `gain` times that impulse to the pressure. */
CURLEW_POINT void project_at(CurlewPoint p, bool has_pressure, real gain)
{
    curlew_put(p, P, has_pressure ? curlew_fma(gain, curlew_get(p, PHI), curlew_get(p, P)) : 0);
    EACH_AXIS (c) {
        real u =
            project_on_openings(p, c, curlew_get(p, U + c) - curlew_derivative_on_face(p, PHI, c));
        if (is_held(c)) {
            const real lack = deck_bulk_velocity(p, c) - p.k[K_BULK + c];
            u += lack;
            curlew_put(p, DRIVE + c,
                       has_pressure ? curlew_fma(gain, lack, curlew_get(p, DRIVE + c)) : 0);
        }
        curlew_put(p, U + c, u);
    }
}

/* A step that ends at an output time can be very short. What it projects out is then mostly left
 * over from the step before, by rounding or by a solid, and must not be taken for a huge pressure.
 */
CURLEW_POINT real pressure_gain(CurlewPoint p)
{
    const real least = (SOLID ? 1 : (real)0.01) * curlew_previous_dt(p);
    return curlew_select(p.dt > 0, of_substep(p, K_PRESSURE) / curlew_max(least, p.dt), 0);
}

CURLEW_KERNEL(begin_step, begin_step_at(p))
CURLEW_KERNEL(accelerate, accelerate_at(p))
CURLEW_KERNEL(advance, advance_at(p))
CURLEW_KERNEL(find_divergence, find_divergence_at(p))
CURLEW_KERNEL(project, project_at(p, true, pressure_gain(p)))

/* ---- The start: the same projection for u, and then for du/dt, which gives p ---- */

/* The first round ignores the solid, which gives a fluid at rest its exact pressure. */
CURLEW_POINT void find_whole_rate_at(CurlewPoint p)
{
    EACH_AXIS (c) {
        const bool is_open = is_on_face(p, OPEN, c, LOW) | is_on_face(p, OPEN, c, HIGH);
        const bool is_still = (is_on_wall(p, c, here()) & !is_open) |
                              (is_in_solid(p, U + c, here()) & (curlew_substep(p) > 0));
        const real sum = curlew_get(p, Q + c) + pressure_force(p, c) + implicit_rate(p, c);
        curlew_put(p, Q + c, curlew_select(is_still, 0, sum));
    }
}

CURLEW_KERNEL(project_at_start, project_at(p, false, 0))
CURLEW_KERNEL(find_whole_rate, find_whole_rate_at(p))
CURLEW_KERNEL(find_rate_divergence, curlew_put(p, PHI, divergence(p, Q)))
CURLEW_KERNEL(add_to_pressure, curlew_put(p, P, curlew_get(p, P) + curlew_get(p, PHI)))

#include "measure.h"
#include "plan.h"

CURLEW_MODEL(navier_stokes, .help = "Incompressible flow with scalars, forces and solids",
             .min_dims = DIMS, .max_dims = DIMS, .parameters = parameters, .quantities = quantities,
             .measure = &measure, .plan = make_plan, .stable_dt = stable_dt,
             .vector = {"u", "v", DIMS == 3 ? "w" : NULL}, .doubt = doubt)
