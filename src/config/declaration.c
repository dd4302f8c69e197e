/* Checks a user's model and its plan for mistakes that the C compiler cannot find. */
#include "src/config/user_model.h"

#include "io/base/text.h"
#include "io/store/state.h"

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* Names that share a section of the deck, a snapshot or the history. */
typedef struct Scope {
    int count;
    const char *name[CURLEW_MAX_PARAMETERS + 8];
} Scope;

/* Names become deck keys, columns and datasets. */
Status declaration_check_name(const char *what, const char *name, Error *error)
{
    if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789_")] ||
        strlen(name) >= STATE_NAME)
        return REJECT("%s '%.80s': a name is a letter and then up to %d letters, digits or _", what,
                      name, STATE_NAME - 2);
    return STATUS_OK;
}

static Status declare(Scope *scope, const char *what, const char *name, const char *help,
                      Error *error)
{
    TRY(declaration_check_name(what, name, error));
    if (text_position(name, scope->name, scope->count) >= 0)
        return REJECT("%s '%s': that name is taken, in this letter case or another", what, name);
    if (!help)
        return REJECT("%s '%s' needs a line of help", what, name);
    scope->name[scope->count++] = name;
    return STATUS_OK;
}

static Status refuse_length(const char *what, int most, Error *error)
{
    return REJECT("a model has at most %d %ss, and their list ends with {NULL}", most, what);
}

static Status check_parameters(const CurlewParameter *list, Error *error)
{
    Scope scope = {3, {"name", "file", "code"}};
    for (const CurlewParameter *entry = list; entry->name; entry++) {
        if (entry - list == CURLEW_MAX_PARAMETERS)
            return refuse_length("parameter", CURLEW_MAX_PARAMETERS, error);
        TRY(declare(&scope, "parameter", entry->name, entry->help, error));
        if ((unsigned)entry->type > CURLEW_TEXT)
            return REJECT("parameter '%s' has no valid type", entry->name);
        if (entry->type == CURLEW_CHOICE && (!entry->choices || !*entry->choices))
            return REJECT("parameter '%s' needs its choices, as \"a|b\"", entry->name);
        if (!(entry->min <= entry->max))
            return REJECT("parameter '%s' has its min above its max; HUGE_VAL is no limit",
                          entry->name);
    }
    return STATUS_OK;
}

static Status check_fields(const CurlewField *list, Scope *scope, Error *error)
{
    if (!list || !list->name)
        return REJECT("a model needs at least one field");
    for (const CurlewField *field = list; field->name; field++) {
        if (field - list == CURLEW_MAX_FIELDS)
            return refuse_length("field", CURLEW_MAX_FIELDS, error);
        TRY(declare(scope, "field", field->name, field->help, error));
        if (field->word < CURLEW_NO_WORD || field->word >= CURLEW_WORDS)
            return REJECT("field '%s' has no valid word of the cell", field->name);
        if (field->initial &&
            (field->word == CURLEW_NO_WORD || curlew_word_is_integer(field->word)))
            return REJECT("field '%s' has an initial value, so it needs an f32 word of the cell",
                          field->name);
        for (const CurlewField *other = list; other < field; other++)
            if (other->word == field->word && field->word != CURLEW_NO_WORD)
                return REJECT("fields '%s' and '%s' use the same word of the cell", other->name,
                              field->name);
    }
    return STATUS_OK;
}

static Status check_quantities(const CurlewQuantity *list, const char *what, int most, Scope *scope,
                               Error *error)
{
    for (const CurlewQuantity *entry = list; list && entry->name; entry++) {
        if (entry - list == most)
            return refuse_length(what, most, error);
        TRY(declare(scope, what, entry->name, entry->help, error));
        if ((unsigned)entry->reduction > CURLEW_MAXIMUM)
            return REJECT("%s '%s' has no valid reduction", what, entry->name);
    }
    return STATUS_OK;
}

static Status check_vector(const CurlewModel *model, Error *error)
{
    for (int axis = 0; axis < 3; axis++) {
        const CurlewField *field = model->fields;
        while (model->vector[axis] && field->name && strcmp(field->name, model->vector[axis]) != 0)
            field++;
        if (!field->name)
            return REJECT(".vector names '%.80s', which is not a field", model->vector[axis]);
    }
    return STATUS_OK;
}

Status declaration_check(const CurlewModel *model, Error *error)
{
    if (!model->name || !model->plan || !model->stable_dt)
        return REJECT("the model needs a .name, a .plan and a .stable_dt");
    TRY(declare(&(Scope){0}, "model", model->name, model->help, error));
    if (model->min_dims < 1 || model->min_dims > model->max_dims || model->max_dims > 3)
        return REJECT("expected 1 <= .min_dims <= .max_dims <= 3; found %d and %d", model->min_dims,
                      model->max_dims);
    TRY(check_parameters(model->parameters, error));
    Scope shown = {4 + (model->vector[0] != NULL),
                   {"all", "neumann", "dirichlet", "periodic", STATE_VECTOR}};
    TRY(check_fields(model->fields, &shown, error));
    TRY(check_quantities(model->derived, "derived field", CURLEW_MAX_DERIVED, &shown, error));
    Scope columns = {3, {"step", "time", "rejected"}};
    TRY(check_quantities(model->diagnostics, "diagnostic", CURLEW_MAX_DIAGNOSTICS, &columns,
                         error));
    return check_vector(model, error);
}

static Status check_slot(const CurlewModel *model, const CurlewSetup *setup, const CurlewPlan *plan,
                         int index, Error *error)
{
    const CurlewSlot *slot = &plan->slot[index];
    if (slot->word < CURLEW_NO_WORD || slot->word >= CURLEW_WORDS || slot->boundary < -1 ||
        slot->boundary >= model_field_count(model) || slot->shown < 0 || slot->shown >= plan->slots)
        return REJECT("slot %d refers to a word, field or slot that does not exist", index);
    for (int other = 0; other < index; other++)
        if (plan->slot[other].word == slot->word && slot->word != CURLEW_NO_WORD)
            return REJECT("slots %d and %d use the same word of the cell", other, index);
    const int parameter = slot->parameter;
    if (parameter >= 0 && (parameter >= CURLEW_MAX_PARAMETERS || !setup->value[parameter].set ||
                           model->parameters[parameter].type != CURLEW_FIELD))
        return REJECT("slot %d is loaded from a parameter that is not a CURLEW_FIELD with a value",
                      index);
    return STATUS_OK;
}

Status declaration_check_plan(const CurlewModel *model, const CurlewSetup *setup,
                              const CurlewPlan *plan, Error *error)
{
    for (int slot = 0; slot < plan->slots; slot++)
        TRY(check_slot(model, setup, plan, slot, error));
    if (plan_solver(plan))
        return REJECT("global solves are open only to built-in models");
    const int diagnostics = quantity_count(model->diagnostics);
    if (diagnostics + quantity_count(model->derived) > 0 && !plan->measure.kernel)
        return REJECT("it has diagnostics or derived fields, so it must set plan->measure");
    if (plan->stop_on >= diagnostics || plan->check_every < 1)
        return REJECT("plan->stop_on or plan->check_every is out of range");
    if (plan->increments > 0 &&
        (plan->increment_stage < 0 || plan->increment_stage >= plan->step.count ||
         plan->increments > CURLEW_MAX_FIELDS ||
         plan->increments > plan->step.stage[plan->increment_stage].inputs))
        return REJECT("plan->increment_stage or plan->increments is out of range");
    return STATUS_OK;
}
