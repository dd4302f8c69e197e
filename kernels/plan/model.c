/* Looks names up in a model, and words the refusal of one that is too large. */
#include "kernels/plan/model.h"

#include <string.h>

int model_parameter(const Model *model, const char *name)
{
    for (int index = 0; index < model->parameter_count; index++)
        if (strcmp(model->parameters[index].name, name) == 0)
            return index;
    return -1;
}

int model_field(const Model *model, const char *name)
{
    for (int field = 0; field < model->field_count; field++)
        if (strcmp(model->fields[field].name, name) == 0)
            return field;
    return -1;
}

Status model_check_limit(const char *what, int count, int most, Error *error)
{
    if (count <= most)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "a model has at most %d %s, and this one has %d", most,
                what, count);
}
