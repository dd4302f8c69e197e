/* Reads the parts of a deck that depend on the model (its name, parameters, initial fields and
 * output fields), and has the model make its plan. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "kernels/base/cpu.h"
#include "kernels/plan/interface.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_KEY = 64, OWN_KEYS = 3 };

/* model.code records what model.file held. It is ignored if an override names another file. */
static Status read_user_model(Reader *reader, const DeckNode *file, const DeckNode *code,
                              Variant variant, const char **path)
{
    Config *config = reader->config;
    if (code && !code->text)
        return refuse_value(reader, code, "C source");
    if (file)
        TRY(read_input_path(reader, file, path));
    if (file && code && file->line == DECK_OVERRIDDEN && code->line != DECK_OVERRIDDEN)
        code = NULL;
    if (!(config->user = allocate(1, sizeof *config->user, reader->error)))
        return STATUS_FAILED;
    if (user_model_open(file ? *path : "model.code", code ? code->text : NULL, variant,
                        config->user, reader->error) != STATUS_OK) {
        char where[DECK_WHERE];
        return error_context(reader->error, "%s",
                             deck_where(reader->given, file ? file : code, where));
    }
    config->loaded = config->user->model;
    config->code = config->user->code;
    return STATUS_OK;
}

static bool says(const DeckNode *map, const char *key, const char *word)
{
    const DeckNode *node = given_entry(map, key);
    return node && node->text && strcasecmp(node->text, word) == 0;
}

/* What to build must be known before the model is, and so before these keys can be checked. */
static Variant peek_variant(const Reader *reader, const DeckNode *map, const DeckNode *grid)
{
    const DeckNode *parallel = deck_child(deck_root(reader->given), "parallel");
    CurlewIsa isa = cpu_best_isa();
    for (CurlewIsa named = 0; named < CURLEW_ISAS; named++)
        if (cpu_supports(named) && says(parallel, "kernels", cpu_isa_name(named)))
            isa = named;
    return (Variant){says(map, "precision", "single")   ? PRECISION_SINGLE
                     : says(map, "precision", "double") ? PRECISION_DOUBLE
                                                        : PRECISION_DEFAULT,
                     !says(map, "subnormals", "keep"), peek_dims(grid), isa,
                     .stretched = peek_stretch(grid)};
}

/* Reads `precision` or `subnormals`, unless the model has a parameter of that name. A classic
 * model's defaults stay out of the resolved deck, so that a sweep still knows its finished cases.
 */
static Status read_arithmetic(Reader *reader, const DeckNode *map, const char *name, bool *second,
                              DeckNode *resolved)
{
    const Model *model = reader->config->model;
    const Key *key = schema_model_key(name);
    const DeckNode *node = given_general(reader, map, name);
    double choice = *second;
    if (node)
        TRY(read_value(reader, key, node, NULL, &choice));
    *second = choice != 0;
    const char *bar = strchr(key->choices, '|');
    if (*second || !model->classic)
        deck_add(reader->resolved, resolved, name, DECK_SCALAR,
                 *second ? bar + 1 : path_of("%.*s", (int)(bar - key->choices), key->choices).text);
    return STATUS_OK;
}

static Status read_precision(Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    Config *config = reader->config;
    const Model *model = config->model;
    bool wide = !model->classic && (model->wide || reader->known_model);
    TRY(read_arithmetic(reader, map, "precision", &wide, resolved));
    if (wide != model->wide && !reader->known_model)
        return REFUSE(reader, given_entry(map, "precision"), "%s has %s precision only%s",
                      model->name, model->wide ? "double" : "single",
                      config->code && model->interface == 1
                          ? ", since it uses model interface 1; <curlew/model2.h> has both"
                          : "");
    config->setup.flushes = !model->classic;
    return read_arithmetic(reader, map, "subnormals", &config->setup.flushes, resolved);
}

