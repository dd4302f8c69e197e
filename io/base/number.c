#include "io/base/number.h"

#include "io/base/text.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 1100,  /* any double, written out in full, has fewer */
    INTEGER_DIGITS = 19, /* these fit 64 bits */
    EXACT_TENS = 22,     /* 10^22 is the last power of ten that is a double */
    INTEGER_FIVES = 27,  /* 5^27 < 2^63 */
    HUGE_EXPONENT = 100000
};

/* The value is integer * 10^exponent, if there are at most INTEGER_DIGITS significant digits. */
typedef struct Decimal {
    uint64_t integer;
    int digits, significant, exponent;
} Decimal;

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

static const char *take_digits(const char *text, Decimal *decimal)
{
    Decimal d = *decimal;
    for (; is_digit(*text) && d.digits < MOST_DIGITS; text++, d.digits++) {
        d.significant += d.significant || *text != '0';
        d.integer = d.integer * 10 + (uint64_t)(*text - '0');
    }
    *decimal = d;
    return text;
}

/* Leaves the text where it is unless a whole exponent stands there. */
static const char *take_exponent(const char *text, Decimal *decimal)
{
    if (*text != 'e' && *text != 'E' && *text != 'd' && *text != 'D')
        return text;
    bool negative;
    const char *next = take_sign(text + 1, &negative);
    if (!is_digit(*next))
        return text;
    int exponent = 0;
    for (; is_digit(*next); next++)
        if (exponent < HUGE_EXPONENT)
            exponent = exponent * 10 + (*next - '0');
    decimal->exponent += negative ? -exponent : exponent;
    return next;
}

typedef unsigned __int128 Wide;

static uint64_t five_to_the(int exponent)
{
    uint64_t fives = 1, square = 5;
    for (int n = exponent; n; n >>= 1, square *= square)
        fives *= n & 1 ? square : 1;
    return fives;
}

/* 10^e = 5^e 2^e, so 128-bit integers give the leading bits exactly. A remainder sets the last
 * bit, which keeps the one rounding, to double, from taking the quotient for a tie. */
static double scale_by_integers(uint64_t integer, int exponent)
{
    const uint64_t fives = five_to_the(abs(exponent));
    if (exponent >= 0)
        return ldexp((double)((Wide)integer * fives), exponent);
    const int shift = __builtin_clzll(integer) + 62 - __builtin_clzll(fives);
    const Wide scaled = (Wide)integer << shift;
    const uint64_t quotient = (uint64_t)(scaled / fives); /* of 62 or 63 bits */
    return ldexp((double)(int64_t)(quotient | ((Wide)quotient * fives != scaled)),
                 exponent - shift);
}

/* Written without a decimal mark, a number means the same to strtod in every locale. */
static double scale_by_library(const char *text, Decimal decimal)
{
    char plain[MOST_DIGITS + 16];
    int length = 0;
    for (; length < decimal.digits; text++)
        if (is_digit(*text))
            plain[length++] = *text;
    snprintf(plain + length, sizeof plain - (size_t)length, "e%d", decimal.exponent);
    return strtod(plain, NULL);
}

