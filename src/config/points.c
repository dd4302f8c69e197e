/* Reads the deck's point sources and receivers. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "kernels/stencil/injection.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RECEIVERS = 100000, MOST_TRACES = 1000000, LONGEST_NAME = 40 };

static Status read_field(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                         const char *key, int *field)
{
    const Model *model = reader->config->model;
    if (!node->text)
        return refuse_value(reader, node, "the name of a field");
    if ((*field = model_field(model, node->text)) >= 0) {
        deck_add(reader->resolved, resolved, key, DECK_SCALAR, node->text);
        return STATUS_OK;
    }
    const char *names[MAX_FIELDS];
    for (int f = 0; f < model->field_count; f++)
        names[f] = model->fields[f].name;
    return refuse_name(reader, node, "field", node->text, names, model->field_count);
}

/* ---- Sources ---- */

static Status read_signal(const Reader *reader, const Key *key, const DeckNode *node,
                          DeckNode *resolved, SourceSignal *signal)
{
    if (!node->text || !*node->text)
        return refuse_value(reader, node, key->takes);
    Expr *expr = NULL;
    Error cause;
    if (expr_compile(node->text, reader->config->constants, &expr, &cause) != STATUS_OK)
        return REFUSE(reader, node, "%s", cause.message);
    const bool varies = expr_uses_space(expr);
    expr_free(expr);
    if (varies)
        return REFUSE(reader, node, "a signal may depend on t, but not on the position");
    char where[DECK_WHERE];
    signal->where = deck_keep(reader->resolved, deck_where(reader->given, node, where));
    return read_text(reader, key, node, resolved, &signal->expression);
}

static Status read_source(const Reader *reader, DeckNode *map, DeckNode *resolved, Site *site,
                          SourceSignal *signal)
{
    enum { FIELD, AT, SIGNAL, KEYS };
    const Config *config = reader->config;
    const Key *keys = schema[SECTION_SOURCES].keys;
    const DeckNode *node[KEYS];
    if (map->kind != DECK_MAP)
        return refuse_value(reader, map, "keys, as in {field: u, at: [0.5, 0.5], signal: sin(t)}");
    TRY(check_keys(reader, map, keys));
    for (int key = 0; key < KEYS; key++)
        TRY(find_entry(reader, &keys[key], map, &node[key]));
    TRY(read_field(reader, node[FIELD], resolved, "field", &site->field));
    if (config->equations.rate_field[site->field] > 0) /* which has the right side of dtt */
        site->field = config->equations.rate_field[site->field];
    if (config->equations.is_elliptic[site->field])
        return REFUSE(reader, node[FIELD],
                      "%s has no time derivative, so it cannot have a point source; put a narrow "
                      "bump in its equation, such as exp(-(x^2 + y^2)/w^2)/(pi*w^2)",
                      node[FIELD]->text);
    const char *obstacle = config->is_fluid && site->field < config->setup.grid.dims
                               ? "must stay free of divergence"
                           : reader->known_model ? NULL
                                                 : injection_obstacle(&config->plan, site->field);
    if (obstacle)
        return REFUSE(reader, node[FIELD], "%s %s, so it cannot have a source", node[FIELD]->text,
                      obstacle);
    TRY(read_position(reader, "at", node[AT], resolved, site->at));
    TRY(read_signal(reader, &keys[SIGNAL], node[SIGNAL], resolved, signal));
    const Places anywhere = {config->setup.grid, {{0}, {1, 1, 1}}};
    return watch_input(reader, (Watched){signal->expression, signal->where, anywhere, -1,
                                         !reader->known_model &&
                                             injection_is_centred(&config->plan, site->field)});
}

Status read_sources(Reader *reader, const DeckNode *list, DeckNode *resolved)
{
    Config *config = reader->config;
    if (list->count == 0)
        deck_remove(resolved);
    if (list->count > MAX_SOURCES)
        return REFUSE(reader, list, "more than %d sources", MAX_SOURCES);
    for (DeckNode *node = list->first; node; node = node->next) {
        const int source = config->sources.count++;
        TRY(read_source(reader, node, deck_add(reader->resolved, resolved, NULL, DECK_MAP, NULL),
                        &config->sources.site[source], &config->sources.signal[source]));
    }
    return STATUS_OK;
}

/* ---- Receivers ---- */

static Status add_traced_field(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                               ReceiverSet *set)
{
    int field = 0;
    TRY(read_field(reader, node, resolved, NULL, &field));
    if (field_is_integer(&reader->config->model->fields[field]))
        return REFUSE(reader, node, "%s holds whole numbers, which cannot be interpolated",
                      node->text);
    static const char *const taken[] = {"time", "position", "receiver", "axis", "x", "y", "z"};
    const int same = text_position(node->text, taken, sizeof taken / sizeof *taken);
    if (same >= 0 && strcmp(node->text, taken[same]) == 0)
        return REFUSE(reader, node, "receivers.h5 has another use for the name '%s'", node->text);
    for (int f = 0; f < set->fields; f++)
        if (set->field[f] == field)
            return REFUSE(reader, node, "%s is listed twice", node->text);
    set->field[set->fields++] = field;
    return STATUS_OK;
}

