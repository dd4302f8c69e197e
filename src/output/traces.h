/* The receivers' traces in the output folder. Only the leader calls these.
 *
 * While a run goes on, its samples are appended to receivers.rows. That file starts with a heading,
 * which has the first step and the deck's receivers. Records follow, as sampling.h lays them out,
 * so the place of each follows from its step.
 *
 *   - The records of a step are written before a later state is committed, and are flushed before
 *     it is checkpointed. Whatever state a run goes back to, the earlier records are there.
 *   - Records from the clock's step on count for nothing, and the next write replaces them.
 *
 * receivers.h5 is made from the records when the run ends or stops, and published whole. */
#pragma once

#include "src/output/output.h"

/* The first refuses records that this deck cannot go on from, and changes nothing. The second then
 * removes receivers.h5, and begins the records at the clock if there are none. */
Status traces_adopt(Output *output, const Clock *clock, Error *error);
Status traces_rewind(Output *output, const Clock *clock, Error *error);

/* Writes the records of the steps from `first` up to `end`. */
Status traces_append(Output *output, int64_t first, int64_t end, const void *records, Error *error);
Status traces_flush(const Output *output, Error *error);

/* The last states of a run, which have no records in the file. Each has one for every set. */
typedef struct TraceEnd {
    int64_t step;
    const char *at_step; /* of the state at that step */
    const char *beyond;  /* of a state that a side step has reached from there, or NULL */
} TraceEnd;

Status traces_publish(const Output *output, const TraceEnd *end, Error *error);