Status read_model_name(Reader *reader, const DeckNode *map, const DeckNode *grid,
                       DeckNode *resolved)
{
    static const CurlewParameter no_parameters[] = {{NULL}};
    Model *model = &reader->config->loaded;
    const Variant variant = peek_variant(reader, map, grid);
    reader->config->model = model;
    const DeckNode *node = given_entry(map, "name");
    const DeckNode *file = given_entry(map, "file"), *code = given_entry(map, "code");
    const char *path = NULL;
    Error cause;
    if (node && (!node->text || !*node->text))
        return refuse_value(reader, node, "the name of a model");
    const bool is_fluid = reader->config->is_fluid = !file && says(map, "name", FLUID_MODEL);
    reader->config->typed = is_fluid || (!file && says(map, "name", "equations"));
    reader->config->equations.order = 2;
    reader->variant = variant;
    if (reader->config->typed) /* until it has been written and compiled */
        *model = (Model){is_fluid ? FLUID_MODEL : "equations",
                         "",
                         2,
                         1 + is_fluid,
                         3,
                         variant.precision != PRECISION_SINGLE,
                         .parameters = no_parameters};
    else if (reader->known_model)
        *model = *reader->known_model;
    else if (file || code)
        TRY(read_user_model(reader, file, code, variant, &path));
    else if (!node)
        return REFUSE(reader, map,
                      "name is required, or else file; `curlew models` lists the models");
    else if (user_model_is_meant(node->text))
        return REFUSE(reader, node, "to run a model of your own, write `file: %.200s`", node->text);
    else if (name_model(node->text, variant.precision, model, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    if (node && strcasecmp(node->text, model->name) != 0)
        return REFUSE(reader, node, "the model in the file is called %s; leave name out",
                      model->name);
    deck_add(reader->resolved, resolved, "name", DECK_SCALAR, model->name);
    if (path)
        deck_add(reader->resolved, resolved, "file", DECK_SCALAR, path);
    return read_precision(reader, map, resolved);
}

/* ---- Sections ---- */

static Status check_signal(const Reader *reader, const DeckNode *node)
{
    if (!node->text || !*node->text)
        return refuse_value(reader, node, "a number or an expression in t");
    Expr *expr = NULL;
    Error cause;
    if (expr_compile(node->text, reader->config->constants, &expr, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    const bool uses_space = expr_uses_space(expr);
    expr_free(expr);
    return uses_space
               ? REFUSE(reader, node,
                        "expected a number or an expression in t, but '%.60s' varies in space",
                        node->text)
               : STATUS_OK;
}

static Status read_parameter(Reader *reader, int index, const DeckNode *node, DeckNode *resolved)
{
    Config *config = reader->config;
    const CurlewParameter *parameter = &config->model->parameters[index];
    Key key = schema_parameter(parameter);
    CurlewValue *value = &config->setup.value[index];
    value->set = true;
    if (parameter->type == CURLEW_TEXT)
        return read_text(reader, &key, node, resolved, &value->text);
    if (parameter->type == CURLEW_SIGNAL)
        TRY(check_signal(reader, node));
    else if (!curlew_type_is_field(parameter->type))
        return read_value(reader, &key, node, resolved, &value->number);
    if (node->text && strcasecmp(node->text, FEED_WORD) == 0) {
        char where[DECK_WHERE];
        const char *kept = deck_keep(reader->resolved, deck_where(reader->given, node, where));
        config->input[index] =
            (FieldSpec){kept, FEED_WORD, .fed = true, .single = !config->model->wide};
        value->varies = true;
        deck_add(reader->resolved, resolved, key.name, DECK_SCALAR, FEED_WORD);
        return STATUS_OK;
    }
    TRY(read_field_spec(reader, key.name, node, resolved, &config->input[index], &value->varies));
    const FieldSpec *spec = &config->input[index];
    if (spec->expression && value->varies)
        TRY(watch_input(reader, (Watched){spec->expression, spec->where, config_cells(config),
                                          MAGNITUDE_OF_PARAMETER + index}));
    key.takes = NULL;
    return value->varies ? STATUS_OK : read_value(reader, &key, node, NULL, &value->number);
}

/* The entry of `initial` from which a parameter takes its value, or NULL. */
static const char *initial_name(const CurlewParameter *parameter)
{
    const size_t length = strlen(INITIAL_PREFIX);
    return parameter->type == CURLEW_FIELD && parameter->fallback &&
                   strncmp(parameter->fallback, INITIAL_PREFIX, length) == 0
               ? parameter->fallback + length
               : NULL;
}

Status read_fallbacks(Reader *reader, const DeckNode *place)
{
    const CurlewParameter *parameters = reader->config->model->parameters;
    DeckNode *unrecorded = deck_add(reader->given, deck_root(reader->given), "", DECK_MAP, NULL);
    TRY(deck_check(reader->given, reader->error));
    deck_remove(unrecorded);
    for (int index = 0; parameters[index].name; index++) {
        const DeckNode node = {DECK_SCALAR, place->key, parameters[index].fallback, place->line,
                               .parent = place->parent};
        if (!initial_name(&parameters[index]))
            TRY(read_parameter(reader, index, &node, unrecorded));
    }
    return STATUS_OK;
}

Status read_parameters(Reader *reader, DeckNode *map, DeckNode *resolved)
{
    const CurlewParameter *parameters = reader->config->model->parameters;
    static const char *const general[] = {"precision", "subnormals", SOLVER_KEYS};
    const char *names[OWN_KEYS + MAX_PARAMETERS + sizeof general / sizeof *general] = {
        "name", "file", "code"};
    const bool may_solve = !reader->config->model->classic;
    int count = 0;
    for (; parameters[count].name; count++)
        names[OWN_KEYS + count] = parameters[count].name;
    memcpy((void *)(names + OWN_KEYS + count), (const void *)general, sizeof general);
    TRY(check_names(reader, map, names, OWN_KEYS + count + (may_solve ? 5 : 2)));
    TRY(read_solver(reader, map, resolved));
    for (int index = 0; index < count; index++) {
        if (initial_name(&parameters[index]))
            continue;
        const DeckNode *node =
            entry_or(reader, map, parameters[index].name, parameters[index].fallback);
        if (node)
            TRY(read_parameter(reader, index, node, resolved));
    }
    if (reader->config->code)
        deck_add(reader->resolved, resolved, "code", DECK_SCALAR, reader->config->code);
    return deck_check(reader->given, reader->error);
}

static Status read_initial_parameter(Reader *reader, int index, DeckNode *map, DeckNode *resolved)
{
    Config *config = reader->config;
    const char *name = initial_name(&config->model->parameters[index]);
    const int field = model_field(config->model, name);
    const DeckNode *node = entry_or(reader, map, name, "0");
    CurlewValue *value = &config->setup.value[index];
    bool ignored = false;
    TRY(deck_check(reader->given, reader->error));
    if (field >= 0)
        config->input[index] = config->initial[field];
    else
        TRY(read_field_spec(reader, name, node, resolved, &config->input[index], &ignored));
    config->input[index].at_start = true;
    *value = (CurlewValue){true, !node->text || strcmp(node->text, "0") != 0};
    return STATUS_OK;
}

Status read_initial(Reader *reader, DeckNode *map, DeckNode *resolved)
{
    const Model *model = reader->config->model;
    const char *names[MAX_FIELDS + MAX_PARAMETERS];
    int count = 0;
    for (const ModelField *field = model->fields; field->name; field++) {
        const DeckNode *node = given_entry(map, field->name);
        if (field->initial)
            names[count++] = field->name;
        else if (node)
            return REFUSE(reader, node, "%s computes this field, so a deck cannot set it",
                          model->name);
    }
    for (const CurlewParameter *parameter = model->parameters; parameter->name; parameter++)
        if (initial_name(parameter) && model_field(model, initial_name(parameter)) < 0)
            names[count++] = initial_name(parameter);
    TRY(check_names(reader, map, names, count));
    for (const ModelField *field = model->fields; field->name; field++) {
        const DeckNode *node = entry_or(reader, map, field->name, field->initial);
        bool varies = false;
        if (node)
            TRY(read_field_spec(reader, field->name, node, resolved,
                                &reader->config->initial[field - model->fields], &varies));
    }
    for (int index = 0; index < model->parameter_count; index++)
        if (initial_name(&model->parameters[index]))
            TRY(read_initial_parameter(reader, index, map, resolved));
    return deck_check(reader->given, reader->error);
}

Status read_output_fields(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    Config *config = reader->config;
    const char *names[MAX_FIELDS + MAX_DERIVED + MAX_FORMULAS];
    const int count = config_field_count(config);
    for (int field = 0; field < count; field++)
        names[field] = config_field_name(config, field);

    if (node->text && strcasecmp(node->text, "all") == 0) {
        for (int position = 0; position < count; position++)
            config->output.fields |= slots_of(position);
        deck_add(reader->resolved, resolved, key->name, DECK_SCALAR, "all");
        return STATUS_OK;
    }
    const bool lone = node->kind != DECK_LIST || node->count == 0;
    for (const DeckNode *entry = lone ? node : node->first; entry;
         entry = lone ? NULL : entry->next) {
        if (!entry->text)
            return refuse_value(reader, entry, key->takes);
        const int position = text_position(entry->text, names, count);
        const bool is_declared = position >= config_first_formula(config);
        if (position < 0 || (is_declared && strcmp(entry->text, names[position]) != 0))
            return refuse_name(reader, entry, "field", entry->text, names, count);
        config->output.fields |= slots_of(position);
    }
    DeckNode *list = deck_add(reader->resolved, resolved, key->name, DECK_LIST, NULL);
    for (int position = 0; position < count; position++)
        if (slots_have(config->output.fields, position))
            deck_add(reader->resolved, list, NULL, DECK_SCALAR, names[position]);
    return STATUS_OK;
}

/* The deepest node of the deck along the dotted path that starts `message`. */
static const DeckNode *node_named_by(const Reader *reader, const char *message)
{
    const DeckNode *node = deck_root(reader->given);
    for (;; message++) {
        char name[LONGEST_KEY];
        const size_t length = strcspn(message, ".: ");
        snprintf(name, sizeof name, "%.*s", (int)length, message);
        const DeckNode *child = deck_child(node, name);
        if (!child || child->line == DECK_ADDED)
            return node;
        node = child;
        message += length;
        if (*message != '.')
            return node;
    }
}

static Status make_plan(const Reader *reader)
{
    Config *config = reader->config;
    Error *error = reader->error;
    TRY(model_plan(config->model, &config->setup, &config->plan, error));
    if (config->code && check_dataflow(reader) != STATUS_OK)
        return error_context(error, "model.file: %s is ill-formed", config->model->name);
    return STATUS_OK;
}

/* The boundary is read after the parameters, so the fields learn only here which axes wrap. */
static void mark_periodic_axes(Config *config)
{
    for (int axis = 0; axis < config->setup.grid.dims; axis++) {
        const bool periodic = config->setup.boundary[0][axis][0].kind == CURLEW_PERIODIC;
        for (int field = 0; field < MAX_FIELDS; field++)
            config->initial[field].periodic[axis] = periodic;
        for (int index = 0; index < MAX_PARAMETERS; index++)
            config->input[index].periodic[axis] = periodic;
    }
}

Status plan_model(Reader *reader)
{
    mark_periodic_axes(reader->config);
    if (make_plan(reader) == STATUS_OK)
        return check_solver_keys(reader);
    /* The message has the key already, so only the line is wanted. */
    const DeckNode line = {.line = node_named_by(reader, reader->error->message)->line};
    char where[DECK_WHERE];
    return error_context(reader->error, "%s", deck_where(reader->given, &line, where));
}
