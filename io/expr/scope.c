/* Works out a deck's constants, each once and after those that it uses. */
#include "io/expr/scope.h"

#include "io/expr/expr.h"
#include "io/expr/formula.h"

#include <stdio.h>
#include <string.h>

typedef struct Resolver {
    Scope *scope;
    bool done[MAX_DECK_CONSTANTS];
    int waiting, path[MAX_DECK_CONSTANTS]; /* each of these waits for the next */
} Resolver;

static Status refuse_circle(const Resolver *resolver, int first, Error *error)
{
    const Constant *constants = resolver->scope->constant,
                   *start = &constants[resolver->path[first]];
    char circle[400] = "";
    for (int i = first; i < resolver->waiting; i++)
        snprintf(circle + strlen(circle), sizeof circle - strlen(circle), "%s -> ",
                 constants[resolver->path[i]].name);
    return FAIL(error, STATUS_BAD_INPUT, "%s: the definition is circular: %s%s", start->where,
                circle, start->name);
}

/* NOLINTBEGIN(misc-no-recursion): no constant is on the path twice */
static Status resolve(Resolver *resolver, int index, Error *error);

static Status resolve_expression(Resolver *resolver, Constant *constant, Error *error)
{
    const Scope *scope = resolver->scope;
    AUTO(formula_free) Formula formula = {0};
    if (formula_read(constant->expression, scope, &formula, error) != STATUS_OK)
        return error_context(error, "%s", constant->where);
    for (int other = 0; other < scope->count; other++)
        if (formula.names[other])
            TRY(resolve(resolver, other, error));
    constant->uses = formula_uses(&formula, 0, formula.length);
    if (!constant->uses &&
        expr_constant(constant->expression, scope, &constant->number, error) != STATUS_OK)
        return error_context(error, "%s", constant->where);
    return STATUS_OK;
}

static Status resolve(Resolver *resolver, int index, Error *error)
{
    Constant *constant = &resolver->scope->constant[index];
    if (resolver->done[index])
        return STATUS_OK;
    for (int i = 0; i < resolver->waiting; i++)
        if (resolver->path[i] == index)
            return refuse_circle(resolver, i, error);
    resolver->path[resolver->waiting++] = index;
    if (constant->expression)
        TRY(resolve_expression(resolver, constant, error));
    else
        constant->uses = constant->file ? USES_FILE : USES_T;
    constant->depends = expr_depends_of(constant->uses);
    resolver->waiting--;
    resolver->done[index] = true;
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

Status scope_resolve(Scope *scope, Error *error)
{
    Resolver resolver = {scope};
    for (int index = 0; index < scope->count; index++)
        TRY(resolve(&resolver, index, error));
    return STATUS_OK;
}
