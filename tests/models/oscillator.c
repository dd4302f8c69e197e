/* u_t = v and v_t = -u + force in each cell, at nearly the longest step that RK3 can take. With
 * `counts`, each step adds 1 to u instead, however short it is. */
#include <curlew/integrate.h>

enum { FORCE, COUNTS };
static const CurlewParameter parameters[] = {
    {"force", CURLEW_FIELD, "0", "a force"}, {"counts", CURLEW_FLAG, "false", "count"}, {NULL}};

enum { U, V };
static const CurlewField fields[] = {
    {"u", CURLEW_SPATIAL_U, "1", "position"}, {"v", CURLEW_SPATIAL_V, "0", "speed"}, {NULL}};

CURLEW_POINT void swing(CurlewPoint p, float *rate)
{
    rate[U] = curlew_get(p, V);
    rate[V] = curlew_get(p, 2) - curlew_get(p, U);
}
CURLEW_RATE(swinging, swing, 2, 1)

CURLEW_KERNEL(count, curlew_put(p, 0, 1 + curlew_get(p, U) + curlew_get(p, 1)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const int force = curlew_add_input(plan, FORCE);
    const CurlewStage counting = {
        .kernel = &count, .inputs = 2, .in = {U, force}, .outputs = 1, .out = {U}};
    if (setup->value[COUNTS].number != 0)
        curlew_add_stage(plan, &plan->step, &counting);
    else
        curlew_integrate(plan, &swinging, &(CurlewStage){.in = {U, V, force}}, CURLEW_RK3, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    (void)setup, (void)magnitude;
    return 1.5;
}

const CurlewModel curlew_model = {.interface = CURLEW_MODEL_INTERFACE,
                                  .name = "oscillator",
                                  .help = "An oscillator in each cell",
                                  .min_dims = 1,
                                  .max_dims = 1,
                                  .parameters = parameters,
                                  .fields = fields,
                                  .plan = make_plan,
                                  .stable_dt = stable_dt};
