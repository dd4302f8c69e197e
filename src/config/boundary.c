/* Reads the boundary section of a deck.
 *
 *     face      = condition | {FIELD: condition, ...}
 *     condition = KIND | {KIND: VALUE}
 *
 * The model's default is overlaid by `all`, and that by the named faces, field by field. */
#include "src/config/reader.h"

#include "io/base/text.h"

#include <string.h>

/* In the order of CurlewBoundaryKind. A model takes three: the first three, or with walls the
 * last three. */
static const char *const kinds[] = {"neumann", "dirichlet", "periodic", "free_slip", "no_slip"};
enum { KINDS = sizeof kinds / sizeof *kinds, KINDS_TAKEN = 3 };

typedef struct Face {
    CurlewBoundary field[MAX_FIELDS];
} Face;

static const char *const *kinds_taken(const Model *model)
{
    return model->walls ? &kinds[CURLEW_PERIODIC] : kinds;
}

static bool has_ghosts(const Model *model, int field)
{
    return !curlew_word_is_integer(model->fields[field].word);
}

/* ---- Reading ---- */

static Status read_kind(const Reader *reader, const DeckNode *node, const char *word,
                        CurlewBoundaryKind *kind)
{
    const Model *model = reader->config->model;
    const char *const *taken = kinds_taken(model);
    const int position = text_position(word, kinds, KINDS);
    if (position < 0)
        return refuse_name(reader, node, "condition", word, taken, KINDS_TAKEN);
    if (text_position(word, taken, KINDS_TAKEN) < 0)
        return REFUSE(reader, node, "%s takes %s, %s or %s, but not %s", model->name, taken[0],
                      taken[1], taken[2], kinds[position]);
    *kind = (CurlewBoundaryKind)position;
    return STATUS_OK;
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

static Status read_condition(const Reader *reader, const DeckNode *node, CurlewBoundary *condition)
{
    *condition = (CurlewBoundary){0};
    if (node->text && *node->text) {
        TRY(read_kind(reader, node, node->text, &condition->kind));
        if (condition->kind == CURLEW_DIRICHLET)
            return REFUSE(reader, node, "dirichlet needs a value, as {dirichlet: 0}");
        return STATUS_OK;
    }
    const DeckNode *entry = node->kind == DECK_MAP ? sole_entry(node) : NULL;
    if (!entry)
        return refuse_value(reader, node,
                            reader->config->model->walls
                                ? "one condition, such as free_slip or {no_slip: 1}"
                                : "one condition, such as neumann or {dirichlet: 0}");
    TRY(read_kind(reader, entry, entry->key, &condition->kind));
    if (condition->kind == CURLEW_PERIODIC || condition->kind == CURLEW_FREE_SLIP)
        return REFUSE(reader, entry, "%s takes no value; write the word alone",
                      kinds[condition->kind]);
    return read_value(reader, &(Key){entry->key, KEY_NUMBER}, entry, NULL, &condition->value);
}

static Status read_face(const Reader *reader, const DeckNode *node, Face *face)
{
    const Model *model = reader->config->model;
    const int fields = model->field_count;
    const char *names[KINDS_TAKEN + MAX_FIELDS];
    memcpy((void *)names, (const void *)kinds_taken(model), KINDS_TAKEN * sizeof *names);
    int count = KINDS_TAKEN;
    for (int field = 0; field < fields; field++)
        if (has_ghosts(model, field) && !model->walls)
            names[count++] = model->fields[field].name;

    int named = 0;
    const DeckNode *first = node->kind == DECK_MAP ? node->first : NULL;
    for (const DeckNode *entry = first; entry; entry = entry->next) {
        if (text_position(entry->key, names + KINDS_TAKEN, count - KINDS_TAKEN) >= 0)
            named++;
        else if (text_position(entry->key, kinds, KINDS) < 0)
            return refuse_name(reader, entry, "key", entry->key, names, count);
    }
    if (named > 0 && named < node->count)
        return REFUSE(reader, node, "give one condition for all fields, or name each field");
    for (int field = 0; field < fields; field++) {
        const DeckNode *own = named ? given_entry(node, model->fields[field].name) : node;
        if (own)
            TRY(read_condition(reader, own, &face->field[field]));
        if (!has_ghosts(model, field))
            face->field[field] = face->field[0];
    }
    return STATUS_OK;
}

static Status check_periodic(const Reader *reader, const DeckNode *map, const Face sides[2],
                             int axis)
{
    const int fields = reader->config->model->field_count;
    int periodic = 0;
    for (int side = 0; side < 2; side++)
        for (int field = 0; field < fields; field++)
            periodic += sides[side].field[field].kind == CURLEW_PERIODIC;
    if (periodic == 0 || periodic == 2 * fields)
        return STATUS_OK;
    const Key *names = &schema[SECTION_BOUNDARY].keys[1 + 2 * axis];
    const DeckNode *low = given_entry(map, names[0].name), *high = given_entry(map, names[1].name);
    const DeckNode *named = low ? low : high;
    return REFUSE(reader, named ? named : map,
                  "periodic must hold for both %s and %s, and for every field", names[0].name,
                  names[1].name);
}

/* ---- The resolved form: `all` if it can be, or else every face ---- */

static bool same_condition(CurlewBoundary a, CurlewBoundary b)
{
    return a.kind == b.kind && a.value == b.value;
}

static void resolve_condition(Deck *deck, DeckNode *parent, const char *key,
                              CurlewBoundary condition)
{
    char value[NUMBER_TEXT];
    if (condition.value == 0 && condition.kind != CURLEW_DIRICHLET)
        deck_add(deck, parent, key, DECK_SCALAR, kinds[condition.kind]);
    else
        deck_add(deck, deck_add(deck, parent, key, DECK_MAP, NULL), kinds[condition.kind],
                 DECK_SCALAR, text_number(condition.value, value));
}

static void resolve_face(const Reader *reader, DeckNode *resolved, const char *key,
                         const Face *face)
{
    const Model *model = reader->config->model;
    bool uniform = true;
    for (int field = 0; model->fields[field].name; field++)
        uniform &= same_condition(face->field[field], face->field[0]);
    if (uniform) {
        resolve_condition(reader->resolved, resolved, key, face->field[0]);
        return;
    }
    DeckNode *map = deck_add(reader->resolved, resolved, key, DECK_MAP, NULL);
    for (int field = 0; model->fields[field].name; field++)
        if (has_ghosts(model, field))
            resolve_condition(reader->resolved, map, model->fields[field].name, face->field[field]);
}

static void resolve(const Reader *reader, DeckNode *resolved, const Face *faces)
{
    Setup *setup = &reader->config->setup;
    const Key *keys = schema[SECTION_BOUNDARY].keys;
    bool uniform = true;
    for (int face = 0; face < 2 * setup->grid.dims; face++)
        for (int field = 0; reader->config->model->fields[field].name; field++) {
            setup->boundary[field][face / 2][face % 2] = faces[face].field[field];
            uniform &= same_condition(faces[face].field[field], faces[0].field[field]);
        }
    if (uniform)
        resolve_face(reader, resolved, keys[0].name, &faces[0]);
    for (int face = 0; !uniform && face < 2 * setup->grid.dims; face++)
        resolve_face(reader, resolved, keys[1 + face].name, &faces[face]);
}

Status read_boundary(Reader *reader, const DeckNode *map, DeckNode *resolved)
{
    const Key *keys = schema[SECTION_BOUNDARY].keys;
    const int dims = reader->config->setup.grid.dims;
    TRY(check_keys(reader, map, keys));
    Face all = {0}, faces[6];
    for (int field = 0; field < MAX_FIELDS; field++)
        all.field[field].kind = reader->config->model->walls ? CURLEW_NO_SLIP : CURLEW_NEUMANN;
    const DeckNode *node = given_entry(map, keys[0].name);
    if (node)
        TRY(read_face(reader, node, &all));
    for (int face = 0; face < 6; face++) {
        faces[face] = all;
        node = given_entry(map, keys[1 + face].name);
        if (node && face / 2 >= dims)
            return REFUSE(reader, node, "a %d-D grid has no %c faces", dims, 'x' + face / 2);
        if (node)
            TRY(read_face(reader, node, &faces[face]));
        if (face % 2 == 1 && face / 2 < dims)
            TRY(check_periodic(reader, map, &faces[face - 1], face / 2));
    }
    resolve(reader, resolved, faces);
    return STATUS_OK;
}
