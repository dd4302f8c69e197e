/* Shallow water on a flat, wet bed, in first-order finite volumes with Rusanov's flux:
 *     h_t + div(h u) = 0,    (h u)_t + div(h u u) + grad(gravity h^2 / 2) = 0 */
#include <curlew/integrate.h>

enum { H, HU, HV, FIELDS, K_GRAVITY = 2 }; /* k[0] and k[1] are 1 / spacing */
static const CurlewParameter parameters[] = {
    {"gravity", CURLEW_NUMBER, "9.81", "acceleration of gravity", NULL, 0, HUGE_VAL}, {NULL}};
static const CurlewField fields[] = {{"h", CURLEW_PARAM_W, "1", "depth, above 0"},
                                     {"hu", CURLEW_SPATIAL_U, "0", "discharge along x"},
                                     {"hv", CURLEW_SPATIAL_V, "0", "discharge along y"},
                                     {NULL}};

/* The flux of field f through the face after the cell `by` cells along an axis. */
CURLEW_POINT float flux(CurlewPoint p, int f, int axis, int by)
{
    float sum = 0, fastest = 0, q[2];
    CURLEW_UNROLL
    for (int side = 0; side < 2; side++) {
        const float h = curlew_along(p, H, axis, by + side), g = p.k[K_GRAVITY];
        const float u = curlew_along(p, HU + axis, axis, by + side) / h;
        q[side] = curlew_along(p, f, axis, by + side);
        sum += q[side] * u + (f == HU + axis ? 0.5F * g * h * h : 0);
        fastest = curlew_max(fastest, fabsf(u) + sqrtf(g * h));
    }
    return 0.5F * (sum - fastest * (q[1] - q[0]));
}

CURLEW_POINT void net_inflow(CurlewPoint p, float *rate)
{
    CURLEW_UNROLL
    for (int f = 0; f < FIELDS; f++)
        rate[f] = p.k[0] * (flux(p, f, 0, -1) - flux(p, f, 0, 0)) +
                  (p.dims > 1 ? p.k[1] * (flux(p, f, 1, -1) - flux(p, f, 1, 0)) : 0);
}
CURLEW_RATE(inflow, net_inflow, FIELDS, 0)

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const float dx = setup->grid.spacing[0], dy = setup->grid.spacing[1], g = setup->value->number;
    const CurlewStage stage = {.radius = 1, .in = {H, HU, HV}, .k = {1 / dx, 1 / dy, g}};
    curlew_integrate(plan, &inflow, &stage, CURLEW_EULER, false);
    return NULL;
}

/* Water that starts at rest sends out nothing faster than twice the deepest wave speed. */
static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    const double g = setup->value[0].number, h = magnitude[H], q = magnitude[HU] + magnitude[HV];
    return 0.9 / ((q / h + 2 * sqrt(g * h)) * curlew_inverse_spacing(&setup->grid, 1));
}

const CurlewModel curlew_model = {.interface = CURLEW_MODEL_INTERFACE,
                                  .name = "shallow_water",
                                  .help = "Shallow water",
                                  .min_dims = 1,
                                  .max_dims = 2,
                                  .parameters = parameters,
                                  .fields = fields,
                                  .plan = make_plan,
                                  .stable_dt = stable_dt};
