/* A model that takes a stretched axis, in 2-D. It is a damped sound wave along y, with the pressure
 * at the centres and the velocity on the faces, and its derived fields show the helpers. */
#define CURLEW_STRETCHES
#include <curlew/model2.h>

enum { P, V };
CURLEW_FIELDS({"p", "0", "the pressure"}, {"v", "0", "the velocity", "y"})

enum { VISCOSITY };
static const CurlewParameter parameters[] = {
    {"viscosity", CURLEW_NUMBER, "0.01", "of both fields", NULL, 0, 1}, {NULL}};

CURLEW_POINT void sound_at(CurlewPoint p)
{
    const real viscosity = curlew_number(p, VISCOSITY);
    curlew_rate(p, P, viscosity * curlew_laplacian(p, P) - curlew_derivative_at_centre(p, V, 1));
    curlew_rate(p, V, viscosity * curlew_laplacian(p, V) - curlew_derivative_on_face(p, P, 1));
}
CURLEW_RATES_FOR(sound, CURLEW_RK3, sound_at(p))

enum { MEAN_P, CENTRE, FACE, WIDTH_BELOW, SLOPE_P, SLOPE_V };
static const CurlewQuantity quantities[] = {{"mean_p", "by volume", CURLEW_MEAN},
                                            {"centre", "y there", CURLEW_DERIVED},
                                            {"face", "y there", CURLEW_DERIVED},
                                            {"width_below", "of the cell below", CURLEW_DERIVED},
                                            {"slope_p", "at the centre", CURLEW_DERIVED},
                                            {"slope_v", "on the face", CURLEW_DERIVED},
                                            {NULL}};

CURLEW_POINT void measure_at(CurlewPoint p)
{
    curlew_put(p, MEAN_P, curlew_get(p, P));
    curlew_put(p, CENTRE, curlew_centre(p, 1));
    curlew_put(p, FACE, curlew_face(p, 1));
    curlew_put(p, WIDTH_BELOW, curlew_width(p, 1, -1));
    curlew_put(p, SLOPE_P, curlew_derivative(p, P, 1));
    curlew_put(p, SLOPE_V, curlew_derivative(p, V, 1));
}
CURLEW_MEASURE(measure, measure_at(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    (void)setup;
    curlew_integrate(plan, &sound, CURLEW_RK3, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return 0.8 / (curlew_inverse_spacing(&setup->grid, 1) +
                  2 * setup->value[VISCOSITY].number * curlew_inverse_spacing(&setup->grid, 2));
}

CURLEW_MODEL(stretched, .help = "Sound along y", .min_dims = 2, .max_dims = 2,
             .parameters = parameters, .quantities = quantities, .measure = &measure,
             .plan = make_plan, .stable_dt = stable_dt)
