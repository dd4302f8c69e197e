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
            return "that field has an equation already";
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

static Status declare_field(Equations *deck, const char *text, Error *error)
{
    AUTO_FREE Term *equals = NULL;
    TRY(syntax_parse(text, true, &equals, error));
    const Term *left = equals->first, *rate = names_find_rate(left);
    if (left->kind == TERM_NAME)
        return syntax_fail(error, text, left->at, left->length,
                           "the left side must be dt(u) or dtt(u); to give an expression a name, "
                           "put it under model.let");
    if (!rate)
        return syntax_fail(error, text, left->at, left->length,
                           "the left side must be dt(u) or dtt(u), with or without a factor. Move "
                           "other terms to the right; implicit terms and equations with no time "
                           "derivative are not supported");
    const Term *name = rate->count == 1 ? rate->first : rate;
    const bool is_second_order = strlen(rate->name) == 3;
    const char *fault = name->kind != TERM_NAME ? "dt takes the name of one field"
                                                : fault_of_field(deck, name->name, is_second_order);
    if (fault)
        return syntax_fail(error, text, name->at, name->length, "this cannot be a field: %s",
                           fault);
    deck->is_second_order[deck->fields] = is_second_order;
    deck->field[deck->fields] = deck->field_name[deck->fields];
    snprintf(deck->field_name[deck->fields++], FIELD_NAME, "%s", name->name);
    return STATUS_OK;
}

Status equations_declare(Equations *deck, Error *error)
{
    deck->fields = 0;
    for (int let = 0; let < deck->lets; let++) {
        const char *fault = fault_of_name(deck, deck->let[let].name, let);
        if (fault)
            return FAIL(error, STATUS_BAD_INPUT, "%s: %s", deck->let[let].where, fault);
    }
    for (int i = 0; i < deck->count; i++)
        if (declare_field(deck, deck->equation[i].text, error) != STATUS_OK)
            return error_context(error, "%s", deck->equation[i].where);
    return STATUS_OK;
}

/* The texts are added as they are read. */
static uint64_t signature_of_settings(const Equations *deck)
{
    int settings[] = {deck->dims, deck->order, (int)deck->stepping, deck->has_sources};
    uint64_t signature = checksum_bytes(settings, sizeof settings, 0);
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

Status equations_write(const Equations *deck, char **source, Error *error)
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
    return fclose(out) == 0 ? system->graph.status : FAIL(error, STATUS_FAILED, "out of memory");
}

bool equations_match(const char *source, const char *other)
{
    const char *first = strstr(source, EQUATIONS_SIGNATURE);
    const char *second = strstr(other, EQUATIONS_SIGNATURE);
    return first && second && strncmp(first, second, strlen(EQUATIONS_SIGNATURE) + 16) == 0;
}
