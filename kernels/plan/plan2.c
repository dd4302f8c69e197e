/* Model interface 2: collects what a model asks for, and makes a plan of it.
 *
 * The fields are committed, and so is anything else that carries values from step to step. */
#include "kernels/plan/builder.h"
#include "kernels/plan/twins.h"

#include <stdlib.h>

/* ---- What the model calls ---- */

static void add_request(CurlewPlan2 *given, Request request)
{
    Builder *builder = (Builder *)given;
    if (builder->requests++ < MAX_REQUESTS)
        builder->request[builder->requests - 1] = request;
}

static void request_stage(CurlewPlan2 *given, CurlewWhen when, const CurlewKernel2 *kernel,
                          double at, int substep)
{
    add_request(given, (Request){when, kernel, at, .substep = substep});
}

static void request_mean(CurlewPlan2 *given, CurlewWhen when, const CurlewMean *mean, double at)
{
    add_request(given, (Request){when, .at = at, .averages = true, .mean = *mean});
}

static void request_solve(CurlewPlan2 *given, CurlewWhen when, const CurlewSolve *solve, double at)
{
    add_request(given, (Request){when, .at = at, .solves = true, .solve = *solve});
}

void plan_add_named_solve(CurlewPlan2 *given, CurlewWhen when, const NamedSolve *solve)
{
    add_request(given, (Request){when, .named = *solve});
}

static void request_implicit(CurlewPlan2 *given, const CurlewSolve *terms)
{
    add_request(given, (Request){CURLEW_BEFORE_RATES, .solves = true, true, *terms});
}

static void request_integration(CurlewPlan2 *given, const CurlewRates *rates,
                                CurlewIntegrator integrator, bool compensated)
{
    add_request(given,
                (Request){CURLEW_IN_STEP, .integrates = true, compensated, *rates, integrator});
}

/* Streams and gates serve curl_inversion, and work on centred values in single precision. */
static Slot *incoming_slot(Builder *builder, int field)
{
    const Model *model = builder->plan->model;
    builder->misused |=
        model->wide || field < 0 || field >= model->field_count || model->fields[field].staggered;
    return &builder->plan->slot[builder->misused ? 0 : field];
}

static void stream(CurlewPlan2 *given, int field, int parameter)
{
    ((Builder *)given)->misused |= !builder_is_input((Builder *)given, parameter);
    incoming_slot((Builder *)given, field)->parameter = parameter;
}

static void gate(CurlewPlan2 *given, int field, double limit, double token)
{
    Builder *builder = (Builder *)given;
    incoming_slot(builder, field)->gated = true;
    builder->plan->gate_limit = (float)limit;
    builder->plan->gate_token = (float)token;
}

/* ---- The whole plan ---- */

static Status set_constants(Builder *builder, Error *error)
{
    Plan *plan = builder->plan;
    int count = K_ROOM;
    while (count > 0 && builder->k[count - 1] == 0)
        count--;
    TRY(model_check_limit("constants in plan->k", count, MAX_CONSTANTS, error));
    plan->constant_count = CURLEW_AT_K + count;
    double value[CURLEW_AT_K + MAX_CONSTANTS] = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double h = builder->setup->grid.spacing[axis];
        value[CURLEW_AT_SPACING + axis] = h;
        value[CURLEW_AT_INVERSE + axis] = 1 / h;
        value[CURLEW_AT_INVERSE_SQUARE + axis] = 1 / (h * h);
        value[CURLEW_AT_CENTRE + axis] = builder->setup->grid.lower[axis] + h / 2;
    }
    for (int parameter = 0; parameter < plan->model->parameter_count; parameter++)
        value[CURLEW_AT_PARAMETERS + parameter] = builder->setup->value[parameter].number;
    for (int i = 0; i < count; i++)
        value[CURLEW_AT_K + i] = builder->k[i];
    for (int i = 0; i < plan->constant_count; i++)
        if (plan->model->wide)
            plan->constants.wide[i] = value[i];
        else
            plan->constants.narrow[i] = (float)value[i];
    return STATUS_OK;
}

