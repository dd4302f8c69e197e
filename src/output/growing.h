/* The two files that grow with a run, history.csv and fields.xdmf. Only the leader calls these. */
#ifndef CURLEW_GROWING_H
#define CURLEW_GROWING_H

#include "src/output/output.h"

Status history_rewind(Output *output, const Clock *clock, Error *error);

/* Lists the snapshots that `clock` counts, and warns of those that are gone. */
Status index_rewind(Output *output, const Clock *clock, Error *error);

/* Takes note of a new snapshot, which is listed by the next index_update. */
Status index_add(Output *output, int64_t number, Error *error);

/* Replacing the index takes longer the more it lists. Unless `now`, it is put off while that would
 * take a noticeable share of the run. */
Status index_update(Output *output, bool now, Error *error);

/* Brings both up to date on the disk, before a checkpoint or final.h5 relies on them. */
Status growing_flush(Output *output, Error *error);

#endif
