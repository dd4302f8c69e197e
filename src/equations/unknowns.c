/* Finds the field that an equation with no time derivative declares. It is a name that means
 * nothing else, and stands within an operator. Where there are several, the place decides, so that
 * a misspelt constant is not taken for a field. */
#include "src/equations/system.h"

#include "io/base/text.h"
#include "io/expr/syntax.h"

#include <stdlib.h>
#include <strings.h>

/* The rank of a place is a sum of these. DIFFERENTIATED is an operator's whole argument. */
enum { IN_OPERATOR = 1, DIFFERENTIATED = 2, ON_LEFT = 4 };

typedef struct Search {
    const Equations *deck;
    unsigned char seen[MAX_LETS]; /* bit n: it has been searched from a place of rank n */
    Unknown best;
} Search;

static bool has_meaning(const Equations *deck, const char *name)
{
    bool found = strcasecmp(name, "pi") == 0 || (!name[1] && strchr("xyzt", *name));
    for (int i = 0; i < deck->constants->count; i++)
        found |= strcmp(name, deck->constants->constant[i].name) == 0;
    for (int i = 0; i < deck->fields; i++)
        found |= strcmp(name, deck->field[i]) == 0;
    return found;
}

static void consider(Search *search, const Typed *typed, const Term *name, int rank)
{
    Unknown *best = &search->best;
    if (!(rank & IN_OPERATOR) || rank < best->rank || has_meaning(search->deck, name->name))
        return;
    if (rank > best->rank) {
        *best = (Unknown){rank, {typed, name->at, name->length}};
        snprintf(best->name, sizeof best->name, "%s", name->name);
    } else if (strncmp(name->name, best->name, sizeof best->name - 1) != 0) {
        snprintf(best->rival, sizeof best->rival, "%s", name->name);
    }
}

/* NOLINTBEGIN(misc-no-recursion): the depth is counted against MAX_HEIGHT */
static void search_term(Search *search, const Typed *typed, const Term *term, int rank, int depth);

/* A mistake in a `let` is reported when that is read. */
static void search_let(Search *search, int let, int rank, int depth)
{
    const Typed *typed = &search->deck->let[let];
    AUTO_FREE Term *root = NULL;
    Error ignored;
    if (search->seen[let] >> rank & 1)
        return;
    search->seen[let] |= 1U << rank;
    if (syntax_parse(typed->text, false, &root, &ignored) == STATUS_OK)
        search_term(search, typed, root, rank, depth + 1);
}

static void search_term(Search *search, const Typed *typed, const Term *term, int rank, int depth)
{
    static const char *const operators[] = {"dx", "dy", "dz", "grad", "div"};
    if (term->kind == TERM_NUMBER || depth > MAX_HEIGHT)
        return;
    if (term->kind == TERM_CALL) {
        /* A misspelt lap is named when the equation is read. */
        rank = text_position(term->name, operators, sizeof operators / sizeof *operators) >= 0 ||
                       strncasecmp(term->name, "lap", 3) == 0
                   ? rank | IN_OPERATOR | DIFFERENTIATED
                   : rank & ~DIFFERENTIATED;
        for (const Term *arg = term->first; arg; arg = arg->next)
            search_term(search, typed, arg, rank, depth + 1);
        return;
    }
    int let = 0;
    while (let < search->deck->lets && strcmp(term->name, search->deck->let[let].name) != 0)
        let++;
    if (let < search->deck->lets)
        search_let(search, let, rank, depth);
    else
        consider(search, typed, term, rank);
}
/* NOLINTEND(misc-no-recursion) */

Unknown unknowns_find(const Equations *deck, const Typed *equation, const Term *equals)
{
    Search search = {deck};
    search_term(&search, equation, equals->first, ON_LEFT, 0);
    search_term(&search, equation, equals->first->next, 0, 0);
    return search.best;
}
