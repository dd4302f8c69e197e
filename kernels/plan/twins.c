/* Checks how a plan uses each field that has a .previous. */
#include "kernels/plan/twins.h"

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

static bool puts_slot(const Stage *stage, int slot)
{
    for (int i = 0; i < stage->outputs; i++)
        if (stage->out[i].slot == slot)
            return true;
    return false;
}

/* Whether a stage uses previous values that the field is being written over. */
static bool clashes(const Stages *list, int field, int previous)
{
    for (const Stage *stage = list->stage; stage < list->stage + list->count; stage++)
        if (slots_have(stage->reads_nearby, previous) ||
            (puts_slot(stage, field) && puts_slot(stage, previous)))
            return true;
    return false;
}

static Status check_twins(const Plan *plan, int field, int previous, Error *error)
{
    const char *name = plan->slot[field].name, *twin = plan->slot[previous].name;
    if (plan->slot[field].twin != previous || clashes(&plan->start, field, previous) ||
        clashes(&plan->step, field, previous) || clashes(&plan->observe, field, previous))
        return REJECT("'%s' must be the only .previous of %s; no stage may read it at a neighbour, "
                      "nor put both",
                      twin, name);
    int writers = 0;
    for (int s = 0; s < plan->step.count; s++)
        writers += puts_slot(&plan->step.stage[s], field);
    if (writers > 1)
        return REJECT("a step may put %s only once, since '%s' is its .previous; add sources and "
                      "damping in that one kernel",
                      name, twin);
    for (int s = plan->start.count - 1; s >= 0 && !puts_slot(&plan->start.stage[s], previous); s--)
        if (puts_slot(&plan->start.stage[s], field))
            return REJECT(
                "kernel %s puts %s at the start, so a later one must put its .previous, '%s'",
                plan->start.stage[s].name, name, twin);
    return STATUS_OK;
}

Status twins_finish(Plan *plan, Error *error)
{
    for (int slot = 0; slot < plan->slots; slot++) {
        const int field = plan->slot[slot].twin;
        if (field < slot) {
            TRY(check_twins(plan, field, slot, error));
            plan->ghosted |= slots_if(slots_have(plan->ghosted, slot), field);
        }
    }
    return STATUS_OK;
}
