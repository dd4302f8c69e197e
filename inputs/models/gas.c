/* An ideal gas in a tube, in first-order finite volumes with Rusanov's flux:
 *
 *     rho_t + m_x = 0        m_t + (m u + p)_x = 0        E_t + ((E + p) u)_x = 0
 *
 * with u = m / rho and p = (gamma - 1) (E - m u / 2). */
#include <curlew/model2.h>

enum { GAMMA };
static const CurlewParameter parameters[] = {
    {"gamma", CURLEW_NUMBER, "1.4", "ratio of the specific heats", NULL, 1, HUGE_VAL}, {NULL}};

enum { RHO, M, E, FLUX }; /* the flux of each field is FLUX places after it */
CURLEW_FIELDS({"rho", "1", "density"}, {"m", "0", "momentum"}, {"E", "2.5", "total energy"},
              {"flux_rho", .staggered = "x", .temporary = true},
              {"flux_m", .staggered = "x", .temporary = true},
              {"flux_E", .staggered = "x", .temporary = true})

enum { MASS, SPEED, PRESSURE };
static const CurlewQuantity quantities[] = {{"mass", "integral of rho", CURLEW_INTEGRAL},
                                            {"speed", "largest |u| + c", CURLEW_MAXIMUM},
                                            {"p", "pressure", CURLEW_DERIVED},
                                            {NULL}};

typedef struct Gas {
    real q[3], flux[3], pressure, speed;
} Gas;

CURLEW_POINT Gas gas_at(CurlewPoint p, int by)
{
    const real rho = curlew_along(p, RHO, 0, by), m = curlew_along(p, M, 0, by);
    const real energy = curlew_along(p, E, 0, by), gamma = curlew_number(p, GAMMA);
    const real u = m / rho, pressure = (gamma - 1) * (energy - m * u / 2);
    return (Gas){{rho, m, energy},
                 {m, m * u + pressure, (energy + pressure) * u},
                 pressure,
                 curlew_abs(u) + curlew_sqrt(gamma * pressure / rho)};
}

CURLEW_POINT void through_face(CurlewPoint p)
{
    const Gas left = gas_at(p, 0), right = gas_at(p, 1);
    const real fastest = curlew_max(left.speed, right.speed);
    CURLEW_UNROLL
    for (int f = RHO; f <= E; f++)
        curlew_put(p, FLUX + f,
                   (left.flux[f] + right.flux[f] - fastest * (right.q[f] - left.q[f])) / 2);
}
CURLEW_KERNEL(fluxes, through_face(p))

CURLEW_POINT void net_inflow(CurlewPoint p)
{
    CURLEW_UNROLL
    for (int f = RHO; f <= E; f++)
        curlew_rate(p, f, -curlew_derivative_at_centre(p, FLUX + f, 0));
}
CURLEW_RATES(rates, net_inflow(p))

CURLEW_POINT void measure(CurlewPoint p)
{
    const Gas gas = gas_at(p, 0);
    curlew_put(p, MASS, gas.q[RHO]);
    curlew_put(p, SPEED, gas.speed);
    curlew_put(p, PRESSURE, gas.pressure);
}
CURLEW_MEASURE(measure_kernel, measure(p))

/* A jump sends out waves that are faster than anything in it, so the speed is looked at often. */
static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    (void)setup;
    curlew_add_kernel(plan, CURLEW_BEFORE_RATES, &fluxes);
    curlew_integrate(plan, &rates, CURLEW_RK3, false);
    plan->check_every = 5;
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    return 0.5 * setup->grid.spacing[0] / state->diagnostic[SPEED];
}

CURLEW_MODEL(gas, .help = "An ideal gas in a tube", .min_dims = 1, .max_dims = 1,
             .parameters = parameters, .quantities = quantities, .measure = &measure_kernel,
             .plan = make_plan, .stable_dt = stable_dt)
