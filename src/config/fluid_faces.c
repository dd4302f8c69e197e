/* Reads the faces of navier_stokes, which have one condition for the whole velocity.
 *
 *     face     = velocity | {velocity: velocity, SCALAR: condition, ...}
 *     velocity = periodic | free_slip | no_slip | outflow | open
 *              | {no_slip: [U, V, W]} | {inflow: [U, V, W]}
 *
 * A solid takes one condition for all scalars, or names them. */
#include "src/config/conditions.h"

#include "io/base/text.h"

#include <stdlib.h>
#include <string.h>

/* The kinds, and then the key under which one may stand. */
static const char *const words[] = {"no_slip", "free_slip", "inflow",  "outflow",
                                    "open",    "periodic",  "velocity"};

bool fluid_takes_word(const char *word)
{
    return text_position(word, words, VELOCITY_KINDS + 1) >= 0;
}

/* ---- Reading ---- */

/* `values` is NULL if the word stands alone at `node`. */
static Status read_kind(const Reader *reader, const DeckNode *node, const char *word,
                        const DeckNode *values, Velocity *velocity)
{
    const int kind = text_position(word, words, VELOCITY_KINDS),
              dims = reader->config->setup.grid.dims;
    const char *example = dims == 2 ? "[1, 0]" : "[1, 0, 0]";
    if (kind < 0)
        return refuse_name(reader, node, "condition on the velocity", word, words, VELOCITY_KINDS);
    *velocity = (Velocity){(VelocityKind)kind};
    if (!values && kind != VELOCITY_INFLOW)
        return STATUS_OK;
    if (kind != VELOCITY_INFLOW && kind != VELOCITY_NO_SLIP)
        return REFUSE(reader, node, "%s takes no value; write the word alone", words[kind]);
    if (!values)
        return REFUSE(reader, node, "inflow needs a velocity, as {inflow: %s}", example);
    TRY(check_vector_entries(reader, values));
    int axis = 0;
    for (const DeckNode *entry = values->first; entry; entry = entry->next)
        TRY(read_wall_value(reader, &(Key){words[kind], KEY_NUMBER}, entry, true,
                            &velocity->of[axis++]));
    return STATUS_OK;
}

static Status read_velocity(const Reader *reader, const DeckNode *node, Velocity *velocity)
{
    const DeckNode *entry = node->kind == DECK_MAP ? sole_entry(node) : NULL;
    if (entry)
        return read_kind(reader, entry, entry->key, entry, velocity);
    if (node->text && *node->text)
        return read_kind(reader, node, node->text, NULL, velocity);
    return refuse_value(reader, node, "one condition, such as no_slip or {inflow: [1, 0]}");
}

/* The entry of a face that gives its velocity, or NULL. An override replaces the deck's. */
static Status find_velocity(const Reader *reader, const DeckNode *map, const DeckNode **found)
{
    const Config *config = reader->config;
    const int scalars = config->fluid.scalars;
    const char *names[1 + MAX_SCALARS] = {words[VELOCITY_KINDS]};
    memcpy((void *)(names + 1),
           (const void *)(config->equations.field + fluid_first_scalar(&config->equations)),
           (size_t)scalars * sizeof *names);
    for (const DeckNode *entry = map->first; entry; entry = entry->next) {
        const int position = text_position(entry->key, names, 1 + scalars);
        if (position > 0 && strcmp(entry->key, names[position]) == 0)
            continue;
        if (!fluid_takes_word(entry->key) && text_position(entry->key, condition_kinds, KINDS) >= 0)
            return REFUSE(
                reader, entry,
                "%s is for a scalar, so name one, as {velocity: no_slip, T: {dirichlet: 1}}",
                entry->key);
        if (strcmp(entry->key, "p") == 0)
            return REFUSE(reader, entry,
                          "the pressure takes no condition; it is 0 on a face that is `open`");
        if (!fluid_takes_word(entry->key))
            return refuse_name(reader, entry, "key", entry->key, names, 1 + scalars);
        if (*found && ((*found)->line == DECK_OVERRIDDEN) == (entry->line == DECK_OVERRIDDEN))
            return REFUSE(reader, entry, "the velocity takes one condition, and this is a second");
        if (entry->kind != DECK_NULL && (!*found || entry->line == DECK_OVERRIDDEN))
            *found = entry;
    }
    return STATUS_OK;
}

/* Whether a solid has one condition for all scalars, as {dirichlet: 0}. */
static bool is_for_all_scalars(const DeckNode *node)
{
    const char *word = node->kind == DECK_MAP && node->first ? node->first->key : node->text;
    return word && !fluid_takes_word(word) && text_position(word, condition_kinds, KINDS) >= 0;
}

Status read_fluid_face(const Reader *reader, const DeckNode *node, bool is_solid, Face *face)
{
    const Config *config = reader->config;
    const int first = fluid_first_scalar(&config->equations), end = first + config->fluid.scalars;
    const bool is_common = is_solid && is_for_all_scalars(node);
    const bool was_periodic = face->velocity.kind == VELOCITY_PERIODIC;
    const DeckNode *given = node->kind == DECK_MAP || is_common ? NULL : node;
    if (is_common && first == end)
        return REFUSE(reader, node, "this is for scalars, and model.scalars has none");
    if (!given && !is_common)
        TRY(find_velocity(reader, node, &given));
    if (given && given != node && text_position(given->key, words, VELOCITY_KINDS) >= 0)
        TRY(read_kind(reader, given, given->key, given, &face->velocity));
    else if (given)
        TRY(read_velocity(reader, given, &face->velocity));

    const VelocityKind kind = face->velocity.kind;
    for (int field = first; field < end; field++) {
        const DeckNode *own = is_common ? node : given_entry(node, config->equations.field[field]);
        if (kind == VELOCITY_PERIODIC)
            face->field[field] = (Condition){CURLEW_PERIODIC};
        else if (was_periodic || (given && (kind == VELOCITY_OUTFLOW || kind == VELOCITY_OPEN)))
            face->field[field] = (Condition){CURLEW_NEUMANN};
        if (own)
            TRY(read_condition(reader, own, &face->field[field]));
    }
    if (is_solid && (kind != VELOCITY_NO_SLIP || face->velocity.of[0].node))
        return REFUSE(reader, given, "a solid is at rest, and takes only no_slip");
    return STATUS_OK;
}

