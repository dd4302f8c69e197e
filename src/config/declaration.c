/* Checks a user's model for mistakes that the C compiler cannot find. */
#include "src/config/user_model.h"

#include "io/base/text.h"
#include "io/store/state.h"

#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define REJECT(...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

/* Names that share a section of the deck, a snapshot or the history. */
typedef struct Scope {
    int count;
    const char *name[MAX_FIELDS + MAX_PARAMETERS];
    bool exact; /* they may differ in letter case alone */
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
    const int taken = text_position(name, scope->name, scope->count);
    if (taken >= 0 && (!scope->exact || strcmp(name, scope->name[taken]) == 0))
        return REJECT("%s '%s': that name is taken, in this letter case or another", what, name);
    if (!help)
        return REJECT("%s '%s' needs a line of help", what, name);
    scope->name[scope->count++] = name;
    return STATUS_OK;
}

static Status check_parameters(const Model *model, Error *error)
{
    Scope scope = {model->interface == 1 ? 3 : 5,
                   {"name", "file", "code", "precision", "subnormals"}};
    for (const CurlewParameter *entry = model->parameters; entry->name; entry++) {
        TRY(declare(&scope, "parameter", entry->name, entry->help, error));
        if ((unsigned)entry->type > (model->interface == 1 ? CURLEW_TEXT : CURLEW_COEFFICIENT))
            return REJECT("parameter '%s' has no valid type", entry->name);
        if (entry->type == CURLEW_CHOICE && (!entry->choices || !*entry->choices))
            return REJECT("parameter '%s' needs its choices, as \"a|b\"", entry->name);
        if (!(entry->min <= entry->max))
            return REJECT("parameter '%s' has its min above its max; HUGE_VAL is no limit",
                          entry->name);
    }
    return STATUS_OK;
}

static Status check_fields(const Model *model, Scope *scope, Error *error)
{
    const ModelField *list = model->fields;
    if (!list->name)
        return REJECT("a model needs at least one field");
    for (const ModelField *field = list; field->name; field++) {
        TRY(declare(scope, "field", field->name, field->help, error));
        if (field->word < CURLEW_NO_WORD || field->word >= CURLEW_WORDS)
            return REJECT("field '%s' has no valid word of the cell", field->name);
        if (field->initial && model->pinn_cells &&
            (field->word == CURLEW_NO_WORD || curlew_word_is_integer(field->word)))
            return REJECT("field '%s' has an initial value, so it needs an f32 word of the cell",
                          field->name);
        for (const ModelField *other = list; other < field; other++)
            if (other->word == field->word && field->word != CURLEW_NO_WORD)
                return REJECT("fields '%s' and '%s' use the same word of the cell", other->name,
                              field->name);
    }
    return STATUS_OK;
}

static Status check_quantities(const Quantity *list, const char *what, Scope *scope, Error *error)
{
    for (const Quantity *entry = list; entry->name; entry++) {
        TRY(declare(scope, what, entry->name, entry->help, error));
        if ((unsigned)entry->reduction > CURLEW_MAXIMUM)
            return REJECT("%s '%s' has no valid reduction", what, entry->name);
    }
    return STATUS_OK;
}

static Status check_vector(const Model *model, Error *error)
{
    for (int axis = 0; axis < 3; axis++) {
        const ModelField *field = model->fields;
        while (model->vector[axis] && field->name && strcmp(field->name, model->vector[axis]) != 0)
            field++;
        if (!field->name)
            return REJECT(".vector names '%.80s', which is not a field", model->vector[axis]);
    }
    return STATUS_OK;
}

Status declaration_check(const Model *model, bool exact_names, Error *error)
{
    TRY(declare(&(Scope){0}, "model", model->name, model->help, error));
    if (model->min_dims < 1 || model->min_dims > model->max_dims || model->max_dims > 3)
        return REJECT("expected 1 <= .min_dims <= .max_dims <= 3; found %d and %d", model->min_dims,
                      model->max_dims);
    TRY(check_parameters(model, error));
    Scope shown = {4 + (model->vector[0] != NULL),
                   {"all", "neumann", "dirichlet", "periodic", STATE_VECTOR},
                   exact_names};
    TRY(check_fields(model, &shown, error));
    TRY(check_quantities(model->derived, "derived field", &shown, error));
    Scope columns = {3, {"step", "time", "rejected"}, exact_names};
    TRY(check_quantities(model->diagnostics, "diagnostic", &columns, error));
    return check_vector(model, error);
}
