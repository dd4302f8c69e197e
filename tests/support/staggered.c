/* Sound on a staggered grid, with a density that varies, a force and a dye on the cells' edges:
 *
 *     p_t = -div u        density u_t = -grad p + force x t        dye_t = (h lap dye + curl u) / 8
 *
 * It uses all that a wall can do to a field on faces. */
#include <curlew/model2.h>

enum { DENSITY, FORCE, INTEGRATOR, COMPENSATED };
static const CurlewParameter parameters[] = {{"density", CURLEW_FIELD, "1", "of the medium"},
                                             {"force", CURLEW_NUMBER, "0", "times x t, along x"},
                                             {CURLEW_INTEGRATOR_PARAMETER("rk3")},
                                             {CURLEW_COMPENSATED_PARAMETER},
                                             {NULL}};

enum { P, U, V, W, DYE };
CURLEW_FIELDS({"p", "0", "pressure"}, {"u", "0", "velocity", "x"}, {"v", "0", "velocity", "y"},
              {"w", "0", "velocity", "z"}, {"dye", "0", "on edges", "xy"})

enum { DIVERGENCE, LARGEST_DIVERGENCE };
static const CurlewQuantity quantities[] = {
    {"div", "div u", CURLEW_DERIVED}, {"largest_div", "of |div u|", CURLEW_MAXIMUM}, {NULL}};

CURLEW_POINT real divergence(CurlewPoint p)
{
    real sum = 0;
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++)
        sum += curlew_derivative_at_centre(p, U + axis, axis);
    return sum;
}

CURLEW_POINT void change(CurlewPoint p)
{
    curlew_rate(p, P, -divergence(p));
    CURLEW_UNROLL
    for (int axis = 0; axis < p.dims; axis++) {
        const real density =
            curlew_get(p, CURLEW_INPUT(DENSITY)) + curlew_along(p, CURLEW_INPUT(DENSITY), axis, 1);
        const real force = axis == 0 ? curlew_number(p, FORCE) * curlew_face(p, 0) * p.time : 0;
        curlew_rate(p, U + axis, 2 * (force - curlew_derivative_on_face(p, P, axis)) / density);
    }
    const real curl =
        p.dims > 1 ? curlew_derivative_on_face(p, V, 0) - curlew_derivative_on_face(p, U, 1) : 0;
    curlew_rate(p, DYE, (curlew_spacing(p, 0) * curlew_laplacian(p, DYE) + curl) / 8);
}
CURLEW_COMPENSATED_RATES(rates, change(p))

CURLEW_MEASURE(measure, curlew_put(p, DIVERGENCE, divergence(p));
               curlew_put(p, LARGEST_DIVERGENCE, curlew_abs(divergence(p))))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    curlew_integrate(plan, &rates, (CurlewIntegrator)setup->value[INTEGRATOR].number,
                     setup->value[COMPENSATED].number != 0);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return 0.5 / curlew_inverse_spacing(&setup->grid, 1);
}

CURLEW_MODEL(staggered, .help = "for tests", .min_dims = 1, .max_dims = 3, .parameters = parameters,
             .quantities = quantities, .measure = &measure, .plan = make_plan,
             .stable_dt = stable_dt)
