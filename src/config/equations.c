/* Reads the model `equations`. Its fields come from the equations, so that the boundary can be
 * read; then its source is written for those kinds of boundary, and compiled. */
#include "src/config/reader.h"

#include "io/base/text.h"

#include <stdlib.h>
#include <string.h>

/* The keys of the section `model` that it takes, all of which are in the schema. */
static const char *const keys[] = {"name",       "code",     "precision", "subnormals",
                                   "equations",  "let",      "order",     "integrator",
                                   "wave_speed", "positive", "solid",     SOLVER_KEYS};

Status read_typed(const Reader *reader, const DeckNode *node, const char *name, DeckNode *resolved,
                  Typed *typed)
{
    char where[DECK_WHERE];
    if (node->kind == DECK_MAP && given_entry(node, "file"))
        return REFUSE(reader, node, "give the file a name under constants, and use that name here");
    if (!node->text || !*node->text)
        return refuse_value(reader, node, "an expression, in quotes if it holds ': '");
    typed->where = deck_keep(reader->resolved, deck_where(reader->given, node, where));
    return read_text(reader, &(Key){name}, node, resolved, &typed->text);
}

/* Inside [], YAML ends an entry at a comma, even between brackets. */
static bool is_cut_short(const char *text)
{
    int depth = 0;
    for (; text && *text; text++)
        depth += (*text == '(') - (*text == ')');
    return depth > 0;
}

static Status check_whole(const Reader *reader, const DeckNode *entry)
{
    if (entry->next && entry->next->line == entry->line && is_cut_short(entry->text))
        return REFUSE(reader, entry,
                      "'%.60s' ends at a comma; inside [], put such an expression in quotes",
                      entry->text);
    return STATUS_OK;
}

Status check_vector_entries(const Reader *reader, const DeckNode *list)
{
    const int dims = reader->config->setup.grid.dims;
    for (const DeckNode *entry = list->first; entry; entry = entry->next)
        TRY(check_whole(reader, entry));
    if (list->kind == DECK_LIST && list->count == dims)
        return STATUS_OK;
    return refuse_value(reader, list,
                        path_of("a list with an entry for each of the %d axes", dims).text);
}

/* One expression stands for a list of one. */
static Status read_list(const Reader *reader, const DeckNode *map, const char *name,
                        DeckNode *resolved, int most, Typed *list, int *count)
{
    const DeckNode *node = given_entry(map, name);
    if (!node)
        return STATUS_OK;
    const bool lone = node->kind != DECK_LIST;
    DeckNode *kept = deck_add(reader->resolved, resolved, name, DECK_LIST, NULL);
    for (const DeckNode *entry = lone ? node : node->first; entry;
         entry = lone ? NULL : entry->next) {
        if (*count == most)
            return REFUSE(reader, node, "expected at most %d, but found %d", most, node->count);
        if (!lone)
            TRY(check_whole(reader, entry));
        TRY(read_typed(reader, entry, NULL, kept, &list[(*count)++]));
    }
    return STATUS_OK;
}

static Status read_lets(const Reader *reader, const DeckNode *node, DeckNode *resolved)
{
    static_assert((int)DECK_MAX_KEYS <= (int)MAX_LETS, "every key of a map fits");
    Equations *equations = &reader->config->equations;
    if (!node || (node->text && !*node->text))
        return STATUS_OK;
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, schema_model_key("let")->takes);
    DeckNode *kept = deck_add(reader->resolved, resolved, "let", DECK_MAP, NULL);
    for (const DeckNode *entry = node->first; entry; entry = entry->next) {
        Typed *let = &equations->let[equations->lets++];
        let->name = deck_keep(reader->resolved, entry->key);
        TRY(read_typed(reader, entry, entry->key, kept, let));
    }
    return STATUS_OK;
}

static Status read_methods(const Reader *reader, DeckNode *map, DeckNode *resolved)
{
    Equations *equations = &reader->config->equations;
    const DeckNode *order = entry_or(reader, map, "order", "2");
    const DeckNode *integrator = given_entry(map, "integrator");
    double choice = 0;
    TRY(deck_check(reader->given, reader->error));
    TRY(read_value(reader, schema_model_key("order"), order, resolved, &choice));
    equations->order = 2 + 2 * (int)choice;
    if (equations->stretched && equations->order > 2)
        return REFUSE(reader, order, "a grid with grid.stretch takes only order 2");
    if (integrator)
        TRY(read_value(reader, schema_model_key("integrator"), integrator, resolved, &choice));
    equations->stepping = integrator ? STEP_EULER + (int)choice : STEP_DEFAULT;
    return STATUS_OK;
}

