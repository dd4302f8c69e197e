/* Loads a deck into a Config, section by section. */
#include "src/config/reader.h"

#include <stdlib.h>
#include <string.h>

/* A run ignores these, but a deck may hold them. */
static const char *const tool_sections[] = {"sweep", "calibrate"};
enum { TOOL_SECTIONS = sizeof tool_sections / sizeof *tool_sections };

typedef struct Sections {
    DeckNode *given[SECTIONS], *resolved[SECTIONS];
} Sections;

static bool is_blank(const DeckNode *node)
{
    return node->kind == DECK_NULL || (node->text && !*node->text);
}

/* A section that is absent or blank becomes an empty one. */
static Status open_section(const Reader *reader, SectionIndex index, Sections *sections)
{
    const Section *section = &schema[index];
    const DeckKind kind =
        index == SECTION_DRILLS || index == SECTION_SOURCES ? DECK_LIST : DECK_MAP;
    DeckNode *root = deck_root(reader->given), *node = deck_child(root, section->name);
    if (!node)
        node = deck_add(reader->given, root, section->name, kind, NULL);
    sections->given[index] = node;
    sections->resolved[index] =
        deck_add(reader->resolved, deck_root(reader->resolved), section->name, kind, NULL);
    if (!node || !sections->resolved[index])
        return FAIL(reader->error, STATUS_FAILED, "out of memory");
    if (is_blank(node)) {
        node->kind = kind;
        node->text = NULL;
    }
    if (node->kind == kind)
        return STATUS_OK;
    const Path expected = path_of("%s, as in `%s: %s`", kind == DECK_MAP ? "keys" : "a list",
                                  section->name, section->example);
    return refuse_value(reader, node, expected.text);
}

static Status open_sections(const Reader *reader, Sections *sections)
{
    const DeckNode *root = deck_root(reader->given);
    const char *names[SECTIONS + TOOL_SECTIONS];
    for (int i = 0; i < SECTIONS + TOOL_SECTIONS; i++)
        names[i] = i < SECTIONS ? schema[i].name : tool_sections[i - SECTIONS];
    TRY(check_names(reader, root, names, SECTIONS + TOOL_SECTIONS));
    for (int i = 0; i < TOOL_SECTIONS; i++) {
        const DeckNode *node = deck_child(root, tool_sections[i]);
        if (node && node->kind != DECK_MAP && !is_blank(node))
            return refuse_value(reader, node, "keys");
    }
    for (int index = 0; index < SECTIONS; index++)
        TRY(open_section(reader, (SectionIndex)index, sections));
    return STATUS_OK;
}

Status read_keys(Reader *reader, const Key *keys, DeckNode *map, DeckNode *resolved, void *base)
{
    static KeyReader *const read[] = {
        [FORM_CELLS] = read_cells,         [FORM_LOWER] = read_lower,
        [FORM_UPPER] = read_upper,         [FORM_SHARDS] = read_shards,
        [FORM_PROBES] = read_probes,       [FORM_FIELDS] = read_output_fields,
        [FORM_FORMULAS] = read_formulas,   [FORM_DIR] = read_output_dir,
        [FORM_RECEIVERS] = read_receivers, [FORM_STRETCH] = read_stretch,
        [FORM_AVERAGES] = read_averages,   [FORM_SPECTRA] = read_spectra};
    TRY(check_keys(reader, map, keys));
    for (const Key *key = keys; key->name; key++) {
        const DeckNode *node = NULL;
        TRY(find_entry(reader, key, map, &node));
        if (node)
            TRY(key->form == FORM_PLAIN ? read_plain(reader, key, node, resolved, base)
                                        : read[key->form](reader, key, node, resolved));
    }
    return STATUS_OK;
}

static Status read_section(Reader *reader, const Sections *sections, SectionIndex index)
{
    return read_keys(reader, schema[index].keys, sections->given[index], sections->resolved[index],
                     reader->config);
}

