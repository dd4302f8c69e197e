/* Diffusion with a source that the kernel works out from its place and time:
 *
 *     u_t = lap u / 8 + x y t / 64
 *
 * With `trap` set, it only copies u, from a cell that its trace did not read if u has that value.
 */
#include <curlew/model2.h>

enum { TRAP };
static const CurlewParameter parameters[] = {{"trap", CURLEW_NUMBER, "0", "or 0 for none"}, {NULL}};

enum { U };
CURLEW_FIELDS({"u", "0", "the diffusing quantity"})

CURLEW_POINT real rate(CurlewPoint p)
{
    return curlew_laplacian(p, U) / 8 + curlew_centre(p, 0) * curlew_centre(p, 1) * p.time / 64;
}
CURLEW_RATES(steady, curlew_rate(p, U, rate(p)))

CURLEW_KERNEL(trapped,
              curlew_put(p, U,
                         curlew_get(p, U) == curlew_number(p, TRAP) ? curlew_along(p, U, 1, -3)
                                                                    : curlew_get(p, U)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    if (setup->value[TRAP].number != 0)
        curlew_add_kernel(plan, CURLEW_IN_STEP, &trapped);
    else
        curlew_integrate(plan, &steady, CURLEW_RK3, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)state;
    return 1 / curlew_inverse_spacing(&setup->grid, 2);
}

CURLEW_MODEL(clock, .help = "for tests", .min_dims = 2, .max_dims = 3, .parameters = parameters,
             .plan = make_plan, .stable_dt = stable_dt)
