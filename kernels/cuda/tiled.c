/* Launches the tiled kernel, which runs the stages of a time block on a box, in shared memory. */
#include "kernels/cuda/state.h"

enum { TILE_BYTES = 48 << 10, MAX_TILE_ROWS = 64 };

typedef CURLEW_ARGUMENT(CurlewTiled, CurlewTiledPort, MAX_PORTS) Argument;

static int tile_rows(const CudaState *cuda)
{
    const int dims = cuda->arrays.setup->grid.dims;
    const int64_t row = (int64_t)cuda_bytes(cuda, CURLEW_TILE_WIDTH(dims));
    return (int)min64(TILE_BYTES / (row * arrays_needed(cuda->arrays.plan)),
                      dims == 1 ? 1 : MAX_TILE_ROWS);
}

/* A 3-D stencil is not tiled, since a tile that fits in shared memory would be mostly margin. */
int tiled_passes(const CudaState *cuda)
{
    const Plan *plan = cuda->arrays.plan;
    const Stages *step = &plan->step;
    const Stage *first = step->stage;
    const int radius = plan->radius, dims = cuda->arrays.setup->grid.dims;
    bool suitable = (dims < 3 || radius == 0) && !slots_any(plan->twins) &&
                    arrays_needed(plan) <= CURLEW_TILED_SHEETS && tile_rows(cuda) > 0 &&
                    stage_is_certain(&cuda->arrays, first) &&
                    slots_count(step->writes & cuda->ghosted) <= CURLEW_TILED_GHOSTED;
    for (const Stage *stage = first; stage < first + step->count; stage++)
        suitable &= !stage->solver && !stage->staggered && stage->kernel == first->kernel &&
                    stage->kernel1 == first->kernel1;
    if (!suitable)
        return 0;
    const int margin = dims == 2 ? (int)min64(MAX_MARGIN, tile_rows(cuda) / 6) : MAX_MARGIN;
    int passes = radius > 0 ? margin / radius : CURLEW_TILED_PASSES;
    passes -= passes > step->count ? passes % step->count : 0;
    return passes > 1 ? passes : 0;
}

int tiled_margin(const TimeBlock *time_block)
{
    int64_t margin = 0;
    for (int p = 0; p < time_block->count; p++)
        margin = max64(margin, time_block->pass[p].extent + time_block->pass[p].stage->radius);
    return (int)margin;
}

/* Each sheet is allotted when it is first used. */
typedef struct Sheets {
    int count;
    unsigned char number[MAX_SLOTS][2]; /* from 1 */
} Sheets;

static unsigned char sheet_of(Sheets *sheets, Slots in_back, int slot)
{
    unsigned char *number = &sheets->number[slot][slots_have(in_back, slot)];
    *number = *number ? *number : (unsigned char)++sheets->count;
    return *number - 1;
}

static void add_pass(const CudaState *cuda, const Pass *pass, double dt, Slots ghosted,
                     Sheets *sheets, Argument *argument)
{
    const Stage *stage = pass->stage;
    CurlewTiled *tiled = &argument->head;
    const int number = tiled->passes++;
    CurlewTilePass *added = &tiled->pass[number];
    added->pass =
        stage_add_pass(cuda, pass, number, dt, cuda->arrays.setup->flushes, &tiled->launch);
    added->extent = pass->extent;
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        const int known = sheets->count;
        argument->port[in->port].sheets[number] = sheet_of(sheets, pass->reads_back, in->slot);
        if (sheets->count > known) {
            tiled->load[tiled->loads] = cuda->arrays.array[in->slot];
            tiled->loaded_sheet[tiled->loads++] = (unsigned char)known;
        }
    }
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++)
        argument->port[out->port].sheets[number] +=
            CURLEW_TILED_SHEETS * sheet_of(sheets, pass->writes_back, out->slot);
    for (int slot = 0, mirrors = 0; slot < cuda->arrays.plan->slots; slot++) {
        if (slots_have(ghosted & stage->writes, slot)) {
            added->ghost[added->ghosted].sheet = sheet_of(sheets, pass->writes_back, slot);
            added->ghost[added->ghosted++].mirrors = (unsigned char)mirrors;
        }
        mirrors += slots_have(ghosted, slot);
    }
}

void tiled_update(CudaState *cuda, const TimeBlock *time_block, Slots written, Box box, double dt)
{
    const FieldArrays *arrays = &cuda->arrays;
    const int dims = arrays->setup->grid.dims, width = CURLEW_TILE_WIDTH(dims);
    const Slots ghosted = written & cuda->ghosted;
    Argument argument = {{.rows = tile_rows(cuda),
                          .stride = {arrays->stride[1], arrays->stride[2]},
                          .radius = arrays->plan->radius}};
    CurlewTiled *tiled = &argument.head;
    stage_begin_launch(cuda, arrays->patch.box.lo, dt, &tiled->launch);
    for (int axis = 0; axis < 2; axis++) {
        tiled->lo[axis] = (int)(box.lo[axis] - arrays->patch.box.lo[axis]);
        tiled->hi[axis] = (int)(box.hi[axis] - arrays->patch.box.lo[axis]);
        tiled->cells[axis] = (int)box_length(arrays->patch.box, axis);
        tiled->margin[axis] = axis < dims ? tiled_margin(time_block) : 0;
        for (int side = 0; side < 2 && axis < dims && slots_any(ghosted); side++)
            tiled->walls |= (unsigned)!arrays->patch.joined[axis][side] << (2 * axis + side);
    }
    Sheets sheets = {0};
    for (int p = 0; p < time_block->count; p++)
        add_pass(cuda, &time_block->pass[p], dt, ghosted, &sheets, &argument);
    for (int slot = 0, mirrors = 0; slot < arrays->plan->slots; slot++) {
        for (int face = 0; face < 4 && slots_have(ghosted, slot); face++)
            tiled->mirror[mirrors][face] = cuda_mirror(arrays, slot, face / 2, face % 2);
        mirrors += slots_have(ghosted, slot);
        if (slots_have(written, slot)) {
            tiled->store[tiled->stores] = arrays->back[slot];
            tiled->stored_sheet[tiled->stores++] =
                sheet_of(&sheets, time_block->pass[time_block->count - 1].writes_back, slot);
        }
    }
    tiled->blocks = (unsigned)divide_up(box_length(box, 0), width - 2 * tiled->margin[0]);
    const int64_t bands = divide_up(box_length(box, 1), tiled->rows - 2 * tiled->margin[1]);
    const LaunchGrid grid = {{tiled->blocks * bands, box_length(box, 2)},
                             (unsigned)min64(width, CURLEW_THREADS),
                             cuda_bytes(cuda, (int64_t)sheets.count * width * tiled->rows)};
    gpu_launch(&cuda->gpu, stage_function(cuda, time_block->pass[0].stage, true), grid, &argument);
}
