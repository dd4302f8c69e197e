/* Reads the expressions of the output, and gives the plan the ghost cells that they read. */
#include "src/config/reader.h"

#include "io/expr/expr.h"
#include "kernels/grid/digest.h"
#include "src/equations/program.h"

#include <string.h>
#include <strings.h>

/* ---- Names ---- */

const char *config_field_name(const Config *config, int field)
{
    const Model *model = config->model;
    if (field >= config_first_formula(config))
        return config->output.derived.at[field - config_first_formula(config)].name;
    return field < model->field_count ? model->fields[field].name
                                      : model->derived[field - model->field_count].name;
}

bool config_is_probed(const Config *config, int field)
{
    return field < config->model->field_count ? !field_is_integer(&config->model->fields[field])
                                              : field >= config_first_formula(config);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* The table of a sweep has columns of its own beside those of the history. */
static bool column_is_taken(const Config *config, const char *name)
{
    static const char *const reserved[] = {"step",   "time",   "rejected", "case",
                                           "status", "digest", "message",  NULL};
    for (const Quantity *diagnostic = config->model->diagnostics; diagnostic->name; diagnostic++)
        if (!diagnostic->hidden && strcmp(diagnostic->name, name) == 0)
            return true;
    return is_one_of(name, reserved);
}

static bool is_coordinate(const char *name)
{
    return is_one_of(name, (const char *const[]){"x", "y", "z", "t", "time", NULL});
}

static bool field_is_taken(const Config *config, const char *name)
{
    for (int field = 0; field < config_field_count(config); field++)
        if (strcmp(config_field_name(config, field), name) == 0)
            return true;
    return is_coordinate(name) || strcmp(name, "pi") == 0 || strcasecmp(name, "all") == 0 ||
           (config->model->vector[0] && strcmp(name, "velocity") == 0);
}

/* An average has a file of its own, so it may be called as a field is. */
static Status check_name(const Reader *reader, const DeckNode *node, const Formulas *list)
{
    const Config *config = reader->config;
    const bool is_column = list == &config->output.history;
    Error cause;
    if (declaration_check_name(is_column ? "column" : "field", node->key, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    if (is_column                         ? column_is_taken(config, node->key)
        : list == &config->output.derived ? field_is_taken(config, node->key)
                                          : is_coordinate(node->key))
        return REFUSE(reader, node, "the name '%s' is taken; choose another", node->key);
    return STATUS_OK;
}

/* ---- What a formula reads ---- */

/* Whether the boundary conditions of a field say what output would show beyond a wall. */
static bool has_ghosts(const Config *config, int field)
{
    const Slot *slot = &config->plan.slot[field];
    return !config->model->walls && slot->shown == field &&
           !(slot->staggered & ~config->model->fields[field].staggered);
}

static Status make_room(const Reader *reader, const DeckNode *node, const Instruction *read,
                        Formulas *list)
{
    Config *config = reader->config;
    Plan *plan = &config->plan;
    const ModelField *field = &config->model->fields[read->index];
    if (field_is_integer(field))
        return REFUSE(reader, node, "%s holds integers, which an expression cannot use",
                      field->name);
    const int slot = plan->slot[read->index].shown;
    const AxisSet staggered = field->staggered & plan->slot[slot].staggered;
    int depth = 0;
    for (int axis = 0; axis < config->setup.grid.dims; axis++) {
        const int at = read->at[axis];
        const bool meets_walls = at != 0 && !axis_is_periodic(&config->setup, axis);
        if (meets_walls && !has_ghosts(config, read->index))
            return REFUSE(reader, node,
                          "%s has no values of %s beyond its walls, so there can be no derivative "
                          "along %c, and no value on those faces",
                          config->model->name, field->name, 'x' + axis);
        plan->ghosted_for_output |= slots_if(meets_walls, slot) & ~plan->ghosted;
        plan->ghosted |= plan->ghosted_for_output;
        /* The value at a centre needs the face before it. */
        depth = (int)max64(depth, max64(at, (staggered >> axis & 1) - at));
    }
    if (depth > CURLEW_MAX_RADIUS)
        return REFUSE(reader, node, "it reads %s %d cells away; the limit is %d", field->name,
                      depth, CURLEW_MAX_RADIUS);
    list->reads |= slots_of(slot);
    list->reads_nearby |= slots_if(depth > 0, slot);
    list->halo_depth = (int)max64(list->halo_depth, depth);
    plan->reads |= list->reads_nearby;
    plan->radius_for_output |= plan->radius == 0 && depth > 0;
    plan->radius = (int)max64(plan->radius, depth);
    return STATUS_OK;
}

/* ---- Reading ---- */

static bool is_declared(const Equations *equations, const char *name)
{
    for (int i = 0; i < equations->lets; i++)
        if (strcmp(equations->let[i].name, name) == 0)
            return true;
    return scope_find(equations->constants, name);
}

/* The derived fields that have been compiled serve as more `let` names. */
static Equations names_for_output(const Config *config)
{
    const Formulas *derived = &config->output.derived;
    Equations equations = config->equations;
    if (!config->typed)
        for (equations.fields = 0; equations.fields < config->model->field_count;
             equations.fields++)
            equations.field[equations.fields] = config->model->fields[equations.fields].name;
    for (int i = 0; i < derived->programs; i++)
        if (equations.lets < MAX_LETS && !is_declared(&equations, derived->at[i].name))
            equations.let[equations.lets++] = derived->at[i];
    return equations;
}

/* For the list's last program. */
static Status make_room_for_program(const Reader *reader, const DeckNode *node, Formulas *list)
{
    const Program *program = list->program[list->programs - 1];
    list->reach = (int)max64(list->reach, program->reach);
    for (int i = 0; i < program->count; i++)
        if (program->instruction[i].code == CODE_FIELD)
            TRY(make_room(reader, node, &program->instruction[i], list));
    return STATUS_OK;
}

static uint64_t hash_without_spaces(const char *text, uint64_t hash)
{
    do
        hash = strchr(" \t\n", *text) && *text ? hash : checksum_bytes(text, 1, hash);
    while (*text++);
    return hash;
}

/* Files count by their base names, so that a run can move to another machine. */
static uint64_t meaning_of(const Config *config, const DeckNode *resolved)
{
    uint64_t hash = hash_without_spaces(resolved->text, 0);
    const Formulas *derived = &config->output.derived;
    for (int i = 0; i < derived->count; i++)
        if (expr_mentions(resolved->text, derived->at[i].name))
            hash += derived->meaning[i];
    const DeckNode *root = deck_root(config->resolved);
    const char *name[DECK_MAX_KEYS];
    for (int i = constants_list_used_by(root, resolved, name, 0) - 1; i >= 0; i--) {
        const DeckNode *constant = deck_child(deck_child(root, "constants"), name[i]);
        const uint64_t named = checksum_text(name[i], 0);
        hash += constant->text ? hash_without_spaces(constant->text, named) : 0;
        for (const DeckNode *key = constant->first; key; key = key->next)
            hash += checksum_text(deck_names_file(key) ? basename(key->text) : key->text, named);
    }
    return hash;
}

Status formulas_add(const Reader *reader, const DeckNode *entry, const char *name,
                    DeckNode *resolved, Formulas *list)
{
    if (list->count == MAX_FORMULAS)
        return REFUSE(reader, entry, "more than %d expressions", MAX_FORMULAS);
    if (name)
        TRY(check_name(reader, entry, list));
    if (!entry->text || !*entry->text)
        return refuse_value(reader, entry, "an expression");
    const DeckNode *kept = deck_add(reader->resolved, resolved, name, DECK_SCALAR, entry->text);
    char place[DECK_WHERE];
    const char *where = deck_keep(reader->resolved, deck_where(reader->given, entry, place));
    TRY(deck_check(reader->resolved, reader->error));
    list->meaning[list->count] = meaning_of(reader->config, kept);
    list->at[list->count++] = (Typed){name ? kept->key : kept->text, kept->text, where};
    return STATUS_OK;
}

/* A checkpoint's deck is only compared with another, so its formulas are not compiled. */
Status read_formulas(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    Config *config = reader->config;
    Formulas *list = (Formulas *)((char *)config + key->offset);
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    DeckNode *map = NULL;
    for (const DeckNode *entry = node->first; entry; entry = entry->next) {
        if (entry->kind == DECK_NULL)
            continue;
        map = map ? map : deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL);
        TRY(formulas_add(reader, entry, entry->key, map, list));
        if (reader->known_model)
            continue;
        const Equations names = names_for_output(config);
        TRY(program_compile(&names, list->at[list->count - 1], list == &config->output.history,
                            &list->program[list->programs++], reader->error));
        TRY(make_room_for_program(reader, entry, list));
    }
    return STATUS_OK;
}

static_assert((int)MAX_FORMULAS <= (int)MAX_VALUES, "one program can hold a list");

Status formulas_compile_joint(const Reader *reader, const DeckNode *node, AxisSet dropped,
                              Formulas *list)
{
    if (reader->known_model)
        return STATUS_OK;
    const Equations names = names_for_output(reader->config);
    TRY(program_compile_joint(&names, list->at, list->count, dropped,
                              &list->program[list->programs++], reader->error));
    return make_room_for_program(reader, node, list);
}

void formulas_free(Formulas *list)
{
    for (int i = 0; i < list->programs; i++)
        program_free(list->program[i]);
}

/* ---- Resuming ---- */

Status formulas_check_resume(const Formulas *now, const Formulas *before, Error *error)
{
    for (int i = 0; i < now->count; i++)
        for (int j = 0; j < before->count; j++) {
            const Typed *mine = &now->at[i], *old = &before->at[j];
            if (strcmp(mine->name, old->name) != 0 || now->meaning[i] == before->meaning[j])
                continue;
            if (hash_without_spaces(mine->text, 0) == hash_without_spaces(old->text, 0))
                return FAIL(
                    error, STATUS_BAD_INPUT,
                    "%s uses a constant or a derived field that has changed since the checkpoint",
                    mine->where);
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s is %.200s, but the checkpoint was written with %.200s", mine->where,
                        mine->text, old->text);
        }
    return STATUS_OK;
}
