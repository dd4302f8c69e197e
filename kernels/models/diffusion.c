/* Diffusion, to second order in space:
 *
 *     u_t = diffusivity lap u + source
 */
#include <curlew/model2.h>

enum { DIFFUSIVITY, SOURCE, INTEGRATOR, COMPENSATED };
static const CurlewParameter parameters[] = {
    {"diffusivity", CURLEW_NUMBER, "1", "diffusion coefficient", NULL, 0, HUGE_VAL},
    {"source", CURLEW_FIELD, "0", "rate at which u is added"},
    {CURLEW_INTEGRATOR_PARAMETER("euler")},
    {CURLEW_COMPENSATED_PARAMETER},
    {NULL}};

enum { U };
CURLEW_FIELDS({"u", "0", "the diffusing quantity"})

enum { TOTAL, MIN, MAX };
static const CurlewQuantity quantities[] = {{"total", "integral of u", CURLEW_INTEGRAL},
                                            {"min", "smallest u", CURLEW_MINIMUM},
                                            {"max", "largest u", CURLEW_MAXIMUM},
                                            {NULL}};

CURLEW_POINT real spreading(CurlewPoint p)
{
    return curlew_weighted_d2(p, U, p.k);
}
CURLEW_COMPENSATED_RATES(unforced, curlew_rate(p, U, spreading(p)))
CURLEW_COMPENSATED_RATES(forced,
                         curlew_rate(p, U, spreading(p) + curlew_get(p, CURLEW_INPUT(SOURCE))))

CURLEW_POINT void measure(CurlewPoint p)
{
    const real u = curlew_get(p, U);
    curlew_put(p, TOTAL, u);
    curlew_put(p, MIN, u);
    curlew_put(p, MAX, u);
}
CURLEW_MEASURE(measure_kernel, measure(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    const bool has_source = value[SOURCE].varies || value[SOURCE].number != 0;
    curlew_laplacian_weights(&setup->grid, value[DIFFUSIVITY].number, plan->k);
    curlew_integrate(plan, has_source ? &forced : &unforced,
                     (CurlewIntegrator)value[INTEGRATOR].number, value[COMPENSATED].number != 0);
    return NULL;
}

/* Euler's limit has 0.5 for this 0.4, but there the shortest wave never decays. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return 0.4 / (setup->value[DIFFUSIVITY].number * curlew_inverse_spacing(&setup->grid, 2));
}

CURLEW_MODEL(diffusion, .help = "Diffusion with a source", .min_dims = 1, .max_dims = 3,
             .parameters = parameters, .quantities = quantities, .measure = &measure_kernel,
             .plan = make_plan, .stable_dt = stable_dt)
