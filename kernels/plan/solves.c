/* Turns a CurlewSolve or a CurlewMean into a global stage. */
#include "kernels/plan/builder.h"

#include <string.h>

const char *factor_name(FactorName name)
{
    static const char *const names[FACTORS] = {
        "source", "a",    "capacity", "lap[0]", "lap[1]",      "lap[2]", "lap[3]",
        "k[0]",   "k[1]", "k[2]",     "solid",  "solid_value", "solid_h"};
    return names[name];
}

static bool is_given(CurlewFactor factor)
{
    return factor.varies || factor.number != 0;
}

/* A parameter that has one value everywhere and always joins the number. */
static Status resolve(const Builder *builder, CurlewFactor given, bool may_stagger, Factor *factor,
                      Error *error)
{
    const int count = builder->model->field_count, parameter = -1 - given.of;
    *factor = (Factor){given.number, -1, -1};
    if (!given.varies || given.number == 0)
        return STATUS_OK;
    if (given.of >= count || parameter >= builder->plan->model->parameter_count ||
        (given.of < 0 && !builder->setup->value[parameter].set))
        return REJECT("it must be a field, a temporary, or a CURLEW_INPUT that has a value");
    if (given.of >= 0 && builder->model->fields[given.of].staggered && !may_stagger)
        return REJECT("it must lie at the centres");
    if (given.of >= 0)
        factor->port = given.of;
    else if (!builder->setup->value[parameter].varies)
        factor->number *= builder->setup->value[parameter].number;
    else if (builder->model->parameters[parameter].type == CURLEW_SIGNAL)
        factor->signal = parameter;
    else
        factor->port = CURLEW_INPUT_PORT(count, parameter);
    return STATUS_OK;
}

static Status check_factor(const Builder *builder, const Solve *solve, FactorName name,
                           Error *error)
{
    const Factor factor = solve->factor[name];
    const bool is_computed = factor.port >= 0 && factor.port < builder->model->field_count;
    if (name >= FACTOR_LAP && name < FACTOR_K && factor.port >= 0)
        return REJECT("it must be the same in all cells");
    if (name == FACTOR_SOLID && (is_computed || factor.signal >= 0))
        return REJECT("it must be an input that does not depend on t");
    if (name == FACTOR_SOLID && factor.port < 0 && factor.number > 0)
        return REJECT("it leaves out every cell");
    if (solve->is_implicit && is_computed && name != FACTOR_SOURCE)
        return REJECT("in implicit terms, it must be a number or an input");
    for (int other = FACTOR_K; other < (int)name && name < FACTOR_SOLID; other++)
        if (factor.number * solve->factor[other].number < 0)
            return REJECT("k must have one sign along all axes");
    return STATUS_OK;
}

static Status make_solve(const Builder *builder, const Request *request, Solve *solve, Error *error)
{
    const CurlewSolve *given = &request->solve;
    const CurlewFactor one = {1};
    CurlewFactor factors[FACTORS] = {
        given->source,      given->a,      one, [FACTOR_SOLID] = given->solid,
        given->solid_value, given->solid_h};
    memcpy(factors + FACTOR_LAP, given->lap, sizeof given->lap);
    const bool has_k = is_given(given->k[0]) || is_given(given->k[1]) || is_given(given->k[2]);
    for (int axis = 0; axis < builder->setup->grid.dims; axis++)
        factors[FACTOR_K + axis] = has_k ? given->k[axis] : one;
    if (given->unknown < 0 || given->unknown >= builder->model->field_count ||
        builder->model->fields[given->unknown].previous)
        return REJECT("the unknown of a solve must be a field or a temporary");
    if (is_given(request->is_implicit ? given->source : given->capacity))
        return REJECT("implicit terms have no source, and only they have a capacity");
    if (request->is_implicit) {
        factors[FACTOR_SOURCE] = (CurlewFactor){1, true, given->unknown};
        factors[FACTOR_CAPACITY] = is_given(given->capacity) ? given->capacity : one;
    }
    solve->unknown = given->unknown;
    solve->solid_is_fixed = given->solid_is_fixed;
    solve->is_implicit = request->is_implicit;
    solve->is_balanced = given->is_balanced;
    solve->open_faces = given->open_faces;
    const bool staggered = builder->model->fields[given->unknown].staggered;
    for (FactorName name = 0; name < FACTORS; name++)
        if (resolve(builder, factors[name], staggered && name == FACTOR_SOURCE,
                    &solve->factor[name], error) != STATUS_OK ||
            check_factor(builder, solve, name, error) != STATUS_OK)
            return error_context(error, "the solve for %.80s: %s",
                                 builder->model->fields[given->unknown].name, factor_name(name));
    solve->degree = CURLEW_MAX_DEGREE;
    while (solve->degree > 1 && solve->factor[FACTOR_LAP + solve->degree - 1].number == 0)
        solve->degree--;
    if (staggered && (solve->degree > 1 || !solve_is_uniform(solve)))
        return REJECT("the solve for %.80s: a staggered unknown takes only numbers for factors, no "
                      "solid and no higher power of L",
                      builder->model->fields[given->unknown].name);
    if (given->of_dt != 0 &&
        (request->when != CURLEW_IN_STEP && request->when != CURLEW_BEFORE_RATES))
        return REJECT("only a solve within a step can have of_dt");
    return STATUS_OK;
}

