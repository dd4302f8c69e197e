/* Records the deck's receivers as a run steps, and hands their samples to the leader. A run with no
 * receivers or no output folder records nothing. */
#pragma once

#include "src/engine/epoch.h"

/* Local. The furthest step that one call of receivers_advance may go to. */
int64_t receivers_next_stop(const Epoch *epoch, const Clock *clock);

/* As stepper_advance, and writes the samples at the start of each step. */
Status receivers_advance(Epoch *epoch, const Clock *clock, int64_t steps, Error *error);

/* Gives a record of the working state for every set, for free(); or NULL. */
Status receivers_sample(Epoch *epoch, const Clock *clock, char **records, Error *error);

/* Writes receivers.h5. `records` are those of the committed state, and the working state is the
 * same or a side step on. */
Status receivers_publish(Epoch *epoch, const Clock *committed, const char *records,
                         const Clock *working, Error *error);
