/* Guesses what a column, a dataset or a row holds from its name. */
#pragma once

#include <stdbool.h>

bool label_is_time(const char *name);      /* or a counter */
bool label_is_flag(const char *name);      /* or a status word or quality code */
bool label_is_direction(const char *name); /* of the compass */

/* Whether a row is a spreadsheet's totals or means, by its text from the first cell on. */
bool label_is_total(const char *cell);
