/* Reads the boundary section of a deck.
 *
 *     face      = condition | {FIELD: condition, ...} | {absorbing: WIDTH}
 *     condition = KIND | {KIND: VALUE} | {robin: {h: H, value: VALUE}}
 *
 * The model's default is overlaid by `all`, and that by the named faces, field by field. */
#include "src/config/reader.h"

#include "io/base/text.h"
#include "io/expr/expr.h"

#include <stdio.h>
#include <string.h>

/* The first five are in the order of CurlewBoundaryKind. */
static const char *const kinds[] = {"neumann", "dirichlet", "periodic", "free_slip",
                                    "no_slip", "robin",     "absorbing"};
enum { ROBIN = CURLEW_NO_SLIP + 1, ABSORBING, KINDS };

/* A value as the deck gives it. `node` is NULL if it does not. */
typedef struct Value {
    const DeckNode *node;
    const char *spelling; /* in the resolved deck */
    double number;        /* 0 unless it is a constant */
    bool varies, uses_fields;
} Value;

typedef struct Condition {
    int kind;
    Value value, h;
} Condition;

typedef struct Face {
    Condition field[MAX_FIELDS];
    Value absorbing;
} Face;

/* Lists the conditions that the model takes, and returns their number. */
static int kinds_taken(const Config *config, const char *names[KINDS])
{
    static const int usual[] = {CURLEW_NEUMANN, CURLEW_DIRICHLET, ROBIN, CURLEW_PERIODIC,
                                ABSORBING};
    const int count = config->model->walls ? 3 : 4 + config->typed;
    for (int i = 0; i < count; i++)
        names[i] = kinds[config->model->walls ? CURLEW_PERIODIC + i : usual[i]];
    return count;
}

static bool has_ghosts(const Model *model, int field)
{
    return !curlew_word_is_integer(model->fields[field].word);
}

/* ---- Values ---- */

static bool uses_fields(const Equations *equations, const char *text)
{
    bool found = false;
    for (int field = 0; field < equations->fields; field++)
        found |= expr_mentions(text, equations->field[field]);
    for (int let = 0; let < equations->lets; let++)
        found |= expr_mentions(text, equations->let[let].name);
    return found;
}

static bool uses_constants(const Scope *scope, const char *text)
{
    bool found = false;
    for (int i = 0; i < scope->count; i++)
        found |= expr_mentions(text, scope->constant[i].name);
    return found;
}

/* `key` gives the range of a constant. A name is kept, so that an override can still change it. */
static Status read_wall_value(const Reader *reader, const Key *key, const DeckNode *node,
                              bool may_vary, Value *value)
{
    const Config *config = reader->config;
    *value = (Value){node, node->text};
    if (may_vary && (!node->text || !*node->text))
        return refuse_value(reader, node, "a number or an expression");
    value->uses_fields = may_vary && config->typed && uses_fields(&config->equations, node->text);
    if (may_vary && !value->uses_fields)
        TRY(check_expression(reader, node, &value->varies));
    if (value->varies || value->uses_fields)
        return STATUS_OK;
    char text[NUMBER_TEXT];
    TRY(read_value(reader, key, node, NULL, &value->number));
    if (!uses_constants(config->constants, node->text))
        value->spelling = deck_keep(reader->resolved, text_number(value->number, text));
    return deck_check(reader->resolved, reader->error);
}

/* ---- Conditions ---- */

static Status read_kind(const Reader *reader, const DeckNode *node, const char *word, int *kind)
{
    const char *taken[KINDS], *model = reader->config->model->name;
    const int count = kinds_taken(reader->config, taken);
    *kind = text_position(word, kinds, KINDS);
    if (*kind < 0)
        return refuse_name(reader, node, "condition", word, taken, count);
    if (text_position(word, taken, count) >= 0)
        return STATUS_OK;
    if (*kind == ABSORBING)
        return REFUSE(reader, node, "an absorbing layer needs model.name: equations, not %s",
                      model);
    char list[100] = "";
    for (int i = 0; i < count; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s",
                 i == 0          ? ""
                 : i < count - 1 ? ", "
                                 : " or ",
                 taken[i]);
    return REFUSE(reader, node, "%s takes %s, but not %s", model, list, kinds[*kind]);
}

/* A condition's only entry. An override, as boundary.all.dirichlet=1, replaces the deck's. */
static const DeckNode *sole_entry(const DeckNode *map)
{
    const DeckNode *overridden = NULL;
    for (const DeckNode *entry = map->first; entry; entry = entry->next) {
        if (entry->line != DECK_OVERRIDDEN)
            continue;
        if (overridden)
            return NULL;
        overridden = entry;
    }
    return map->count == 1 ? map->first : overridden;
}