Status read_equations(Reader *reader, DeckNode *map, DeckNode *resolved)
{
    Config *config = reader->config;
    Equations *equations = &config->equations;
    TRY(check_names(reader, map, keys, sizeof keys / sizeof *keys));
    TRY(read_methods(reader, map, resolved));
    TRY(read_solver(reader, map, resolved));
    TRY(read_lets(reader, given_entry(map, "let"), resolved));
    TRY(read_list(reader, map, "equations", resolved, MAX_FIELDS, equations->equation,
                  &equations->count));
    if (equations->count == 0)
        return REFUSE(reader, map, "equations is required: %s",
                      schema_model_key("equations")->takes);
    TRY(read_list(reader, map, "wave_speed", resolved, 3, equations->wave_speed,
                  &equations->speeds));
    if (equations->speeds > 0 && equations->speeds != equations->dims)
        return refuse_value(reader, given_entry(map, "wave_speed"), "one speed for each axis");
    TRY(read_list(reader, map, "positive", resolved, MAX_FIELDS, equations->positive,
                  &equations->positives));
    if (given_entry(map, "solid"))
        TRY(read_typed(reader, given_entry(map, "solid"), "solid", resolved, &equations->solid));
    TRY(deck_check(reader->resolved, reader->error));
    TRY(equations_declare(equations, reader->error));
    config->loaded.field_count = equations->fields;
    for (int field = 0; field < equations->fields; field++)
        config->loaded.fields[field] =
            (ModelField){equations->field[field], "0", "", CURLEW_NO_WORD};
    return STATUS_OK;
}

Status compile_written_model(const Reader *reader, const char *name, const char *source)
{
    Config *config = reader->config;
    const DeckNode *map = deck_child(deck_root(reader->given), "model");
    if (!(config->user = allocate(1, sizeof *config->user, reader->error)))
        return STATUS_FAILED;
    Variant variant = reader->variant;
    variant.exact_names = true;
    if (user_model_open(name, source, variant, config->user, reader->error) != STATUS_OK) {
        char where[DECK_WHERE];
        return error_context(reader->error, "%s", deck_where(reader->given, map, where));
    }
    config->loaded = config->user->model;
    config->code = config->user->code;
    return STATUS_OK;
}

/* The source that a resolved deck records is used for as long as it fits the rest of that deck, so
 * that a run can be repeated with a release that writes other code. */
static Status compile(Reader *reader, const DeckNode *map)
{
    Config *config = reader->config;
    const DeckNode *recorded = given_entry(map, "code");
    AUTO_FREE char *source = NULL;
    AUTO_FREE char *stiff_terms = NULL;
    TRY(equations_write(&config->equations, &source, &stiff_terms, reader->error));
    config->equations.stiff_terms = stiff_terms ? deck_keep(reader->resolved, stiff_terms) : NULL;
    const bool keeps = recorded && recorded->text && equations_match(recorded->text, source);
    return compile_written_model(reader, "the equations", keeps ? recorded->text : source);
}

/* A field u_t has the kinds of boundary that u has, with the value 0. */
static void give_rates_walls(Config *config)
{
    for (int field = 0, rate = config->equations.fields; rate < config->model->field_count; field++)
        if (config->equations.is_second_order[field]) {
            for (int face = 0; face < FACE_SOLID; face++)
                config->setup.boundary[rate][face / 2][face % 2].kind =
                    config->setup.boundary[field][face / 2][face % 2].kind;
            config->equations.rate_field[field] = rate++;
        }
}

Status build_equations(Reader *reader, DeckNode *resolved)
{
    Config *config = reader->config;
    Equations *equations = &config->equations;
    const DeckNode *root = deck_root(reader->given), *map = deck_child(root, "model");
    for (int field = 0; field < equations->fields; field++) {
        const DeckNode *node = given_entry(deck_child(root, "initial"), equations->field[field]);
        equations->has_initial[field] = node && (!node->text || strcmp(node->text, "0") != 0);
    }
    equations->has_sources = deck_child(root, "sources")->count > 0;
    memcpy(equations->corner[0], config->setup.grid.lower, sizeof equations->corner[0]);
    memcpy(equations->corner[1], reader->upper, sizeof equations->corner[1]);
    if (reader->known_model)
        config->loaded = *reader->known_model;
    else
        TRY(compile(reader, map));
    give_rates_walls(config);
    if (config->code)
        deck_add(reader->resolved, resolved, "code", DECK_SCALAR, config->code);
    return read_fallbacks(reader, given_entry(map, "equations"));
}
