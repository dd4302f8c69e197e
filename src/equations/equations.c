/* Finds the fields that a deck's equations declare, and has their model written. */
#include "src/equations/system.h"

#include "io/base/text.h"
#include "io/expr/syntax.h"
#include "kernels/grid/digest.h"

#include <stdlib.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_rate_of(const char *name, const char *field)
{
    return strncmp(name, field, strlen(field)) == 0 && strcmp(name + strlen(field), "_t") == 0;
}

/* Why a field or a `let` cannot have this name, or NULL. */
static const char *fault_of_name(const Equations *deck, const char *name, int lets)
{
    if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789_")] ||
        strlen(name) >= FIELD_NAME)
        return "a name is a letter and then up to 23 letters, digits or _";
    if (!name[1] && strchr("xyzt", *name))
        return "x, y, z and t are the coordinates and the time";
    for (int i = 0; i < deck->constants->count; i++)
        if (strcmp(name, deck->constants->constant[i].name) == 0)
            return "a constant has that name";
    for (int i = 0; i < lets; i++)
        if (strcmp(name, deck->let[i].name) == 0)
            return "model.let has that name";
    for (int i = 0; i < deck->fields; i++) {
        if (strcmp(name, deck->field[i]) == 0)
            return deck->count ? "that field has an equation already" : "there is one of that name";
        if (deck->is_second_order[i] && is_rate_of(name, deck->field[i]))
            return "that is the name of a rate of change, for a dtt equation";
    }
    return NULL;
}

static const char *fault_of_field(const Equations *deck, const char *name, bool is_second_order)
{
    static const char *const words[] = {"all",   "neumann",  "dirichlet",
                                        "robin", "periodic", "absorbing"};
    if (text_position(name, words, sizeof words / sizeof *words) >= 0)
        return "that word has a meaning under boundary";
    for (int i = 0; is_second_order && i < deck->fields; i++)
        if (is_rate_of(deck->field[i], name))
            return "another field has the name of its rate of change, which ends in _t";
    return fault_of_name(deck, name, deck->lets);
}

static Status declare(Equations *deck, int field, const char *name, Mark mark, Error *error)
{
    const char *fault = name ? fault_of_field(deck, name, deck->is_second_order[field])
                             : "dt takes the name of one field";
    if (fault) {
        syntax_fail(error, mark.typed->text, mark.at, mark.length, "this cannot be a field: %s",
                    fault);
        return error_context(error, "%s", mark.typed->where);
    }
    snprintf(deck->field_name[field], FIELD_NAME, "%.*s", FIELD_NAME - 1, name);
    return STATUS_OK;
}

static Status parse(const Typed *equation, Term **equals, Error *error)
{
    return syntax_parse(equation->text, true, equals, error) == STATUS_OK
               ? STATUS_OK
               : error_context(error, "%s", equation->where);
}

static Status declare_by_rate(Equations *deck, int field, Error *error)
{
    const Typed *equation = &deck->equation[field];
    AUTO_FREE Term *equals = NULL;
    TRY(parse(equation, &equals, error));
    const Term *rate = names_find_rate(equals->first, true);
    if ((deck->is_elliptic[field] = !rate))
        return STATUS_OK;
    const Term *name = rate->count == 1 ? rate->first : rate;
    deck->is_second_order[field] = strlen(rate->name) == 3;
    return declare(deck, field, name->kind == TERM_NAME ? name->name : NULL,
                   (Mark){equation, name->at, name->length}, error);
}

static Status refuse_unknown(const Typed *equation, const Unknown *unknown, Error *error)
{
    AUTO_FREE Term *equals = NULL;
    TRY(parse(equation, &equals, error));
    const Term *left = equals->first;
    if (*unknown->rival)
        syntax_fail(error, equation->text, left->at, left->length,
                    "this could be solved for %s or for %s. Each field needs an equation, and any "
                    "other name goes under constants or model.let",
                    unknown->name, unknown->rival);
    else
        syntax_fail(error, equation->text, left->at, left->length, "%s",
                    left->kind == TERM_NAME
                        ? "the left side must hold dt(u), dtt(u) or an operator such as lap(u); to "
                          "give an expression a name, put it under model.let"
                        : "this declares no field. It needs dt(u) or dtt(u) in a term on the left, "
                          "or else lap(u) or div(k*grad(u)) of a u that has no other equation");
    return error_context(error, "%s", equation->where);
}

