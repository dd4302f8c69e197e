/* Model interface 2: turns the kernels and integrators that a model asks for into stages.
 *
 * A trace of each kernel tells which ports it uses. Each port gets a slot when it is first used.
 * The fields are committed, and so is anything else that carries values from step to step. */
#include "kernels/plan/interface.h"
#include "kernels/plan/trace.h"
#include "kernels/plan/twins.h"

#include <stdlib.h>

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* A model may overrun plan->k by this much and still be told so. */
enum { K_ROOM = 8192, MAX_REQUESTS = 3 * MAX_STAGES };

/* One call of the model's. Its kernels are traced later, once the constants are known. */
typedef struct Request {
    CurlewWhen when;
    const CurlewKernel2 *kernel;
    double at;
    const char *solver;
    bool integrates, compensated;
    CurlewRates rates;
    CurlewIntegrator integrator;
} Request;

typedef struct Builder {
    CurlewPlan2 given; /* first, so that its functions can find the rest */
    const CurlewModel2 *model;
    const Setup *setup;
    Plan *plan;
    int requests;
    Request request[MAX_REQUESTS];
    bool misused;        /* a field or a parameter that is streamed or gated cannot be */
    int slot[MAX_PORTS]; /* what each port is bound to for now, or -1 */
    Trace trace;
    double k[K_ROOM];
} Builder;

/* ---- What the model calls ---- */

static void add_request(CurlewPlan2 *given, Request request)
{
    Builder *builder = (Builder *)given;
    if (builder->requests++ < MAX_REQUESTS)
        builder->request[builder->requests - 1] = request;
}

static void request_stage(CurlewPlan2 *given, CurlewWhen when, const CurlewKernel2 *kernel,
                          double at)
{
    add_request(given, (Request){when, kernel, at});
}

static void request_solve(CurlewPlan2 *given, CurlewWhen when, const CurlewSolve *solve, double at)
{
    (void)solve, (void)at;
    add_request(given, (Request){when, .solver = "poisson"});
}

static void request_integration(CurlewPlan2 *given, const CurlewRates *rates,
                                CurlewIntegrator integrator, bool compensated)
{
    add_request(given,
                (Request){CURLEW_IN_STEP, .integrates = true, compensated, *rates, integrator});
}

static bool is_input(const Builder *builder, int parameter)
{
    return parameter >= 0 && parameter < builder->plan->model->parameter_count &&
           curlew_type_is_field(builder->model->parameters[parameter].type) &&
           builder->setup->value[parameter].set;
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
    ((Builder *)given)->misused |= !is_input((Builder *)given, parameter);
    incoming_slot((Builder *)given, field)->parameter = parameter;
}

static void gate(CurlewPlan2 *given, int field, double limit, double token)
{
    Builder *builder = (Builder *)given;
    incoming_slot(builder, field)->gated = true;
    builder->plan->gate_limit = (float)limit;
    builder->plan->gate_token = (float)token;
}

/* ---- Slots ---- */

/* Slots past the limit are only counted. */
static int add_slot(Plan *plan, const char *name, int boundary, AxisSet staggered)
{
    const int index = plan->slots < MAX_SLOTS ? plan->slots : MAX_SLOTS - 1;
    plan->slots++;
    plan->slot[index] = (Slot){name,  .word = CURLEW_NO_WORD, boundary,     -1,
                               index, .staggered = staggered, .twin = index};
    return index;
}

static int add_named_slot(Builder *builder, int name)
{
    const CurlewField2 *field = &builder->model->fields[name];
    const AxisSet axes =
        interface2_axes(field->staggered) & ((1U << builder->setup->grid.dims) - 1);
    Plan *plan = builder->plan;
    if (!field->previous)
        return add_slot(plan, field->name, field->temporary ? -1 : name, axes);
    const int own = model_field(plan->model, field->previous);
    const int slot = add_slot(plan, field->name, own, plan->slot[own].staggered);
    plan->slot[slot].twin = own;
    plan->slot[own].twin = slot;
    plan->twins |= slots_of(own) | slots_of(slot);
    return slot;
}

