/* Builds the argument of a kernel, and flushes the results of those of interface 1. */
#include "kernels/stencil/call.h"

#include "kernels/base/bits.h"

#include <curlew/sweep.h>

enum { AHEAD_BYTES = 6 * 64 };

void call_begin(Call *call, const FieldArrays *arrays, CurlewIsa isa, double dt, const char **stray)
{
    call->arrays = arrays;
    call->isa = isa;
    call->stage = NULL;
    call->constants =
        arrays->signals ? (const void *)&arrays->signals->constants : &arrays->plan->constants;
    call->block = (CurlewBlock2){.in = call->in,
                                 .out = call->out,
                                 .dt = dt,
                                 .flushes = arrays->setup->flushes,
                                 .reach = call->reach,
                                 .stray = stray,
                                 .stretched = arrays->metric != NULL,
                                 .metric_stride = arrays->metric_stride};
    call->metric = NULL;
    for (int axis = 0; axis < 3; axis++) {
        call->block.stride[axis] = arrays->stride[axis];
        if (axis_is_periodic(arrays->setup, axis))
            call->block.period[axis] = (int)arrays->setup->grid.cells[axis];
    }
    /* A kernel that strays gets a real array, so that it lives to say so. */
    void *some = arrays->array[slots_first(arrays->plan->in_use)];
    for (int port = 0; port < arrays->plan->ports; port++) {
        call->in[port] = call->out[port] = some;
        call->reach[port] = 0;
    }
}

static void switch_stage(Call *call, const Stage *stage)
{
    for (int i = 0; call->stage && i < call->stage->inputs; i++)
        call->reach[call->stage->in[i].port] = 0;
    call->stage = stage;
    call->widest = stage->in;
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        call->reach[in->port] = (short)(in->reach + 1);
        call->widest = in->reach > call->widest->reach ? in : call->widest;
    }
    call->block.outputs = stage_output_marks(call->arrays->plan, stage);
    call->block.weight[0] = stage->weight[0];
    call->block.weight[1] = stage->weight[1];
}

void call_bind(Call *call, const Stage *stage, Box box, const Slots *reads_back,
               const Slots *writes_back)
{
    const FieldArrays *arrays = call->arrays;
    if (stage != call->stage)
        switch_stage(call, stage);
    for (int axis = 0; axis < 3; axis++) {
        call->block.n[axis] = box.hi[axis] - box.lo[axis];
        call->block.first[axis] = (int)box.lo[axis];
    }
    if (arrays->metric)
        call->metric = real_at(arrays->metric, arrays->wide,
                               box.lo[arrays->setup->grid.dims - 1] - arrays->metric_first);
    const ptrdiff_t offset = arrays_offset(arrays, box.lo[0], box.lo[1], box.lo[2]);
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++)
        call->in[in->port] =
            real_at(arrays_pick(arrays, reads_back, in->slot), arrays->wide, offset);
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++)
        call->out[out->port] =
            real_at(arrays_pick(arrays, writes_back, out->slot), arrays->wide, offset);
    /* The farthest sheet of a stencil is the one that is not yet in cache. */
    if (stage->inputs > 0)
        call->block.ahead = (const char *)real_at(call->in[call->widest->port], arrays->wide,
                                                  call->widest->reach * arrays->stride[2]) +
                            AHEAD_BYTES;
}

VECTORISED static void fill(void *first, bool wide, const CurlewBlock2 *block, double value)
{
    const ptrdiff_t length = block->n[0];
    for (ptrdiff_t z = 0; z < block->n[2]; z++)
        for (ptrdiff_t y = 0; y < block->n[1]; y++) {
            void *row = real_at(first, wide, y * block->stride[1] + z * block->stride[2]);
            for (ptrdiff_t x = 0; wide && x < length; x++)
                ((double *)row)[x] = value;
            for (ptrdiff_t x = 0; !wide && x < length; x++)
                ((float *)row)[x] = (float)value;
        }
}

void call_fill_uniform(const Call *call, const SignalValues *signals)
{
    for (const Binding *in = call->stage->in; in < call->stage->in + call->stage->inputs; in++)
        if (slots_have(signals->uniform, in->slot))
            fill((void *)call->in[in->port], call->arrays->wide, &call->block,
                 signals->input[call->arrays->plan->slot[in->slot].parameter]);
}

VECTORISED static void flush(float *first, const CurlewBlock2 *block)
{
    for (ptrdiff_t z = 0; z < block->n[2]; z++)
        for (ptrdiff_t y = 0; y < block->n[1]; y++) {
            float *row = first + y * block->stride[1] + z * block->stride[2];
            for (ptrdiff_t x = 0; x < block->n[0]; x++)
                row[x] = fabsf(row[x]) < CURLEW_TINY_SINGLE ? 0 : row[x];
        }
}

static void run_interface1(const Call *call)
{
    const Stage *stage = call->stage;
    CurlewBlock block;
    memcpy((void *)block.in, (const void *)call->in, sizeof block.in);
    memcpy((void *)block.out, (const void *)call->out, sizeof block.out);
    memcpy(block.n, call->block.n, sizeof block.n);
    memcpy(block.stride, call->block.stride, sizeof block.stride);
    block.k = stage->k;
    block.dt = (float)call->block.dt;
    stage->kernel1->sweep[call->isa][call->arrays->setup->grid.dims - 1](&block);
    for (int port = 0; call->block.flushes && port < stage->outputs; port++)
        if (!curlew_word_is_integer(call->arrays->plan->slot[stage->out[port].slot].word))
            flush(block.out[port], &call->block);
}

void call_run(const Call *call)
{
    const FieldArrays *arrays = call->arrays;
    if (call->stage->kernel)
        call->stage->kernel->loop[call->isa][arrays->setup->grid.dims - 1](
            &call->block, call->constants, call->metric);
    else
        run_interface1(call);
}
