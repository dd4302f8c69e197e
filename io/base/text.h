/* Text helpers: formatting, looking up names, spelling hints, and use of the C locale. */
#pragma once

#include "kernels/base/error.h"

#include <locale.h>

/* A formatted string for free(), or NULL with `error` set. */
char *text_format(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The position of `word` among `names`: as spelled, or else in any letter case, or -1. A NULL ends
 * them early. */
int text_position(const char *word, const char *const *names, int count);

/* The position of the name that `word` most likely misspells, or -1 if none is close. */
int text_nearest(const char *word, const char *const *names, int count);

/* The shortest decimal form that reads back as `value`, with a point whatever the locale. */
enum { NUMBER_TEXT = 32 };
const char *text_number(double value, char text[NUMBER_TEXT]);

/* For the functions that take a locale, such as strtod_l. It is never freed. */
locale_t text_c_locale(void);

/* Between these two the calling thread has the C locale, whatever an embedding program has set:
 * numbers have a decimal point, and the small letter of I is i. They may nest. */
locale_t text_locale_enter(void);
void text_locale_leave(locale_t before);
