/* Sound in a medium whose speed varies, u_tt = speed^2 lap u, by leapfrog in time and central
 * differences of order 2 to 16 in space. The cells must be cubes. */
#include <curlew/model2.h>

enum { SPEED, RATE, ORDER };
static const CurlewParameter parameters[] = {
    {"speed", CURLEW_FIELD, "1", "speed of sound"},
    {"rate", CURLEW_FIELD, "0", "u_t at the start"},
    {"order", CURLEW_CHOICE, "8", "of the differences", "2|4|8|16"},
    {NULL}};

enum { U, U_BEFORE };
CURLEW_FIELDS({"u", "0", "the pressure"}, {"u_before", .previous = "u"})

/* p.k[d] weighs the neighbours that are d cells away. */
CURLEW_POINT void leap(CurlewPoint p, int radius)
{
    const real u = curlew_get(p, U), speed = curlew_get(p, CURLEW_INPUT(SPEED));
    real laplacian = p.k[0] * u;
    CURLEW_UNROLL
    for (int d = radius; d > 0; d--) {
        real shell = curlew_along(p, U, 0, -d) + curlew_along(p, U, 0, d);
        CURLEW_UNROLL
        for (int axis = 1; axis < p.dims; axis++)
            shell += curlew_along(p, U, axis, -d) + curlew_along(p, U, axis, d);
        laplacian = curlew_fma(p.k[d], shell, laplacian);
    }
    curlew_leapfrog(p, U, U_BEFORE, speed * speed * laplacian);
}
CURLEW_WIDE_KERNEL(order_2, leap(p, 1))
CURLEW_WIDE_KERNEL(order_4, leap(p, 2))
CURLEW_WIDE_KERNEL(order_8, leap(p, 4))
CURLEW_WIDE_KERNEL(order_16, leap(p, 8))

CURLEW_KERNEL(set_off, curlew_put(p, U_BEFORE, curlew_get(p, CURLEW_INPUT(RATE))))

/* The weight of the neighbours at distance d in h^2 times a second derivative. */
static double weight(int radius, int d)
{
    double ratio = -2.0 / (d * d);
    for (int i = 1; i <= d; i++)
        ratio *= -(double)(radius - i + 1) / (radius + i);
    return ratio;
}

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewKernel *const kernel[] = {&order_2, &order_4, &order_8, &order_16};
    const int choice = (int)setup->value[ORDER].number, radius = 1 << choice;
    const double h = setup->grid.spacing[0];
    for (int axis = 1; axis < setup->grid.dims; axis++)
        if (fabs(setup->grid.spacing[axis] / h - 1) > 1e-9)
            return "grid.upper: the cells must be as wide along each axis";
    for (int d = 1; d <= radius; d++) {
        plan->k[d] = weight(radius, d) / (h * h);
        plan->k[0] -= 2 * setup->grid.dims * plan->k[d];
    }
    plan->order = 2 * radius;
    if (setup->value[RATE].varies || setup->value[RATE].number != 0)
        curlew_add_kernel(plan, CURLEW_AT_START, &set_off);
    curlew_add_kernel(plan, CURLEW_IN_STEP, kernel[choice]);
    return NULL;
}

/* The shortest wave has the frequency speed * sqrt(sum), and is stable up to dt = 2 over that. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    const int radius = 1 << (int)setup->value[ORDER].number;
    double sum = 0;
    for (int d = 1; d <= radius; d += 2)
        sum += 4 * weight(radius, d) * curlew_inverse_spacing(&setup->grid, 2);
    return 1.5 / (state->largest[CURLEW_INPUT(SPEED)] * sqrt(sum));
}

CURLEW_MODEL(acoustic, .help = "Sound in a medium whose speed varies", .min_dims = 1, .max_dims = 3,
             .parameters = parameters, .plan = make_plan, .stable_dt = stable_dt)
