/* Reads a deck's `calibrate` section, and builds the deck for given values of the unknowns. */
#include "src/tools/calibrate/problem.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "src/config/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define EXAMPLE "{model.viscosity: {start: 0.01, min: 0.001, max: 0.05}}"

enum { LONGEST_KEY = 200 };

/* The first two are read by hand, since they need more than a Reader. */
enum { OBSERVATIONS, PARAMETERS, PLAIN_KEYS };

/* clang-format off */
static const Key keys[] = {
    {"observations", KEY_TEXT, 0, NULL,
     "a table with the columns t, x (y, z) and one or more of the model's fields",
     .required = true, .takes = "the path of a CSV file"},
    {"parameters", KEY_TEXT, 0, NULL, "up to 16 deck keys to fit", .required = true,
     .takes = "dotted keys, each with any of start, min, max and as"},
    {"iterations", KEY_INT, offsetof(Problem, iterations), "100", "the most steps of both methods",
     0, MAX_ITERATIONS},
    {"adamw_steps", KEY_INT, offsetof(Problem, adamw_steps), "20",
     "the most steps of AdamW, before least squares takes over", 0, MAX_ITERATIONS},
    {"learning_rate", KEY_NUMBER, offsetof(Problem, learning_rate), "0.1",
     "AdamW's step, as a share of a parameter's size", 0, 10, .above = true},
    {"token", KEY_NUMBER, offsetof(Problem, token), "-99",
     "the value that marks a missing observation", .word = "none", .word_value = INFINITY},
    {NULL}};
/* clang-format on */

const Section calibrate_section = {"calibrate", "What `curlew calibrate` fits, and to what.",
                                   "{observations: obs.csv, parameters: " EXAMPLE "}", keys};

enum { START, MIN, MAX, AS, SETTINGS };
static const char *const settings[SETTINGS] = {"start", "min", "max", "as"};

/* What the deck says of an unknown. A setting is NULL if it is not given. */
typedef struct Entry {
    char key[LONGEST_KEY];
    const DeckNode *node, *setting[SETTINGS];
} Entry;

typedef struct Entries {
    int count;
    Entry at[MAX_UNKNOWNS];
} Entries;

/* ---- Decks for given values ---- */

static char *override_for(const Unknown *unknown, double value, Error *error)
{
    char number[NUMBER_TEXT], *word = NULL;
    size_t bytes = 0;
    text_number(value, number);
    if (!unknown->as)
        return text_format(error, "%s=%s", unknown->key, number);
    FILE *stream = open_memstream(&word, &bytes);
    if (stream) {
        fprintf(stream, "%s=", unknown->key);
        for (const char *at = unknown->as; *at; at++)
            if (*at == '$')
                fprintf(stream, "(%s)", number);
            else
                fputc(*at, stream);
        if (fclose(stream) == 0)
            return word;
    }
    free(word);
    error_set(error, STATUS_FAILED, "out of memory");
    return NULL;
}

Status problem_config(const Problem *problem, const double *value, Config **config, Error *error)
{
    const int count = problem->overrides + problem->unknowns;
    AUTO_FREE char **word = allocate((size_t)count, sizeof *word, error);
    if (!word)
        return STATUS_FAILED;
    Status status = STATUS_OK;
    for (int i = 0, u = -problem->overrides; i < count; i++, u++) {
        word[i] =
            u < 0 ? problem->override[i] : override_for(&problem->unknown[u], value[u], error);
        status = word[i] ? status : STATUS_FAILED;
    }
    if (status == STATUS_OK)
        status = config_parse(problem->config->path, problem->text, count, word, config, error);
    for (int i = problem->overrides; i < count; i++)
        free(word[i]);
    TRY(status);
    config_make_serial(*config);
    const char *code = (*config)->code;
    if (!code || strcmp(code, problem->config->code) == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED, "%s: model.file has been edited during the calibration",
                problem->config->path);
}

/* ---- The unknowns ---- */

static bool is_empty(const DeckNode *node)
{
    return node->kind == DECK_MAP ? node->count == 0 : node->text && !*node->text;
}