/* A temporary or an input gets its slot now. */
static Status find_slot(Builder *builder, int port, Error *error)
{
    const int names = builder->model->field_count, parameter = port - CURLEW_INPUT_PORT(names, 0);
    if (builder->slot[port] >= 0)
        return STATUS_OK;
    if (port < names) {
        builder->slot[port] = add_named_slot(builder, port);
        return STATUS_OK;
    }
    if (parameter < 0)
        return REJECT("it puts something that is not a field of the model");
    if (!is_input(builder, parameter))
        return REJECT("it reads a CURLEW_INPUT that is not a CURLEW_FIELD parameter with a value");
    builder->slot[port] =
        add_slot(builder->plan, builder->model->parameters[parameter].name, -1, 0);
    builder->plan->slot[builder->slot[port]].parameter = parameter;
    return STATUS_OK;
}

/* ---- Stages ---- */

/* How far a port is read. A stage with `staggered` outputs also runs one cell beyond the low walls,
 * and so reads one ghost further there; a staggered slot has a value of its own in that cell. */
static Binding bind_input(Builder *builder, int port, AxisSet staggered)
{
    Plan *plan = builder->plan;
    const PortUse *use = &builder->trace.port[port];
    Binding in = {(short)port, (short)builder->slot[port]};
    for (int axis = 0; axis < 3; axis++) {
        const int below = use->below[axis] + (int)(staggered >> axis & 1), above = use->above[axis];
        const bool beyond = below > (int)(plan->slot[in.slot].staggered >> axis & 1) || above > 0;
        in.reach = (short)fmax(in.reach, fmax(use->below[axis], above));
        plan->ghosted |= slots_if(beyond, in.slot);
        plan->radius = below > plan->radius ? below : plan->radius;
    }
    return in;
}

/* Binds the ports of the last trace. `result` has the slot for each output port, or is NULL for the
 * slot that the port is read from. */
static Status bind_ports(Builder *builder, Stage *stage, const int *result, Error *error)
{
    Plan *plan = builder->plan;
    Binding in[MAX_PORTS], out[MAX_PORTS];
    for (int port = 0; port < plan->ports && !stage->kernel->measures; port++) {
        if (!builder->trace.port[port].written)
            continue;
        if (port >= builder->model->field_count && !result)
            return REJECT("it puts something that is not a field of the model");
        TRY(find_slot(builder, port, error));
        out[stage->outputs] =
            (Binding){(short)port, (short)(result ? result : builder->slot)[port]};
        stage->staggered |= plan->slot[out[stage->outputs++].slot].staggered;
    }
    for (int port = 0; port < plan->ports; port++)
        if (builder->trace.port[port].read) {
            TRY(find_slot(builder, port, error));
            in[stage->inputs++] = bind_input(builder, port, stage->staggered);
        }
    if (plan_bind(plan, &stage->in, in, stage->inputs) &&
        plan_bind(plan, &stage->out, out, stage->outputs))
        return STATUS_OK;
    return REJECT("all stages together may read and write at most %d arrays", MAX_BINDINGS);
}

static Status trace(Builder *builder, const CurlewKernel2 *kernel, bool measures, Error *error)
{
    if (!kernel || kernel->measures != measures)
        return REJECT(measures ? "it has quantities, so its .measure must be a CURLEW_MEASURE"
                               : "a stage needs a CURLEW_KERNEL");
    return trace_kernel(builder->plan, &builder->setup->grid, kernel, &builder->trace, error);
}

/* Stages past the limit are only counted. */
static Status add_stage(Builder *builder, Stages *list, Stage stage, const int *result,
                        Error *error)
{
    if (list->count++ >= MAX_STAGES)
        return STATUS_OK;
    TRY(trace(builder, stage.kernel, false, error));
    stage.name = stage.kernel->name;
    const Status status = bind_ports(builder, &stage, result, error);
    list->stage[list->count - 1] = stage;
    return status == STATUS_OK ? status : error_context(error, "kernel %s", stage.name);
}

