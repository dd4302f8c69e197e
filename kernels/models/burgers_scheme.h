/* The viscous Burgers equation, in conservative finite differences:
 *
 *     u_t + advection sum_d (u^2/2)_d = viscosity lap u
 *
 * `central` is second order. `weno5` splits the flux (local Lax-Friedrichs), reconstructs each part
 * by WENO-Z (Borges, Carmona, Costa and Don, J. Comput. Phys. 227 (2008) 3191-3211), and takes the
 * diffusion to fourth order.
 *
 * Include this after CURLEW_FIELDS. The first field is u. */
#pragma once

#include "kernels/models/burgers.h"

enum { WENO5, CENTRAL };
enum { VELOCITY, FLUX_X = CURLEW_FIELD_COUNT - 3 };

/* By axis: viscosity / h^2 (a twelfth of it for weno5) and -advection / 4h. Then twice the
 * splitting speed over |u|, and the Laplacian's weights for factored_central. */
enum { K_DIFFUSION = 0, K_ADVECTION = 3, K_SPLITTING = 6, K_CENTRE = 7, K_SIDES = 8 };
enum { BURGERS_CONSTANTS = K_SIDES + 3 };

CURLEW_POINT real central(CurlewPoint p)
{
    real rate = curlew_weighted_d2(p, VELOCITY, &p.k[K_DIFFUSION]);
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++) {
        const real sum = curlew_along(p, VELOCITY, axis, 1) + curlew_along(p, VELOCITY, axis, -1);
        rate = curlew_fma(p.k[K_ADVECTION + axis] * sum, curlew_d1(p, VELOCITY, axis), rate);
    }
    return rate;
}
CURLEW_COMPENSATED_RATES(central_rates, curlew_rate(p, VELOCITY, central(p)))

/* The same with a third fewer operations. Its rounding errors are those of an Euler step that is
 * not compensated anyway, so that is where it is used. */
CURLEW_POINT real factored_central(CurlewPoint p)
{
    real rate = p.k[K_CENTRE] * curlew_get(p, VELOCITY);
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++) {
        const real low = curlew_along(p, VELOCITY, axis, -1),
                   high = curlew_along(p, VELOCITY, axis, 1);
        const real weight = curlew_fma(p.k[K_ADVECTION + axis], high - low, p.k[K_SIDES + axis]);
        rate = curlew_fma(weight, high + low, rate);
    }
    return rate;
}
CURLEW_KERNEL_OF_ROWS(factored_euler, 3, curlew_rate(p, VELOCITY, factored_central(p)))

/* The weights must add up to 0 exactly, or the total would drift. So those of the sides are rounded
 * to whole steps of a grid of numbers that is coarse enough to hold their sum too. */
static void set_factored_weights(int dims, double *k)
{
    real sum = 0;
    for (int axis = 0; axis < dims; axis++)
        sum += (real)k[K_DIFFUSION + axis];
    int exponent;
    frexp(sum, &exponent);
    const double step = ldexp(1, exponent - (sizeof(real) == sizeof(float) ? 23 : 52));
    for (int axis = 0; axis < dims; axis++) {
        k[K_SIDES + axis] = step * round((real)k[K_DIFFUSION + axis] / step);
        k[K_CENTRE] -= 2 * k[K_SIDES + axis];
    }
}

#define WENO_NOISE ((real)(sizeof(real) == sizeof(float) ? 1e-17F : 1e-34))
#define WENO_LEAST ((real)(sizeof(real) == sizeof(float) ? 1e-36F : 1e-290))

/* Six times what the value at the face between f[2] and f[3] adds to f[2], with the wind blowing
 * from f[0]. */
CURLEW_POINT real weno_z(const real f[5], real epsilon)
{
    const real d0 = f[1] - f[0], d1 = f[2] - f[1], d2 = f[3] - f[2], d3 = f[4] - f[3];
    const real bend0 = d1 - d0, bend1 = d2 - d1, bend2 = d3 - d2;
    const real slope0 = curlew_fma(2, d1, bend0), slope1 = d1 + d2,
               slope2 = curlew_fma(-2, d2, bend2);
    /* Four times the smoothness indicators; only their ratios count. */
    const real beta0 = curlew_fma((real)13 / 3 * bend0, bend0, curlew_fma(slope0, slope0, epsilon));
    const real beta1 = curlew_fma((real)13 / 3 * bend1, bend1, curlew_fma(slope1, slope1, epsilon));
    const real beta2 = curlew_fma((real)13 / 3 * bend2, bend2, curlew_fma(slope2, slope2, epsilon));
    const real tau = curlew_abs(beta0 - beta2);
    const real w0 = 1 + tau / beta0, w1 = curlew_fma(6, tau / beta1, 6),
               w2 = curlew_fma(3, tau / beta2, 3);
    const real q0 = slope0 + bend0 + d1, q1 = slope1 + d2, q2 = d2 - slope2;
    return curlew_fma(w0, q0, curlew_fma(w1, q1, w2 * q2)) / (w0 + w1 + w2);
}

