/* Reads and writes numbers as data files spell them, whatever the locale. */
#pragma once

#include "io/base/text.h"

#include <stdbool.h>

/* Whether all of `text` is a number. The decimal mark may be a point or a comma, and `mark` says
 * which (0 for none). An exponent starts with e or d. The spellings of infinity and of a missing
 * value, including "", are numbers. With `value` NULL the text is only checked, which is faster. */
bool number_parse(const char *text, double *value, char *mark);

/* Writes text that reads back as `value`, of at most 15 digits if those will do, and returns its
 * length. Sizes from 1e-5 up to 1e15 have no exponent. */
int number_print(double value, char mark, char text[NUMBER_TEXT]);

/* Whether a number such as 12,345 could be an integer with a thousands separator. */
bool number_may_be_grouped(const char *number);
