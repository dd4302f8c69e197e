/* Keeps fields.xdmf, the index of the snapshots, up to date. Only the leader calls these. */
#pragma once

#include "src/output/output.h"

/* Lists the snapshots that `clock` counts, and warns of those that are gone. */
Status index_rewind(Output *output, const Clock *clock, Error *error);

/* Takes note of a new snapshot, which is listed by the next index_update. */
void index_add(Output *output, int64_t number);

/* Replacing the index takes longer the more it lists. Unless `now`, it is put off while that would
 * take a noticeable share of the run. */
Status index_update(Output *output, bool now, Error *error);
