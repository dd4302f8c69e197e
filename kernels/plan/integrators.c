/* Turns a model's rates into the stages of an integrator. */
#include "kernels/plan/builder.h"

/* By stage: its time, as a fraction of the step, and the weights that point.h describes. */
typedef struct Method {
    const char *name;
    int stages;
    double at[4], of_earlier[4], of_new[4];
} Method;

static const Method methods[] = {
    [CURLEW_EULER] = {"CURLEW_EULER", 1, {0}, {0}, {1}},
    [CURLEW_RK3] = {"CURLEW_RK3", 3, {0, 1, 0.5}, {0, 0.25, 1.0 / 6}, {1, 0.25, 2.0 / 3}},
    [CURLEW_RK4] = {"CURLEW_RK4", 4, {0, 0.5, 0.5, 1}, {0, 0, 0, 1.0 / 3}, {0.5, 0.5, 1, 1.0 / 6}},
    [CURLEW_IMEX] = {"CURLEW_IMEX", 3, {0, 0.5, 1}, {0, 1, -1}, {0.5, 0.5, 2.0 / 3}}};

/* The slots that one advanced field needs. Stage s reads value[s] and writes value[s + 1]. */
typedef struct Advanced {
    int field, value[5], sum;
} Advanced;

static int role_port(const Builder *builder, CurlewRole role, int field)
{
    return CURLEW_ROLE_PORT(builder->model->field_count, (int)role, field);
}

static Advanced add_integrator_slots(Builder *builder, int field, const Request *request, bool sums)
{
    Plan *plan = builder->plan;
    const Slot *own = &plan->slot[field];
    const int stages = methods[request->integrator].stages;
    Advanced slots = {field, {field}, -1};
    for (int s = 1; s < stages; s++) /* but for RK4, the stages share a slot */
        slots.value[s] = s == 1 || request->integrator == CURLEW_RK4
                             ? builder_add_slot(plan, own->name, field, own->staggered)
                             : slots.value[1];
    slots.value[stages] = field;
    if (sums || request->integrator == CURLEW_IMEX)
        slots.sum = builder_add_slot(plan, own->name, -1, own->staggered);
    if (request->compensated) {
        const int carry = builder_add_slot(plan, own->name, -1, own->staggered);
        plan->slot[carry].is_carry = true;
        builder->slot[role_port(builder, CURLEW_CARRY, field)] = carry;
    }
    builder->slot[role_port(builder, CURLEW_START_VALUE, field)] = field;
    return slots;
}

/* The fields that have a rate. */
static Status find_advanced(Builder *builder, const CurlewKernel2 *kernel, bool is_imex, int *field,
                            int *count, Error *error)
{
    TRY(builder_trace(builder, kernel, false, error));
    for (int port = 0; port < builder->plan->ports; port++) {
        const int summed = port - role_port(builder, CURLEW_SUM, 0);
        if (!builder->trace.port[port].written ||
            (is_imex && summed >= 0 && builder->trace.port[summed].has_rate))
            continue;
        if (port >= builder->plan->model->field_count || !builder->trace.port[port].has_rate)
            return REJECT("kernel %s: rates may only be given, with curlew_rate, to fields. Put "
                          "anything else in a kernel of its own, for CURLEW_BEFORE_RATES",
                          kernel->name);
        field[(*count)++] = port;
    }
    return STATUS_OK;
}

/* Binds the ports of an advanced field for one stage of the integrator. */
static void bind_advanced(Builder *builder, const Advanced *one, CurlewIntegrator integrator,
                          int stage, int *result)
{
    const int sum = role_port(builder, CURLEW_SUM, one->field);
    const int carry = role_port(builder, CURLEW_CARRY, one->field);
    builder->slot[one->field] = one->value[stage];
    result[one->field] = one->value[stage + 1];
    if (integrator == CURLEW_RK4) { /* until the last stage they have weight 0 */
        builder->slot[sum] = stage == 3 ? one->value[1] : one->field;
        builder->slot[carry] = stage == 3 ? one->value[2] : one->field;
        return;
    }
    builder->slot[sum] = stage == 0 ? one->field : one->sum; /* at first it has weight 0 */
    result[sum] = one->sum;
    result[carry] = builder->slot[carry];
}

