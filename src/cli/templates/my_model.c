/* A population that spreads and grows (the Fisher-KPP equation):
 *
 *     u_t = diffusivity lap u + growth u (1 - u)
 *
 * Edit it into your own equations; Curlew compiles it again whenever it has changed. The manual's
 * page "Writing a model" explains each part. */
#include <curlew/model2.h>

/* Keys of the deck's `model` section: name, type, default, help, choices, min, max. */
enum { DIFFUSIVITY, GROWTH, INTEGRATOR };
static const CurlewParameter parameters[] = {
    {"diffusivity", CURLEW_NUMBER, "1", "diffusion coefficient", NULL, 0, HUGE_VAL},
    {"growth", CURLEW_NUMBER, "1", "growth rate of a small population", NULL, 0, HUGE_VAL},
    {CURLEW_INTEGRATOR_PARAMETER("rk3")},
    {NULL}};

/* Keys of the `initial` section: name, default, help. */
enum { U };
CURLEW_FIELDS({"u", "0", "the population"})

/* Columns of history.csv. */
enum { TOTAL, MAX };
static const CurlewQuantity quantities[] = {
    {"total", "integral of u", CURLEW_INTEGRAL}, {"max", "largest u", CURLEW_MAXIMUM}, {NULL}};

/* The time derivative of each field, in one cell. A real has the deck's model.precision. */
CURLEW_POINT void change(CurlewPoint p)
{
    const real diffusivity = curlew_number(p, DIFFUSIVITY), growth = curlew_number(p, GROWTH);
    const real u = curlew_get(p, U);
    curlew_rate(p, U, diffusivity * curlew_laplacian(p, U) + growth * u * (1 - u));
}
CURLEW_RATES(rates, change(p))

/* This cell's term of each quantity. */
CURLEW_POINT void measure(CurlewPoint p)
{
    curlew_put(p, TOTAL, curlew_get(p, U));
    curlew_put(p, MAX, curlew_get(p, U));
}
CURLEW_MEASURE(measure_kernel, measure(p))

/* Called once, with the deck's values, to say what a step does. */
static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    curlew_integrate(plan, &rates, (CurlewIntegrator)setup->value[INTEGRATOR].number, false);
    return NULL;
}

/* The time step for `dt: auto`. It may also use any quantity, as state->diagnostic[MAX]. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    const CurlewValue *value = setup->value;
    return 0.8 / (2 * value[DIFFUSIVITY].number * curlew_inverse_spacing(&setup->grid, 2) +
                  value[GROWTH].number * (1 + 2 * state->largest[U]));
}

CURLEW_MODEL(my_model, .help = "A population that spreads and grows", .min_dims = 1, .max_dims = 3,
             .parameters = parameters, .quantities = quantities, .measure = &measure_kernel,
             .plan = make_plan, .stable_dt = stable_dt)
