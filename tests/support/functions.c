/* Diffusion by RK4, with a source that uses every function of <curlew/maths.h>. */
#include <curlew/model2.h>

enum { U };
CURLEW_FIELDS({"u", "0", "the diffusing quantity"})

static const CurlewQuantity quantities[] = {{"total", "integral of u", CURLEW_INTEGRAL}, {NULL}};

CURLEW_POINT real source(CurlewPoint p)
{
    const real u = curlew_get(p, U), x = curlew_place(p, 0, 1);
    const real wide = 9 * u - 4, unit = curlew_tanh(wide), positive = curlew_exp(wide);
    const real logarithms = curlew_log(positive) + curlew_log2(positive) + curlew_log10(positive) +
                            curlew_pow(positive, unit / 4);
    const real circular = curlew_sin(wide * x) + curlew_cos(wide * x) + curlew_tan(unit) +
                          curlew_asin(unit) + curlew_acos(unit) + curlew_atan(wide) +
                          curlew_atan2(unit, x - 9);
    const real hyperbolic = curlew_sinh(unit) + curlew_cosh(unit) + curlew_asinh(wide) +
                            curlew_acosh(1 + positive) + curlew_atanh(unit / 2);
    const real steps = curlew_floor(wide) - curlew_ceil(wide) + curlew_round(unit) +
                       curlew_mod(wide, -3) + curlew_sign(wide);
    return logarithms + circular + hyperbolic + steps + curlew_erf(wide) + curlew_erfc(unit) +
           curlew_hypot(wide, unit);
}
CURLEW_RATES_FOR(rates, CURLEW_RK4,
                 curlew_rate(p, U, curlew_laplacian(p, U) / 8 + curlew_sin(source(p))))
CURLEW_MEASURE(measure, curlew_put(p, 0, curlew_get(p, U)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    (void)setup;
    curlew_integrate(plan, &rates, CURLEW_RK4, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return fmin(0.01, 1 / curlew_inverse_spacing(&setup->grid, 2));
}

CURLEW_MODEL(functions, .help = "for tests", .min_dims = 2, .max_dims = 2, .quantities = quantities,
             .measure = &measure, .plan = make_plan, .stable_dt = stable_dt)
