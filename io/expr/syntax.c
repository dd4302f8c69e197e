/* Parses an expression by precedence climbing. From the loosest to the tightest, the operators are
 *
 *     =    ? :    |    &    < <= > >= == !=    + -    * /    a sign    ^
 *
 * `? :` and ^ group from the right. Comparisons do not chain, since `0 < x < 1` would not mean what
 * it says. Every level of recursion takes a character, so EXPR_MAX_LENGTH bounds the stack. */
#include "io/expr/syntax.h"

#include "io/base/text.h"
#include "io/expr/functions.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum { PUNCTUATION, CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, POWER };

typedef struct Symbol {
    const char *spelling, *name;
    int precedence;
} Symbol;

/* A symbol comes before any shorter one that it begins with. */
/* clang-format off */
static const Symbol symbols[] = {
    {"or", "|", OR},          {"||", "|", OR},          {"|", "|", OR},
    {"and", "&", AND},        {"&&", "&", AND},         {"&", "&", AND},
    {"<=", "<=", COMPARISON}, {">=", ">=", COMPARISON}, {"==", "==", COMPARISON},
    {"!=", "!=", COMPARISON}, {"<", "<", COMPARISON},   {">", ">", COMPARISON},
    {"**", "^", POWER},       {"^", "^", POWER},        {"*", "*", PRODUCT},
    {"/", "/", PRODUCT},      {"+", "+", SUM},          {"-", "-", SUM},
    {"?", "?", CHOICE},       {":", ":"},               {"=", "="},
    {"(", "("},               {")", ")"},               {",", ","},
    {NULL}};
/* clang-format on */

typedef struct Parser {
    const char *text;
    Term token;     /* the next one. A symbol is a TERM_CALL, and the end has no length */
    int precedence; /* of that token */
    int depth;      /* of brackets */
    bool equation;
    Term *free_term;
    char *free_name;
    Error *error;
} Parser;

Status syntax_fail(Error *error, const char *text, int at, int length, const char *format, ...)
{
    enum { WIDTH = 72, BEFORE = 40 };
    char cause[sizeof error->message], line[WIDTH + 1] = "", mark[WIDTH + 2] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const int all = (int)strlen(text), first = all > WIDTH && at > BEFORE ? at - BEFORE : 0;
    for (int i = first; i <= all && i <= first + WIDTH; i++) {
        if (i < all && i < first + WIDTH)
            line[i - first] = (char)(text[i] > ' ' && text[i] <= '~' ? text[i]
                                     : text[i] & 0x80                ? '?'
                                                                     : ' ');
        if (i <= at || i < at + length)
            mark[i - first] = i < at ? ' ' : '^';
    }
    return FAIL(error, STATUS_BAD_INPUT, "%.600s\n    %s%s%s\n    %s%s", cause, first ? "..." : "",
                line, all > first + WIDTH ? "..." : "", first ? "   " : "", mark);
}

#define REFUSE(parser, term, ...)                                                                  \
    (syntax_fail((parser)->error, (parser)->text, (term).at, (term).length, __VA_ARGS__),          \
     STATUS_BAD_INPUT)

/* ---- Tokens ---- */

static Status scan_number(Parser *parser, const char *start)
{
    Term *token = &parser->token;
    const size_t mantissa = strspn(start, DIGITS ".");
    const char *end = start + mantissa;
    if (*end && strchr("eEdD", *end)) {
        const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
        end = isdigit((unsigned char)*digits) ? digits + strspn(digits, DIGITS) : end;
    }
    *token = (Term){TERM_NUMBER, .at = token->at, .length = (int)(end - start)};
    if (*end && strchr(LETTERS "(", *end))
        return REFUSE(
            parser, ((Term){.at = token->at + token->length}),
            "'%c' follows the number %.*s; a product needs a *, and numbers take no units", *end,
            token->length, start);
    char *copy = memcpy(parser->free_name, start, (size_t)token->length), *rest = NULL;
    copy[mantissa] = 'e';
    copy[token->length] = '\0';
    token->number = strtod_l(copy, &rest, text_c_locale());
    if (*rest)
        return REFUSE(parser, *token, "unexpected point in the number %.40s", copy);
    if (isinf(token->number))
        return REFUSE(parser, *token, "the number %.40s is too large", copy);
    return STATUS_OK;
}