static Status choose_kernel(const Request *request, bool sums, const CurlewKernel2 **kernel,
                            Error *error)
{
    const CurlewRates *rates = &request->rates;
    const CurlewKernel2 *const plain[] = {rates->euler, rates->blended, rates->rk4, rates->imex};
    if ((unsigned)request->integrator > CURLEW_IMEX)
        return REJECT("the integrator must be CURLEW_EULER, CURLEW_RK3, CURLEW_RK4 or CURLEW_IMEX");
    const char *name = methods[request->integrator].name;
    if (sums && request->integrator >= CURLEW_RK4)
        return REJECT("%s cannot be compensated", name);
    if ((*kernel = sums ? rates->summed : plain[request->integrator]))
        return STATUS_OK;
    if (sums)
        return REJECT("to be compensated, rates must come from CURLEW_COMPENSATED_RATES");
    return REJECT("its rates are not built for %s; use CURLEW_RATES_FOR(name, %s, update)", name,
                  name);
}

static Status check_implicit(const Request *before, const Request *request, Slots advanced,
                             Error *error)
{
    for (; before < request; before++) {
        if (!before->is_implicit)
            continue;
        const int field = before->solve.unknown;
        if (request->integrator != CURLEW_IMEX)
            return REJECT("implicit terms need the integrator CURLEW_IMEX");
        if (field < 0 || field >= MAX_FIELDS || !slots_have(advanced, field))
            return REJECT("curlew_add_implicit takes a field that has a rate, and each field once");
        advanced &= ~slots_of(field);
    }
    return STATUS_OK;
}

/* Adds the requests that come before each evaluation of the rates, or the implicit ones. */
static Status add_companions(Builder *builder, const Request *before, const Request *request,
                             bool implicit, double at, Error *error)
{
    for (; before < request; before++)
        if (before->when == CURLEW_BEFORE_RATES && before->is_implicit == implicit)
            TRY(builder_add_request(builder, &builder->plan->step, before, at, error));
    return STATUS_OK;
}

/* A model that has PinnCell32 sums, so that it keeps the bits of release 0.1. */
Status builder_integrate(Builder *builder, const Request *before, const Request *request,
                         Error *error)
{
    Plan *plan = builder->plan;
    const CurlewRates *rates = &request->rates;
    const bool sums =
        request->compensated || (request->integrator == CURLEW_RK3 && plan->model->pinn_cells);
    const CurlewKernel2 *usual = NULL;
    TRY(choose_kernel(request, sums, &usual, error));
    const Method *method = &methods[request->integrator];
    plan->rk4 |= request->integrator == CURLEW_RK4;
    int field[MAX_FIELDS], count = 0, result[MAX_PORTS];
    TRY(find_advanced(builder, sums ? rates->blended : usual, request->integrator == CURLEW_IMEX,
                      field, &count, error));
    Advanced slots[MAX_FIELDS];
    Slots advanced = NO_SLOTS;
    for (int f = 0; f < count; f++) {
        advanced |= slots_of(field[f]);
        slots[f] = add_integrator_slots(builder, field[f], request, sums);
        plan->increment[f] = (Binding){(short)field[f], (short)field[f]};
    }
    TRY(check_implicit(before, request, advanced, error));
    plan->implicit |= request->integrator == CURLEW_IMEX;
    plan->nonlinear |= plan->implicit; /* its stable step says as little of what is accurate */
    plan->increments = request->compensated || plan->implicit ? 0 : count;

    for (int s = 0; s < method->stages; s++) {
        const bool last = s == method->stages - 1;
        for (int f = 0; f < count; f++)
            bind_advanced(builder, &slots[f], request->integrator, s, result);
        TRY(add_companions(builder, before, request, false, method->at[s], error));
        plan->increment_stage = s == 0 ? plan->step.count : plan->increment_stage;
        const Stage stage = {.kernel = last && request->compensated ? rates->compensated : usual,
                             .at = method->at[s],
                             .weight = {method->of_earlier[s], method->of_new[s]},
                             .integration = 1 + (int)(request - builder->request)};
        TRY(builder_add_kernel(builder, &plan->step, stage, result, error));
        for (int f = 0; f < count; f++)
            builder->slot[field[f]] = slots[f].value[s + 1];
        TRY(add_companions(builder, before, request, true, last ? 1 : method->at[s + 1], error));
    }
    return STATUS_OK;
}