/* The clearest case goes first, since it may settle others. */
static Status declare_next_unknown(Equations *deck, Error *error)
{
    Unknown best = {0};
    int field = 0, best_score = -1;
    for (int i = 0; i < deck->count; i++) {
        AUTO_FREE Term *equals = NULL;
        if (*deck->field[i])
            continue;
        TRY(parse(&deck->equation[i], &equals, error));
        const Unknown found = unknowns_find(deck, &deck->equation[i], equals);
        const int score = *found.rival ? 0 : found.rank;
        if (score > best_score) {
            best = found;
            best_score = score;
            field = i;
        }
    }
    return best_score > 0 ? declare(deck, field, best.name, best.mark, error)
                          : refuse_unknown(&deck->equation[field], &best, error);
}

Status equations_declare(Equations *deck, Error *error)
{
    deck->fields = 0;
    for (int let = 0; let < deck->lets; let++) {
        const char *fault = fault_of_name(deck, deck->let[let].name, let);
        if (fault)
            return FAIL(error, STATUS_BAD_INPUT, "%s: %s", deck->let[let].where, fault);
    }
    for (; deck->fields < deck->count; deck->fields++) { /* a name is "" until it is known */
        deck->field[deck->fields] = deck->field_name[deck->fields];
        TRY(declare_by_rate(deck, deck->fields, error));
    }
    for (int i = 0; i < equations_count_elliptic(deck); i++)
        TRY(declare_next_unknown(deck, error));
    return STATUS_OK;
}

Status equations_add_field(Equations *deck, Typed named, Error *error)
{
    const char *fault = deck->fields == MAX_FIELDS ? "there are too many fields"
                                                   : fault_of_field(deck, named.name, false);
    if (fault)
        return FAIL(error, STATUS_BAD_INPUT, "%s: '%.60s' cannot be a field: %s", named.where,
                    named.name, fault);
    snprintf(deck->field_name[deck->fields], FIELD_NAME, "%.*s", FIELD_NAME - 1, named.name);
    deck->field[deck->fields] = deck->field_name[deck->fields];
    deck->fields++;
    return STATUS_OK;
}

/* The texts are added as they are read. */
static uint64_t signature_of_settings(const Equations *deck)
{
    int settings[] = {deck->dims, deck->order, (int)deck->stepping, deck->has_sources};
    uint64_t signature = checksum_bytes(settings, sizeof settings, deck->stretched);
    for (int field = 0; field < deck->fields; field++)
        for (int face = 0; face < FACES; face++) {
            const Wall *wall = &deck->wall[field][face];
            const bool absorbs = face < FACE_SOLID && deck->absorbing[face].text;
            const double facts[] = {wall->kind,
                                    wall->in_kernel,
                                    wall->is_inflow && deck->speeds + deck->positives > 0,
                                    absorbs,
                                    absorbs && deck->has_initial[field],
                                    absorbs ? deck->corner[face % 2][face / 2] : 0};
            signature = checksum_bytes(facts, sizeof facts, signature);
        }
    return signature;
}

Status equations_write(const Equations *deck, char **source, char **stiff_terms, Error *error)
{
    AUTO(system_close) System *system = NULL;
    TRY(system_open(deck, &system, error));
    system->signature ^= signature_of_settings(deck);
    system_read(system);
    size_t length = 0;
    FILE *out = open_memstream(source, &length);
    if (!out)
        return FAIL(error, STATUS_FAILED, "out of memory");
    source_write(out, system);
    if (fclose(out) != 0 || (system->stiff_terms && !(*stiff_terms = strdup(system->stiff_terms))))
        return FAIL(error, STATUS_FAILED, "out of memory");
    return system->graph.status;
}

bool equations_match(const char *source, const char *other)
{
    const char *first = strstr(source, EQUATIONS_SIGNATURE);
    const char *second = strstr(other, EQUATIONS_SIGNATURE);
    return first && second && strncmp(first, second, strlen(EQUATIONS_SIGNATURE) + 16) == 0;
}
