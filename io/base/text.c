/* Formatting, matching and spelling hints for short texts, and the C locale. */
#include "io/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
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
        if (strcmp(word, names[i]) == 0)
            return i;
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

/* Counts insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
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

/* This allocates nothing and cannot fail: the C library returns its built-in C locale. */
locale_t text_c_locale(void)
{
    static _Atomic(locale_t) plain;
    if (!plain)
        plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain;
}

locale_t text_locale_enter(void)
{
    return uselocale(text_c_locale());
}

void text_locale_leave(locale_t before)
{
    uselocale(before);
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