/* ---- Integrators ---- */

/* By stage: its time, as a fraction of the step, and the weights that point.h describes. */
typedef struct Method {
    const char *name;
    int stages;
    double at[4], of_earlier[4], of_new[4];
} Method;

static const Method methods[] = {
    [CURLEW_EULER] = {"CURLEW_EULER", 1, {0}, {0}, {1}},
    [CURLEW_RK3] = {"CURLEW_RK3", 3, {0, 1, 0.5}, {0, 0.25, 1.0 / 6}, {1, 0.25, 2.0 / 3}},
    [CURLEW_RK4] = {"CURLEW_RK4", 4, {0, 0.5, 0.5, 1}, {0, 0, 0, 1.0 / 3}, {0.5, 0.5, 1, 1.0 / 6}}};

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
    for (int s = 1; s < stages; s++) /* RK3 needs only the latest, so its stages share a slot */
        slots.value[s] = s == 1 || request->integrator == CURLEW_RK4
                             ? add_slot(plan, own->name, field, own->staggered)
                             : slots.value[1];
    slots.value[stages] = field;
    if (sums)
        slots.sum = add_slot(plan, own->name, -1, own->staggered);
    if (request->compensated) {
        const int carry = add_slot(plan, own->name, -1, own->staggered);
        plan->slot[carry].is_carry = true;
        builder->slot[role_port(builder, CURLEW_CARRY, field)] = carry;
    }
    builder->slot[role_port(builder, CURLEW_START_VALUE, field)] = field;
    return slots;
}

/* The fields that have a rate. */
static Status find_advanced(Builder *builder, const CurlewKernel2 *kernel, int *field, int *count,
                            Error *error)
{
    TRY(trace(builder, kernel, false, error));
    for (int port = 0; port < builder->plan->ports; port++) {
        if (!builder->trace.port[port].written)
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
    const CurlewKernel2 *const plain[] = {rates->euler, rates->blended, rates->rk4};
    if ((unsigned)request->integrator > CURLEW_RK4)
        return REJECT("the integrator must be CURLEW_EULER, CURLEW_RK3 or CURLEW_RK4");
    if (sums && request->integrator == CURLEW_RK4)
        return REJECT("CURLEW_RK4 cannot be compensated");
    if ((*kernel = sums ? rates->summed : plain[request->integrator]))
        return STATUS_OK;
    if (sums)
        return REJECT("to be compensated, rates must come from CURLEW_COMPENSATED_RATES");
    const char *name = methods[request->integrator].name;
    return REJECT("its rates are not built for %s; use CURLEW_RATES_FOR(name, %s, update)", name,
                  name);
}

/* `before` is the first of the requests that run before each evaluation of the rates. A model that
 * has PinnCell32 sums, so that it keeps the bits of release 0.1. */
static Status integrate(Builder *builder, const Request *before, const Request *request,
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
    TRY(find_advanced(builder, sums ? rates->blended : usual, field, &count, error));
    Advanced slots[MAX_FIELDS];
    for (int f = 0; f < count; f++) {
        slots[f] = add_integrator_slots(builder, field[f], request, sums);
        plan->increment[f] = (Binding){(short)field[f], (short)field[f]};
    }
    plan->increments = request->compensated ? 0 : count;

    for (int s = 0; s < method->stages; s++) {
        const bool last = s == method->stages - 1;
        for (int f = 0; f < count; f++)
            bind_advanced(builder, &slots[f], request->integrator, s, result);
        for (const Request *other = before; other < request; other++)
            if (other->when == CURLEW_BEFORE_RATES)
                TRY(add_stage(builder, &plan->step,
                              (Stage){.kernel = other->kernel, .at = method->at[s]}, NULL, error));
        plan->increment_stage = s == 0 ? plan->step.count : plan->increment_stage;
        const Stage stage = {.kernel = last && request->compensated ? rates->compensated : usual,
                             .at = method->at[s],
                             .weight = {method->of_earlier[s], method->of_new[s]},
                             .integration = 1 + (int)(request - builder->request)};
        TRY(add_stage(builder, &plan->step, stage, result, error));
    }
    for (int f = 0; f < count; f++)
        builder->slot[field[f]] = field[f];
    return STATUS_OK;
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
        if (request->solver)
            return REJECT("this Curlew has no solver '%.80s' for a model of your own",
                          request->solver);
        if (request->integrates) {
            TRY(integrate(builder, before, request, error));
            before = request + 1;
        } else if (request->when != CURLEW_BEFORE_RATES) {
            TRY(add_stage(builder, list, (Stage){.kernel = request->kernel, .at = request->at},
                          NULL, error));
        }
    }
    for (; before < end; before++)
        if (before->when == CURLEW_BEFORE_RATES)
            return REJECT("a kernel for CURLEW_BEFORE_RATES must come before curlew_integrate");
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
    TRY(trace(builder, kernel, true, error));
    for (int port = 0; port < plan->ports; port++) {
        if (port < count && !builder->trace.port[port].written)
            return REJECT("kernel %s must put '%s'", kernel->name,
                          builder->model->quantities[port].name);
        if (port >= count && builder->trace.port[port].written)
            return REJECT("kernel %s puts a quantity that the model does not declare",
                          kernel->name);
    }
    plan->measure = (Stage){kernel->name, kernel};
    const Status status = bind_ports(builder, &plan->measure, NULL, error);
    return status == STATUS_OK ? status : error_context(error, "kernel %s", kernel->name);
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
    plan->nonlinear = given->nonlinear || given->switches;
    return STATUS_OK;
}

