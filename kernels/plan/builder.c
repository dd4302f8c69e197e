/* Gives each port a slot when it is first used, and makes stages of kernels. A trace of a kernel
 * tells which ports it uses. */
#include "kernels/plan/builder.h"

/* ---- Slots ---- */

bool builder_is_input(const Builder *builder, int parameter)
{
    return parameter >= 0 && parameter < builder->plan->model->parameter_count &&
           curlew_type_is_field(builder->model->parameters[parameter].type) &&
           builder->setup->value[parameter].set;
}

int builder_add_slot(Plan *plan, const char *name, int boundary, AxisSet staggered)
{
    const int index = plan->slots < MAX_SLOTS ? plan->slots : MAX_SLOTS - 1;
    plan->slots++;
    plan->slot[index] = (Slot){name,  .word = CURLEW_NO_WORD, boundary,     -1,
                               index, .staggered = staggered, .twin = index};
    return index;
}

int builder_add_named_slot(Builder *builder, int name)
{
    const CurlewField2 *field = &builder->model->fields[name];
    const AxisSet axes =
        interface2_axes(field->staggered) & ((1U << builder->setup->grid.dims) - 1);
    Plan *plan = builder->plan;
    if (!field->previous) {
        const int slot =
            builder_add_slot(plan, field->name, interface2_is_temporary(field) ? -1 : name, axes);
        plan->slot[slot].is_optional = field->optional;
        return slot;
    }
    const int own = model_field(plan->model, field->previous);
    const int slot = builder_add_slot(plan, field->name, own, plan->slot[own].staggered);
    plan->slot[slot].twin = own;
    plan->slot[own].twin = slot;
    plan->twins |= slots_of(own) | slots_of(slot);
    return slot;
}

Status builder_find_slot(Builder *builder, int port, Error *error)
{
    const int names = builder->model->field_count, parameter = port - CURLEW_INPUT_PORT(names, 0);
    if (builder->slot[port] >= 0)
        return STATUS_OK;
    if (port < names) {
        builder->slot[port] = builder_add_named_slot(builder, port);
        return STATUS_OK;
    }
    if (parameter < 0)
        return REJECT("it puts something that is not a field of the model");
    if (!builder_is_input(builder, parameter))
        return REJECT("it reads a CURLEW_INPUT that is not a CURLEW_FIELD parameter with a value");
    builder->slot[port] =
        builder_add_slot(builder->plan, builder->model->parameters[parameter].name, -1, 0);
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

Status builder_bind(Plan *plan, Stage *stage, const Binding *in, const Binding *out, Error *error)
{
    if (plan_bind(plan, &stage->in, in, stage->inputs) &&
        plan_bind(plan, &stage->out, out, stage->outputs))
        return STATUS_OK;
    return REJECT("all stages together may read and write at most %d arrays", MAX_BINDINGS);
}

Status builder_bind_ports(Builder *builder, Stage *stage, const int *result, Error *error)
{
    Plan *plan = builder->plan;
    Binding in[MAX_PORTS], out[MAX_PORTS];
    for (int port = 0; port < plan->ports && !stage->kernel->measures; port++) {
        if (!builder->trace.port[port].written)
            continue;
        if (port >= builder->model->field_count && !result)
            return REJECT("it puts something that is not a field of the model");
        TRY(builder_find_slot(builder, port, error));
        out[stage->outputs] =
            (Binding){(short)port, (short)(result ? result : builder->slot)[port]};
        stage->staggered |= plan->slot[out[stage->outputs++].slot].staggered;
    }
    for (int port = 0; port < plan->ports; port++)
        if (builder->trace.port[port].read) {
            TRY(builder_find_slot(builder, port, error));
            in[stage->inputs++] = bind_input(builder, port, stage->staggered);
        }
    return builder_bind(plan, stage, in, out, error);
}

Status builder_trace(Builder *builder, const CurlewKernel2 *kernel, bool measures, Error *error)
{
    if (!kernel || kernel->measures != measures)
        return REJECT(measures ? "it has quantities, so its .measure must be a CURLEW_MEASURE"
                               : "a stage needs a CURLEW_KERNEL");
    return trace_kernel(builder->plan, &builder->setup->grid, kernel, &builder->trace, error);
}

Status builder_add_kernel(Builder *builder, Stages *list, Stage stage, const int *result,
                          Error *error)
{
    Stage *added = builder_next_stage(list);
    if (!added)
        return STATUS_OK;
    TRY(builder_trace(builder, stage.kernel, false, error));
    stage.name = stage.kernel->name;
    const Status status = builder_bind_ports(builder, &stage, result, error);
    *added = stage;
    return status == STATUS_OK ? status : error_context(error, "kernel %s", stage.name);
}
