/* Numbers as data files spell them: parsed whole, correctly rounded, whatever the locale. */
#ifndef CURLEW_NUMBER_H
#define CURLEW_NUMBER_H

#include <stdbool.h>

/* Takes a point or a comma as the decimal mark and says which in `mark` (0 for none). An exponent
 * starts with e or d. The spellings of infinity and NaN are numbers, and "" is NaN. */
bool csv_parse_number(const char *text, double *value, char *mark);

/* Writes text that reads back as `value`, of 15 digits at most if those will do, and returns its
 * length. There is no final NUL. */
enum { CSV_NUMBER_TEXT = 32 };
int csv_print_number(double value, char mark, char text[CSV_NUMBER_TEXT]);

/* Whether a number such as 12,345 could be an integer with its thousands marked. */
bool csv_may_be_grouped(const char *number);

#endif
