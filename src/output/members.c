/* Names the values that are committed, and looks them up in a checkpoint. */
#include "src/output/members.h"

#include "io/base/file.h"

#include <string.h>

#define REMEDY "start a new run, with the fields of a snapshot as initial values"

static_assert((int)MAX_CELL_VALUES <= (int)STATE_FIELDS, "a checkpoint can hold any state");

/* "u", "u.carry", "u.guess", or "u.x_low" for its values on a wall. */
static void name_value(const Plan *plan, CellValue value, char name[STATE_NAME])
{
    const Slot *slot = &plan->slot[value.slot];
    Path suffix = path_of("%s", slot->is_carry ? ".carry" : slot->is_guess ? ".guess" : "");
    for (int axis = 0; axis < 3; axis++)
        if (value.wall >> axis & 1)
            suffix = path_of("%s.%c_low", suffix.text, 'x' + axis);
    const int length = (int)strnlen(suffix.text, STATE_NAME - 1);
    snprintf(name, STATE_NAME, "%.*s%.*s", STATE_NAME - 1 - length, slot->name, length,
             suffix.text);
}

void members_name(const Plan *plan, State *state)
{
    state->pinn_cells = plan->cells.pinn;
    state->fields = plan->cells.pinn ? CURLEW_WORDS : plan->cells.values;
    for (int i = 0; i < state->fields; i++) {
        state->field[i].wide = plan->cells.wide;
        state->field[i].staggered =
            plan->cells.pinn ? 0 : (uint8_t)plan->slot[plan->cells.value[i].slot].staggered;
        if (plan->cells.pinn)
            snprintf(state->field[i].name, STATE_NAME, "%s", state_word_name(i));
        else
            name_value(plan, plan->cells.value[i], state->field[i].name);
    }
    for (const ModelField *field = plan->model->fields; field->name; field++)
        if (field->word != CURLEW_NO_WORD && plan->cells.pinn)
            snprintf(state->field[field->word].name, STATE_NAME, "%s", field->name);
}

/* The deck cannot tell this once the source of a user's model has been edited. */
static Status check_words(const Model *model, const State *state, Error *error)
{
    for (const ModelField *field = model->fields; field->name; field++) {
        const char *held = field->word == CURLEW_NO_WORD ? NULL : state->field[field->word].name;
        if (held && strcmp(held, field->name) != 0)
            return FAIL(
                error, STATUS_BAD_INPUT,
                "the model keeps field %s in the word %s, where the checkpoint has %s; " REMEDY,
                field->name, state_word_name(field->word), held);
    }
    return STATUS_OK;
}

Status members_find(const Plan *plan, const CellLayout *layout, const State *state, RecordMap *map,
                    Error *error)
{
    *map = (RecordMap){state_cell_bytes(state), state_is_wide(state)};
    const bool by_word = layout->pinn && state->pinn_cells;
    if (by_word)
        TRY(check_words(plan->model, state, error));
    else if (plan->model->interface == 1)
        return FAIL(error, STATUS_BAD_INPUT, "it was written by a model of interface 2; " REMEDY);
    for (int i = 0; i < layout->values; i++) {
        const CellValue value = layout->value[i];
        map->word[i] = (short)(by_word ? value.word : -1);
        if (by_word || value.slot < 0 || curlew_word_is_integer(plan->slot[value.slot].word))
            continue;
        char name[STATE_NAME];
        name_value(plan, value, name);
        map->word[i] = (short)state_find(state, name);
        /* Carries and guesses may begin at 0. A classic model keeps no other temporaries. */
        const bool optional = plan->slot[value.slot].is_carry || plan->slot[value.slot].is_guess ||
                              plan->slot[value.slot].is_optional ||
                              (plan->model->classic && value.slot >= plan->model->field_count);
        if ((map->word[i] < 0 && !optional) ||
            (map->word[i] >= 0 && state->field[map->word[i]].integer))
            return FAIL(error, STATUS_BAD_INPUT, "it has no values of %s; " REMEDY, name);
    }
    return STATUS_OK;
}
