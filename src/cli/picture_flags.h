/* Reads the values of the flags that `render` and `plot` share. */
#pragma once

#include "io/plot/range.h"
#include "kernels/base/error.h"

/* Reads a finite number that is followed by `stop`, and returns what comes after, or NULL. */
const char *take_number(const char *text, char stop, double *value);

/* LOW,HIGH. `*range` is left alone if `text` is NULL. */
Status take_range(const char *flag, const char *text, Range *range, Error *error);

Status check_size(int pixels, Error *error);