static Status read_problem(Reader *reader, const Sections *sections)
{
    DeckNode *const *given = sections->given, *const *resolved = sections->resolved;
    TRY(read_constants(reader, given[SECTION_CONSTANTS], resolved[SECTION_CONSTANTS]));
    TRY(read_model_name(reader, given[SECTION_MODEL], given[SECTION_GRID],
                        resolved[SECTION_MODEL]));
    TRY(read_section(reader, sections, SECTION_GRID));
    Config *config = reader->config;
    config->equations.constants = config->constants;
    config->equations.dims = config->setup.grid.dims;
    config->equations.stretched = config->setup.grid.edges != NULL;
    TRY((config->is_fluid ? read_fluid
         : config->typed  ? read_equations
                         : read_parameters)(reader, given[SECTION_MODEL], resolved[SECTION_MODEL]));
    TRY(read_boundary(reader, given[SECTION_BOUNDARY], resolved[SECTION_BOUNDARY]));
    if (config->typed)
        TRY(config->is_fluid ? build_fluid(reader)
                             : build_equations(reader, resolved[SECTION_MODEL]));
    TRY(read_initial(reader, given[SECTION_INITIAL], resolved[SECTION_INITIAL]));
    TRY(deck_check(reader->resolved, reader->error));
    config->plan.model = config->model;
    return config->is_fluid && reader->known_model ? STATUS_OK : plan_model(reader);
}

/* Equations with no time derivative are solved once, or else at this many times up to time.end. */
enum { STEADY_STEPS = 100 };

static Status read_time(Reader *reader, const Sections *sections)
{
    Config *config = reader->config;
    DeckNode *given = sections->given[SECTION_TIME];
    const bool is_steady = equations_are_steady(&config->equations);
    config->time.steps = -1;
    config->time.end = -1;
    if (is_steady && !given_entry(given, "end"))
        entry_or(reader, given, "steps", "0");
    TRY(read_section(reader, sections, SECTION_TIME));
    if (is_steady && config->time.dt == 0)
        config->time.dt = fmin(config->time.end > 0 ? config->time.end / STEADY_STEPS : 1,
                               config->time.max_dt > 0 ? config->time.max_dt : INFINITY);
    if (config->time.check_every > 0)
        return STATUS_OK;
    /* The exact results can depend on this number, so the resolved deck states it. */
    config->time.check_every =
        config->typed && config->time.dt > 0 ? 100 : config->plan.check_every;
    DeckNode *entry = deck_child(sections->resolved[SECTION_TIME], "check_every");
    if (entry)
        entry->text =
            deck_keep(reader->resolved, path_of("%d", (int)config->time.check_every).text);
    return STATUS_OK;
}

static Status read_parallel(Reader *reader, const Sections *sections)
{
    Config *config = reader->config;
    TRY(read_section(reader, sections, SECTION_PARALLEL));
    if (config->parallel.stall_timeout == 0)
        config->parallel.stall_timeout = 30 * config->parallel.hang_timeout;
    if (config->parallel.device == DEVICE_CUDA && config->setup.grid.edges)
        return REFUSE(reader, given_entry(sections->given[SECTION_PARALLEL], "device"),
                      "a grid with grid.stretch runs only on the CPU");
    return STATUS_OK;
}

static Status read_drills(Reader *reader, const DeckNode *list, DeckNode *resolved)
{
    Config *config = reader->config;
    if (list->count == 0)
        deck_remove(resolved);
    for (DeckNode *node = list->first; node; node = node->next) {
        if (config->drills == MAX_DRILLS)
            return REFUSE(reader, node, "more than %d drills", MAX_DRILLS);
        if (node->kind != DECK_MAP)
            return refuse_value(reader, node, "keys, as in {fault: kill, step: 100, rank: 1}");
        Drill *drill = &config->drill[config->drills++];
        TRY(read_keys(reader, schema[SECTION_DRILLS].keys, node,
                      deck_add(reader->resolved, resolved, NULL, DECK_MAP, NULL), drill));
        if (drill->fault == DRILL_SLOW && drill->seconds == 0)
            return REFUSE(reader, node, "a slow drill needs seconds above 0");
        if (drill->sums && (config->output.averages.of.count == 0 || drill->target == TARGET_HALO))
            return REFUSE(reader, node, "sums needs output.averages, and another target than halo");
        if (drill->bit > 31 && !config->model->wide && !drill->sums)
            return REFUSE(reader, node, "bit is %d, but single precision has only bits 0 to 31",
                          drill->bit);
        if (drill->phase == PHASE_AUDIT && config->parallel.audit == 0)
            return REFUSE(reader, node, "a drill in phase audit needs parallel.audit above 0");
    }
    return STATUS_OK;
}

