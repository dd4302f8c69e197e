/* A filter as users write it: stages and presets separated by commas, each stage with its settings
 * after colons, as in "gate:limit=50:token=none,despike,deskew:cubic". Letter case is ignored. */
#pragma once

#include "src/tools/filter/filter.h"

#define FILTER_DEFAULT "clean"

/* Messages give the cause but not the place. */
Status filter_parse(const char *text, FilterChain *chain, Error *error);

bool filter_is_preset(const char *name);
const char *filter_stage_name(FilterKind kind);

/* One spelling for each chain: no presets, and only the settings that are not defaults. */
enum { FILTER_TEXT = 4096 };
const char *filter_to_text(const FilterChain *chain, char text[FILTER_TEXT]);

/* What to tell the user; empty if there is no warning. */
enum { FILTER_WARNING_TEXT = 320 };
const char *filter_warning_text(FilterWarning warning, char text[FILTER_WARNING_TEXT]);