static Status refuse_character(const Parser *parser, char character)
{
    if (character & 0x80)
        return REFUSE(parser, parser->token,
                      "it holds a character outside ASCII; retype any minus sign, space or pi that "
                      "was pasted from a document");
    return REFUSE(parser, parser->token, "'%c' is not an operator%s",
                  isgraph(character) ? character : '?',
                  character == '%'   ? "; use mod(a, b)"
                  : character == '!' ? "; use not(a)"
                                     : "");
}

static Status advance(Parser *parser)
{
    Term *token = &parser->token;
    const char *start = parser->text + token->at + token->length;
    start += strspn(start, " \t\r\n");
    *token = (Term){TERM_CALL, "", .at = (int)(start - parser->text)};
    parser->precedence = PUNCTUATION;
    if (!*start)
        return STATUS_OK;
    if (strchr(DIGITS ".", *start))
        return scan_number(parser, start);
    if (strncmp(start, "&&&", 3) == 0 || strncmp(start, "|||", 3) == 0)
        return REFUSE(parser, *token, "'%.3s' is not an operator", start);
    const size_t word = strspn(start, LETTERS DIGITS);
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        const size_t length = strlen(symbol->spelling);
        if (word <= length && strncasecmp(start, symbol->spelling, length) == 0) {
            token->name = symbol->name;
            token->length = (int)length;
            parser->precedence = symbol->precedence;
            return STATUS_OK;
        }
    }
    if (word == 0)
        return refuse_character(parser, *start);
    *token = (Term){TERM_NAME, parser->free_name, .at = token->at, .length = (int)word};
    memcpy(parser->free_name, start, word);
    parser->free_name[word] = '\0';
    parser->free_name += word + 1;
    return STATUS_OK;
}

static bool sees(const Parser *parser, const char *symbol)
{
    return parser->token.kind == TERM_CALL && strcmp(parser->token.name, symbol) == 0;
}

/* The next token cannot stand where it does. */
static Status refuse_token(const Parser *parser)
{
    const Term token = parser->token;
    if (token.length == 0)
        return REFUSE(parser, token, "unexpected end; a value should follow");
    if (sees(parser, "="))
        return REFUSE(parser, token, "%s; compare with ==",
                      parser->equation ? "an equation has one '=', between its two sides"
                                       : "'=' is not an operator");
    if (sees(parser, ")") && parser->depth == 0)
        return REFUSE(parser, token, "a ')' has no '('");
    return REFUSE(parser, token, "unexpected '%.*s'", token.length < 40 ? token.length : 40,
                  parser->text + token.at);
}

/* The same, just after a complete value. */
static Status refuse_sequel(const Parser *parser)
{
    if (sees(parser, ","))
        return REFUSE(parser, parser->token,
                      "a comma only separates a function's arguments; write decimals with a point");
    return refuse_token(parser);
}

/* ---- Terms ---- */

static void append(Term *call, Term *argument)
{
    const Term **link = &call->first;
    while (*link)
        link = &((Term *)*link)->next;
    *link = argument;
    call->count++;
}

/* Makes a term of the next token. A `*term` that is there already becomes its first argument. */
static Status take(Parser *parser, Term **term)
{
    Term *made = parser->free_term++;
    *made = parser->token;
    if (*term)
        append(made, *term);
    *term = made;
    return advance(parser);
}

/* NOLINTBEGIN(misc-no-recursion): each call consumes part of a text of limited length */
static Status read_expression(Parser *parser, int precedence, Term **term);

static Status read_argument(Parser *parser, int precedence, Term *call)
{
    Term *argument = NULL;
    TRY(read_expression(parser, precedence, &argument));
    append(call, argument);
    return STATUS_OK;
}

