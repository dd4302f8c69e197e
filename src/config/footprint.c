/* Finds what a kernel reads by perturbing its inputs and watching its outputs. */
#include "src/config/footprint.h"

#include "kernels/base/bits.h"
#include "kernels/base/box.h"

#include <curlew/sweep.h>

#include <string.h>

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* The sample reaches far enough to catch a stencil that is wider than any allowed. */
enum { REACH = 2 * CURLEW_MAX_RADIUS, WIDTH = 2 * REACH + 1, NO_CELL = -1 };

/* An output holds this NaN until the kernel writes it. */
static const uint32_t UNSET = 0x7fc5a5a5;

/* A cube of cells around the one that kernels run on. */
typedef struct Sample {
    int dims;
    ptrdiff_t stride[3], cells;
    float *values;    /* input port n starts at values + n, so that all ports differ */
    float *perturbed; /* replaces the values of one port */
} Sample;

typedef struct Outputs {
    float of[CURLEW_MAX_PORTS];
} Outputs;

/* Runs the kernel with one port reading the perturbed values, or none for -1. */
static Outputs run_kernel(const Sample *sample, const Stage *stage, int perturbed_port)
{
    Outputs outputs;
    CurlewBlock block = {.n = {1, 1, 1}, .k = stage->k, .dt = 1};
    memcpy(block.stride, sample->stride, sizeof block.stride);
    for (int port = 0; port < CURLEW_MAX_PORTS; port++) {
        block.in[port] = (port == perturbed_port ? sample->perturbed : sample->values + port) +
                         sample->cells / 2;
        block.out[port] = &outputs.of[port];
        outputs.of[port] = float_of(UNSET);
    }
    stage->kernel1->sweep[CURLEW_PLAIN][sample->dims - 1](&block);
    return outputs;
}

/* Copies a port's values into the perturbed ones, out to `radius` from the centre. */
static void keep_near(const Sample *sample, int port, int radius)
{
    const int dy = sample->dims > 1 ? radius : 0, dz = sample->dims > 2 ? radius : 0;
    for (int k = -dz; k <= dz; k++)
        for (int j = -dy; j <= dy; j++) {
            const ptrdiff_t at =
                sample->cells / 2 - radius + j * sample->stride[1] + k * sample->stride[2];
            memcpy(sample->perturbed + at, sample->values + port + at,
                   (size_t)(2 * radius + 1) * sizeof(float));
        }
}

/* Whether the outputs depend on the port's values more than `radius` cells away, or with NO_CELL on
 * any of them. NaN passes through arithmetic at any scale; zero also gets through comparisons. */
static bool reads_beyond(const Sample *sample, const Stage *stage, int port, int radius)
{
    static const float poison[] = {NAN, 0, 1};
    const Outputs usual = run_kernel(sample, stage, -1);
    for (size_t p = 0; p < sizeof poison / sizeof *poison; p++) {
        for (ptrdiff_t i = 0; i < sample->cells; i++)
            sample->perturbed[i] = poison[p];
        if (radius != NO_CELL)
            keep_near(sample, port, radius);
        const Outputs changed = run_kernel(sample, stage, port);
        for (int out = 0; out < CURLEW_MAX_PORTS; out++)
            if (bits_of(changed.of[out]) != bits_of(usual.of[out]))
                return true;
    }
    return false;
}

static Status fit_inputs(const Sample *sample, Stage *stage, Slots *reads, Error *error)
{
    const char *name = stage->name;
    for (int port = 0; port < CURLEW_MAX_PORTS; port++) {
        if (!reads_beyond(sample, stage, port, NO_CELL))
            continue;
        if (port >= stage->inputs)
            return REJECT("kernel %s reads input port %d, but its stage has .inputs = %d", name,
                          port, stage->inputs);
        Binding *in = &stage->in[port];
        *reads |= slots_of(in->slot);
        while (reads_beyond(sample, stage, port, in->reach)) {
            in->reach = (short)max64(in->reach + 1, stage->radius);
            if (in->reach > CURLEW_MAX_RADIUS)
                return REJECT("kernel %s reads more than %d cells away", name, CURLEW_MAX_RADIUS);
        }
    }
    return STATUS_OK;
}

static bool can_run(const Sample *sample, const Stage *stage)
{
    return stage->kernel1 && stage->kernel1->sweep[CURLEW_PLAIN][sample->dims - 1];
}

static Status fit_stages(const Sample *sample, Stages *list, Slots *reads, Error *error)
{
    for (int s = 0; s < list->count; s++) {
        Stage *stage = &list->stage[s];
        if (!can_run(sample, stage))
            continue;
        TRY(fit_inputs(sample, stage, &reads[s], error));
        const Outputs outputs = run_kernel(sample, stage, -1);
        for (int port = stage->outputs; port < CURLEW_MAX_PORTS; port++)
            if (bits_of(outputs.of[port]) != UNSET)
                return REJECT("kernel %s puts output port %d, but its stage has .outputs = %d",
                              stage->name, port, stage->outputs);
    }
    return STATUS_OK;
}

static Status fit_measure(const Sample *sample, const Model *model, Stage *measure, Slots *reads,
                          Error *error)
{
    if (!can_run(sample, measure))
        return STATUS_OK;
    TRY(fit_inputs(sample, measure, reads, error));
    const Outputs outputs = run_kernel(sample, measure, -1);
    const int diagnostics = model->diagnostic_count;
    for (int port = 0; port < diagnostics + model->derived_count; port++)
        if (bits_of(outputs.of[port]) == UNSET)
            return REJECT("kernel %s must put output port %d in every cell, for '%s'",
                          measure->name, port,
                          port < diagnostics ? model->diagnostics[port].name
                                             : model->derived[port - diagnostics].name);
    return STATUS_OK;
}

Status footprint_measure(const Setup *setup, Plan *plan, Footprint *footprint, Error *error)
{
    const int dims = setup->grid.dims;
    *footprint = (Footprint){0};
    Sample sample = {.dims = dims, .cells = 1};
    for (int axis = 0; axis < dims; axis++) {
        sample.stride[axis] = sample.cells;
        sample.cells *= WIDTH;
    }
    const ptrdiff_t count = sample.cells + CURLEW_MAX_PORTS;
    AUTO_FREE float *values = allocate(2 * (size_t)count, sizeof(float), error);
    if (!values)
        return error->status;
    sample.values = values;
    sample.perturbed = values + count;
    /* Irregular, and between 0 and 1, where densities, depths and fractions all make sense. */
    for (ptrdiff_t i = 0; i < count; i++)
        sample.values[i] = 0.25F + (float)((uint32_t)(i * i) * 2654435761U >> 8) * 0x1p-25F;
    TRY(fit_stages(&sample, &plan->start, (Slots[MAX_STAGES]){NO_SLOTS}, error));
    TRY(fit_stages(&sample, &plan->step, footprint->step, error));
    TRY(fit_stages(&sample, &plan->observe, footprint->observe, error));
    TRY(fit_measure(&sample, plan->model, &plan->measure, &footprint->measure, error));
    return plan_finish(plan, setup, error);
}
