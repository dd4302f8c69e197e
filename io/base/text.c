#include "io/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *text_format(Error *error, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return text;
    error_set(error, STATUS_FAILED, "out of memory");
    return NULL;
}

int text_position(const char *word, const char *const *names, int count)
{
    for (int i = 0; i < count && names[i]; i++)
        if (strcasecmp(word, names[i]) == 0)
            return i;
    return -1;
}

enum { LONGEST_NAME = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours; letter case is free. */
static int edit_distance(const char *a, const char *b)
{
    const int m = (int)strnlen(a, LONGEST_NAME), n = (int)strnlen(b, LONGEST_NAME);
    int d[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= m; i++)
        for (int j = 0; j <= n; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            d[i][j] = least(least(d[i - 1][j], d[i][j - 1]) + 1,
                            d[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                d[i][j] = least(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[m][n];
}

int text_nearest(const char *word, const char *const *names, int count)
{
    int nearest = -1, limit = (int)strnlen(word, LONGEST_NAME) / 2 + 1;
    for (int i = 0; i < count; i++) {
        const int distance = edit_distance(word, names[i]);
        if (distance <= limit) {
            nearest = i;
            limit = distance - 1;
        }
    }
    return nearest;
}

locale_t text_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

void text_locale_leave(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

const char *text_number(double value, char text[NUMBER_TEXT])
{
    locale_t before = text_locale_enter();
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, NUMBER_TEXT, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    text_locale_leave(before);
    return text;
}

int text_utf8_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = 0;
    while (length < 5 && (at[0] & (0x80 >> length)))
        length++;
    if (length < 2 || length > 4)
        return 0;
    uint32_t code = at[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

char *text_as_utf8(const char *text, Error *error)
{
    char *const copy = allocate(3 * strlen(text) + 1, 1, error);
    const unsigned char *at = (const unsigned char *)text;
    for (char *out = copy; copy && *at;) {
        const int bytes = *at < 0x80 ? 1 : text_utf8_length(at);
        if (bytes > 0) {
            memcpy(out, at, (size_t)bytes);
            out += bytes;
            at += bytes;
        } else if (*at < 0xa0) {
            out = stpcpy(out, *at++ == 0x80 ? "\xE2\x82\xAC" : "\xEF\xBF\xBD");
        } else {
            *out++ = (char)(0xc0 | *at >> 6);
            *out++ = (char)(*at++ & 0xbf);
        }
    }
    return copy;
}
