/* Builds and checks a model's list of stages, and finds the arrays that each reads and writes. */
#include "kernels/grid/plan.h"

#include <string.h>

int model_parameter(const CurlewModel *model, const char *name)
{
    for (int index = 0; model->parameters[index].name; index++)
        if (strcmp(model->parameters[index].name, name) == 0)
            return index;
    return -1;
}

int model_field_count(const CurlewModel *model)
{
    int count = 0;
    while (model->fields[count].name)
        count++;
    return count;
}

int quantity_count(const CurlewQuantity *list)
{
    int count = 0;
    while (list && list[count].name)
        count++;
    return count;
}

static bool ports_are_bound(const CurlewPlan *plan, const int *slot, int count)
{
    for (int port = 0; port < count && port < CURLEW_MAX_PORTS; port++)
        if (slot[port] < 0 || slot[port] >= plan->slots)
            return false;
    return count <= CURLEW_MAX_PORTS;
}

static const char *stage_defect(const CurlewPlan *plan, const CurlewStage *stage)
{
    if (!stage->kernel == !stage->solver)
        return "a stage needs either a kernel or a solver";
    if (stage->radius < 0 || stage->radius > CURLEW_MAX_RADIUS)
        return "a stage's radius is out of range";
    if (!ports_are_bound(plan, stage->in, stage->inputs) ||
        !ports_are_bound(plan, stage->out, stage->outputs))
        return "a port is bound to a slot that does not exist";
    if (stage->kernel && __builtin_popcount(stage_writes(stage)) < stage->outputs)
        return "a stage writes one slot twice; for a rate, list each of its fields in .in";
    return NULL;
}

static const char *plan_defect(const CurlewPlan *plan)
{
    if (plan->overflowed)
        return "it needs too many slots, stages, ports or spare words";
    if (plan->step.count == 0)
        return "its step has no stages";
    const char *defect = plan->measure.kernel ? stage_defect(plan, &plan->measure) : NULL;
    const CurlewStages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; !defect && s < lists[list]->count; s++)
            defect = stage_defect(plan, &lists[list]->stage[s]);
    return defect;
}

Status model_plan(const CurlewModel *model, const CurlewSetup *setup, CurlewPlan *plan,
                  Error *error)
{
    *plan = (CurlewPlan){.check_every = 100, .stop_on = -1};
    for (int field = 0; field < model_field_count(model); field++)
        curlew_add_slot(plan, model->fields[field].word, field);
    const char *refusal = model->plan(setup, plan);
    if (refusal)
        return FAIL(error, STATUS_BAD_INPUT, "%s", refusal);
    const char *defect = plan_defect(plan);
    if (defect)
        return FAIL(error, STATUS_BAD_INPUT, "model.name: %s is ill-formed: %s", model->name,
                    defect);
    return STATUS_OK;
}

int plan_radius(const CurlewPlan *plan)
{
    int radius = stage_reads_nearby(&plan->measure) ? plan->measure.radius : 0;
    const CurlewStages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; s < lists[list]->count; s++)
            if (lists[list]->stage[s].radius > radius)
                radius = lists[list]->stage[s].radius;
    return radius;
}

static Slots slots_at(const int *slot, int count, uint32_t ports)
{
    Slots set = 0;
    for (int port = 0; port < count; port++)
        set |= (ports >> port & 1) << slot[port];
    return set;
}

Slots stage_reads(const CurlewStage *stage)
{
    return slots_at(stage->in, stage->inputs, ~0U);
}

Slots stage_reads_nearby(const CurlewStage *stage)
{
    return stage->kernel ? slots_at(stage->in, stage->inputs, stage->stencil) : 0;
}

Slots stage_writes(const CurlewStage *stage)
{
    return slots_at(stage->out, stage->outputs, ~0U);
}

Slots stages_slots(const CurlewStages *list, Slots (*of)(const CurlewStage *))
{
    Slots set = 0;
    for (int s = 0; s < list->count; s++)
        set |= of(&list->stage[s]);
    return set;
}

Slots plan_slots(const CurlewPlan *plan, Slots (*of)(const CurlewStage *))
{
    return stages_slots(&plan->start, of) | stages_slots(&plan->step, of) |
           stages_slots(&plan->observe, of) | of(&plan->measure);
}

Slots plan_on_faces(const CurlewPlan *plan)
{
    Slots set = 0;
    for (int slot = 0; slot < plan->slots; slot++)
        set |= (Slots)plan->slot[slot].on_faces << slot;
    return set;
}

Slots plan_gated(const CurlewPlan *plan)
{
    Slots set = 0;
    for (int slot = 0; slot < plan->slots; slot++)
        set |= (Slots)plan->slot[slot].gated << slot;
    return set;
}

int plan_status_slot(const CurlewPlan *plan)
{
    for (int slot = 0; slot < plan->slots; slot++)
        if (plan->slot[slot].word == CURLEW_CELL_STATUS)
            return slot;
    return -1;
}

const char *plan_solver(const CurlewPlan *plan)
{
    const CurlewStages *const lists[] = {&plan->start, &plan->step, &plan->observe};
    for (int list = 0; list < 3; list++)
        for (int s = 0; s < lists[list]->count; s++)
            if (lists[list]->stage[s].solver)
                return lists[list]->stage[s].solver;
    return NULL;
}