/* An override splits a dotted key into nested maps, so a key may be spread over any depth. */
static bool ends_a_key(const DeckNode *node)
{
    for (const DeckNode *child = node->first; child; child = child->next)
        if (child->kind == DECK_SCALAR && !is_empty(child))
            return true;
    for (int i = 0; i < SETTINGS; i++)
        if (deck_child(node, settings[i]))
            return true;
    return node->count == 0 || node->kind != DECK_MAP;
}

/* A key that comes again, as from an override, changes the first. A null drops it. */
static Status add_entry(const Reader *reader, const DeckNode *node, const char *key,
                        Entries *entries)
{
    Entry *entry = entries->at, *end = entries->at + entries->count;
    while (entry < end && !deck_paths_match(deck_root(reader->given), entry->key, key, LONGEST_KEY))
        entry++;
    if (node->kind == DECK_NULL) {
        if (entry < end)
            memmove(entry, entry + 1, (size_t)(end - entry - 1) * sizeof *entry);
        entries->count -= entry < end;
        return STATUS_OK;
    }
    if (node->kind != DECK_MAP && !is_empty(node))
        return refuse_value(reader, node, "keys, as in {start: 0.01, min: 0.001, max: 0.05}");
    for (const DeckNode *child = node->first; child; child = child->next)
        if (text_position(child->key, settings, SETTINGS) < 0)
            return refuse_name(reader, child, "key", child->key, settings, SETTINGS);
    if (entry == entries->at + MAX_UNKNOWNS)
        return REFUSE(reader, node, "more than %d parameters", MAX_UNKNOWNS);
    if (entry == end) {
        entries->count++;
        *entry = (Entry){.node = node};
        snprintf(entry->key, sizeof entry->key, "%s", key);
    }
    for (int i = 0; i < SETTINGS; i++)
        if (deck_child(node, settings[i]))
            entry->setting[i] = given_entry(node, settings[i]);
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): trees are at most DECK_MAX_DEPTH deep */
static Status collect(const Reader *reader, const DeckNode *map, const char *prefix,
                      Entries *entries)
{
    for (const DeckNode *node = map->first; node; node = node->next) {
        char key[LONGEST_KEY];
        const int length =
            snprintf(key, sizeof key, "%s%s%s", prefix, *prefix ? "." : "", node->key);
        if (length >= LONGEST_KEY || strchr(key, '='))
            return REFUSE(reader, node, "expected a deck key, such as model.viscosity");
        TRY(ends_a_key(node) ? add_entry(reader, node, key, entries)
                             : collect(reader, node, key, entries));
    }
    return STATUS_OK;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static const CurlewParameter *parameter_named(const Model *model, const char *name)
{
    const CurlewParameter *parameter = model->parameters;
    while (parameter->name && strcasecmp(parameter->name, name) != 0)
        parameter++;
    return parameter->name ? parameter : NULL;
}

/* Also sets the default bounds to the range that the model declares. */
static Status check_key(const Reader *reader, const Entry *entry, Unknown *unknown)
{
    const Model *model = reader->config->model;
    const char *key = entry->key;
    if (starts_with(key, "constants.") || starts_with(key, "boundary.") ||
        starts_with(key, "initial.") || starts_with(key, "grid.lower") ||
        starts_with(key, "grid.upper"))
        return STATUS_OK;
    if (scope_find(reader->config->constants, key))
        return REFUSE(reader, entry->node, "unknown key; did you mean 'constants.%s'?", key);
    if (!starts_with(key, "model.") && parameter_named(model, key))
        return REFUSE(reader, entry->node, "unknown key; did you mean 'model.%s'?", key);
    if (!starts_with(key, "model."))
        return REFUSE(reader, entry->node,
                      "only a number under constants, model, boundary, initial, grid.lower or "
                      "grid.upper can be fitted");
    const CurlewParameter *parameter = parameter_named(model, key + strlen("model."));
    if (parameter && parameter->type != CURLEW_NUMBER && parameter->type != CURLEW_SIGNAL &&
        !curlew_type_is_field(parameter->type))
        return REFUSE(reader, entry->node, "this key is not a number, so it cannot be fitted");
    if (parameter && !entry->setting[AS] && parameter->min < parameter->max) {
        unknown->min = parameter->min;
        unknown->max = parameter->max;
        return STATUS_OK;
    }
    const char *names[MAX_PARAMETERS];
    int count = 0;
    for (; count < MAX_PARAMETERS && model->parameters[count].name; count++)
        names[count] = model->parameters[count].name;
    return parameter ? STATUS_OK
                     : refuse_name(reader, entry->node, "parameter", key + strlen("model."), names,
                                   count);
}

/* Whether the deck has a number for this key. */
static bool look_up(const Deck *deck, const Scope *constants, const char *key, double *value)
{
    char path[LONGEST_KEY], *rest = path;
    snprintf(path, sizeof path, "%s", key);
    const DeckNode *node = deck_root(deck);
    for (const char *name; node && (name = strsep(&rest, "."));) {
        long position = node->kind == DECK_LIST ? strtol(name, NULL, 10) : 0;
        node = node->kind == DECK_LIST ? node->first : deck_child(node, name);
        for (; node && position > 0; position--)
            node = node->next;
    }
    Error ignored;
    return node && node->text && expr_constant(node->text, constants, value, &ignored) == STATUS_OK;
}

static Status read_unknown(const Reader *reader, const Entry *entry, Unknown *unknown)
{
    *unknown = (Unknown){deck_keep(reader->resolved, entry->key), NULL, 0, -INFINITY, INFINITY};
    TRY(check_key(reader, entry, unknown));
    const DeckNode *as = entry->setting[AS];
    if (as && (!as->text || !strchr(as->text, '$')))
        return refuse_value(reader, as, "an expression with $ for the value, as in $ * sin(pi*x)");
    unknown->as = as ? as->text : NULL;
    double *const number[] = {&unknown->start, &unknown->min, &unknown->max};
    for (int i = START; i <= MAX; i++)
        if (entry->setting[i])
            TRY(read_value(reader, &(Key){settings[i], KEY_NUMBER}, entry->setting[i], NULL,
                           number[i]));
    const Scope *constants = reader->config->constants;
    if (!entry->setting[START] &&
        (as || !(look_up(reader->given, constants, entry->key, &unknown->start) ||
                 look_up(reader->config->resolved, constants, entry->key, &unknown->start))))
        return REFUSE(reader, entry->node, "start is required, since the deck has no number here");
    if (!(unknown->max - unknown->min > 1e-6 * fabs(unknown->start)))
        return REFUSE(reader, entry->node, "min (%g) must be below max (%g)", unknown->min,
                      unknown->max);
    if (unknown->start < unknown->min || unknown->start > unknown->max)
        return REFUSE(reader, entry->node, "the start (%g) must lie between min (%g) and max (%g)",
                      unknown->start, unknown->min, unknown->max);
    return deck_check(reader->resolved, reader->error);
}

/* Has the deck's own reader judge the newest unknown, at its start and at each bound given. */
static Status try_unknown(const Reader *reader, const Entry *entry, Problem *problem)
{
    const int last = problem->unknowns - 1;
    const Unknown *unknown = &problem->unknown[last];
    const double tried[] = {unknown->start, unknown->min, unknown->max};
    double value[MAX_UNKNOWNS];
    for (int u = 0; u < last; u++)
        value[u] = problem->unknown[u].start;
    config_free(problem->start);
    problem->start = NULL;
    for (int i = START; i <= MAX; i++) {
        if (i != START && !entry->setting[i])
            continue;
        value[last] = tried[i];
        AUTO_CONFIG Config *at_bound = NULL;
        Error cause;
        const Status status =
            problem_config(problem, value, i == START ? &problem->start : &at_bound, &cause);
        const char *place = "command line: ";
        if (status != STATUS_OK)
            return REFUSE(reader, entry->node, "the deck does not take its %s, %g: %.700s",
                          settings[i], tried[i],
                          cause.message + (starts_with(cause.message, place) ? strlen(place) : 0));
    }
    return STATUS_OK;
}

static Status read_unknowns(const Reader *reader, const DeckNode *map, Problem *problem)
{
    Entries entries = {0};
    if (map->kind == DECK_MAP)
        TRY(collect(reader, map, "", &entries));
    if (entries.count == 0)
        return REFUSE(reader, map, "expected one deck key or more, as in " EXAMPLE);
    for (int i = 0; i < entries.count; i++) {
        TRY(read_unknown(reader, &entries.at[i], &problem->unknown[problem->unknowns++]));
        TRY(try_unknown(reader, &entries.at[i], problem));
    }
    return STATUS_OK;
}

/* ---- The section ---- */

static Status read_section(Reader *reader, DeckNode *section, Problem *problem)
{
    TRY(check_keys(reader, section, keys));
    DeckNode *given[PLAIN_KEYS];
    for (int i = 0; i < PLAIN_KEYS; i++)
        if (!(given[i] = given_entry(section, keys[i].name)))
            return REFUSE(reader, section, "%s is required: %s", keys[i].name, keys[i].takes);
    TRY(read_input_path(reader, given[OBSERVATIONS], &problem->file));
    TRY(read_unknowns(reader, given[PARAMETERS], problem));
    char where[DECK_WHERE];
    deck_where(reader->given, given[OBSERVATIONS], where);
    for (int i = 0; i < PLAIN_KEYS; i++)
        deck_remove(given[i]);
    TRY(read_keys(reader, keys + PLAIN_KEYS, section, NULL, problem));
    Observations *observations = &problem->observations;
    if (observations_read(problem->file, problem->start, problem->token, observations,
                          reader->error) != STATUS_OK)
        return error_context(reader->error, "%s", where);
    if (observations->count >= problem->unknowns)
        return STATUS_OK;
    return FAIL(reader->error, STATUS_BAD_INPUT,
                "%s: %s has %" PRId64 " usable values, fewer than there are parameters", where,
                problem->file, observations->count);
}

Status problem_open(Problem *problem, const Config *config, int overrides, char *const *override,
                    Error *error)
{
    *problem = (Problem){.config = config, .overrides = overrides, .override = override};
    struct stat about;
    if (stat(config->path, &about) == 0 && !S_ISREG(about.st_mode))
        return STATUS_OK; /* a pipe cannot be read again */
    TRY(deck_read(config->path, &problem->given, error));
    TRY(deck_emit(deck_root(problem->given), 2, &problem->text, error));
    for (int i = 0; i < overrides; i++)
        TRY(deck_override(problem->given, override[i], error));
    DeckNode *section = deck_child(deck_root(problem->given), calibrate_section.name);
    if (!section || section->kind != DECK_MAP)
        return STATUS_OK;
    if (!(problem->kept = deck_create(config->path, error)))
        return STATUS_FAILED;
    Reader reader = {(Config *)config, problem->given, problem->kept, .error = error};
    return read_section(&reader, section, problem);
}

void problem_close(Problem *problem)
{
    free(problem->observations.at);
    free(problem->text);
    config_free(problem->start);
    deck_free(problem->given);
    deck_free(problem->kept);
}

const char *problem_text(const Problem *problem, char text[PROBLEM_TEXT])
{
    const Observations *all = &problem->observations;
    char skipped[100] = "", sentinel[100] = "", number[NUMBER_TEXT];
    if (all->skipped > 0)
        snprintf(skipped, sizeof skipped, "; values skipped as NaN, infinite or %s: %" PRId64,
                 text_number(problem->token, number), all->skipped);
    if (all->sentinel != 0)
        snprintf(sentinel, sizeof sentinel, "; %s may mark missing data (see calibrate.token)",
                 text_number(all->sentinel, number));
    snprintf(text, PROBLEM_TEXT, "%d parameter%s to %" PRId64 " observation%s%s%s%s%s",
             problem->unknowns, problem->unknowns == 1 ? "" : "s", all->count,
             all->count == 1 ? "" : "s", skipped, sentinel,
             *all->unused.text ? "; columns not used: " : "", all->unused.text);
    return text;
}
