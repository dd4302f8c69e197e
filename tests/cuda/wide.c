/* Twenty species in a ring, each of which spreads and is fed by the one before it:
 *
 *     c_n,t = lap c_n / 8 + c_(n-1) c_0 - c_n + n x y t / 64
 *
 * Its cells fill several banks. */
#include <curlew/model2.h>

enum { INTEGRATOR };
static const CurlewParameter parameters[] = {{CURLEW_INTEGRATOR_PARAMETER("rk3")}, {NULL}};

#define ONE(name)                                                                                  \
    {                                                                                              \
        name, "noise(1)", "a species"                                                              \
    }
#define FOUR(name) ONE(name "0"), ONE(name "1"), ONE(name "2"), ONE(name "3")
CURLEW_FIELDS(FOUR("a"), FOUR("b"), FOUR("c"), FOUR("d"), FOUR("e"))
enum { SPECIES = CURLEW_FIELD_COUNT };

enum { PHASE, TOTAL };
static const CurlewQuantity quantities[] = {
    {"phase", "x t", CURLEW_DERIVED}, {"total", "of the last species", CURLEW_INTEGRAL}, {NULL}};

CURLEW_POINT void change(CurlewPoint p)
{
    const real supply = curlew_centre(p, 0) * curlew_centre(p, 1) * p.time / 64;
    CURLEW_UNROLL
    for (int n = 0; n < SPECIES; n++) {
        const real feed = curlew_get(p, (n + SPECIES - 1) % SPECIES) * curlew_get(p, 0);
        curlew_rate(p, n, curlew_laplacian(p, n) / 8 + feed - curlew_get(p, n) + (real)n * supply);
    }
}
CURLEW_RATES(rates, change(p))

CURLEW_MEASURE(measure, curlew_put(p, PHASE, curlew_centre(p, 0) * p.time);
               curlew_put(p, TOTAL, curlew_get(p, SPECIES - 1)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    curlew_integrate(plan, &rates, (CurlewIntegrator)setup->value[INTEGRATOR].number, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return 1 / (4 + curlew_inverse_spacing(&setup->grid, 2));
}

CURLEW_MODEL(wide, .help = "for tests", .min_dims = 2, .max_dims = 3, .parameters = parameters,
             .quantities = quantities, .measure = &measure, .plan = make_plan,
             .stable_dt = stable_dt)
