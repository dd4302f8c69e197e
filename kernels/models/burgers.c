/* The viscous Burgers equation as a model. burgers_scheme.h has the equation and its schemes. */
#include "kernels/models/burgers.h"

enum { COMPENSATED = BURGERS_VALUES };
static const CurlewParameter parameters[] = {
    BURGERS_PARAMETERS(""), {CURLEW_COMPENSATED_PARAMETER}, {NULL}};

enum { U };
CURLEW_FIELDS({"u", "0", "the velocity"}, BURGERS_FLUXES)

#include "kernels/models/burgers_scheme.h"

enum { TOTAL, ENERGY, MIN, MAX };
static const CurlewQuantity quantities[] = {{"total", "integral of u", CURLEW_INTEGRAL},
                                            {"energy", "integral of u^2/2", CURLEW_INTEGRAL},
                                            {"min", "smallest u", CURLEW_MINIMUM},
                                            {"max", "largest u", CURLEW_MAXIMUM},
                                            {NULL}};

CURLEW_POINT void measure(CurlewPoint p)
{
    const real u = curlew_get(p, U);
    curlew_put(p, TOTAL, u);
    curlew_put(p, ENERGY, (real)0.5 * u * u);
    curlew_put(p, MIN, u);
    curlew_put(p, MAX, u);
}
CURLEW_MEASURE(measure_kernel, measure(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    burgers_add_step(setup, plan, setup->value[COMPENSATED].number != 0);
    return NULL;
}

CURLEW_MODEL(burgers, .help = "The viscous Burgers equation", .min_dims = 1, .max_dims = 3,
             .parameters = parameters, .quantities = quantities, .measure = &measure_kernel,
             .plan = make_plan, .stable_dt = burgers_stable_dt)
