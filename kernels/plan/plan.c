/* Finds the arrays that each stage of a plan reads and writes, and those that are committed. */
#include "kernels/plan/plan.h"

#include <string.h>

unsigned stage_output_marks(const Plan *plan, const Stage *stage)
{
    const bool measures = stage == &plan->measure;
    const int count =
        measures ? plan->model->diagnostic_count + plan->model->derived_count : stage->outputs;
    unsigned marks = 0;
    for (int i = 0; i < count; i++)
        marks += CURLEW_MARK(measures ? i : stage->out[i].port);
    return marks;
}

int plan_status_slot(const Plan *plan)
{
    for (int slot = 0; slot < plan->slots; slot++)
        if (plan->slot[slot].word == CURLEW_CELL_STATUS)
            return slot;
    return -1;
}

Slots plan_staggered_fields(const Plan *plan)
{
    Slots set = NO_SLOTS;
    for (int field = 0; field < plan->model->field_count; field++)
        set |= slots_if(plan->model->fields[field].staggered & plan->slot[field].staggered, field);
    return set;
}

/* A solver that a model names looks after the walls itself, so no kernel may run in the halo. */
int64_t plan_kernels_ahead(const Plan *plan, const Stages *list, int64_t at)
{
    if (plan->solver && strcmp(plan->solver, ELLIPTIC_SOLVER) != 0)
        return 1;
    for (int ahead = 0; ahead < list->count; ahead++)
        if (list->stage[(at + ahead) % list->count].solver)
            return ahead;
    return ENDLESS_STAGES;
}

Slots stages_read_first(const Stages *list, const Slots *seen)
{
    Slots needed = NO_SLOTS, written = NO_SLOTS;
    for (int s = 0; s < list->count; s++) {
        needed |= (seen ? seen[s] : list->stage[s].reads) & ~written;
        written |= list->stage[s].writes;
    }
    return needed;
}

bool plan_bind(Plan *plan, Binding **to, const Binding *from, int count)
{
    if (plan->bindings + count > MAX_BINDINGS)
        return false;
    *to = memcpy(plan->binding + plan->bindings, from, (size_t)count * sizeof *from);
    plan->bindings += count;
    return true;
}

static void finish_stage(Plan *plan, Stage *stage)
{
    stage->reads = stage->reads_nearby = stage->writes = NO_SLOTS;
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        stage->reads |= slots_of(in->slot);
        stage->reads_nearby |= slots_if(in->reach > 0 && !stage->solver, in->slot);
        stage->radius = in->reach > stage->radius ? in->reach : stage->radius;
        plan->ghosted |=
            slots_if(stage->kernel1 && in->reach > 0 && !plan->slot[in->slot].staggered, in->slot);
    }
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++) {
        stage->writes |= slots_of(out->slot);
        stage->staggered |= plan->slot[out->slot].staggered;
        const int twin = plan->slot[out->slot].twin;
        if (twin > out->slot)
            stage->swaps |= slots_of(out->slot) | slots_of(twin);
    }
    stage->writes |= stage->swaps;
    stage->swaps |= stage->reads_nearby & stage->writes;
    plan->radius = stage->radius > plan->radius ? stage->radius : plan->radius;
    plan->reads |= stage->reads;
    plan->writes |= stage->writes;
    plan->double_buffered |= stage->swaps & ~plan->twins;
    plan->solver = plan->solver ? plan->solver : stage->solver;
}

static void finish_stages(Plan *plan, Stages *list)
{
    for (Stage *stage = list->stage; stage < list->stage + list->count; stage++) {
        finish_stage(plan, stage);
        list->reads |= stage->reads;
        list->writes |= stage->writes;
    }
}

/* An integer word of PinnCell32 that nothing uses needs no array. */
static void find_arrays(Plan *plan)
{
    for (int slot = 0; slot < plan->slots; slot++)
        plan->gated |= slots_if(plan->slot[slot].gated, slot);
    plan->in_use = plan->reads | plan->writes;
    for (int slot = 0; slot < plan->slots; slot++) {
        const CurlewWord word = plan->slot[slot].word;
        plan->in_use |= slots_if(!curlew_word_is_integer(word) || plan->model->wide ||
                                     (word == CURLEW_CELL_STATUS && slots_any(plan->gated)),
                                 slot);
    }
}

static void lay_out_pinn_cells(Plan *plan)
{
    plan->cells = (CellLayout){.pinn = true, .whole = &plan->whole_cells};
    plan->whole_cells = (CellLayout){.pinn = true};
    for (int word = 0; word < CURLEW_WORDS; word++) {
        CellValue value = {.slot = -1, .word = (short)word};
        for (int slot = 0; slot < plan->slots; slot++)
            if ((int)plan->slot[slot].word == word && slots_have(plan->in_use, slot))
                value.slot = (short)slot;
        plan->whole_cells.value[plan->whole_cells.values++] = value;
        if (value.slot >= 0)
            plan->cells.value[plan->cells.values++] = value;
    }
    if (plan->cells.values == 0)
        plan->cells = plan->whole_cells;
}

/* The low walls on which a slot has values of its own, which no boundary condition fixes. */
static AxisSet free_low_walls(const Slot *slot, const Setup *setup)
{
    AxisSet axes = 0;
    for (int axis = 0; axis < 3; axis++) {
        const bool fixed = slot->boundary >= 0 &&
                           setup->boundary[slot->boundary][axis][0].kind == CURLEW_DIRICHLET;
        axes |= (AxisSet)(!fixed && !axis_is_periodic(setup, axis)) << axis;
    }
    return axes & slot->staggered;
}

static Status lay_out_banks(Plan *plan, const Setup *setup, Error *error)
{
    CellLayout *layout = &plan->cells;
    *layout = (CellLayout){.wide = plan->model->wide};
    for (AxisSet wall = 0; wall < 8; wall++)
        for (int slot = 0; slot < plan->slots; slot++) {
            if (!plan->slot[slot].stored || wall & ~free_low_walls(&plan->slot[slot], setup))
                continue;
            if (layout->values < MAX_CELL_VALUES)
                layout->value[layout->values] =
                    (CellValue){(short)slot, (short)layout->values, (short)wall};
            layout->values++;
        }
    return model_check_limit("values to commit for each cell", layout->values, MAX_CELL_VALUES,
                             error);
}

Status plan_finish(Plan *plan, const Setup *setup, Error *error)
{
    finish_stages(plan, &plan->start);
    finish_stages(plan, &plan->step);
    finish_stages(plan, &plan->observe);
    finish_stage(plan, &plan->measure);
    find_arrays(plan);
    if (!plan->model->pinn_cells)
        return lay_out_banks(plan, setup, error);
    lay_out_pinn_cells(plan);
    return STATUS_OK;
}
