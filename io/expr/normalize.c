/* Rewrites an expression in muparser's spelling, and refuses what muparser would accept with a
 * meaning that nobody intends: an assignment, a list (`1,5` is 5) and a chain of comparisons
 * (`0 < x < 1` means x <= 0). */
#include "io/expr/parser.h"

#include "io/base/text.h"

#include <ctype.h>
#include <string.h>

typedef struct Lexer {
    const char *in;
    char *out;
    unsigned uses;
    int depth;
    bool compared[EXPR_MAX_DEPTH + 1]; /* by depth: the current operand holds a comparison */
} Lexer;

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void copy(Lexer *lexer, size_t count)
{
    memcpy(lexer->out, lexer->in, count);
    lexer->out += count;
    lexer->in += count;
}

static Status lex_number(Lexer *lexer, Error *error)
{
    const char *start = lexer->in;
    copy(lexer, strspn(lexer->in, "0123456789."));
    if (*lexer->in && strchr("eEdD", *lexer->in)) {
        const size_t has_sign = lexer->in[1] == '+' || lexer->in[1] == '-';
        if (isdigit((unsigned char)lexer->in[1 + has_sign])) {
            *lexer->out++ = 'e';
            lexer->in++;
            copy(lexer, has_sign + strspn(lexer->in + has_sign, "0123456789"));
        }
    }
    if (is_letter(*lexer->in) || *lexer->in == '(')
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%c' follows the number %.*s; a product needs a *, and numbers take no units",
                    *lexer->in, (int)(lexer->in - start), start);
    return STATUS_OK;
}

static Status lex_name(Lexer *lexer, Error *error)
{
    char *name = lexer->out;
    for (; is_letter(*lexer->in) || isdigit((unsigned char)*lexer->in); lexer->in++)
        *lexer->out++ = (char)tolower((unsigned char)*lexer->in);
    *lexer->out = '\0';
    if (strcmp(name, "and") == 0 || strcmp(name, "or") == 0) {
        lexer->out = stpcpy(name, *name == 'a' ? " &" : " |");
        lexer->compared[lexer->depth] = false;
        return STATUS_OK;
    }
    const char *names[MOST_NAMES];
    const int count = expr_names(names);
    for (int i = 0; i < count; i++) {
        if (strcmp(name, names[i]) != 0)
            continue;
        if (i <= NAME_GAUSS)
            lexer->uses |= 1U << i;
        if (i <= NAME_PI)
            return STATUS_OK;
        lexer->in += strspn(lexer->in, " \t\r\n"); /* muparser allows no space before the bracket */
        if (*lexer->in != '(')
            return FAIL(error, STATUS_BAD_INPUT, "%s is a function; write %s(...)", name, name);
        return STATUS_OK;
    }
    const int nearest = strlen(name) > 2 ? text_nearest(name, names, count) : -1;
    if (nearest >= 0)
        return FAIL(error, STATUS_BAD_INPUT, "unknown name '%.40s'; did you mean '%s'?", name,
                    names[nearest]);
    return FAIL(error, STATUS_BAD_INPUT,
                "unknown name '%.40s'; the variables are x, y, z, t and pi", name);
}

static Status lex_comparison(Lexer *lexer, Error *error)
{
    const bool pair = lexer->in[1] == '=';
    if (!pair && *lexer->in == '=')
        return FAIL(error, STATUS_BAD_INPUT, "'=' is not an operator; compare with ==");
    if (lexer->compared[lexer->depth])
        return FAIL(error, STATUS_BAD_INPUT, "comparisons do not chain; write a < b && b < c");
    lexer->compared[lexer->depth] = true;
    copy(lexer, pair ? 2 : 1);
    return STATUS_OK;
}

static Status lex_symbol(Lexer *lexer, Error *error)
{
    const char symbol = *lexer->in;
    if (symbol == '*' && lexer->in[1] == '*') {
        *lexer->out++ = '^';
        lexer->in += 2;
        return STATUS_OK;
    }
    if (symbol & 0x80)
        return FAIL(error, STATUS_BAD_INPUT,
                    "it holds a character outside ASCII; retype any minus sign, space or pi that "
                    "was pasted from a document");
    if (!strchr("+-*/^()?:,&| \t\r\n", symbol))
        return FAIL(error, STATUS_BAD_INPUT, "'%c' is not an operator%s",
                    isgraph(symbol) ? symbol : '?',
                    symbol == '%'   ? "; use mod(a, b)"
                    : symbol == '!' ? "; use not(a)"
                                    : "");
    if (strncmp(lexer->in, "&&&", 3) == 0 || strncmp(lexer->in, "|||", 3) == 0)
        return FAIL(error, STATUS_BAD_INPUT, "'%.3s' is not an operator", lexer->in);
    if (symbol == ',' && lexer->depth == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a comma only separates a function's arguments; write decimals with a point");
    if (symbol == '(' && ++lexer->depth > EXPR_MAX_DEPTH)
        return FAIL(error, STATUS_BAD_INPUT, "brackets nest more than %d deep", EXPR_MAX_DEPTH);
    if (symbol == ')' && --lexer->depth < 0)
        return FAIL(error, STATUS_BAD_INPUT, "a ')' has no '('");
    if (strchr("(?:,&|", symbol))
        lexer->compared[lexer->depth] = false;
    *lexer->out++ = isspace(symbol) ? ' ' : symbol;
    lexer->in += strchr("&|", symbol) && lexer->in[1] == symbol ? 2 : 1;
    return STATUS_OK;
}

/* No token becomes longer, so `clean` needs only the length of `text`. */
Status expr_normalize(const char *text, char clean[EXPR_MAX_LENGTH + 1], unsigned *uses,
                      Error *error)
{
    if (strlen(text) > EXPR_MAX_LENGTH)
        return FAIL(error, STATUS_BAD_INPUT, "an expression may have %d characters at most",
                    EXPR_MAX_LENGTH);
    Lexer lexer = {text, clean};
    while (*lexer.in) {
        if (isdigit((unsigned char)*lexer.in) || *lexer.in == '.')
            TRY(lex_number(&lexer, error));
        else if (is_letter(*lexer.in))
            TRY(lex_name(&lexer, error));
        else if (strchr("<>=", *lexer.in) || strncmp(lexer.in, "!=", 2) == 0)
            TRY(lex_comparison(&lexer, error));
        else
            TRY(lex_symbol(&lexer, error));
    }
    *lexer.out = '\0';
    *uses = lexer.uses;
    if (lexer.depth > 0)
        return FAIL(error, STATUS_BAD_INPUT, "a '(' is never closed");
    if (clean[strspn(clean, " ")] == '\0')
        return FAIL(error, STATUS_BAD_INPUT, "it is empty");
    return STATUS_OK;
}

bool expr_has_capital_t(const char *text)
{
    for (const char *at = text; (at = strchr(at, 'T')); at++)
        if ((at == text || !is_letter(at[-1])) && !is_letter(at[1]))
            return true;
    return false;
}
