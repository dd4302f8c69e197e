/* The names and numbers by which the filter chooses columns, datasets and axes. */
#pragma once

#include "src/tools/filter/filter.h"

#include <stdbool.h>
#include <stdint.h>

/* Calls `take` with each name in a list with commas between, until one call fails. */
typedef Status FilterNameVisit(void *context, const char *name, Error *error);
Status filter_each_name(const char *list, FilterNameVisit *take, void *context, Error *error);

/* The number that `text` is, or -1. */
int64_t filter_whole_number(const char *text);

/* Gives each despike of a chain the period of 360, if the name is that of a compass direction and
 * no period is set. */
void filter_set_period_by_name(FilterChain *chain, const char *name);
