/* The Gray-Scott reaction u + 2v -> 3v, with diffusion to second order in space:
 *
 *     u_t = Du lap u - u v^2 + F (1 - u)
 *     v_t = Dv lap v + u v^2 - (F + k) v
 *
 * The default diffusivities are those of Pearson, Science 261 (1993) 189-192. */
#include <curlew/model2.h>

enum { DU, DV, FEED, KILL, INTEGRATOR, COMPENSATED };
static const CurlewParameter parameters[] = {
    {"Du", CURLEW_NUMBER, "2e-5", "diffusivity of u", NULL, 0, HUGE_VAL},
    {"Dv", CURLEW_NUMBER, "1e-5", "diffusivity of v", NULL, 0, HUGE_VAL},
    {"F", CURLEW_NUMBER, "0.04", "feed rate", NULL, 0, HUGE_VAL},
    {"k", CURLEW_NUMBER, "0.06", "rate at which v is removed, besides F", NULL, 0, HUGE_VAL},
    {CURLEW_INTEGRATOR_PARAMETER("euler")},
    {CURLEW_COMPENSATED_PARAMETER},
    {NULL}};

enum { U, V };
CURLEW_FIELDS({"u", "1", "the substrate"}, {"v", "0", "the autocatalyst"})

enum { MEAN_U, MEAN_V, MAX_V };
static const CurlewQuantity quantities[] = {{"mean_u", "mean of u", CURLEW_MEAN},
                                            {"mean_v", "mean of v", CURLEW_MEAN},
                                            {"max_v", "largest v", CURLEW_MAXIMUM},
                                            {NULL}};

enum { K_DU = 0, K_DV = 3, K_REMOVAL = 6 };

CURLEW_POINT void react(CurlewPoint p)
{
    const real u = curlew_get(p, U), v = curlew_get(p, V), factor = curlew_flush_factor(p, v);
    const real reaction = u * factor * factor;
    const real spread_u = curlew_weighted_d2(p, U, &p.k[K_DU]);
    const real spread_v = curlew_weighted_d2(p, V, &p.k[K_DV]);
    curlew_rate(p, U, curlew_fma(curlew_number(p, FEED), 1 - u, spread_u - reaction));
    curlew_rate(p, V, curlew_fma(-p.k[K_REMOVAL], v, spread_v + reaction));
}
CURLEW_COMPENSATED_RATES(reactions, react(p))

CURLEW_POINT void measure(CurlewPoint p)
{
    const real u = curlew_get(p, U), v = curlew_get(p, V);
    curlew_put(p, MEAN_U, u);
    curlew_put(p, MEAN_V, v);
    curlew_put(p, MAX_V, v);
}
CURLEW_MEASURE(measure_kernel, measure(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    curlew_laplacian_weights(&setup->grid, value[DU].number, &plan->k[K_DU]);
    curlew_laplacian_weights(&setup->grid, value[DV].number, &plan->k[K_DV]);
    plan->k[K_REMOVAL] = value[FEED].number + value[KILL].number;
    curlew_integrate(plan, &reactions, (CurlewIntegrator)value[INTEGRATOR].number,
                     value[COMPENSATED].number != 0);
    return NULL;
}

/* Keeps both fields positive. The reaction can take v to about 1 before the step is next chosen. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    const CurlewValue *value = setup->value;
    const double v = fmax(1, state->largest[V]);
    const double diffusion =
        2 * fmax(value[DU].number, value[DV].number) * curlew_inverse_spacing(&setup->grid, 2);
    return 1 / (diffusion + v * v + value[FEED].number + value[KILL].number);
}

CURLEW_MODEL(gray_scott, .help = "Gray-Scott reaction-diffusion patterns", .min_dims = 2,
             .max_dims = 3, .parameters = parameters, .quantities = quantities,
             .measure = &measure_kernel, .plan = make_plan, .stable_dt = stable_dt)
