/* Decides what counts as a number in a data file and how many digits one is written with. The C
 * library does the conversions. */
#include "io/base/number.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 1100, /* any double, written out in full, has fewer */
    EXPONENT_DIGITS = 6 /* a longer exponent gives zero or infinity, and so do its first six */
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *take_sign(const char *text, bool *negative)
{
    static const char minus_sign[] = "\xE2\x88\x92";
    const bool typeset = *text == *minus_sign && strncmp(text, minus_sign, 3) == 0;
    *negative = typeset || *text == '-';
    return text + (typeset ? 3 : *text == '-' || *text == '+');
}

static const char *skip_digits(const char *text)
{
    while (is_digit(*text))
        text++;
    return text;
}

/* Checks a number without its sign, and respells it for strtod: with a point, and e for d. */
static bool parse_decimal(const char *text, double *value, char *mark)
{
    const char *point = skip_digits(text);
    *mark = (char)(*point == '.' || (*point == ',' && is_digit(point[1])) ? *point : 0);
    const char *end = *mark ? skip_digits(point + 1) : point, *exponent = end;
    const ptrdiff_t digits = end - text - (*mark != 0);
    bool negative = false;
    if (digits == 0 || digits > MOST_DIGITS)
        return false;
    if (*end) {
        exponent = take_sign(end + 1, &negative);
        if (!strchr("eEdD", *end) || !is_digit(*exponent) || *skip_digits(exponent))
            return false;
    }
    if (!value)
        return true;
    char plain[MOST_DIGITS + EXPONENT_DIGITS + sizeof ".e-0"];
    char *out = mempcpy(plain, text, (size_t)(end - text));
    if (*mark)
        plain[point - text] = '.';
    if (*end)
        out = stpncpy(stpcpy(out, negative ? "e-0" : "e0"), exponent + strspn(exponent, "0"),
                      EXPONENT_DIGITS);
    *out = '\0';
    *value = strtod_l(plain, NULL, text_c_locale());
    return true;
}

static bool parse_word(const char *text, double *value)
{
    /* clang-format off */
    static const char *const infinite[] = {
        "inf", "infinity", "\xE2\x88\x9E", "1.#inf", "1.#inf00", NULL};
    static const char *const missing[] = {
        "", "-", "--", "\xE2\x80\x93", "\xE2\x80\x94", "?",
        "nan", "nan(ind)", "qnan", "snan", "1.#ind", "1.#ind00", "1.#qnan", "1.#qnan0",
        "na", "n/a", "n.a.", "<na>", "null", "none", "\\n", "missing",
        "#n/a", "#nv", "#div/0!", "#num!", "#value!", "#wert!", "#zahl!", NULL};
    /* clang-format on */
    const bool is_infinite = text_position(text, infinite, INT_MAX) >= 0;
    if (value)
        *value = is_infinite ? INFINITY : NAN;
    return is_infinite || text_position(text, missing, INT_MAX) >= 0;
}

bool number_parse(const char *text, double *value, char *mark)
{
    bool negative;
    const char *body = take_sign(text, &negative);
    if (!parse_decimal(body, value, mark)) {
        *mark = 0;
        if ((*text == '+' && !*body) || !parse_word(body, value))
            return false;
    }
    if (value && negative && !isnan(*value))
        *value = -*value;
    return true;
}

/* Writes 15 significant digits if they read back as `value`, or else 17, with no exponent and no
 * trailing zeros. The C locale must be in use. */
static void print_fixed(double value, char text[NUMBER_TEXT])
{
    char *end = text + snprintf(text, NUMBER_TEXT, fabs(value) < 1e-4 ? "%.21f" : "%#.17g", value);
    const int places = (int)(end - strchr(text, '.')) - 1;
    /* Half the spacing of doubles is at most 11.1 in the 17th digit, so 15 digits can only do if
     * the last two are that near to 00. This saves two conversions for most values. */
    const int last_two = 10 * (end[-2] - '0') + end[-1] - '0';
    char brief[NUMBER_TEXT];
    if (last_two != 0 && (last_two <= 12 || last_two >= 88) &&
        snprintf(brief, sizeof brief, "%#.*f", places - 2, value) && strtod(brief, NULL) == value)
        end = stpcpy(text, brief);
    else if (end[-1] == '2' && fmod(ldexp(fabs(value), places + 1), 2) == 1)
        end[-1] = '3'; /* the digits end in exactly 25: round half up, where printf goes to even */
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
}

int number_print(double value, char mark, char text[NUMBER_TEXT])
{
    locale_t before = text_locale_enter();
    if (isnan(value) || value == 0)
        stpcpy(text, value == 0 ? "0" : "NaN");
    else if (fabs(value) >= 1e-5 && fabs(value) < 1e15)
        print_fixed(value, text);
    else
        text_number(value, text);
    text_locale_leave(before);
    char *point = strchr(text, '.');
    if (point)
        *point = mark;
    return (int)strlen(text);
}

bool number_may_be_grouped(const char *number)
{
    bool negative;
    number = take_sign(number, &negative);
    const size_t whole = strspn(number, "0123456789");
    return whole >= 1 && whole <= 3 && *number != '0' && strlen(number) == whole + 4 &&
           strspn(number + whole + 1, "0123456789") == 3;
}