static double nearest_double(const char *text, Decimal d)
{
    static const double tens[EXACT_TENS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (d.significant > INTEGER_DIGITS || abs(d.exponent) > INTEGER_FIVES)
        return scale_by_library(text, d);
    if (d.integer == 0)
        return 0;
    if (d.integer >> 53 || abs(d.exponent) > EXACT_TENS)
        return scale_by_integers(d.integer, d.exponent);
    /* Both operands are exact, so there is one rounding (Clinger, 1990). */
    return d.exponent < 0 ? (double)d.integer / tens[-d.exponent]
                          : (double)d.integer * tens[d.exponent];
}

static bool parse_word(const char *text, double *value)
{
    static const char *const infinite[] = {"inf",    "infinity", "\xE2\x88\x9E",
                                           "1.#inf", "1.#inf00", NULL};
    static const char *const missing[] = {"",
                                          "-",
                                          "--",
                                          "?",
                                          "nan",
                                          "nan(ind)",
                                          "qnan",
                                          "snan",
                                          "na",
                                          "n/a",
                                          "n.a.",
                                          "<na>",
                                          "null",
                                          "none",
                                          "\\n",
                                          "missing",
                                          "#n/a",
                                          "#nv",
                                          "#div/0!",
                                          "#num!",
                                          "#value!",
                                          "#wert!",
                                          "#zahl!",
                                          "1.#ind",
                                          "1.#ind00",
                                          "1.#qnan",
                                          "1.#qnan0",
                                          "\xE2\x80\x93",
                                          "\xE2\x80\x94",
                                          NULL};
    const bool is_infinite = text_position(text, infinite, INT_MAX) >= 0;
    *value = is_infinite ? INFINITY : NAN;
    return is_infinite || text_position(text, missing, INT_MAX) >= 0;
}

bool csv_parse_number(const char *text, double *value, char *mark)
{
    bool negative;
    const char *body = take_sign(text, &negative);
    Decimal decimal = {0};
    const char *next = take_digits(body, &decimal);
    *mark = 0;
    if (*next == '.' || (*next == ',' && is_digit(next[1]))) {
        *mark = *next;
        const int whole = decimal.digits;
        next = take_digits(next + 1, &decimal);
        decimal.exponent = whole - decimal.digits;
    }
    if (decimal.digits > 0 && *take_exponent(next, &decimal) == '\0') {
        *value = nearest_double(body, decimal);
    } else {
        *mark = 0;
        if ((*text == '+' && !*body) || !parse_word(body, value))
            return false;
    }
    if (negative && !isnan(*value))
        *value = -*value;
    return true;
}

/* For sizes from 1e-5 to 1e15, where 128 bits hold the product with a power of ten exactly. */
static Decimal decimal_of(double size)
{
    int twos;
    const uint64_t whole = (uint64_t)(int64_t)(frexp(size, &twos) * 0x1p53);
    const int places = 16 - (int)floor((twos - 1) * 0.30102999566398); /* for 17 or 18 digits */
    const int shift = 53 - twos - places + 1;
    const Wide twice = (Wide)whole * five_to_the(places) << 2 >> shift;
    const uint64_t full = (uint64_t)(twice + 1) / 2;
    const bool over = full >= 100000000000000000U;
    const Decimal brief = {over ? (full + 500) / 1000 : (full + 50) / 100, 15, 15,
                           2 + over - places};
    if (nearest_double("", brief) == size)
        return brief;
    return (Decimal){over ? (uint64_t)(twice + 10) / 20 : full, 17, 17, over - places};
}

int csv_print_number(double value, char mark, char text[CSV_NUMBER_TEXT])
{
    if (!(fabs(value) >= 1e-5 && fabs(value) < 1e15)) {
        char plain[NUMBER_TEXT];
        const int length = sprintf(text, "%s",
                                   isnan(value) ? "NaN"
                                   : value == 0 ? "0"
                                                : text_number(value, plain));
        char *point = strchr(text, '.');
        if (point)
            *point = mark;
        return length;
    }
    Decimal d = decimal_of(fabs(value));
    for (; d.exponent < 0 && d.integer % 10 == 0; d.exponent++)
        d.integer /= 10;
    char backwards[CSV_NUMBER_TEXT], *end = backwards + sizeof backwards, *start = end;
    for (int place = d.exponent; d.integer || place <= 0; place++) {
        *--start = (char)('0' + d.integer % 10);
        d.integer /= 10;
        if (place == -1)
            *--start = mark;
    }
    if (value < 0)
        *--start = '-';
    memcpy(text, start, (size_t)(end - start));
    return (int)(end - start);
}

bool csv_may_be_grouped(const char *number)
{
    bool negative;
    number = take_sign(number, &negative);
    const size_t whole = strspn(number, "0123456789");
    return whole >= 1 && whole <= 3 && *number != '0' && strlen(number) == whole + 4 &&
           strspn(number + whole + 1, "0123456789") == 3;
}
