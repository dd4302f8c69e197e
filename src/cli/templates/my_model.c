/* A population that spreads and grows (the Fisher-KPP equation):
 *
 *     u_t = diffusivity lap u + growth u (1 - u)
 *
 * Edit it into your own equations; Curlew compiles it again whenever it has changed. The manual's
 * page "Writing a model" explains each part. */
#include <curlew/integrate.h>

/* Keys of the deck's `model` section: name, type, default, help, choices, min, max. */
enum { DIFFUSIVITY, GROWTH, INTEGRATOR };
static const CurlewParameter parameters[] = {
    {"diffusivity", CURLEW_NUMBER, "1", "diffusion coefficient", NULL, 0, HUGE_VAL},
    {"growth", CURLEW_NUMBER, "1", "growth rate of a small population", NULL, 0, HUGE_VAL},
    {CURLEW_INTEGRATOR_PARAMETER("rk3")},
    {NULL}};

/* Keys of the `initial` section: name, word of the cell, default, help. */
enum { U };
static const CurlewField fields[] = {{"u", CURLEW_PARAM_W, "0", "the population"}, {NULL}};

/* Columns of history.csv. */
static const CurlewQuantity diagnostics[] = {
    {"total", "integral of u", CURLEW_INTEGRAL}, {"max", "largest u", CURLEW_MAXIMUM}, {NULL}};

/* Places in p.k, the constants that make_plan hands to the update. The first takes three. */
enum { K_DIFFUSION = 0, K_GROWTH = 3 };

/* The time derivative of each field, in one cell. */
CURLEW_POINT void change(CurlewPoint p, float *rate)
{
    const float u = curlew_get(p, U);
    rate[U] = curlew_laplacian(p, U, &p.k[K_DIFFUSION]) + p.k[K_GROWTH] * u * (1 - u);
}
CURLEW_RATE(change_kernels, change, 1, 0) /* one field, no other inputs */

/* This cell's term of each diagnostic. */
CURLEW_POINT void measure(CurlewPoint p)
{
    curlew_put(p, 0, curlew_get(p, U));
    curlew_put(p, 1, curlew_get(p, U));
}
CURLEW_KERNEL(measure_kernel, measure(p))

/* Called once, with the deck's values. The radius is how far `change` reaches for neighbours, and
 * `.in` lists the fields that it advances, as many as CURLEW_RATE was told. */
static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    CurlewStage stage = {.radius = 1, .in = {U}};
    curlew_laplacian_weights(&setup->grid, value[DIFFUSIVITY].number, &stage.k[K_DIFFUSION]);
    stage.k[K_GROWTH] = (float)value[GROWTH].number;
    curlew_integrate(plan, &change_kernels, &stage, (CurlewIntegrator)value[INTEGRATOR].number,
                     false);
    plan->measure = (CurlewStage){.kernel = &measure_kernel, .inputs = 1, .in = {U}};
    return NULL;
}

/* The time step for `dt: auto`. magnitude[U] is the largest |u|. */
static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    const CurlewValue *value = setup->value;
    return 0.8 / (2 * value[DIFFUSIVITY].number * curlew_inverse_spacing(&setup->grid, 2) +
                  value[GROWTH].number * (1 + 2 * magnitude[U]));
}

const CurlewModel curlew_model = {.interface = CURLEW_MODEL_INTERFACE,
                                  .name = "my_model",
                                  .help = "A population that spreads and grows",
                                  .min_dims = 1,
                                  .max_dims = 3,
                                  .parameters = parameters,
                                  .fields = fields,
                                  .diagnostics = diagnostics,
                                  .plan = make_plan,
                                  .stable_dt = stable_dt};
