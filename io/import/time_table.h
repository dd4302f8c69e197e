/* Reads a function of time from a CSV file. */
#pragma once

#include "io/expr/scope.h"

/* The times are in the column `t` or `time`. Without a `column`, the values are in the one called
 * `name`, or else in the only other one. A row with no value there is left out. `table->row` is for
 * free(), also after a failure. Messages name the file. */
Status time_table_read(const char *path, const char *column, const char *name, TimeTable *table,
                       Error *error);