/* What flows into the cell through its high face along each axis, per unit of its volume. */
CURLEW_POINT void weno_fluxes(CurlewPoint p)
{
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++) {
        real u[6], square[6], forward[5], backward[5];
        CURLEW_UNROLL
        for (int i = 0; i < 6; i++) {
            u[i] = curlew_along(p, VELOCITY, axis, i - 2);
            square[i] = u[i] * u[i];
        }
        const real fastest = curlew_max(curlew_max(curlew_abs(u[0]), curlew_abs(u[5])),
                                        curlew_max(curlew_abs(u[2]), curlew_abs(u[3])));
        const real speed = p.k[K_SPLITTING] * fastest;
        CURLEW_UNROLL
        for (int i = 0; i < 5; i++) { /* each is four times its part of u^2/2 */
            forward[i] = curlew_fma(speed, u[i], square[i]);
            backward[i] = curlew_fma(-speed, u[5 - i], square[5 - i]);
        }
        /* Below the rounding noise of the indicators at any scale, and enough to keep the weights
         * finite. */
        const real size = square[0] + square[1] + square[2] + square[3] + square[4] + square[5];
        const real epsilon = curlew_fma(WENO_NOISE * size, size, WENO_LEAST);
        const real flux = curlew_fma(weno_z(forward, epsilon) + weno_z(backward, epsilon),
                                     (real)1 / 6, forward[2] + backward[2]);
        const real twelve_slopes = curlew_fma(15, u[3] - u[2], u[1] - u[4]);
        curlew_put(
            p, FLUX_X + axis,
            curlew_fma(p.k[K_ADVECTION + axis], flux, p.k[K_DIFFUSION + axis] * twelve_slopes));
    }
}
CURLEW_KERNEL(weno_flux_kernel, weno_fluxes(p))

CURLEW_POINT real net_inflow(CurlewPoint p)
{
    real rate = 0;
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++) {
        const real net = curlew_get(p, FLUX_X + axis) - curlew_along(p, FLUX_X + axis, axis, -1);
        rate = axis == 0 ? net : rate + net;
    }
    return rate;
}
CURLEW_COMPENSATED_RATES(inflow_rates, curlew_rate(p, VELOCITY, net_inflow(p)))

static void burgers_add_step(const CurlewSetup *setup, CurlewPlan *plan, bool compensated)
{
    const CurlewValue *value = setup->value;
    const bool weno = value[BURGERS_SCHEME].number == WENO5;
    const CurlewIntegrator integrator = (CurlewIntegrator)value[BURGERS_INTEGRATOR].number;
    const double advection = value[BURGERS_ADVECTION].number;
    if (integrator == CURLEW_EULER && value[BURGERS_VISCOSITY].number == 0)
        plan->warning = "with no viscosity, integrator: euler is unstable; use rk3";
    const CurlewGrid *grid = &setup->grid;
    curlew_laplacian_weights(grid, value[BURGERS_VISCOSITY].number / (weno ? 12 : 1),
                             &plan->k[K_DIFFUSION]);
    for (int axis = 0; axis < grid->dims; axis++)
        plan->k[K_ADVECTION + axis] = -advection / (4 * grid->spacing[axis]);
    /* A quarter above the fastest wave: at that wave's own speed, one of the split fluxes would
     * have an extremum at every face, where WENO loses order. */
    plan->k[K_SPLITTING] = 2 * (advection < 0 ? -1.25 : 1.25);
    CurlewRates rates = weno ? inflow_rates : central_rates;
    if (weno) {
        curlew_add_kernel(plan, CURLEW_BEFORE_RATES, &weno_flux_kernel);
    } else {
        rates.euler = &factored_euler;
        set_factored_weights(grid->dims, plan->k);
    }
    curlew_integrate(plan, &rates, integrator, compensated);
}

/* The advective and diffusive rates add: a step that suits each alone can fail with both. */
static double burgers_stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    const CurlewValue *value = setup->value;
    const double viscosity = value[BURGERS_VISCOSITY].number;
    const double speed = fabs(value[BURGERS_ADVECTION].number) * state->largest[VELOCITY];
    const double stiffness = value[BURGERS_SCHEME].number == WENO5 ? 8.0 / 3 : 2;
    const double dt = 0.8 / (speed * curlew_inverse_spacing(&setup->grid, 1) +
                             stiffness * viscosity * curlew_inverse_spacing(&setup->grid, 2));
    /* Euler's method adds a viscosity of -speed^2 dt / 2 along each axis. */
    if (value[BURGERS_INTEGRATOR].number == CURLEW_EULER && viscosity > 0)
        return fmin(dt, 1.6 * viscosity / (setup->grid.dims * speed * speed));
    return dt;
}