static Status write_text(const Reader *reader)
{
    AUTO_FREE char *text = NULL;
    TRY(deck_check(reader->resolved, reader->error));
    if (deck_emit(deck_root(reader->resolved), 2, &text, reader->error) != STATUS_OK)
        return error_context(reader->error, "%s", reader->config->path);
    reader->config->text = deck_keep(reader->resolved, text);
    return deck_check(reader->resolved, reader->error);
}

static Status read_deck(Reader *reader, int override_count, char *const *overrides)
{
    const DeckNode *root = deck_root(reader->given);
    if (root->kind != DECK_MAP)
        return refuse_value(reader, root, "a deck, with the sections model, grid and time");
    for (int i = 0; i < override_count; i++)
        TRY(deck_override(reader->given, overrides[i], reader->error));
    Sections sections;
    TRY(open_sections(reader, &sections));
    TRY(read_problem(reader, &sections));
    TRY(read_sources(reader, sections.given[SECTION_SOURCES], sections.resolved[SECTION_SOURCES]));
    TRY(read_time(reader, &sections));
    TRY(default_output_dir(reader, sections.given[SECTION_OUTPUT]));
    if (reader->config->is_fluid)
        TRY(add_fluid_output(reader, sections.given[SECTION_OUTPUT]));
    TRY(read_section(reader, &sections, SECTION_OUTPUT));
    TRY(read_section(reader, &sections, SECTION_CHECKPOINT));
    TRY(read_parallel(reader, &sections));
    TRY(read_drills(reader, sections.given[SECTION_DRILLS], sections.resolved[SECTION_DRILLS]));
    TRY(finish_constants(reader, sections.given[SECTION_CONSTANTS],
                         sections.given[SECTION_INITIAL]));
    return write_text(reader);
}

Status config_create(const char *path, Config **config, Error *error)
{
    Config *made = *config = allocate(1, sizeof *made, error);
    if (!made || !(made->resolved = deck_create(path, error)))
        return STATUS_FAILED;
    made->constants = allocate(1, sizeof *made->constants, error);
    if (!made->constants)
        return STATUS_FAILED;
    made->path = deck_keep(made->resolved, path);
    return deck_check(made->resolved, error);
}

static Status resolve(const char *path, Deck *given, const Model *known_model, int override_count,
                      char *const *overrides, Config **config, Error *error)
{
    AUTO_CONFIG Config *made = NULL;
    TRY(config_create(path, &made, error));
    Reader reader = {made, given, made->resolved, .error = error, .known_model = known_model};
    TRY(read_deck(&reader, override_count, overrides));
    *config = made;
    made = NULL;
    return STATUS_OK;
}

Status config_load(const char *path, int override_count, char *const *overrides, Config **config,
                   Error *error)
{
    AUTO_DECK Deck *given = NULL;
    *config = NULL;
    TRY(deck_read(path, &given, error));
    return resolve(path, given, NULL, override_count, overrides, config, error);
}

Status config_parse(const char *path, const char *text, int override_count, char *const *overrides,
                    Config **config, Error *error)
{
    AUTO_DECK Deck *given = NULL;
    *config = NULL;
    TRY(deck_parse(path, text, strlen(text), &given, error));
    return resolve(path, given, NULL, override_count, overrides, config, error);
}

Status config_resolve_stored(Deck *stored, const Model *model, Config **config, Error *error)
{
    return resolve(STORED_DECK, stored, model, 0, NULL, config, error);
}

void config_make_serial(Config *config)
{
    config->parallel.standby = config->drills = 0;
    config->parallel.audit = 0;
    memset(config->parallel.shards, 0, sizeof config->parallel.shards);
}

void config_free(Config *config)
{
    if (!config)
        return;
    formulas_free(&config->output.history);
    formulas_free(&config->output.derived);
    formulas_free(&config->output.averages.of);
    formulas_free(&config->output.spectra.of);
    deck_free(config->resolved);
    if (config->user)
        user_model_close(config->user);
    free(config->user);
    free(config->watched);
    free((double *)config->setup.grid.edges);
    for (int s = 0; s < config->output.receivers.count; s++)
        free(config->output.receivers.set[s].at);
    constants_free(config);
    free(config);
}

void config_free_variable(Config *const *config)
{
    config_free(*config);
}