static Status read_robin(const Reader *reader, const DeckNode *map, Condition *condition)
{
    static const Key keys[] = {{"h", KEY_NUMBER, .max = HUGE_VAL}, {"value", KEY_NUMBER}, {NULL}};
    if (map->kind == DECK_MAP)
        TRY(check_keys(reader, map, keys));
    const DeckNode *h = given_entry(map, "h"), *value = given_entry(map, "value");
    if (!h || !value)
        return REFUSE(reader, map, "robin needs h and value, as {robin: {h: 5, value: 20}}");
    TRY(read_wall_value(reader, &keys[0], h, true, &condition->h));
    return read_wall_value(reader, &keys[1], value, true, &condition->value);
}

static Status read_condition(const Reader *reader, const DeckNode *node, Condition *condition)
{
    const bool walls = reader->config->model->walls, bare = node->text && *node->text;
    const DeckNode *entry = node->kind == DECK_MAP ? sole_entry(node) : NULL;
    *condition = (Condition){0};
    if (!entry && node->kind == DECK_MAP && deck_child(node, "dirichlet") &&
        deck_child(node, "neumann"))
        return REFUSE(reader, node, "a face cannot fix both the value and the gradient");
    if (!bare && !entry)
        return refuse_value(reader, node,
                            walls ? "one condition, such as free_slip or {no_slip: 1}"
                                  : "one condition, such as neumann or {dirichlet: 0}");
    TRY(read_kind(reader, bare ? node : entry, bare ? node->text : entry->key, &condition->kind));
    const int kind = condition->kind;
    if (kind == ROBIN)
        return read_robin(reader, bare ? node : entry, condition);
    if (bare && kind == CURLEW_DIRICHLET)
        return REFUSE(reader, node, "dirichlet needs a value, as {dirichlet: 0}");
    if (bare && kind == ABSORBING)
        return REFUSE(reader, node, "absorbing needs the layer's width, as {absorbing: 0.1}");
    if (bare)
        return STATUS_OK;
    if (kind == CURLEW_PERIODIC || kind == CURLEW_FREE_SLIP)
        return REFUSE(reader, entry, "%s takes no value; write the word alone", kinds[kind]);
    const Key any = {entry->key, KEY_NUMBER},
              width = {entry->key, KEY_NUMBER, .max = HUGE_VAL, .above = true};
    return read_wall_value(reader, kind == ABSORBING ? &width : &any, entry,
                           !walls && kind != ABSORBING, &condition->value);
}

/* ---- Faces ---- */

/* The field that a key names, or -1. One that is spelt the same wins over another letter case. */
static int field_named(const Model *model, const char *key)
{
    int field = model_field(model, key);
    for (int other = 0; field < 0 && other < model->field_count; other++)
        field = text_position(key, &model->fields[other].name, 1) == 0 ? other : -1;
    return field >= 0 && has_ghosts(model, field) && !model->walls ? field : -1;
}

/* How many keys of `node` are fields: all or none. */
static Status count_fields(const Reader *reader, const DeckNode *node, int *named)
{
    const Model *model = reader->config->model;
    const char *names[KINDS + MAX_FIELDS];
    int count = kinds_taken(reader->config, names);
    for (int field = 0; field < model->field_count; field++)
        if (has_ghosts(model, field) && !model->walls)
            names[count++] = model->fields[field].name;
    *named = 0;
    const DeckNode *first = node->kind == DECK_MAP ? node->first : NULL;
    for (const DeckNode *entry = first; entry; entry = entry->next) {
        const int field = field_named(model, entry->key);
        if (field >= 0 && deck_key_matches(entry, model->fields[field].name))
            ++*named;
        else if (text_position(entry->key, kinds, KINDS) < 0)
            return refuse_name(reader, entry, "key", entry->key, names, count);
    }
    if (*named > 0 && *named < node->count)
        return REFUSE(reader, node, "give one condition for all fields, or name each field");
    return STATUS_OK;
}

static Status read_face(const Reader *reader, const DeckNode *node, Face *face)
{
    const Model *model = reader->config->model;
    int named;
    TRY(count_fields(reader, node, &named));
    Condition common = {0};
    if (!named)
        TRY(read_condition(reader, node, &common));
    face->absorbing = common.kind == ABSORBING ? common.value : (Value){0};
    for (int field = 0; !named && field < model->field_count; field++)
        face->field[field] = common.kind == ABSORBING ? (Condition){CURLEW_NEUMANN} : common;
    for (const DeckNode *entry = named ? node->first : NULL; entry; entry = entry->next) {
        Condition *own = &face->field[field_named(model, entry->key)];
        if (entry->kind != DECK_NULL)
            TRY(read_condition(reader, entry, own));
        if (own->kind == ABSORBING)
            return REFUSE(reader, entry, "an absorbing layer is for all fields, so name none");
    }
    for (int field = 0; field < model->field_count; field++)
        if (!has_ghosts(model, field))
            face->field[field] = face->field[0];
    return STATUS_OK;
}

