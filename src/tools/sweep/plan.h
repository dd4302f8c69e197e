/* Expands a deck with a `sweep` section into its cases, and checks each as a run of it would be
 * checked. Nothing is written. */
#pragma once

#include "src/tools/sweep/cases.h"

/* `path` is the deck, and `override` its KEY=VALUE words. `workers` is 0 for cases that run without
 * -n. Call cases_free after a failure too. */
Status plan_cases(const char *path, int overrides, char *const *override, int workers, Cases *cases,
                  Error *error);
