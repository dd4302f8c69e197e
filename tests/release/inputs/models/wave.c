/* The wave equation, u_t = v and v_t = speed^2 lap u, by the velocity Verlet method: half a kick
 * and a drift, then another half kick. It is second order, and does not damp. */
#include <curlew/integrate.h>

enum { SPEED };
static const CurlewParameter parameters[] = {
    {"speed", CURLEW_NUMBER, "1", "speed of the waves", NULL, 0, HUGE_VAL}, {NULL}};

enum { U, V };
static const CurlewField fields[] = {{"u", CURLEW_SPATIAL_U, "0", "the displacement"},
                                     {"v", CURLEW_SPATIAL_V, "0", "its rate of change"},
                                     {NULL}};

CURLEW_POINT float kicked(CurlewPoint p)
{
    return fmaf(0.5F * p.dt, curlew_laplacian(p, U, p.k), curlew_get(p, V));
}
CURLEW_KERNEL(kick, curlew_put(p, 0, kicked(p)))

CURLEW_POINT void kick_and_move(CurlewPoint p)
{
    const float v = kicked(p);
    curlew_put(p, 0, v);
    curlew_put(p, 1, fmaf(p.dt, v, curlew_get(p, U)));
}
CURLEW_KERNEL(kick_and_drift, kick_and_move(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const double speed = setup->value[SPEED].number;
    CurlewStage stage = {.radius = 1, .stencil = 1 << U, .inputs = 2, .in = {U, V}, .out = {V, U}};
    curlew_laplacian_weights(&setup->grid, speed * speed, stage.k);
    stage.kernel = &kick_and_drift;
    stage.outputs = 2;
    curlew_add_stage(plan, &plan->step, &stage);
    stage.kernel = &kick;
    stage.outputs = 1;
    curlew_add_stage(plan, &plan->step, &stage);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    (void)magnitude;
    return 0.9 / (setup->value[SPEED].number * sqrt(curlew_inverse_spacing(&setup->grid, 2)));
}

const CurlewModel curlew_model = {.interface = CURLEW_MODEL_INTERFACE,
                                  .name = "wave",
                                  .help = "The wave equation",
                                  .min_dims = 1,
                                  .max_dims = 3,
                                  .parameters = parameters,
                                  .fields = fields,
                                  .plan = make_plan,
                                  .stable_dt = stable_dt};