static Status read_solid(const Reader *reader, const DeckNode *node, Face *face)
{
    const Config *config = reader->config;
    if (!config->typed)
        return REFUSE(reader, node, "a condition on a solid needs model.name: equations, not %s",
                      config->model->name);
    TRY(read_face(reader, node, face));
    for (int field = 0; field < config->model->field_count; field++)
        if (face->absorbing.node || face->field[field].kind == CURLEW_PERIODIC)
            return REFUSE(reader, node, "a solid takes neumann, dirichlet or robin");
    return STATUS_OK;
}

static Status check_axis(const Reader *reader, const DeckNode *map, const Face sides[2], int axis)
{
    const int fields = reader->config->model->field_count;
    const Grid *grid = &reader->config->setup.grid;
    const double length = reader->upper[axis] - grid->lower[axis];
    const double layers = sides[0].absorbing.number + sides[1].absorbing.number;
    int periodic = 0;
    for (int side = 0; side < 2; side++)
        for (int field = 0; field < fields; field++)
            periodic += sides[side].field[field].kind == CURLEW_PERIODIC;
    if (periodic == 0 && layers >= length)
        return REFUSE(reader, sides[sides[1].absorbing.node != NULL].absorbing.node,
                      "the layers along %c take %g, which leaves nothing of a box of length %g",
                      'x' + axis, layers, length);
    if (periodic == 0 || periodic == 2 * fields)
        return STATUS_OK;
    const Key *names = &schema[SECTION_BOUNDARY].keys[1 + 2 * axis];
    const DeckNode *low = given_entry(map, names[0].name), *high = given_entry(map, names[1].name);
    const DeckNode *named = low ? low : high;
    return REFUSE(reader, named ? named : map,
                  "periodic must hold for both %s and %s, and for every field", names[0].name,
                  names[1].name);
}

/* ---- Into the Config ---- */

static Typed typed_of(const Reader *reader, Value value)
{
    char where[DECK_WHERE];
    if (!value.node)
        return (Typed){0};
    return (Typed){NULL, deck_keep(reader->resolved, value.spelling),
                   deck_keep(reader->resolved, deck_where(reader->given, value.node, where))};
}

static Wall wall_of(const Reader *reader, const Condition *condition)
{
    const int kind = condition->kind;
    return (Wall){kind == ROBIN              ? WALL_ROBIN
                  : kind == CURLEW_DIRICHLET ? WALL_DIRICHLET
                  : kind == CURLEW_PERIODIC  ? WALL_PERIODIC
                                             : WALL_NEUMANN,
                  typed_of(reader, condition->value), typed_of(reader, condition->h),
                  condition->value.uses_fields || condition->h.uses_fields,
                  kind == CURLEW_DIRICHLET &&
                      (condition->value.number != 0 || condition->value.varies ||
                       condition->value.uses_fields)};
}

static Status keep_condition(const Reader *reader, const Condition *condition, int field, int face)
{
    Config *config = reader->config;
    const Wall *wall = &config->equations.wall[field][face];
    const bool robin = condition->kind == ROBIN;
    config->setup.boundary[field][face / 2][face % 2] =
        robin ? (CurlewBoundary){CURLEW_NEUMANN}
              : (CurlewBoundary){(CurlewBoundaryKind)condition->kind, condition->value.number};
    if (wall->in_kernel || !(robin || condition->value.varies) || !has_ghosts(config->model, field))
        return STATUS_OK;
    config->varying_faces[field] |= 1U << face;
    const Places place = config_face(config, face, config->model->fields[field].staggered);
    const int bounded = wall->kind == WALL_NEUMANN ? -1 : field;
    TRY(watch_input(reader, (Watched){wall->value.text, wall->value.where, place, bounded}));
    return robin ? watch_input(reader, (Watched){wall->h.text, wall->h.where, place, -1})
                 : STATUS_OK;
}

