/* Model interface 1, whose models bind ports and choose the words of the cell themselves. */
#include "kernels/plan/interface.h"

#include <curlew/model.h>

#include <string.h>

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

static_assert(sizeof((Stage *)0)->k == sizeof((CurlewStage *)0)->k, "a stage keeps its constants");

/* ---- The declaration ---- */

static Status refuse_length(const char *what, int most, Error *error)
{
    return REJECT("a model of interface 1 has at most %d %ss, and their list ends with {NULL}; "
                  "<curlew/model2.h> allows more",
                  most, what);
}

static Status adopt_quantities(const CurlewQuantity *list, const char *what, int most,
                               int first_port, Quantity *to, int *count, Error *error)
{
    for (; list && list->name; list++, ++*count) {
        if (*count == most)
            return refuse_length(what, most, error);
        to[*count] = (Quantity){list->name, list->help, list->reduction, first_port + *count};
    }
    return STATUS_OK;
}

Status interface1_adopt(Model *model, Error *error)
{
    const CurlewModel *given = model->declaration;
    if (!given->name || !given->plan || !given->stable_dt)
        return REJECT("the model needs a .name, a .plan and a .stable_dt");
    model->name = given->name;
    model->help = given->help;
    model->min_dims = given->min_dims;
    model->max_dims = given->max_dims;
    model->classic = model->pinn_cells = true;
    model->walls = given->walls;
    memcpy((void *)model->vector, (const void *)given->vector, sizeof model->vector);
    model->parameters = given->parameters;
    while (given->parameters && given->parameters[model->parameter_count].name)
        if (model->parameter_count++ == CURLEW_MAX_PARAMETERS)
            return refuse_length("parameter", CURLEW_MAX_PARAMETERS, error);
    for (const CurlewField *field = given->fields; field && field->name; field++) {
        if (model->field_count == CURLEW_MAX_FIELDS)
            return refuse_length("field", CURLEW_MAX_FIELDS, error);
        model->fields[model->field_count++] =
            (ModelField){field->name, field->initial, field->help, field->word};
    }
    TRY(adopt_quantities(given->diagnostics, "diagnostic", CURLEW_MAX_DIAGNOSTICS, 0,
                         model->diagnostics, &model->diagnostic_count, error));
    return adopt_quantities(given->derived, "derived field", CURLEW_MAX_DERIVED,
                            model->diagnostic_count, model->derived, &model->derived_count, error);
}

static CurlewSetup setup_for_model(const Setup *setup)
{
    CurlewSetup given = {grid_for_model(&setup->grid)};
    memcpy(given.boundary, setup->boundary, sizeof given.boundary);
    memcpy(given.value, setup->value, sizeof given.value);
    return given;
}

double interface1_stable_dt(const Model *model, const Setup *setup, const double *magnitude)
{
    const CurlewSetup given = setup_for_model(setup);
    double largest[CURLEW_MAX_FIELDS + CURLEW_MAX_PARAMETERS];
    memcpy(largest, magnitude, CURLEW_MAX_FIELDS * sizeof *largest);
    memcpy(largest + CURLEW_MAX_FIELDS, magnitude + MAGNITUDE_OF_PARAMETER,
           CURLEW_MAX_PARAMETERS * sizeof *largest);
    return ((const CurlewModel *)model->declaration)->stable_dt(&given, largest);
}

/* ---- The plan ---- */

static Status add_slot(const Setup *setup, const CurlewPlan *given, Plan *plan, Error *error)
{
    const int index = plan->slots++;
    const CurlewSlot *slot = &given->slot[index];
    if (slot->word < CURLEW_NO_WORD || slot->word >= CURLEW_WORDS || slot->boundary < -1 ||
        slot->boundary >= plan->model->field_count || slot->shown < 0 ||
        slot->shown >= given->slots)
        return REJECT("slot %d refers to a word, field or slot that does not exist", index);
    for (int other = 0; other < index; other++)
        if (given->slot[other].word == slot->word && slot->word != CURLEW_NO_WORD)
            return REJECT("slots %d and %d use the same word of the cell", other, index);
    const int parameter = slot->parameter;
    if (parameter >= 0 && (parameter >= CURLEW_MAX_PARAMETERS || !setup->value[parameter].set ||
                           plan->model->parameters[parameter].type != CURLEW_FIELD))
        return REJECT("slot %d is loaded from a parameter that is not a CURLEW_FIELD with a value",
                      index);
    plan->slot[index] = (Slot){.stored = slot->word != CURLEW_NO_WORD,
                               .word = slot->word,
                               .boundary = slot->boundary,
                               .parameter = parameter,
                               .shown = slot->shown,
                               .gated = slot->gated,
                               .twin = index,
                               .staggered = slot->on_faces ? (1U << setup->grid.dims) - 1 : 0};
    return STATUS_OK;
}