/* A temporary that is read before it is written is part of the state. Carries take the spare words
 * of PinnCell32. The wall values of a staggered field need its ghosts, and showing it needs the
 * cell before. */
static Status choose_what_is_stored(Plan *plan, Error *error)
{
    const Slots carried = stages_read_first(&plan->step, NULL) |
                          stages_read_first(&plan->observe, NULL) |
                          (plan->measure.reads & ~plan->observe.writes);
    int spare = CURLEW_SPARE_0;
    for (int index = 0; index < plan->slots; index++) {
        Slot *slot = &plan->slot[index];
        const bool own = index >= plan->model->field_count && slot->parameter < 0;
        if (own && !slots_have(plan->writes, index))
            return REJECT("temporary '%s' is read, but no kernel puts it", slot->name);
        if (index < plan->model->field_count && !plan->model->fields[index].initial &&
            !plan->model->classic && slot->parameter < 0 && !slots_have(plan->writes, index))
            return REJECT("field '%s' has no initial value, and no kernel puts it", slot->name);
        slot->stored |= own && slots_have(carried, index);
        if (slot->is_carry && plan->model->pinn_cells)
            slot->word = (CurlewWord)spare++;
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
        builder->slot[port] = port < plan->model->field_count ? add_named_slot(builder, port) : -1;
    for (int name = 0; name < builder->model->field_count; name++)
        if (builder->model->fields[name].previous)
            builder->slot[name] = add_named_slot(builder, name);
    for (int field = 0; field < plan->model->field_count; field++) {
        plan->slot[field].stored = true;
        plan->slot[field].word = plan->model->fields[field].word;
    }
    const CurlewSetup2 given = {grid_for_model(&setup->grid), setup->boundary, setup->value};
    if ((*refusal = builder->model->plan(&given, &builder->given)))
        return STATUS_OK;
    TRY(take_settings(builder, error));
    TRY(set_constants(builder, error));
    TRY(add_requested_stages(builder, error));
    TRY(add_measure(builder, error));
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
    builder->given = (CurlewPlan2){
        builder->k,          100,    -1,   0, NULL, request_stage, request_solve, NULL,
        request_integration, stream, gate, 2};
    builder->model = plan->model->declaration;
    builder->setup = setup;
    builder->plan = plan;
    return build(builder, refusal, error);
}
