/* Plans a time block: each pass's lag and extent, and the halo depth that each slot needs. */
#include "kernels/stencil/time_block.h"

#include <string.h>

static int larger(int a, int b)
{
    return a > b ? a : b;
}

/* For one buffer of a slot: the lag of its last writer, and the least that the next needs. */
typedef struct Hazard {
    int written, read;
} Hazard;

/* Twins have the same two buffers. */
static Hazard *hazard_of(Hazard (*hazard)[2], const Plan *plan, const Slots *in_back, int slot)
{
    const int twin = plan->slot[slot].twin, back = slots_have(*in_back, slot);
    return twin < slot ? &hazard[twin][!back] : &hazard[slot][back];
}

static void plan_pass(Hazard (*hazard)[2], const Plan *plan, const Pass *before, const Stage *stage,
                      Pass *pass)
{
    pass->stage = stage;
    pass->lag = before->lag;
    pass->extent = 0;
    pass->time = pass->previous_dt = 0;
    pass->signals = NULL;
    pass->conditions = NULL;
    pass->intake = NULL;
    pass->sampler = NULL;
    pass->reads_back = before->writes_back;
    pass->writes_back = before->writes_back ^ stage->swaps;
    const Slots *reads = &pass->reads_back, *writes = &pass->writes_back;
    const Binding *in_end = stage->in + stage->inputs, *out_end = stage->out + stage->outputs;
    for (const Binding *in = stage->in; in < in_end; in++)
        pass->lag =
            larger(pass->lag, hazard_of(hazard, plan, reads, in->slot)->written + in->reach);
    for (const Binding *out = stage->out; out < out_end; out++)
        pass->lag = larger(pass->lag, hazard_of(hazard, plan, writes, out->slot)->read);
    for (const Binding *in = stage->in; in < in_end; in++) {
        int *read = &hazard_of(hazard, plan, reads, in->slot)->read;
        *read = larger(*read, pass->lag + in->reach);
    }
    for (const Binding *out = stage->out; out < out_end; out++)
        hazard_of(hazard, plan, writes, out->slot)->written = pass->lag;
}

/* Works back from the end, where only the shard's own cells are wanted. */
static void find_extents(TimeBlock *time_block, const Plan *plan)
{
    int *need = memset(time_block->halo, 0, (size_t)plan->slots * sizeof *need);
    for (int p = time_block->count - 1; p >= 0; p--) {
        Pass *pass = &time_block->pass[p];
        const Stage *stage = pass->stage;
        for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++) {
            pass->extent = larger(pass->extent, need[out->slot]);
            need[out->slot] = 0;
            const int twin = plan->slot[out->slot].twin;
            if (twin > out->slot) { /* it becomes what the field was */
                need[out->slot] = need[twin];
                need[twin] = 0;
            }
        }
        for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++)
            need[in->slot] = larger(need[in->slot], pass->extent + in->reach);
    }
}

void time_block_plan(TimeBlock *time_block, const Plan *plan, const Stages *list, int first,
                     int64_t most, int depth)
{
    static const Pass none;
    Hazard hazard[MAX_SLOTS][2];
    memset(hazard, 0, (size_t)plan->slots * sizeof *hazard);
    int64_t count = 0;
    for (; count < most && count < MAX_PASSES; count++) {
        Pass *pass = &time_block->pass[count];
        plan_pass(hazard, plan, count > 0 ? pass - 1 : &none,
                  &list->stage[(first + count) % list->count], pass);
        if (pass->lag > depth && count > 0)
            break;
    }
    count = max64(count, 1);
    const int64_t time_blocks = (most + count - 1) / count;
    time_block->count = (int)((most + time_blocks - 1) / time_blocks);
    find_extents(time_block, plan);
}

void time_block_finish(const TimeBlock *time_block, FieldArrays *arrays)
{
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        if (slots_have(time_block->pass[time_block->count - 1].writes_back, slot)) {
            void *result = arrays->back[slot];
            arrays->back[slot] = arrays->array[slot];
            arrays->array[slot] = result;
        }
}