/* Reads the arguments of `*term`, or one value into it if it is NULL. */
static Status read_brackets(Parser *parser, Term **term)
{
    const int opening = parser->token.at;
    Term *call = *term;
    if (++parser->depth > EXPR_MAX_DEPTH)
        return REFUSE(parser, parser->token, "brackets nest more than %d deep", EXPR_MAX_DEPTH);
    do {
        TRY(advance(parser));
        TRY(call ? read_argument(parser, CHOICE, call) : read_expression(parser, CHOICE, term));
    } while (call && sees(parser, ","));
    if (parser->token.length == 0 || (parser->equation && sees(parser, "=")))
        return REFUSE(parser, ((Term){.at = opening}), "a '(' is never closed");
    if (!sees(parser, ")"))
        return refuse_sequel(parser);
    parser->depth--;
    return advance(parser);
}

static Status read_name(Parser *parser, Term **term)
{
    TRY(take(parser, term));
    const ExprFunction *function = expr_function((*term)->name);
    if (function && parser->token.kind != TERM_CALL)
        return REFUSE(parser, **term, "%s is a function; write %s(...)", function->name,
                      function->name);
    if (!sees(parser, "("))
        return STATUS_OK;
    (*term)->kind = TERM_CALL;
    return read_brackets(parser, term);
}

static Status read_operand(Parser *parser, Term **term)
{
    if (parser->token.kind == TERM_NUMBER)
        return take(parser, term);
    if (parser->token.kind == TERM_NAME)
        return read_name(parser, term);
    if (sees(parser, "("))
        return read_brackets(parser, term);
    if (parser->precedence != SUM)
        return refuse_token(parser);
    TRY(sees(parser, "-") ? take(parser, term) : advance(parser));
    if (parser->precedence == SUM) /* a second sign */
        return refuse_token(parser);
    return *term ? read_argument(parser, POWER, *term) : read_expression(parser, POWER, term);
}

static Status read_branches(Parser *parser, Term *choice)
{
    TRY(read_argument(parser, CHOICE, choice));
    if (!sees(parser, ":"))
        return REFUSE(parser, *choice, "a '?' has no else branch; write condition ? a : b");
    TRY(advance(parser));
    return read_argument(parser, CHOICE, choice);
}

/* Reads for as long as the operators have that precedence or a higher one. `*term` starts NULL. */
static Status read_expression(Parser *parser, int precedence, Term **term)
{
    TRY(read_operand(parser, term));
    while (parser->precedence >= precedence) {
        const int own = parser->precedence;
        TRY(take(parser, term));
        TRY(own == CHOICE ? read_branches(parser, *term)
                          : read_argument(parser, own + (own != POWER), *term));
        if (own == COMPARISON && parser->precedence == COMPARISON)
            return REFUSE(parser, parser->token, "comparisons do not chain; write a < b && b < c");
    }
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

static Status read_whole(Parser *parser, Term *root)
{
    Term *term = NULL;
    TRY(advance(parser));
    if (parser->token.length == 0)
        return FAIL(parser->error, STATUS_BAD_INPUT, "it is empty");
    TRY(read_expression(parser, CHOICE, &term));
    if (parser->equation && parser->token.length == 0)
        return REFUSE(parser, parser->token, "an equation needs an '=', as in dt(u) = lap(u)");
    if (parser->equation && sees(parser, "=")) {
        TRY(take(parser, &term));
        TRY(read_argument(parser, CHOICE, term));
    }
    *root = *term;
    return parser->token.length == 0 ? STATUS_OK : refuse_sequel(parser);
}

/* One block holds the root, the other terms, and then the names. */
Status syntax_parse(const char *text, bool equation, Term **root, Error *error)
{
    const size_t most = strlen(text) + 1;
    *root = NULL;
    if (most > EXPR_MAX_LENGTH + 1)
        return FAIL(error, STATUS_BAD_INPUT, "an expression may have %d characters at most",
                    EXPR_MAX_LENGTH);
    Term *terms = allocate(most, sizeof *terms + 2, error);
    if (!terms)
        return STATUS_FAILED;
    Parser parser = {text, .equation = equation, terms + 1, (char *)(terms + most), error};
    const Status status = read_whole(&parser, terms);
    if (status == STATUS_OK)
        *root = terms;
    else
        free(terms);
    return status;
}
