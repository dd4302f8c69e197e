/* Plans a time block: each pass's lag and extent, and the halo depth that each slot needs. */
#include "kernels/stencil/time_block.h"

#include <string.h>

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int reach(const CurlewStage *stage, int port)
{
    return stage->stencil >> port & 1 ? stage->radius : 0;
}

/* For both buffers of each slot: the lag of its last writer, and the least that the next needs. */
typedef struct Hazards {
    int written[CURLEW_MAX_SLOTS][2], read[CURLEW_MAX_SLOTS][2];
} Hazards;

static Pass next_pass(Hazards *hazards, Pass before, const CurlewStage *stage)
{
    Pass pass = {.stage = stage, .lag = before.lag, .reads_back = before.writes_back};
    pass.writes_back = pass.reads_back ^ (stage_reads_nearby(stage) & stage_writes(stage));
    for (int port = 0; port < stage->inputs; port++) {
        const int slot = stage->in[port], back = slots_have(pass.reads_back, slot);
        pass.lag = larger(pass.lag, hazards->written[slot][back] + reach(stage, port));
    }
    for (int port = 0; port < stage->outputs; port++) {
        const int slot = stage->out[port];
        pass.lag = larger(pass.lag, hazards->read[slot][slots_have(pass.writes_back, slot)]);
    }
    for (int port = 0; port < stage->inputs; port++) {
        int *read = &hazards->read[stage->in[port]][slots_have(pass.reads_back, stage->in[port])];
        *read = larger(*read, pass.lag + reach(stage, port));
    }
    for (int port = 0; port < stage->outputs; port++) {
        const int slot = stage->out[port];
        hazards->written[slot][slots_have(pass.writes_back, slot)] = pass.lag;
    }
    return pass;
}

/* Works back from the end, where only the shard's own cells are wanted. */
static void find_extents(TimeBlock *time_block)
{
    int *need = memset(time_block->halo, 0, sizeof time_block->halo);
    for (int p = time_block->count - 1; p >= 0; p--) {
        Pass *pass = &time_block->pass[p];
        const CurlewStage *stage = pass->stage;
        for (int port = 0; port < stage->outputs; port++) {
            pass->extent = larger(pass->extent, need[stage->out[port]]);
            need[stage->out[port]] = 0;
        }
        for (int port = 0; port < stage->inputs; port++)
            need[stage->in[port]] =
                larger(need[stage->in[port]], pass->extent + reach(stage, port));
    }
}

void time_block_plan(TimeBlock *time_block, const CurlewStages *list, int first, int64_t most,
                     int depth)
{
    Hazards hazards = {0};
    Pass pass = {0};
    int64_t count = 0;
    for (; count < most && count < MAX_PASSES; count++) {
        pass = next_pass(&hazards, pass, &list->stage[(first + count) % list->count]);
        if (pass.lag > depth && count > 0)
            break;
        time_block->pass[count] = pass;
    }
    count = max64(count, 1);
    const int64_t time_blocks = (most + count - 1) / count;
    time_block->count = (int)((most + time_blocks - 1) / time_blocks);
    find_extents(time_block);
}

void time_block_finish(const TimeBlock *time_block, FieldArrays *arrays)
{
    for (int slot = 0; slot < arrays->plan->slots; slot++)
        if (slots_have(time_block->pass[time_block->count - 1].writes_back, slot)) {
            float *result = arrays->back[slot];
            arrays->back[slot] = arrays->array[slot];
            arrays->array[slot] = result;
        }
}
