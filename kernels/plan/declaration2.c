/* Model interface 2: reads a model's declaration, and asks it for its stable step. */
#include "kernels/plan/interface.h"

#include <string.h>

#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

enum { MAX_NAMES = 256 };
static_assert(CURLEW_INPUT_PORT(MAX_NAMES, MAX_PARAMETERS) <= MAX_PORTS &&
                  CURLEW_AT_PARAMETERS + MAX_PARAMETERS == CURLEW_AT_K,
              "there is a port for each name, and a constant for each parameter");

AxisSet interface2_axes(const char *staggered)
{
    AxisSet axes = 0;
    for (; staggered && *staggered; staggered++)
        axes |= 1U << (*staggered - 'x');
    return axes;
}

static Status adopt_fields(const CurlewModel2 *given, Model *model, Error *error)
{
    int count = 0;
    for (const CurlewField2 *field = given->fields; field < given->fields + given->field_count;
         field++) {
        if (!field->name)
            return REJECT("entry %td of CURLEW_FIELDS has no name; the list needs no {NULL}",
                          field - given->fields);
        if (field->staggered && field->staggered[strspn(field->staggered, "xyz")])
            return REJECT("field '%.80s': .staggered takes axes, as \"x\" or \"yz\"", field->name);
        if (interface2_is_temporary(field) && field->initial)
            return REJECT("temporary '%.80s' cannot have an initial value", field->name);
        if (!interface2_is_temporary(field) && field - given->fields != count)
            return REJECT("field '%.80s' must come before the temporaries", field->name);
        for (const CurlewField2 *other = given->fields;
             interface2_is_temporary(field) && other < field; other++)
            if (strcmp(other->name, field->name) == 0)
                return REJECT("temporary '%.80s': that name is taken", field->name);
        if (field->previous && model_field(model, field->previous) < 0)
            return REJECT("temporary '%.80s': .previous must name a field", field->name);
        const int shown = field->shows ? model_field(model, field->shows) : 0;
        if (field->shows && (shown < 0 || field->staggered || model->fields[shown].staggered))
            return REJECT(
                "temporary '%.80s': .shows must name a field, and neither may be staggered",
                field->name);
        if (count < MAX_FIELDS && !interface2_is_temporary(field))
            model->fields[model->field_count++] = (ModelField){field->name,
                                                               field->initial,
                                                               field->help,
                                                               CURLEW_NO_WORD,
                                                               interface2_axes(field->staggered),
                                                               field->capacity};
        count += !interface2_is_temporary(field);
    }
    TRY(model_check_limit("fields", count, MAX_FIELDS, error));
    return model_check_limit("fields and temporaries", given->field_count, MAX_NAMES, error);
}

static Status adopt_quantities(const CurlewQuantity2 *list, Model *model, Error *error)
{
    int count = 0, derived = 0;
    for (; list && list[count].name; count++)
        derived += list[count].reduction == CURLEW_DERIVED;
    TRY(model_check_limit("diagnostics", count - derived, MAX_DIAGNOSTICS, error));
    TRY(model_check_limit("derived fields", derived, MAX_DERIVED, error));
    for (int port = 0; port < count; port++) {
        const CurlewQuantity2 *given = &list[port];
        if (given->reduction == CURLEW_DERIVED)
            model->derived[model->derived_count++] =
                (Quantity){given->name, given->help, CURLEW_MEAN, port};
        else
            model->diagnostics[model->diagnostic_count++] = (Quantity){
                given->name, given->help, (CurlewReduction)given->reduction, port, given->hidden};
    }
    return STATUS_OK;
}

/* Whether a list of entries that start with their names has its {NULL}, as far as can be told. */
static bool list_ends(const void *list, size_t bytes, size_t entry_bytes)
{
    for (size_t at = 0; list && at < bytes; at += entry_bytes)
        if (!*(const char *const *)((const char *)list + at))
            return true;
    return !list;
}

Status interface2_adopt(Model *model, Error *error)
{
    const CurlewModel2 *given = model->declaration;
    if (!given->plan || !given->stable_dt)
        return REJECT("the model needs a .plan and a .stable_dt");
    if (!list_ends(given->parameters, given->list_bytes(false), sizeof *given->parameters) ||
        !list_ends(given->quantities, given->list_bytes(true), sizeof *given->quantities))
        return REJECT("the lists of parameters and of quantities must each end with {NULL}");
    model->name = given->name;
    model->help = given->help;
    model->min_dims = given->min_dims;
    model->max_dims = given->max_dims;
    model->stretches = given->stretches;
    model->walls = given->walls;
    model->wide = given->real_bytes == sizeof(double);
    memcpy((void *)model->vector, (const void *)given->vector, sizeof model->vector);
    model->parameters = given->parameters;
    while (given->parameters && given->parameters[model->parameter_count].name)
        model->parameter_count++;
    TRY(model_check_limit("parameters", model->parameter_count, MAX_PARAMETERS, error));
    TRY(adopt_fields(given, model, error));
    return adopt_quantities(given->quantities, model, error);
}

/* What a model is shown at a check. It must not move. */
typedef struct Shown {
    /* CURLEW_INPUT counts down from just before the first field. */
    double largest[MAX_PARAMETERS + MAX_FIELDS], diagnostic[MAX_DIAGNOSTICS + MAX_DERIVED];
    CurlewSetup2 setup;
    CurlewState state;
} Shown;

static void show(const Model *model, const Setup *setup, const double *magnitude, Shown *shown)
{
    double *largest = shown->largest, *diagnostic = shown->diagnostic;
    for (int port = 0; port < MAX_DIAGNOSTICS + MAX_DERIVED; port++)
        diagnostic[port] = NAN; /* a derived field has no one value */
    memcpy(largest + MAX_PARAMETERS, magnitude, MAX_FIELDS * sizeof *largest);
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        largest[MAX_PARAMETERS - 1 - parameter] = magnitude[MAGNITUDE_OF_PARAMETER + parameter];
    for (int d = 0; d < model->diagnostic_count; d++)
        diagnostic[model->diagnostics[d].port] = magnitude[MAGNITUDE_OF_DIAGNOSTIC + d];
    const int last = setup->grid.dims - 1;
    shown->setup = interface2_setup(setup);
    shown->setup.grid.spacing[last] = grid_least_width(&setup->grid, last);
    shown->state = (CurlewState){largest + MAX_PARAMETERS, diagnostic, setup->without_stiff_terms};
}

double interface2_stable_dt(const Model *model, const Setup *setup, const double *magnitude)
{
    Shown shown;
    show(model, setup, magnitude, &shown);
    return ((const CurlewModel2 *)model->declaration)->stable_dt(&shown.setup, &shown.state);
}

const char *model_doubt(const Model *model, const Setup *setup, const double *magnitude,
                        bool *is_wrong)
{
    const CurlewModel2 *given = model->declaration;
    *is_wrong = false;
    if (model->interface == 1 || !given->doubt)
        return NULL;
    Shown shown;
    show(model, setup, magnitude, &shown);
    return given->doubt(&shown.setup, &shown.state, is_wrong);
}
