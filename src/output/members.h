/* The members of a checkpoint's records: what a plan calls them, and where it finds its own values
 * among those of a file, which may have another precision. */
#pragma once

#include "io/store/state.h"
#include "kernels/grid/records.h"

/* Sets the fields of `state`, and `pinn_cells`. */
void members_name(const Plan *plan, State *state);

/* Refuses a checkpoint that lacks a value of `layout`, unless that is a carry. */
Status members_find(const Plan *plan, const CellLayout *layout, const State *state, RecordMap *map,
                    Error *error);
