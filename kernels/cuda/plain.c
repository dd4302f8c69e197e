/* Launches the plain kernel, which runs one stage on a box. */
#include "kernels/cuda/state.h"

#include <string.h>

typedef CURLEW_ARGUMENT(CurlewPlain, CurlewPlainPort, MAX_PORTS) Argument;

static int vector_reals(const CudaState *cuda)
{
    return CURLEW_VECTOR_BYTES / (int)cuda_bytes(cuda, 1);
}

/* The cells of its first vector that come before a box. */
static int cells_before(const CudaState *cuda, Box box)
{
    return (int)((box.lo[0] - cuda->arrays.patch.box.lo[0]) & (vector_reals(cuda) - 1));
}

/* The arrays lie in one allocation, in the order of their slots. A port that is not bound has the
 * first, so that a kernel which strays lives to say so. */
static char *first_array(const FieldArrays *arrays)
{
    const int slot = slots_first(arrays->plan->in_use);
    char *array = arrays->array[slot], *back = arrays->back[slot];
    return back && back < array ? back : array;
}

static unsigned line_of(const FieldArrays *arrays, const char *first, const Slots *in_back,
                        int slot)
{
    return (unsigned)(((char *)arrays_pick(arrays, in_back, slot) - first) / CURLEW_LINE_BYTES);
}

/* For a launch whose outputs go to the field arrays. */
static void prepare(const CudaState *cuda, const Pass *pass, Box box, double dt, bool flushes,
                    Argument *argument)
{
    const FieldArrays *arrays = &cuda->arrays;
    const Stage *stage = pass->stage;
    const int before = cells_before(cuda, box);
    const int64_t origin[3] = {box.lo[0] - before, box.lo[1], box.lo[2]};
    char *first = first_array(arrays);
    void *corner =
        real_at(first, arrays->wide, arrays_offset(arrays, origin[0], origin[1], origin[2]));
    CurlewPlain *plain = &argument->head;
    *plain = (CurlewPlain){.in = corner,
                           .out = corner,
                           .in_stride = {arrays->stride[1], arrays->stride[2]},
                           .out_stride = {arrays->stride[1], arrays->stride[2]},
                           .first = before,
                           .end = before + (int)box_length(box, 0),
                           .rows = (int)box_length(box, 1),
                           .stray = cuda->stray,
                           .name = stage->name,
                           .outputs = stage_output_marks(arrays->plan, stage)};
    plain->blocks = (unsigned)divide_up(plain->end, (int64_t)vector_reals(cuda) * CURLEW_WARP);
    stage_begin_launch(cuda, origin, dt, &plain->launch);
    plain->pass = stage_add_pass(cuda, pass, 0, dt, flushes, &plain->launch);
    memset(argument->port, 0, sizeof argument->port);
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        argument->port[in->port].in = line_of(arrays, first, &pass->reads_back, in->slot);
        argument->port[in->port].reach = in->reach + 1;
    }
    for (const Binding *out = stage->out; out < stage->out + stage->outputs; out++)
        argument->port[out->port].out = line_of(arrays, first, &pass->writes_back, out->slot);
}

static void launch(CudaState *cuda, const Stage *stage, Box box, const Argument *argument)
{
    const CurlewPlain *plain = &argument->head;
    const int64_t blocks = cuda->arrays.setup->grid.dims > 1
                               ? plain->blocks * divide_up(plain->rows, CURLEW_WARPS)
                               : divide_up(plain->blocks, CURLEW_WARPS);
    gpu_launch(&cuda->gpu, stage_function(cuda, stage, false),
               (LaunchGrid){{blocks, box_length(box, 2)}, CURLEW_WARP}, argument);
}

void plain_update(CudaState *cuda, const Pass *pass, Box box, double dt)
{
    Argument argument;
    prepare(cuda, pass, box, dt, cuda->arrays.setup->flushes, &argument);
    launch(cuda, pass->stage, box, &argument);
}

Span plain_terms(const CudaState *cuda, Box box, int port)
{
    const int before = cells_before(cuda, box), vector = vector_reals(cuda);
    const int64_t row = vector * divide_up(before + box_length(box, 0), vector);
    return (Span){real_at(cuda->terms, cuda->arrays.wide, port * cuda->batch + before),
                  {row, row * box_length(box, 1)},
                  {box_length(box, 0), box_length(box, 1), box_length(box, 2)}};
}

/* The ports that nobody reads share the last array. */
void plain_evaluate(CudaState *cuda, const Stage *stage, Box box, double dt)
{
    Argument argument;
    const FieldArrays *observed = cuda->tiler->arrays;
    prepare(cuda, &(Pass){stage, .time = observed->time, .signals = observed->signals}, box, dt,
            false, &argument);
    const Span terms = plain_terms(cuda, box, 0);
    argument.head.out = cuda->terms;
    argument.head.out_stride[0] = terms.stride[0];
    argument.head.out_stride[1] = terms.stride[1];
    for (int port = 0; port < cuda->arrays.plan->ports; port++)
        argument.port[port].out =
            (unsigned)(cuda_bytes(cuda, min64(port, cuda->term_ports) * cuda->batch) /
                       CURLEW_LINE_BYTES);
    launch(cuda, stage, box, &argument);
}
