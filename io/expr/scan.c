/* Brings an expression into muparser's spelling, and refuses what muparser would accept with a
 * meaning that nobody intends: an assignment, a list (`1,5` is 5) and a chain of comparisons
 * (`0 < x < 1` means x <= 0). */
#include "io/expr/parser.h"

#include "io/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Scan {
    const char *in;
    char *out;
    unsigned uses;
    int depth;
    bool compared[EXPR_MAX_DEPTH + 1]; /* by depth: the current operand holds a comparison */
} Scan;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void copy(Scan *scan, size_t count)
{
    memcpy(scan->out, scan->in, count);
    scan->out += count;
    scan->in += count;
}

static Status scan_number(Scan *scan, Error *error)
{
    const char *start = scan->in;
    copy(scan, strspn(scan->in, "0123456789."));
    if (*scan->in && strchr("eEdD", *scan->in)) {
        const size_t has_sign = scan->in[1] == '+' || scan->in[1] == '-';
        if (is_digit(scan->in[1 + has_sign])) {
            *scan->out++ = 'e';
            scan->in++;
            copy(scan, has_sign + strspn(scan->in + has_sign, "0123456789"));
        }
    }
    if (is_letter(*scan->in) || *scan->in == '(')
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%c' follows the number %.*s; a product needs a *, and numbers take no units",
                    *scan->in, (int)(scan->in - start), start);
    return STATUS_OK;
}

static Status scan_name(Scan *scan, Error *error)
{
    char *name = scan->out;
    for (; is_letter(*scan->in) || is_digit(*scan->in); scan->in++)
        *scan->out++ = (char)tolower((unsigned char)*scan->in);
    *scan->out = '\0';
    if (strcmp(name, "and") == 0 || strcmp(name, "or") == 0) {
        scan->out = stpcpy(name, *name == 'a' ? " &" : " |");
        scan->compared[scan->depth] = false;
        return STATUS_OK;
    }
    const char *names[MOST_NAMES];
    const int count = expr_names(names);
    for (int i = 0; i < count; i++) {
        if (strcmp(name, names[i]) != 0)
            continue;
        if (i <= NAME_GAUSS)
            scan->uses |= 1U << i;
        if (i <= NAME_PI)
            return STATUS_OK;
        scan->in += strspn(scan->in, " \t\r\n"); /* muparser allows no space before the bracket */
        if (*scan->in != '(')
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

static Status scan_comparison(Scan *scan, Error *error)
{
    const bool pair = scan->in[1] == '=';
    if (!pair && *scan->in == '=')
        return FAIL(error, STATUS_BAD_INPUT, "'=' is not an operator; compare with ==");
    if (scan->compared[scan->depth])
        return FAIL(error, STATUS_BAD_INPUT, "comparisons do not chain; write a < b && b < c");
    scan->compared[scan->depth] = true;
    copy(scan, pair ? 2 : 1);
    return STATUS_OK;
}

static Status scan_symbol(Scan *scan, Error *error)
{
    const char symbol = *scan->in;
    if (symbol == '*' && scan->in[1] == '*') {
        *scan->out++ = '^';
        scan->in += 2;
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
    if (strncmp(scan->in, "&&&", 3) == 0 || strncmp(scan->in, "|||", 3) == 0)
        return FAIL(error, STATUS_BAD_INPUT, "'%.3s' is not an operator", scan->in);
    if (symbol == ',' && scan->depth == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a comma only separates a function's arguments; write decimals with a point");
    if (symbol == '(' && ++scan->depth > EXPR_MAX_DEPTH)
        return FAIL(error, STATUS_BAD_INPUT, "brackets nest more than %d deep", EXPR_MAX_DEPTH);
    if (symbol == ')' && --scan->depth < 0)
        return FAIL(error, STATUS_BAD_INPUT, "a ')' has no '('");
    if (strchr("(?:,&|", symbol))
        scan->compared[scan->depth] = false;
    *scan->out++ = isspace(symbol) ? ' ' : symbol;
    scan->in += strchr("&|", symbol) && scan->in[1] == symbol ? 2 : 1;
    return STATUS_OK;
}

/* Nothing grows in the scan, so `clean` needs only the length of `text`. */
Status expr_scan(const char *text, char clean[EXPR_MAX_LENGTH + 1], unsigned *uses, Error *error)
{
    if (strlen(text) > EXPR_MAX_LENGTH)
        return FAIL(error, STATUS_BAD_INPUT, "an expression may have %d characters at most",
                    EXPR_MAX_LENGTH);
    Scan scan = {text, clean};
    while (*scan.in) {
        if (is_digit(*scan.in) || *scan.in == '.')
            TRY(scan_number(&scan, error));
        else if (is_letter(*scan.in))
            TRY(scan_name(&scan, error));
        else if (strchr("<>=", *scan.in) || strncmp(scan.in, "!=", 2) == 0)
            TRY(scan_comparison(&scan, error));
        else
            TRY(scan_symbol(&scan, error));
    }
    *scan.out = '\0';
    *uses = scan.uses;
    if (scan.depth > 0)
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

static bool same_tokens(char *a, char *b)
{
    for (;;) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if ((is_digit(*a) || *a == '.') && (is_digit(*b) || *b == '.')) {
            const char *start = a;
            if (strtod(a, &a) != strtod(b, &b) || a == start)
                return false;
        } else if (*a == '\0' || *a != *b) {
            return *a == *b;
        } else {
            a++;
            b++;
        }
    }
}

bool expr_same(const char *first, const char *second)
{
    Error ignored;
    double value[2];
    if (expr_constant(first, &value[0], &ignored) == STATUS_OK &&
        expr_constant(second, &value[1], &ignored) == STATUS_OK)
        return value[0] == value[1];
    unsigned uses = 0;
    char clean[2][EXPR_MAX_LENGTH + 1];
    if (expr_scan(first, clean[0], &uses, &ignored) != STATUS_OK ||
        expr_scan(second, clean[1], &uses, &ignored) != STATUS_OK)
        return false;
    locale_t before = text_locale_enter();
    const bool same = same_tokens(clean[0], clean[1]);
    text_locale_leave(before);
    return same;
}
