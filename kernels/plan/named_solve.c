/* Turns a NamedSolve into a stage of that solver. */
#include "kernels/plan/builder.h"

Status builder_add_named_solve(Builder *builder, Stages *list, const NamedSolve *solve, double at,
                               Error *error)
{
    Stage stage = {solve->solver, .solver = solve->solver, .at = at, .radius = 1};
    Binding in[MAX_SOLVER_PORTS], out[MAX_SOLVER_PORTS];
    for (int port = 0; port < MAX_SOLVER_PORTS; port++) {
        const int of = solve->of[port];
        const int own = of < 0 ? CURLEW_INPUT_PORT(builder->model->field_count, -1 - of) : of;
        if (solve->reads[port] || solve->writes[port])
            TRY(builder_find_slot(builder, own, error));
        const Binding binding = {(short)port, (short)builder->slot[own]};
        if (solve->reads[port])
            in[stage.inputs++] = binding;
        if (solve->writes[port])
            out[stage.outputs++] = binding;
    }
    TRY(builder_bind(builder->plan, &stage, in, out, error));
    Stage *added = builder_next_stage(list);
    if (added)
        *added = stage;
    return STATUS_OK;
}