/* ---- As conditions on each field ---- */

static bool is_zero(Value value)
{
    return !value.varies && value.number == 0;
}

/* Nothing enters where a solid covers the face. */
static Status leave_out_solid(const Reader *reader, Value *value)
{
    const char *solid = reader->config->equations.solid.text;
    if (!solid || is_zero(*value))
        return STATUS_OK;
    AUTO_FREE char *text =
        text_format(reader->error, "if((%s) > 0, 0, %s)", solid, value->spelling);
    if (!text)
        return STATUS_FAILED;
    *value = (Value){value->node, deck_keep(reader->resolved, text), .varies = true};
    return deck_check(reader->resolved, reader->error);
}

static Status apply_velocity(const Reader *reader, int number, Face *face)
{
    const Config *config = reader->config;
    const Velocity *velocity = &face->velocity;
    const VelocityKind kind = velocity->kind;
    const int dims = config->setup.grid.dims, across = number / 2;
    const int level = kind == VELOCITY_PERIODIC ? CURLEW_PERIODIC : CURLEW_NEUMANN;
    if (kind == VELOCITY_NO_SLIP && number != FACE_SOLID && !is_zero(velocity->of[across]))
        return REFUSE(reader, velocity->of[across].node,
                      "a wall across %c moves only along itself; for a flow through it, use inflow",
                      'x' + across);
    for (int axis = 0; axis < dims; axis++) {
        const bool is_fixed = kind == VELOCITY_NO_SLIP || kind == VELOCITY_INFLOW ||
                              (kind == VELOCITY_FREE_SLIP && axis == across);
        face->field[axis] = (Condition){is_fixed ? CURLEW_DIRICHLET : level, velocity->of[axis]};
        if (kind == VELOCITY_INFLOW)
            TRY(leave_out_solid(reader, &face->field[axis].value));
    }
    face->field[dims] = (Condition){config->fluid.open >> number & 1 ? CURLEW_DIRICHLET : level};
    if (config->fluid.subgrid)
        face->field[config->equations.fields - 1] =
            (Condition){kind == VELOCITY_NO_SLIP ? CURLEW_DIRICHLET : level};
    return STATUS_OK;
}

/* Only the pressure can share a flow between several faces, so then all are open. */
Status apply_velocities(const Reader *reader, Face faces[FACES])
{
    Fluid *fluid = &reader->config->fluid;
    const int count = 2 * reader->config->setup.grid.dims;
    for (int number = 0; number < count; number++) {
        const VelocityKind kind = faces[number].velocity.kind;
        fluid->inflows |= (unsigned)(kind == VELOCITY_INFLOW) << number;
        fluid->outflows |= (unsigned)(kind == VELOCITY_OUTFLOW) << number;
        fluid->open |= (unsigned)(kind == VELOCITY_OPEN) << number;
    }
    if (fluid->open || __builtin_popcount(fluid->outflows) > 1) {
        fluid->open |= fluid->outflows;
        fluid->outflows = 0;
    }
    for (int number = 0; number < FACES; number++)
        if (number < count || number == FACE_SOLID)
            TRY(apply_velocity(reader, number, &faces[number]));
    return STATUS_OK;
}

/* ---- The resolved form ---- */

bool same_fluid_face(const Config *config, const Face *a, const Face *b)
{
    const int first = fluid_first_scalar(&config->equations);
    bool same = a->velocity.kind == b->velocity.kind;
    for (int axis = 0; axis < 3; axis++)
        same &= same_value(a->velocity.of[axis], b->velocity.of[axis]);
    for (int field = first; field < first + config->fluid.scalars; field++)
        same &= same_condition(&a->field[field], &b->field[field]);
    return same;
}

void resolve_fluid_face(const Reader *reader, DeckNode *resolved, const char *key, const Face *face)
{
    const Config *config = reader->config;
    const Velocity *velocity = &face->velocity;
    const int first = fluid_first_scalar(&config->equations);
    Deck *deck = reader->resolved;
    DeckNode *parent = resolved;
    const bool has_scalars = config->fluid.scalars > 0 && velocity->kind != VELOCITY_PERIODIC;
    if (has_scalars) {
        parent = deck_add(deck, resolved, key, DECK_MAP, NULL);
        key = words[VELOCITY_KINDS];
    }
    bool has_values = velocity->kind == VELOCITY_INFLOW;
    for (int axis = 0; axis < 3; axis++)
        has_values |= !same_value(velocity->of[axis], (Value){0});
    DeckNode *kept = deck_add(deck, parent, key, has_values ? DECK_MAP : DECK_SCALAR,
                              has_values ? NULL : words[velocity->kind]);
    DeckNode *list =
        has_values ? deck_add(deck, kept, words[velocity->kind], DECK_LIST, NULL) : NULL;
    for (int axis = 0; list && axis < config->setup.grid.dims; axis++)
        deck_add(deck, list, NULL, DECK_SCALAR, spelling_of(velocity->of[axis]));
    for (int field = first; has_scalars && field < first + config->fluid.scalars; field++)
        resolve_condition(deck, parent, config->equations.field[field], &face->field[field]);
}