static Status add_requested_stages(Builder *builder, Error *error)
{
    Plan *plan = builder->plan;
    TRY(model_check_limit("kernels in its plan", builder->requests, MAX_REQUESTS, error));
    const Request *before = builder->request, *end = before + builder->requests;
    for (const Request *request = builder->request; request < end; request++) {
        Stages *list = request->when == CURLEW_AT_START  ? &plan->start
                       : request->when == CURLEW_IN_STEP ? &plan->step
                                                         : &plan->observe;
        if (request->integrates) {
            TRY(builder_integrate(builder, before, request, error));
            before = request + 1;
        } else if (request->when != CURLEW_BEFORE_RATES) {
            TRY(builder_add_request(builder, list, request, request->at, error));
        }
    }
    for (; before < end; before++)
        if (before->when == CURLEW_BEFORE_RATES)
            return REJECT("%s must come before curlew_integrate",
                          before->is_implicit ? "curlew_add_implicit"
                                              : "a kernel for CURLEW_BEFORE_RATES");
    TRY(model_check_limit("stages at the start", plan->start.count, MAX_STAGES, error));
    TRY(model_check_limit("stages in a step", plan->step.count, MAX_STAGES, error));
    return model_check_limit("stages before output", plan->observe.count, MAX_STAGES, error);
}

static Status add_measure(Builder *builder, Error *error)
{
    Plan *plan = builder->plan;
    const CurlewKernel2 *kernel = builder->model->measure;
    const int count = plan->model->diagnostic_count + plan->model->derived_count;
    if (count == 0)
        return STATUS_OK;
    TRY(builder_trace(builder, kernel, true, error));
    for (int port = 0; port < plan->ports; port++) {
        if (port < count && !builder->trace.port[port].written)
            return REJECT("kernel %s must put '%s'", kernel->name,
                          builder->model->quantities[port].name);
        if (port >= count && builder->trace.port[port].written)
            return REJECT("kernel %s puts a quantity that the model does not declare",
                          kernel->name);
    }
    plan->measure = (Stage){kernel->name, kernel};
    const Status status = builder_bind_ports(builder, &plan->measure, NULL, error);
    return status == STATUS_OK ? status : error_context(error, "kernel %s", kernel->name);
}

static Status choose_what_is_shown(Builder *builder, Error *error)
{
    Plan *plan = builder->plan;
    for (int name = 0; name < builder->model->field_count; name++) {
        const CurlewField2 *field = &builder->model->fields[name];
        if (!field->shows)
            continue;
        TRY(builder_find_slot(builder, name, error));
        plan->slot[model_field(plan->model, field->shows)].shown = builder->slot[name];
    }
    return STATUS_OK;
}

static Status take_settings(Builder *builder, Error *error)
{
    const CurlewPlan2 *given = &builder->given;
    Plan *plan = builder->plan;
    plan->stop_on = -1;
    for (int d = 0; d < plan->model->diagnostic_count; d++)
        plan->stop_on = plan->model->diagnostics[d].port == given->stop_on ? d : plan->stop_on;
    if ((given->stop_on >= 0 && plan->stop_on < 0) || given->check_every < 1)
        return REJECT("plan->stop_on must be a diagnostic, and plan->check_every at least 1");
    if (builder->misused)
        return REJECT("only a centred field in single precision can be gated, or streamed from a "
                      "CURLEW_FIELD parameter");
    plan->stop_below = given->stop_below;
    plan->check_every = given->check_every;
    plan->warning = given->warning;
    plan->order = given->order;
    plan->captures_shocks = given->captures_shocks;
    plan->has_sawtooth = given->has_sawtooth;
    plan->switches = given->switches;
    plan->accurate = given->accurate;
    plan->nonlinear = given->nonlinear || given->switches;
    return STATUS_OK;
}

static bool is_shown(const Plan *plan, int slot)
{
    bool found = false;
    for (int field = 0; field < plan->model->field_count; field++)
        found |= plan->slot[field].shown == slot;
    return found;
}

/* The first f32 word of PinnCell32, from `word` on, that no slot has. */
static CurlewWord free_word(const Plan *plan, int word)
{
    unsigned taken = 1U << CURLEW_CELL_STATUS | 1U << CURLEW_COORDINATE_ID;
    for (const Slot *slot = plan->slot; slot < plan->slot + plan->slots; slot++)
        taken |= slot->word == CURLEW_NO_WORD ? 0 : 1U << slot->word;
    return (CurlewWord)(word + __builtin_ctz(~taken >> word));
}

