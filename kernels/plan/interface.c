/* Hands a model to the code for its interface. */
#include "kernels/plan/interface.h"

#include <string.h>

Status model_adopt(const void *declaration, Model *model, Error *error)
{
    static const CurlewParameter none[] = {{NULL}};
    *model = (Model){.interface = *(const int *)declaration, .declaration = declaration};
    if (model->interface != 1 && model->interface != 2)
        return FAIL(error, STATUS_BAD_INPUT,
                    "it has version %d of the model interface, and this Curlew has versions 1 and "
                    "2; compile it again with this Curlew",
                    model->interface);
    TRY((model->interface == 1 ? interface1_adopt : interface2_adopt)(model, error));
    model->parameters = model->parameters ? model->parameters : none;
    return STATUS_OK;
}

Status model_plan(const Model *model, const Setup *setup, Plan *plan, Error *error)
{
    memset(plan, 0, offsetof(Plan, binding));
    plan->model = model;
    const int last = setup->grid.dims - 1;
    if (setup->grid.edges && !model->stretches)
        return FAIL(error, STATUS_BAD_INPUT,
                    "grid.stretch: %s needs evenly spaced cells; typed equations take a stretched "
                    "axis, and so does a model of interface 2 that defines CURLEW_STRETCHES",
                    model->name);
    if (setup->grid.edges && axis_is_periodic(setup, last))
        return FAIL(error, STATUS_BAD_INPUT,
                    "grid.stretch: %c is periodic, and a stretched axis needs walls", 'x' + last);
    const char *refusal = NULL;
    Status status =
        (model->interface == 1 ? interface1_plan : interface2_plan)(setup, plan, &refusal, error);
    if (refusal)
        return FAIL(error, STATUS_BAD_INPUT, "%s", refusal);
    if (status == STATUS_OK && plan->step.count == 0)
        status = FAIL(error, STATUS_BAD_INPUT, "its step has no stages");
    if (status == STATUS_OK)
        status = plan_finish(plan, setup, error);
    return status == STATUS_OK ? status
                               : error_context(error, "model.file: %s is ill-formed", model->name);
}

double model_stable_dt(const Model *model, const Setup *setup, const double *magnitude)
{
    return (model->interface == 1 ? interface1_stable_dt : interface2_stable_dt)(model, setup,
                                                                                 magnitude);
}
