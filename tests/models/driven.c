/* A model with a signal, a coefficient and a field on faces:
 *
 *     u_t = div(k grad u) + heat(t)        e_t = lap e, with e on the x faces
 */
#include <curlew/model2.h>

enum { HEAT, K, UNREAD, STOPS };
static const CurlewParameter parameters[] = {
    {"heat", CURLEW_SIGNAL, "0", "added everywhere"},
    {"k", CURLEW_COEFFICIENT, "1", "conductivity"},
    {"unread", CURLEW_FIELD, "0", "only watched"},
    {"stops", CURLEW_FLAG, "false", "once the heat is gone"},
    {NULL}};

enum { U, E };
CURLEW_FIELDS({"u", "0", "at the centres"}, {"e", "0", "on the faces", "x"})

enum { HEAT_NOW, K_BEFORE };
static const CurlewQuantity quantities[] = {{"heat_now", "the signal", CURLEW_MAXIMUM},
                                            {"k_before", "k a cell back in x", CURLEW_DERIVED},
                                            {NULL}};

CURLEW_POINT void change(CurlewPoint p)
{
    real rate = curlew_number(p, HEAT);
    CURLEW_UNROLL
    for (int face = 0; face < 2 * p.dims; face++) {
        const int axis = face / 2, by = face % 2 ? 1 : -1;
        const real k = curlew_get(p, CURLEW_INPUT(K)) + curlew_along(p, CURLEW_INPUT(K), axis, by);
        rate += k / 2 * (curlew_along(p, U, axis, by) - curlew_get(p, U)) *
                curlew_inverse_h(p, axis) * curlew_inverse_h(p, axis);
    }
    curlew_rate(p, U, rate);
    curlew_rate(p, E, curlew_laplacian(p, E));
}
CURLEW_RATES_FOR(rates, CURLEW_RK3, change(p))

CURLEW_MEASURE(measure, curlew_put(p, HEAT_NOW, curlew_number(p, HEAT));
               curlew_put(p, K_BEFORE, curlew_along(p, CURLEW_INPUT(K), 0, -1)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    plan->stop_on = setup->value[STOPS].number != 0 ? HEAT_NOW : -1;
    plan->stop_below = 1e-6;
    curlew_integrate(plan, &rates, CURLEW_RK3, false);
    return NULL;
}

/* The signal is here only so that a test can see its magnitude. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    const double k = fmax(1, state->largest[CURLEW_INPUT(K)]);
    const double heat = fmax(1, state->largest[CURLEW_INPUT(HEAT)] / 1000);
    return 0.4 / (k * heat * curlew_inverse_spacing(&setup->grid, 2));
}

CURLEW_MODEL(driven, .help = "for tests", .min_dims = 1, .max_dims = 3, .parameters = parameters,
             .quantities = quantities, .measure = &measure, .plan = make_plan,
             .stable_dt = stable_dt)
