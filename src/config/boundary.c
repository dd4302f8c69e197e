/* Reads the boundary section of a deck.
 *
 *     face = condition | {FIELD: condition, ...} | {absorbing: WIDTH}
 *
 * The model's default is overlaid by `all`, and that by the named faces, field by field. */
#include "src/config/conditions.h"

#include "io/base/text.h"

#include <string.h>

static bool has_ghosts(const Model *model, int field)
{
    return !curlew_word_is_integer(model->fields[field].word);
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
        else if (text_position(entry->key, condition_kinds, KINDS) < 0)
            return refuse_name(reader, entry, "key", entry->key, names, count);
    }
    if (*named > 0 && *named < node->count)
        return REFUSE(reader, node, "give one condition for all fields, or name each field");
    return STATUS_OK;
}

static Status read_face(const Reader *reader, const DeckNode *node, Face *face)
{
    const Model *model = reader->config->model;
    if (reader->config->is_fluid)
        return read_fluid_face(reader, node, false, face);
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
        return REFUSE(reader, node,
                      "a condition on a solid needs model.name: equations or " FLUID_MODEL
                      ", not %s",
                      config->model->name);
    if (!config->equations.solid.text)
        return REFUSE(reader, node, "there is no solid; give model.solid, which is above 0 in it");
    TRY(config->is_fluid ? read_fluid_face(reader, node, true, face)
                         : read_face(reader, node, face));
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

static void resolve_face(const Reader *reader, DeckNode *resolved, const char *key,
                         const Face *face)
{
    const Model *model = reader->config->model;
    const Condition layer = {ABSORBING, face->absorbing};
    if (reader->config->is_fluid) {
        resolve_fluid_face(reader, resolved, key, face);
        return;
    }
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

static bool same_face(const Config *config, const Face *a, const Face *b)
{
    if (config->is_fluid)
        return same_fluid_face(config, a, b);
    bool same = same_value(a->absorbing, b->absorbing);
    for (int field = 0; field < config->model->field_count; field++)
        same &= same_condition(&a->field[field], &b->field[field]);
    return same;
}

static void resolve(const Reader *reader, DeckNode *resolved, const Face faces[FACES])
{
    const Config *config = reader->config;
    const Key *keys = schema[SECTION_BOUNDARY].keys;
    bool uniform = true;
    for (int face = 0; face < 2 * config->setup.grid.dims; face++)
        uniform &= same_face(config, &faces[face], &faces[0]);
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
    }
    if ((node = given_entry(map, keys[1 + FACE_SOLID].name)))
        TRY(read_solid(reader, node, &faces[FACE_SOLID]));
    if (reader->config->is_fluid)
        TRY(apply_velocities(reader, faces));
    for (int face = 0; face < 2 * dims; face += 2)
        TRY(check_axis(reader, map, &faces[face], face / 2));
    resolve(reader, resolved, faces);
    return keep(reader, faces);
}
