/* Runs a kernel on one cell of made-up values, and notes each port that it uses. */
#include "kernels/plan/trace.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS = 4096, DECADES = 12 };

typedef struct Tracer {
    CurlewTrace hooks; /* first, so that they can find the rest */
    Trace *trace;
    int ports, run;
    int runs_writing[MAX_PORTS], last_run[MAX_PORTS];
    bool beyond_ports;
    const Model *model;
    const char *false_claim;
    unsigned short seed[3];
    double scale;
} Tracer;

/* Runs take turns to have values that are positive, of either sign, or of any size. */
static double next_value(Tracer *tracer)
{
    const double uniform = erand48(tracer->seed);
    if (tracer->run % 3 == 0)
        return tracer->scale * uniform;
    const double sized = pow(10, DECADES * (2 * erand48(tracer->seed) - 1));
    return (2 * uniform - 1) * (tracer->run % 3 == 1 ? tracer->scale : sized);
}

static bool exists(Tracer *tracer, int port)
{
    tracer->beyond_ports |= port < 0 || port >= tracer->ports;
    return !tracer->beyond_ports;
}

static double note_read(CurlewTrace *hooks, int port, int dx, int dy, int dz)
{
    Tracer *tracer = (Tracer *)hooks;
    const int offset[3] = {dx, dy, dz};
    for (int axis = 0; axis < 3 && exists(tracer, port); axis++) {
        PortUse *use = &tracer->trace->port[port];
        use->read = true;
        use->below[axis] = -offset[axis] > use->below[axis] ? -offset[axis] : use->below[axis];
        use->above[axis] = offset[axis] > use->above[axis] ? offset[axis] : use->above[axis];
    }
    return next_value(tracer);
}

static void note_write(CurlewTrace *hooks, int port)
{
    Tracer *tracer = (Tracer *)hooks;
    if (!exists(tracer, port))
        return;
    tracer->runs_writing[port] += tracer->last_run[port] != tracer->run;
    tracer->last_run[port] = tracer->run;
    tracer->trace->port[port].written = true;
}

static bool is_previous(const CurlewModel2 *model, int index, int of)
{
    return index >= 0 && index < model->field_count && of >= 0 && of < model->field_count &&
           model->fields[index].previous &&
           strcmp(model->fields[index].previous, model->fields[of].name) == 0;
}

static void check_claim(CurlewTrace *hooks, CurlewClaim claim, int index, int of)
{
    Tracer *tracer = (Tracer *)hooks;
    if (claim == CURLEW_HAS_RATE && exists(tracer, index))
        tracer->trace->port[index].has_rate = true;
    if (claim == CURLEW_IS_AXIS && (index < 0 || index > 2))
        tracer->false_claim = "it reads along an axis other than 0, 1 and 2";
    if (claim == CURLEW_IS_NEAR && abs(index) > CURLEW_METRIC_REACH)
        tracer->false_claim = "it asks for the place or the width of a cell that is too far away";
    if (claim == CURLEW_IS_PARAMETER && (index < 0 || index >= tracer->model->parameter_count))
        tracer->false_claim = "it uses a parameter that the model does not declare";
    if (claim == CURLEW_IS_PREVIOUS && !is_previous(tracer->model->declaration, index, of))
        tracer->false_claim =
            "curlew_leapfrog takes a field, and then the temporary whose .previous names it";
}

/* Returns whether that run stands for all. */
static bool run_once(Tracer *tracer, const Plan *plan, const Grid *grid,
                     const CurlewKernel2 *kernel)
{
    tracer->scale = tracer->run % 2 ? 1 : pow(10, DECADES * (2 * erand48(tracer->seed) - 1));
    CurlewBlock2 block = {.dt = fabs(next_value(tracer)),
                          .time = tracer->run > 1 ? fabs(next_value(tracer)) : 0,
                          .flushes = tracer->run % 5 == 0,
                          .stretched = grid->edges != NULL};
    for (int axis = 0; axis < grid->dims; axis++) { /* the cells at the walls come often */
        const double place = fmax(0, fmin(1.2 * erand48(tracer->seed) - 0.1, 1));
        block.first[axis] = (int)round(place * (double)(grid->cells[axis] - 1));
    }
    return kernel->trace(&block, &plan->constants, grid->dims, &tracer->hooks);
}

static Status check_port(const Tracer *tracer, int port, int dims, Error *error)
{
    const PortUse *use = &tracer->trace->port[port];
    if (use->written && tracer->runs_writing[port] < tracer->run)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "it puts a value in some cells only; choose the value with ?:, and put it in all");
    for (int axis = 0; axis < 3; axis++) {
        const int reach = use->below[axis] > use->above[axis] ? use->below[axis] : use->above[axis];
        if (axis >= dims && reach > 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "it reads along %c, which a %d-D grid does not have; loop up to p.dims",
                        'x' + axis, dims);
        TRY(model_check_limit("cells from a cell to the farthest that it reads", reach,
                              CURLEW_MAX_RADIUS, error));
    }
    return STATUS_OK;
}

Status trace_kernel(const Plan *plan, const Grid *grid, const CurlewKernel2 *kernel, Trace *trace,
                    Error *error)
{
    memset(trace, 0, sizeof *trace);
    Tracer tracer = {
        {note_read, note_write, check_claim}, trace, plan->ports, 1, .model = plan->model};
    while (!run_once(&tracer, plan, grid, kernel) && tracer.run < RUNS)
        tracer.run++;
    Status status = STATUS_OK;
    if (tracer.beyond_ports)
        status = FAIL(error, STATUS_BAD_INPUT, "it uses a field that the model does not declare");
    if (tracer.false_claim)
        status = FAIL(error, STATUS_BAD_INPUT, "%s", tracer.false_claim);
    for (int port = 0; status == STATUS_OK && port < plan->ports; port++)
        status = check_port(&tracer, port, grid->dims, error);
    return status == STATUS_OK ? status : error_context(error, "kernel %s", kernel->name);
}
