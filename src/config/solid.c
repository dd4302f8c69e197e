/* Makes a constant of a stored deck's model.solid, and reads no more of the deck than that needs.
 */
#include "src/config/solid.h"

#include "io/base/text.h"
#include "io/expr/expr.h"
#include "src/config/reader.h"

/* Copies an expression with the `let` names that it uses, or a map that names a file. */
/* NOLINTNEXTLINE(misc-no-recursion): each name is entered once */
static void add_constant(Deck *deck, DeckNode *constants, const char *name, const DeckNode *node,
                         const DeckNode *lets)
{
    DeckNode *copy = deck_add(deck, constants, name, node->kind, node->text);
    for (const DeckNode *entry = node->first; entry; entry = entry->next)
        deck_add(deck, copy, entry->key, entry->kind, entry->text);
    for (const DeckNode *let = lets ? lets->first : NULL; copy && let; let = let->next)
        if (node->text && let->key && expr_mentions(node->text, let->key) &&
            !deck_child(constants, let->key))
            add_constant(deck, constants, let->key, let, lets);
}

Status config_read_solid(Deck *stored, Config **config, Error *error)
{
    /* In a user's own model, a parameter of that name may mean anything. */
    static const char *const models[] = {"flow", "equations", FLUID_MODEL};
    static const Model any = {"", .min_dims = 1, .max_dims = 3, .wide = true, .stretches = true};
    DeckNode *root = deck_root(stored), *model = deck_child(root, "model");
    DeckNode *constants = deck_child(root, "constants"), *grid = deck_child(root, "grid");
    const DeckNode *solid = given_entry(model, "solid");
    const char *name = deck_text(model, "name");
    *config = NULL;
    if (!solid || !name || text_position(name, models, 3) < 0 || !grid || grid->kind != DECK_MAP)
        return STATUS_OK;
    if (!constants || constants->kind != DECK_MAP)
        constants = deck_add(stored, root, "constants", DECK_MAP, NULL);
    add_constant(stored, constants, SOLID_CONSTANT, solid, deck_child(model, "let"));
    TRY(deck_check(stored, error));

    AUTO_CONFIG Config *made = NULL;
    TRY(config_create(STORED_DECK, &made, error));
    made->model = &any;
    Reader reader = {made, stored, made->resolved, .error = error, .known_model = &any};
    DeckNode *resolved = deck_root(made->resolved);
    TRY(read_constants(&reader, constants,
                       deck_add(made->resolved, resolved, "constants", DECK_MAP, NULL)));
    TRY(read_keys(&reader, schema[SECTION_GRID].keys, grid,
                  deck_add(made->resolved, resolved, "grid", DECK_MAP, NULL), made));
    *config = made;
    made = NULL;
    return STATUS_OK;
}
