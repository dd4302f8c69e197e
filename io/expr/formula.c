/* Gives the names in an expression their meaning. A constant matches exactly, and wins over the
 * built-in names, which match in any letter case. */
#include "io/expr/formula.h"

#include "io/base/text.h"
#include "io/expr/expr.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const Constant *scope_find(const Scope *scope, const char *name)
{
    for (int i = 0; scope && i < scope->count; i++)
        if (strcmp(scope->constant[i].name, name) == 0)
            return &scope->constant[i];
    return NULL;
}

static int position_of(const char *name)
{
    const char *names[MOST_NAMES];
    return text_position(name, names, expr_names(names));
}

int formula_variable(const Term *name)
{
    return position_of(name->name);
}

static bool is_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool is_function_call(const Term *term)
{
    return term->kind == TERM_CALL && is_word(*term->name);
}

/* ---- Checking ---- */

#define REFUSE(...) syntax_fail(error, formula->text, term->at, term->length, __VA_ARGS__)

/* Any other letter is near to a name of one or two, so those get a hint only about their case. */
static Status refuse_name(const Formula *formula, const Term *term, Error *error)
{
    const int constants = formula->scope ? formula->scope->count : 0;
    const char *names[MAX_DECK_CONSTANTS + MOST_NAMES];
    for (int i = 0; i < constants; i++)
        names[i] = formula->scope->constant[i].name;
    const int count = constants + expr_names(names + constants);
    int nearest = text_position(term->name, names, constants);
    if (nearest < 0 && term->length > 2)
        nearest = text_nearest(term->name, names, count);
    if (nearest >= 0)
        return REFUSE("unknown name '%.40s'; did you mean '%s'?", term->name, names[nearest]);
    return REFUSE("unknown name '%.40s'; the variables are x, y, z, t and pi%s", term->name,
                  formula->scope ? ", and those under `constants`" : "");
}

static Status check_term(Formula *formula, const Term *term, Error *error)
{
    const bool call = is_function_call(term);
    if (!call && term->kind != TERM_NAME)
        return STATUS_OK;
    const Constant *constant = scope_find(formula->scope, term->name);
    const ExprFunction *function = expr_function(term->name);
    if (call && function)
        return expr_check_arguments(function, formula->text, term, error);
    if (!constant && position_of(term->name) < 0)
        return refuse_name(formula, term, error);
    if (call)
        return REFUSE("%.40s is not a function; a product needs a *", term->name);
    if (constant)
        formula->names[constant - formula->scope->constant] = true;
    else if (function)
        return REFUSE("%s is a function; write %s(...)", function->name, function->name);
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes a character of a text of limited length */
static void index_terms(Formula *formula, const Term *term)
{
    formula->term_at[term->at] = term;
    for (const Term *argument = term->first; argument; argument = argument->next)
        index_terms(formula, argument);
}

static Status read_text(Formula *formula, Error *error)
{
    TRY(syntax_parse(formula->text, false, &formula->root, error));
    formula->length = (int)strlen(formula->text);
    formula->term_at = (const Term **)allocate((size_t)formula->length, sizeof(Term *), error);
    if (!formula->term_at)
        return STATUS_FAILED;
    index_terms(formula, formula->root);
    for (int at = 0; at < formula->length; at++)
        if (formula->term_at[at])
            TRY(check_term(formula, formula->term_at[at], error));
    return STATUS_OK;
}

Status formula_read(const char *text, const Scope *scope, Formula *formula, Error *error)
{
    *formula = (Formula){text, .scope = scope};
    const Status status = read_text(formula, error);
    if (status != STATUS_OK)
        error_context(error, "cannot read '%.60s%s'", text, strlen(text) > 60 ? "..." : "");
    return status;
}

void formula_free(Formula *formula)
{
    free(formula->root);
    free((void *)formula->term_at);
}

/* ---- Parts of the text ---- */

static const Constant *constant_of(const Formula *formula, const Term *term)
{
    return term->kind == TERM_NAME ? scope_find(formula->scope, term->name) : NULL;
}

unsigned formula_uses(const Formula *formula, int first, int end)
{
    unsigned uses = 0;
    for (int at = first; at < end; at++) {
        const Term *term = formula->term_at[at];
        if (!term || (term->kind != TERM_NAME && !is_function_call(term)))
            continue;
        const Constant *constant = constant_of(formula, term);
        const int position = position_of(term->name);
        if (constant)
            uses |= constant->uses;
        else if (position != NAME_PI && position <= NAME_GAUSS)
            uses |= 1U << position;
    }
    return uses;
}

static void spell_term(const Formula *formula, const Term *term, FILE *stream)
{
    char number[NUMBER_TEXT];
    const Constant *constant = constant_of(formula, term);
    if (constant)
        fprintf(stream, "K%d", (int)(constant - formula->scope->constant));
    else if (term->kind == TERM_NUMBER)
        fputs(text_number(term->number, number), stream);
    else
        for (const char *letter = term->name; *letter; letter++)
            fputc(tolower((unsigned char)*letter), stream);
}

/* Brackets and plus signs stay as they are written, since muparser's rounding can depend on them.
 */
void formula_spell(const Formula *formula, int first, int end, FILE *stream)
{
    for (int at = first; at < end;) {
        const Term *term = formula->term_at[at];
        if (term)
            spell_term(formula, term, stream);
        else if (!isspace((unsigned char)formula->text[at]))
            fputc(formula->text[at], stream);
        at += term ? term->length : 1;
    }
}

bool expr_mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++) {
        const char *end = at + strlen(name);
        if ((at == text || !(is_word(at[-1]) || at[-1] == '.')) && !is_word(*end) &&
            end[strspn(end, " \t\r\n")] != '(')
            return true;
    }
    return false;
}