static Status read_traced_fields(const Reader *reader, DeckNode *map, DeckNode *resolved,
                                 ReceiverSet *set)
{
    const Model *model = reader->config->model;
    const DeckNode *node = given_entry(map, "fields");
    DeckNode *list = deck_add(reader->resolved, resolved, "fields", DECK_LIST, NULL);
    if (!node || (node->text && !strcmp(node->text, "all"))) {
        for (const ModelField *field = model->fields; field->name; field++) {
            const DeckNode named = {DECK_SCALAR, "fields", field->name, map->line, .parent = map};
            if (!field_is_integer(field))
                TRY(add_traced_field(reader, &named, list, set));
        }
        return STATUS_OK;
    }
    if (node->text)
        return add_traced_field(reader, node, list, set);
    if (node->kind != DECK_LIST || node->count == 0)
        return refuse_value(reader, node, "a list of fields, or all");
    for (node = node->first; node; node = node->next)
        TRY(add_traced_field(reader, node, list, set));
    return STATUS_OK;
}

static Status make_room(const Reader *reader, int count, ReceiverSet *set)
{
    set->count = count;
    set->at = allocate((size_t)count, sizeof *set->at, reader->error);
    return set->at ? STATUS_OK : STATUS_FAILED;
}

static Status read_points(const Reader *reader, const DeckNode *node, DeckNode *resolved,
                          ReceiverSet *set)
{
    if (node->kind != DECK_LIST || node->count == 0)
        return refuse_value(reader, node, "a list of positions");
    TRY(make_room(reader, node->count, set));
    DeckNode *list = deck_add(reader->resolved, resolved, "points", DECK_LIST, NULL);
    double(*at)[3] = set->at;
    for (node = node->first; node; node = node->next)
        TRY(read_position(reader, NULL, node, list, *at++));
    return STATUS_OK;
}

static Status read_line(const Reader *reader, const DeckNode *map, DeckNode *resolved,
                        ReceiverSet *set)
{
    static const Key count_key = {"count", KEY_INT, .min = 1, .max = MOST_RECEIVERS};
    double from[3] = {0}, to[3] = {0}, count = 0;
    TRY(read_position(reader, "from", given_entry(map, "from"), resolved, from));
    TRY(read_position(reader, "to", given_entry(map, "to"), resolved, to));
    TRY(read_value(reader, &count_key, given_entry(map, "count"), resolved, &count));
    TRY(make_room(reader, (int)count, set));
    for (int i = 0; i < set->count; i++)
        for (int axis = 0; axis < 3; axis++)
            set->at[i][axis] = i > 0 && i == set->count - 1
                                   ? to[axis]
                                   : from[axis] + (to[axis] - from[axis]) * i / fmax(1, count - 1);
    return STATUS_OK;
}

/* It becomes the name of a group in an HDF5 file. */
static bool is_plain_name(const char *name)
{
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return length > 0 && length <= LONGEST_NAME && !name[length];
}

static Status read_set(const Reader *reader, DeckNode *map, DeckNode *resolved, ReceiverSet *set)
{
    static const char *const names[] = {"from", "to", "count", "points", "fields", "every"};
    static const Key every_key = {"every", KEY_LONG, .min = 1, .max = HUGE_VAL};
    if (!is_plain_name(map->key))
        return REFUSE(reader, map, "a name has 1 to %d letters, digits, '_' and '-'", LONGEST_NAME);
    if (map->kind != DECK_MAP)
        return refuse_value(reader, map, "keys: from, to and count, or points");
    TRY(check_names(reader, map, names, sizeof names / sizeof *names));
    set->name = deck_keep(reader->resolved, map->key);
    resolved = deck_add(reader->resolved, resolved, map->key, DECK_MAP, NULL);
    const DeckNode *points = given_entry(map, "points");
    const int of_line =
        !!given_entry(map, "from") + !!given_entry(map, "to") + !!given_entry(map, "count");
    if (of_line != (points ? 0 : 3))
        return REFUSE(reader, map, "give either from, to and count, or points");
    TRY(points ? read_points(reader, points, resolved, set)
               : read_line(reader, map, resolved, set));
    TRY(read_traced_fields(reader, map, resolved, set));
    const DeckNode *node = entry_or(reader, map, "every", "1");
    TRY(deck_check(reader->given, reader->error));
    double every = 1;
    TRY(read_value(reader, &every_key, node, resolved, &every));
    set->every = (int64_t)every;
    set->bytes = (int64_t)(sizeof(double) + plan_real_bytes(&reader->config->plan) *
                                                (size_t)set->count * (size_t)set->fields);
    return STATUS_OK;
}

static Slots fields_with_own_walls(const Config *config)
{
    Slots fields = NO_SLOTS;
    for (int field = 0; field < config->model->field_count; field++)
        for (int face = 0; face < FACE_SOLID; face++)
            fields |= slots_if(config->equations.wall[field][face].in_kernel, field);
    return fields;
}

Status read_receivers(Reader *reader, const Key *key, const DeckNode *node, DeckNode *resolved)
{
    if (node->kind != DECK_MAP)
        return refuse_value(reader, node, key->takes);
    Receivers *all = &reader->config->output.receivers;
    DeckNode *sets = deck_add(reader->resolved, resolved, key->name, DECK_MAP, NULL);
    all->own_walls = fields_with_own_walls(reader->config);
    int receivers = 0, traces = 0;
    for (DeckNode *entry = node->first; entry; entry = entry->next) {
        if (entry->kind == DECK_NULL)
            continue;
        if (all->count == MAX_RECEIVER_SETS)
            return REFUSE(reader, entry, "more than %d sets of receivers", MAX_RECEIVER_SETS);
        ReceiverSet *set = &all->set[all->count++];
        TRY(read_set(reader, entry, sets, set));
        receivers += set->count;
        traces += set->count * set->fields;
        if (receivers > MOST_RECEIVERS || traces > MOST_TRACES)
            return REFUSE(reader, entry,
                          "there are %d receivers with %d traces in all; the limits are %d and %d",
                          receivers, traces, MOST_RECEIVERS, MOST_TRACES);
    }
    return STATUS_OK;
}
