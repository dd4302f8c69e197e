/* The filter's despike stage, which replaces spikes and missing samples by interpolation. */
#pragma once

#include "src/tools/filter/filter.h"

enum { DESPIKE_WIDEST = 15 };

/* Fills in the settings that are "auto". */
void despike_fit(FilterStage *stage, int dims);
int64_t despike_reach(const FilterStage *stage, int dims);

/* Overwrites block->spare. */
Status despike(const FilterStage *stage, const FilterChain *chain, FilterBlock *block,
               Error *error);
