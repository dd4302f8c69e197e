/* Private to the plans of interface 2: what a model has asked for, on its way to becoming stages.
 */
#pragma once

#include "kernels/plan/interface.h"
#include "kernels/plan/named_solve.h"
#include "kernels/plan/trace.h"

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* A model may overrun plan->k by this much and still be told so. */
enum { K_ROOM = 8192, MAX_REQUESTS = 3 * MAX_STAGES };

/* One call of the model's. Its kernels are traced later, once the constants are known. */
typedef struct Request {
    CurlewWhen when;
    const CurlewKernel2 *kernel;
    double at;
    bool integrates, compensated;
    CurlewRates rates;
    CurlewIntegrator integrator;
    bool solves, is_implicit; /* the second comes with CURLEW_BEFORE_RATES */
    CurlewSolve solve;
    NamedSolve named; /* if it has a solver */
    int substep;
    bool averages;
    CurlewMean mean;
} Request;

typedef struct Builder {
    CurlewPlan2 given; /* first, so that its functions can find the rest */
    const CurlewModel2 *model;
    const Setup *setup;
    Plan *plan;
    int requests;
    Request request[MAX_REQUESTS];
    bool misused;         /* a field or a parameter that is streamed or gated cannot be */
    int slot[MAX_PORTS];  /* what each port is bound to for now, or -1 */
    int guess[MAX_PORTS]; /* the slot that keeps a guess for this unknown, or 0 */
    Trace trace;
    double k[K_ROOM];
} Builder;

/* ---- builder.c ---- */

/* Whether a parameter is a field with a value. */
bool builder_is_input(const Builder *builder, int parameter);

/* Slots past the limit are only counted, and so are stages. */
int builder_add_slot(Plan *plan, const char *name, int boundary, AxisSet staggered);
int builder_add_named_slot(Builder *builder, int name);

/* A temporary or an input gets its slot now. */
Status builder_find_slot(Builder *builder, int port, Error *error);

Status builder_trace(Builder *builder, const CurlewKernel2 *kernel, bool measures, Error *error);

/* Binds the ports of the last trace. `result` has the slot for each output port, or is NULL for the
 * slot that the port is read from. */
Status builder_bind_ports(Builder *builder, Stage *stage, const int *result, Error *error);
Status builder_bind(Plan *plan, Stage *stage, const Binding *in, const Binding *out, Error *error);

/* The place of one more stage. It is NULL past the limit, where they are only counted. */
static inline Stage *builder_next_stage(Stages *list)
{
    return list->count++ < MAX_STAGES ? &list->stage[list->count - 1] : NULL;
}

/* Traces the stage's kernel, and binds its ports. */
Status builder_add_kernel(Builder *builder, Stages *list, Stage stage, const int *result,
                          Error *error);

/* ---- named_solve.c ---- */

Status builder_add_named_solve(Builder *builder, Stages *list, const NamedSolve *solve, double at,
                               Error *error);

/* ---- solves.c ---- */

/* Adds the kernel, the solve or the mean of a request, at that fraction of the step. */
Status builder_add_request(Builder *builder, Stages *list, const Request *request, double at,
                           Error *error);

/* ---- integrators.c ---- */

/* `before` is the first of the requests that run before each evaluation of the rates. */
Status builder_integrate(Builder *builder, const Request *before, const Request *request,
                         Error *error);
