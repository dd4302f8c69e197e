/* Reads one condition on one field, and writes it into the resolved deck.
 *
 *     condition = KIND | {KIND: VALUE} | {robin: {h: H, value: VALUE}} */
#include "src/config/conditions.h"

#include "io/base/text.h"
#include "io/expr/expr.h"

#include <stdio.h>
#include <string.h>

const char *const condition_kinds[KINDS] = {"neumann", "dirichlet", "periodic", "free_slip",
                                            "no_slip", "robin",     "absorbing"};

int kinds_taken(const Config *config, const char *names[KINDS])
{
    static const int usual[] = {CURLEW_NEUMANN, CURLEW_DIRICHLET, ROBIN, CURLEW_PERIODIC,
                                ABSORBING};
    const int count = config->model->walls ? 3 : 4 + (config->typed && !config->is_fluid);
    for (int i = 0; i < count; i++)
        names[i] = condition_kinds[config->model->walls ? CURLEW_PERIODIC + i : usual[i]];
    return count;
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

/* A name is kept, so that an override can still change it. */
Status read_wall_value(const Reader *reader, const Key *key, const DeckNode *node, bool may_vary,
                       Value *value)
{
    const Config *config = reader->config;
    *value = (Value){node, node->text};
    if (may_vary && (!node->text || !*node->text))
        return refuse_value(reader, node, "a number or an expression");
    value->uses_fields = may_vary && config->typed && uses_fields(&config->equations, node->text);
    if (value->uses_fields && config->is_fluid)
        return REFUSE(reader, node,
                      "a boundary value of " FLUID_MODEL " may use only x, y, z, t and constants");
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
    *kind = text_position(word, condition_kinds, KINDS);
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
    return REFUSE(reader, node, "%s takes %s, but not %s", model, list, condition_kinds[*kind]);
}

const DeckNode *sole_entry(const DeckNode *map)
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

Status read_condition(const Reader *reader, const DeckNode *node, Condition *condition)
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
        return REFUSE(reader, entry, "%s takes no value; write the word alone",
                      condition_kinds[kind]);
    const Key any = {entry->key, KEY_NUMBER},
              width = {entry->key, KEY_NUMBER, .max = HUGE_VAL, .above = true};
    return read_wall_value(reader, kind == ABSORBING ? &width : &any, entry,
                           !walls && kind != ABSORBING, &condition->value);
}

/* ---- The resolved form ---- */

const char *spelling_of(Value value)
{
    return value.node ? value.spelling : "0";
}

bool same_value(Value a, Value b)
{
    return strcmp(spelling_of(a), spelling_of(b)) == 0;
}

bool same_condition(const Condition *a, const Condition *b)
{
    return a->kind == b->kind && same_value(a->value, b->value) && same_value(a->h, b->h);
}

void resolve_condition(Deck *deck, DeckNode *parent, const char *key, const Condition *condition)
{
    const int kind = condition->kind;
    if (same_value(condition->value, (Value){0}) && kind != CURLEW_DIRICHLET && kind != ROBIN) {
        deck_add(deck, parent, key, DECK_SCALAR, condition_kinds[kind]);
        return;
    }
    DeckNode *map = deck_add(deck, parent, key, DECK_MAP, NULL);
    if (kind == ROBIN) {
        map = deck_add(deck, map, condition_kinds[kind], DECK_MAP, NULL);
        deck_add(deck, map, "h", DECK_SCALAR, condition->h.spelling);
    }
    deck_add(deck, map, kind == ROBIN ? "value" : condition_kinds[kind], DECK_SCALAR,
             condition->value.spelling);
}
