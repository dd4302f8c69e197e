/* The Allen-Cahn equation, u_t = epsilon^2 lap u + u - u^3. Two phases, u = -1 and u = 1, meet at
 * fronts about epsilon wide, which move by their curvature. */
#include <curlew/integrate.h>

enum { EPSILON, INTEGRATOR };
static const CurlewParameter parameters[] = {
    {"epsilon", CURLEW_NUMBER, "0.01", "width of a front", NULL, 0, HUGE_VAL},
    {CURLEW_INTEGRATOR_PARAMETER("rk3")},
    {NULL}};

enum { U };
static const CurlewField fields[] = {{"u", CURLEW_PARAM_W, "0", "the phase"}, {NULL}};

static const CurlewQuantity diagnostics[] = {
    {"volume", "volume of the phase u = 1", CURLEW_INTEGRAL}, {NULL}};

CURLEW_POINT void separate(CurlewPoint p, float *rate)
{
    const float u = curlew_get(p, U);
    rate[U] = fmaf(u, 1 - u * u, curlew_laplacian(p, U, p.k));
}
CURLEW_RATE(separation, separate, 1, 0)

CURLEW_KERNEL(measure, curlew_put(p, 0, 0.5F * (1 + curlew_get(p, U))))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const double epsilon = setup->value[EPSILON].number;
    CurlewStage stage = {.radius = 1, .in = {U}};
    curlew_laplacian_weights(&setup->grid, epsilon * epsilon, stage.k);
    curlew_integrate(plan, &separation, &stage, (CurlewIntegrator)setup->value[INTEGRATOR].number,
                     false);
    plan->measure = (CurlewStage){.kernel = &measure, .inputs = 1, .in = {U}};
    return NULL;
}

/* Short enough to keep u between -1 and 1, once it is there. */
static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    const double epsilon = setup->value[EPSILON].number, u = fmax(1, magnitude[U]);
    return 1 / (2 * epsilon * epsilon * curlew_inverse_spacing(&setup->grid, 2) + 3 * u * u);
}

const CurlewModel curlew_model = {.interface = CURLEW_MODEL_INTERFACE,
                                  .name = "allen_cahn",
                                  .help = "Allen-Cahn phase separation",
                                  .min_dims = 1,
                                  .max_dims = 3,
                                  .parameters = parameters,
                                  .fields = fields,
                                  .diagnostics = diagnostics,
                                  .plan = make_plan,
                                  .stable_dt = stable_dt};