/* A temporary that is read before it is written is part of the state. In PinnCell32 it takes a free
 * word, which for a carry is a spare one. The wall values of a staggered field need its ghosts, and
 * showing it needs the cell before. */
static Status choose_what_is_stored(Plan *plan, Error *error)
{
    const Slots carried = stages_read_first(&plan->step, NULL) |
                          stages_read_first(&plan->observe, NULL) |
                          (plan->measure.reads & ~plan->observe.writes);
    for (int index = 0; index < plan->slots; index++) {
        Slot *slot = &plan->slot[index];
        const bool own = index >= plan->model->field_count && slot->parameter < 0;
        if (own && !slots_have(plan->writes, index))
            return REJECT("temporary '%s' is read, but no kernel puts it", slot->name);
        if (index < plan->model->field_count && !plan->model->fields[index].initial &&
            !plan->model->classic && slot->parameter < 0 && !slots_have(plan->writes, index))
            return REJECT("field '%s' has no initial value, and no kernel puts it", slot->name);
        if (own && !slots_have(plan->observe.writes, index) && is_shown(plan, index))
            return REJECT(
                "temporary '%s' is shown, so a kernel for CURLEW_BEFORE_OUTPUT must put it",
                slot->name);
        slot->stored |= own && slots_have(carried, index);
        if (own && slot->stored && plan->model->pinn_cells)
            slot->word = free_word(plan, slot->is_carry ? CURLEW_SPARE_0 : 0);
        if (slot->staggered && slot->boundary >= 0) {
            plan->ghosted |= slots_of(index);
            plan->radius = plan->radius > 1 ? plan->radius : 1;
        }
    }
    return STATUS_OK;
}

static Status build(Builder *builder, const char **refusal, Error *error)
{
    Plan *plan = builder->plan;
    const Setup *setup = builder->setup;
    const Model *model = plan->model;
    plan->ports = (int)fmax(CURLEW_INPUT_PORT(builder->model->field_count, model->parameter_count),
                            model->diagnostic_count + model->derived_count);
    for (int port = 0; port < plan->ports; port++)
        builder->slot[port] =
            port < plan->model->field_count ? builder_add_named_slot(builder, port) : -1;
    for (int name = 0; name < builder->model->field_count; name++)
        if (builder->model->fields[name].previous)
            builder->slot[name] = builder_add_named_slot(builder, name);
    for (int field = 0; field < plan->model->field_count; field++) {
        plan->slot[field].stored = !(model->wide && field_is_integer(&model->fields[field]));
        plan->slot[field].word = plan->model->fields[field].word;
    }
    const CurlewSetup2 given = interface2_setup(setup);
    if ((*refusal = builder->model->plan(&given, &builder->given)))
        return STATUS_OK;
    TRY(take_settings(builder, error));
    TRY(set_constants(builder, error));
    TRY(add_requested_stages(builder, error));
    TRY(add_measure(builder, error));
    TRY(choose_what_is_shown(builder, error));
    plan->increments = builder->given.settles ? 0 : plan->increments;
    TRY(model_check_limit("arrays, with those of its integrator", plan->slots, MAX_SLOTS, error));
    TRY(model_check_limit("ghost cells beyond a wall", plan->radius, CURLEW_MAX_RADIUS, error));
    TRY(plan_finish(plan, setup, error));
    TRY(twins_finish(plan, error));
    return choose_what_is_stored(plan, error);
}

Status interface2_plan(const Setup *setup, Plan *plan, const char **refusal, Error *error)
{
    AUTO_FREE Builder *builder = allocate(1, sizeof *builder, error);
    if (!builder)
        return STATUS_FAILED;
    builder->given = (CurlewPlan2){builder->k,
                                   100,
                                   -1,
                                   0,
                                   NULL,
                                   request_stage,
                                   request_solve,
                                   request_implicit,
                                   request_integration,
                                   stream,
                                   gate,
                                   2,
                                   .add_mean = request_mean};
    builder->model = plan->model->declaration;
    builder->setup = setup;
    builder->plan = plan;
    return build(builder, refusal, error);
}
