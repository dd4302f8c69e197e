/* A model with several solves in a step. It has an elliptic equation for phi, and implicit terms:
 *
 *     a phi - div(k grad phi) + b lap lap phi = f + coupling u
 *     capacity du/dt - div(k grad u) + b lap lap u = capacity (g - coupling u phi)
 *
 * Where b is given, k must be uniform. */
#include <curlew/model2.h>

enum { A, B, K, CAPACITY, F, G, COUPLING, SOLID, SOLID_VALUE, SOLID_H, SOLID_IS_FIXED };
static const CurlewParameter parameters[] = {
    {"a", CURLEW_FIELD, "0", "absorption"},
    {"b", CURLEW_SIGNAL, "0", "stiffness"},
    {"k", CURLEW_COEFFICIENT, "1", "conductivity"},
    {"capacity", CURLEW_FIELD, "1", "heat capacity"},
    {"f", CURLEW_FIELD, "0", "source of phi"},
    {"g", CURLEW_FIELD, "0", "source of u"},
    {"coupling", CURLEW_NUMBER, "0", "between the two"},
    {"solid", CURLEW_FIELD, "0", "a level set"},
    {"solid_value", CURLEW_FIELD, "0", "on its edge"},
    {"solid_h", CURLEW_FIELD, "0", "on its edge"},
    {"solid_is_fixed", CURLEW_FLAG, "false", "whether that value is u itself"},
    {NULL}};

enum { U, PHI, SOURCE };
CURLEW_FIELDS({"u", "0", "a temperature"}, {"phi", NULL, "a potential"},
              {.name = "source", .temporary = true})

CURLEW_KERNEL(find_source, curlew_put(p, SOURCE,
                                      curlew_get(p, CURLEW_INPUT(F)) +
                                          curlew_number(p, COUPLING) * curlew_get(p, U)))

CURLEW_RATES_FOR(rates, CURLEW_IMEX,
                 curlew_rate(p, U,
                             curlew_get(p, CURLEW_INPUT(G)) - curlew_number(p, COUPLING) *
                                                                  curlew_get(p, U) *
                                                                  curlew_get(p, PHI)))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewFactor k = CURLEW_OF(CURLEW_INPUT(K));
    CurlewSolve terms = {.lap = {{-1}, CURLEW_OF(CURLEW_INPUT(B))},
                         .k = {k, k, k},
                         .solid = CURLEW_OF(CURLEW_INPUT(SOLID)),
                         .solid_value = CURLEW_OF(CURLEW_INPUT(SOLID_VALUE)),
                         .solid_h = CURLEW_OF(CURLEW_INPUT(SOLID_H)),
                         .solid_is_fixed = setup->value[SOLID_IS_FIXED].number != 0};
    CurlewSolve potential = terms;
    potential.unknown = PHI;
    potential.source = CURLEW_OF(SOURCE);
    potential.a = CURLEW_OF(CURLEW_INPUT(A));
    terms.unknown = U;
    terms.capacity = CURLEW_OF(CURLEW_INPUT(CAPACITY));
    for (CurlewWhen when = CURLEW_BEFORE_RATES; when <= CURLEW_BEFORE_OUTPUT; when++) {
        curlew_add_kernel(plan, when, &find_source);
        curlew_add_solve(plan, when, &potential);
    }
    curlew_add_implicit(plan, &terms);
    curlew_integrate(plan, &rates, CURLEW_IMEX, false);
    plan->check_every = 10;
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    return 1 / fabs(setup->value[COUPLING].number * state->largest[PHI]);
}

CURLEW_MODEL(heated, .help = "A potential and a temperature", .min_dims = 1, .max_dims = 3,
             .parameters = parameters, .plan = make_plan, .stable_dt = stable_dt)