static bool bind(Plan *plan, Binding **to, const int *slot, int count, uint32_t stencil, int radius)
{
    Binding list[CURLEW_MAX_PORTS];
    for (int port = 0; port < count; port++) {
        if (port == CURLEW_MAX_PORTS || slot[port] < 0 || slot[port] >= plan->slots)
            return false;
        list[port] =
            (Binding){(short)port, (short)slot[port], (short)(stencil >> port & 1 ? radius : 0)};
    }
    return plan_bind(plan, to, list, count);
}

static Status convert_stage(const CurlewStage *given, Plan *plan, Stage *stage, Error *error)
{
    if (given->solver)
        return REJECT("global solves are open only to models of interface 2, in <curlew/model2.h>");
    if (!given->kernel)
        return REJECT("a stage needs a kernel");
    if (given->radius < 0 || given->radius > CURLEW_MAX_RADIUS)
        return REJECT("a stage's radius is out of range");
    const bool measures = stage == &plan->measure;
    *stage = (Stage){.name = given->kernel->name,
                     .kernel1 = given->kernel,
                     .inputs = given->inputs > 0 ? given->inputs : 0,
                     .outputs = given->outputs > 0 && !measures ? given->outputs : 0,
                     .at = given->at,
                     .radius = measures && !given->stencil ? 0 : given->radius};
    memcpy(stage->k, given->k, sizeof stage->k);
    if (!bind(plan, &stage->in, given->in, stage->inputs, given->stencil, given->radius) ||
        !bind(plan, &stage->out, given->out, stage->outputs, 0, 0))
        return REJECT("a port is bound to a slot that does not exist");
    for (int port = 0; port < stage->outputs; port++)
        for (int other = 0; other < port; other++)
            if (given->out[port] == given->out[other])
                return REJECT("a stage writes one slot twice; for a rate, list each of its fields "
                              "in .in");
    return STATUS_OK;
}

static Status convert_stages(const CurlewStages *given, Plan *plan, Stages *list, Error *error)
{
    for (; list->count < given->count; list->count++)
        TRY(convert_stage(&given->stage[list->count], plan, &list->stage[list->count], error));
    return STATUS_OK;
}

static Status convert_settings(const CurlewPlan *given, Plan *plan, Error *error)
{
    const Model *model = plan->model;
    if (model->diagnostic_count + model->derived_count > 0 && !given->measure.kernel)
        return REJECT("it has diagnostics or derived fields, so it must set plan->measure");
    if (given->stop_on >= model->diagnostic_count || given->check_every < 1)
        return REJECT("plan->stop_on or plan->check_every is out of range");
    if (given->increments > 0 &&
        (given->increment_stage < 0 || given->increment_stage >= given->step.count ||
         given->increments > CURLEW_MAX_FIELDS ||
         given->increments > given->step.stage[given->increment_stage].inputs))
        return REJECT("plan->increment_stage or plan->increments is out of range");
    plan->increment_stage = given->increment_stage;
    for (; plan->increments < given->increments; plan->increments++)
        plan->increment[plan->increments] =
            plan->step.stage[given->increment_stage].in[plan->increments];
    plan->check_every = given->check_every;
    plan->stop_on = given->stop_on;
    plan->stop_below = given->stop_below;
    plan->gate_limit = given->gate_limit;
    plan->gate_token = given->gate_token;
    plan->warning = given->warning;
    return STATUS_OK;
}

Status interface1_plan(const Setup *setup, Plan *plan, const char **refusal, Error *error)
{
    const Model *model = plan->model;
    const CurlewSetup given_setup = setup_for_model(setup);
    CurlewPlan given = {.check_every = 100, .stop_on = -1};
    for (int field = 0; field < model->field_count; field++)
        curlew_add_slot(&given, model->fields[field].word, field);
    if ((*refusal = ((const CurlewModel *)model->declaration)->plan(&given_setup, &given)))
        return STATUS_OK;
    if (given.overflowed)
        return REJECT("it needs too many slots, stages, ports or spare words; "
                      "<curlew/model2.h> allows more");
    plan->ports = CURLEW_MAX_PORTS;
    while (plan->slots < given.slots)
        TRY(add_slot(setup, &given, plan, error));
    TRY(convert_stages(&given.start, plan, &plan->start, error));
    TRY(convert_stages(&given.step, plan, &plan->step, error));
    TRY(convert_stages(&given.observe, plan, &plan->observe, error));
    if (given.measure.kernel)
        TRY(convert_stage(&given.measure, plan, &plan->measure, error));
    return convert_settings(&given, plan, error);
}
