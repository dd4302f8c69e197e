/* One model with many plans, sound and unsound, of which model.plan chooses one. In each, u gains
 * its Laplacian at every step. */
#include <curlew/model.h>

/* clang-format off */
enum {
    NEIGHBOURS, UNDECLARED, WORDLESS_FIELD, WORDLESS_SLOT, WORDLESS_START, WORDLESS_REFERENCE,
    OBSERVE_FEEDS_STEP, OBSERVE_ADDS_UP, UNBOUND_INPUT, UNBOUND_OUTPUT, MISSING_TERM, TOO_WIDE,
    BAD_INCREMENTS, BOUND_BUT_UNREAD, SHOWN_FROM_STEP, ON_FACES, SOLVER
};
static const CurlewParameter parameters[] = {
    {"plan", CURLEW_CHOICE, "neighbours", "which plan",
     "neighbours|undeclared|wordless_field|wordless_slot|wordless_start|wordless_reference|"
     "observe_feeds_step|observe_adds_up|unbound_input|unbound_output|missing_term|too_wide|"
     "bad_increments|bound_but_unread|shown_from_step|on_faces|solver"},
    {"unloaded", CURLEW_FIELD, "0", "a field that no slot holds"},
    {NULL}};
/* clang-format on */

enum { U, A, W };
static const CurlewField fields[] = {{"u", CURLEW_SPARE_0, "1", "diffuses"},
                                     {"a", CURLEW_PARAM_W, "0", "has a word"},
                                     {"w", CURLEW_NO_WORD, NULL, "has no word"},
                                     {NULL}};
static const CurlewQuantity diagnostics[] = {{"steepest", "the largest cross", CURLEW_MAXIMUM},
                                             {NULL}};
static const CurlewQuantity derived[] = {{"cross", "a difference along a diagonal"}, {NULL}};

CURLEW_POINT void measure(CurlewPoint p)
{
    const float cross = curlew_at(p, 0, 2, 1, 0) - curlew_at(p, 0, -2, -1, 0);
    curlew_put(p, 0, fabsf(cross));
    curlew_put(p, 1, cross);
}
CURLEW_KERNEL(measure_kernel, measure(p))
CURLEW_KERNEL(smooth, curlew_put(p, 0, curlew_get(p, 0) + curlew_laplacian(p, 0, p.k)))
CURLEW_KERNEL(add_one, curlew_put(p, 0, curlew_get(p, 0) + 1))
CURLEW_KERNEL(far, curlew_put(p, 0, curlew_along(p, 0, 0, 9)))

static CurlewStage *add(CurlewPlan *plan, CurlewStages *list, int from, int to)
{
    const CurlewStage stage = {&add_one, NULL, 0, 0, 1, {from}, 1, {to}};
    return curlew_add_stage(plan, list, &stage);
}

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewStage smoothing = {&smooth, NULL, 1, 1, 1, {U}, 1, {U}, 0, {0.125F, 0.125F}};
    const CurlewStage measuring = {&measure_kernel, NULL, 2, 1, 1, {U}};
    CurlewStage *step = curlew_add_stage(plan, &plan->step, &smoothing);
    const int scratch = curlew_add_slot(plan, CURLEW_NO_WORD, -1);
    plan->measure = measuring;
    switch ((int)setup->value[0].number) {
    case NEIGHBOURS:
        add(plan, &plan->step, U, scratch);
        add(plan, &plan->step, scratch, A);
        add(plan, &plan->observe, A, W);
        break;
    case UNDECLARED:
        step->radius = plan->measure.radius = 0;
        step->stencil = plan->measure.stencil = 0;
        add(plan, &plan->step, U, scratch);
        add(plan, &plan->step, scratch, A);
        add(plan, &plan->observe, A, W);
        break;
    case WORDLESS_FIELD:
        add(plan, &plan->step, W, W);
        break;
    case WORDLESS_SLOT:
        add(plan, &plan->step, scratch, A);
        add(plan, &plan->step, U, scratch);
        break;
    case WORDLESS_START:
        add(plan, &plan->start, U, scratch);
        add(plan, &plan->step, scratch, A);
        break;
    case WORDLESS_REFERENCE:
        add(plan, &plan->start, U, W);
        break;
    case OBSERVE_FEEDS_STEP:
        add(plan, &plan->observe, A, U);
        break;
    case OBSERVE_ADDS_UP:
        add(plan, &plan->observe, A, A);
        break;
    case UNBOUND_INPUT:
        step->inputs = 0;
        break;
    case UNBOUND_OUTPUT:
        step->outputs = 0;
        break;
    case MISSING_TERM:
        plan->measure.kernel = &add_one;
        break;
    case TOO_WIDE:
        step->kernel = &far;
        break;
    case BAD_INCREMENTS:
        plan->increments = 2;
        break;
    case BOUND_BUT_UNREAD:
        step->in[step->inputs++] = scratch;
        add(plan, &plan->step, U, scratch);
        break;
    case SHOWN_FROM_STEP:
        add(plan, &plan->step, U, W);
        break;
    case ON_FACES:
        plan->slot[A].on_faces = true;
        add(plan, &plan->step, A, A);
        break;
    case SOLVER:
        step->solver = "streamfunction";
        break;
    default:
        break;
    }
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const double *magnitude)
{
    return 1;
}

const CurlewModel curlew_model = {CURLEW_MODEL_INTERFACE,
                                  "plans",
                                  "for tests",
                                  2,
                                  2,
                                  parameters,
                                  fields,
                                  diagnostics,
                                  make_plan,
                                  stable_dt,
                                  derived};