static bool is_same(const Solve *a, const Solve *b)
{
    bool same = a->unknown == b->unknown && a->solid_is_fixed == b->solid_is_fixed &&
                a->is_implicit == b->is_implicit && a->is_balanced == b->is_balanced &&
                a->open_faces == b->open_faces;
    for (const Factor *x = a->factor, *y = b->factor; x < a->factor + FACTORS; x++, y++)
        same &= x->number == y->number && x->signal == y->signal && x->port == y->port;
    return same;
}

/* The slot with the last result that was not for output, or 0 if there is no use for one. Output
 * must not sway later solves, since how often it comes is not fixed. */
static int guess_slot(Builder *builder, const Solve *solve)
{
    if (solve->is_implicit || builder->model->fields[solve->unknown].staggered ||
        (solve_is_uniform(solve) && builder->setup->solver != SOLVE_PETSC))
        return 0;
    int *slot = &builder->guess[solve->unknown];
    for (const Request *other = builder->request; other < builder->request + builder->requests;
         other++)
        if (!*slot && other->solves && !other->is_implicit && other->when != CURLEW_BEFORE_OUTPUT &&
            other->solve.unknown == solve->unknown)
            *slot =
                builder_add_slot(builder->plan, builder->model->fields[solve->unknown].name, -1, 0);
    builder->plan->slot[*slot].is_guess |= *slot > 0;
    return *slot;
}

static Status bind(Builder *builder, Stage *stage, bool for_output, Error *error)
{
    Plan *plan = builder->plan;
    const Solve *solve = stage->solve;
    Binding in[FACTORS + 1], out[2];
    for (FactorName name = 0; name < FACTORS; name++) {
        const int port = solve->factor[name].port;
        if (port < 0)
            continue;
        TRY(builder_find_slot(builder, port, error));
        const bool nearby = name >= FACTOR_K && name <= FACTOR_SOLID;
        in[stage->inputs++] = (Binding){(short)name, (short)builder->slot[port], nearby};
        plan->ghosted |= slots_if(nearby, builder->slot[port]);
    }
    TRY(builder_find_slot(builder, solve->unknown, error));
    out[stage->outputs++] = (Binding){PORT_UNKNOWN, (short)builder->slot[solve->unknown]};
    /* Only a slot with ghosts has its values on the walls worked out. */
    plan->ghosted |= slots_of(out->slot);
    stage->radius = 1;
    const Binding guess = {PORT_GUESS, (short)guess_slot(builder, solve)};
    if (guess.slot)
        in[stage->inputs++] = guess;
    if (guess.slot && !for_output)
        out[stage->outputs++] = guess;
    return builder_bind(plan, stage, in, out, error);
}

static Status add_mean(Builder *builder, Stages *list, const CurlewMean *mean, double at,
                       Error *error)
{
    Plan *plan = builder->plan;
    const Setup *setup = builder->setup;
    const bool is_wall = mean->face >= 0 && mean->face < 2 * setup->grid.dims &&
                         !axis_is_periodic(setup, mean->face / 2);
    if (mean->of < 0 || mean->of >= builder->model->field_count || mean->k < 0 ||
        mean->k >= MAX_CONSTANTS || (!is_wall && mean->face != CURLEW_EVERYWHERE))
        return REJECT("a mean takes a field or a temporary, a wall or CURLEW_EVERYWHERE, and one "
                      "of the %d places in plan->k",
                      MAX_CONSTANTS);
    TRY(builder_find_slot(builder, mean->of, error));
    plan->has_means = true;
    plan->constant_count = (int)max64(plan->constant_count, CURLEW_AT_K + mean->k + 1);
    Stage *stage = builder_next_stage(list);
    if (!stage)
        return STATUS_OK;
    *stage = (Stage){"mean",          .solver = ELLIPTIC_SOLVER,
                     .is_mean = true, (short)mean->face,
                     (short)mean->k,  .inputs = 1,
                     .at = at};
    const Binding in = {0, (short)builder->slot[mean->of]};
    return builder_bind(plan, stage, &in, &in, error);
}

Status builder_add_request(Builder *builder, Stages *list, const Request *request, double at,
                           Error *error)
{
    Plan *plan = builder->plan;
    if (request->named.solver)
        return builder_add_named_solve(builder, list, &request->named, at, error);
    if (request->averages)
        return add_mean(builder, list, &request->mean, at, error);
    if (!request->solves)
        return builder_add_kernel(builder, list,
                                  (Stage){.kernel = request->kernel, .at = at, {request->substep}},
                                  NULL, error);
    Solve solve;
    TRY(make_solve(builder, request, &solve, error));
    int index = 0;
    while (index < plan->solves && !is_same(&plan->solve[index], &solve))
        index++;
    TRY(model_check_limit("different solves", index + 1, MAX_SOLVES, error));
    solve.number = index;
    plan->solve[index] = solve;
    plan->solves += index == plan->solves;
    Stage *stage = builder_next_stage(list);
    if (!stage)
        return STATUS_OK;
    *stage = (Stage){"solve", .solver = ELLIPTIC_SOLVER, &plan->solve[index],
                     .of_dt = request->solve.of_dt, .at = at};
    return bind(builder, stage, list == &plan->observe, error);
}