static Status keep(const Reader *reader, const Face faces[FACES])
{
    Config *config = reader->config;
    memcpy(config->upper, reader->upper, sizeof config->upper);
    for (int face = 0; face < FACES; face++) {
        const bool of_box = face < 2 * config->setup.grid.dims;
        if (of_box)
            config->equations.absorbing[face] = typed_of(reader, faces[face].absorbing);
        for (int field = 0; field < config->model->field_count; field++) {
            if (of_box || face == FACE_SOLID)
                config->equations.wall[field][face] = wall_of(reader, &faces[face].field[field]);
            TRY(deck_check(reader->resolved, reader->error));
            if (of_box)
                TRY(keep_condition(reader, &faces[face].field[field], field, face));
        }
    }
    return STATUS_OK;
}

/* ---- The resolved form: `all` if it can be, or else every face ---- */

static const char *spelling_of(Value value)
{
    return value.node ? value.spelling : "0";
}

static bool same_value(Value a, Value b)
{
    return strcmp(spelling_of(a), spelling_of(b)) == 0;
}

static bool same_condition(const Condition *a, const Condition *b)
{
    return a->kind == b->kind && same_value(a->value, b->value) && same_value(a->h, b->h);
}

static void resolve_condition(Deck *deck, DeckNode *parent, const char *key,
                              const Condition *condition)
{
    const int kind = condition->kind;
    if (same_value(condition->value, (Value){0}) && kind != CURLEW_DIRICHLET && kind != ROBIN) {
        deck_add(deck, parent, key, DECK_SCALAR, kinds[kind]);
        return;
    }
    DeckNode *map = deck_add(deck, parent, key, DECK_MAP, NULL);
    if (kind == ROBIN) {
        map = deck_add(deck, map, kinds[kind], DECK_MAP, NULL);
        deck_add(deck, map, "h", DECK_SCALAR, condition->h.spelling);
    }
    deck_add(deck, map, kind == ROBIN ? "value" : kinds[kind], DECK_SCALAR,
             condition->value.spelling);
}

static void resolve_face(const Reader *reader, DeckNode *resolved, const char *key,
                         const Face *face)
{
    const Model *model = reader->config->model;
    const Condition layer = {ABSORBING, face->absorbing};
    bool uniform = true;
    for (int field = 0; field < model->field_count; field++)
        uniform &= same_condition(&face->field[field], &face->field[0]);
    if (uniform) {
        resolve_condition(reader->resolved, resolved, key, layer.value.node ? &layer : face->field);
        return;
    }
    DeckNode *map = deck_add(reader->resolved, resolved, key, DECK_MAP, NULL);
    for (int field = 0; field < model->field_count; field++)
        if (has_ghosts(model, field))
            resolve_condition(reader->resolved, map, model->fields[field].name,
                              &face->field[field]);
}

static void resolve(const Reader *reader, DeckNode *resolved, const Face faces[FACES])
{
    const Config *config = reader->config;
    const Key *keys = schema[SECTION_BOUNDARY].keys;
    bool uniform = true;
    for (int face = 0; face < 2 * config->setup.grid.dims; face++)
        for (int field = 0; field < config->model->field_count; field++)
            uniform &= same_condition(&faces[face].field[field], &faces[0].field[field]) &&
                       same_value(faces[face].absorbing, faces[0].absorbing);
    if (uniform)
        resolve_face(reader, resolved, keys[0].name, &faces[0]);
    for (int face = 0; !uniform && face < 2 * config->setup.grid.dims; face++)
        resolve_face(reader, resolved, keys[1 + face].name, &faces[face]);
    if (config->equations.solid.text)
        resolve_face(reader, resolved, keys[1 + FACE_SOLID].name, &faces[FACE_SOLID]);
}

Status read_boundary(Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    const Key *keys = schema[SECTION_BOUNDARY].keys;
    const int dims = reader->config->setup.grid.dims;
    TRY(check_keys(reader, map, keys));
    Face all = {0}, faces[FACES] = {0};
    for (int field = 0; field < MAX_FIELDS; field++)
        all.field[field].kind = reader->config->model->walls ? CURLEW_NO_SLIP : CURLEW_NEUMANN;
    const DeckNode *node = given_entry(map, keys[0].name);
    if (node)
        TRY(read_face(reader, node, &all));
    for (int face = 0; face < FACE_SOLID; face++) {
        faces[face] = all;
        node = given_entry(map, keys[1 + face].name);
        if (node && face / 2 >= dims)
            return REFUSE(reader, node, "a %d-D grid has no %c faces", dims, 'x' + face / 2);
        if (node)
            TRY(read_face(reader, node, &faces[face]));
        if (face % 2 == 1 && face / 2 < dims)
            TRY(check_axis(reader, map, &faces[face - 1], face / 2));
    }
    if ((node = given_entry(map, keys[1 + FACE_SOLID].name)))
        TRY(read_solid(reader, node, &faces[FACE_SOLID]));
    resolve(reader, resolved, faces);
    return keep(reader, faces);
}
