/* Writes a verified state to the output folder. Nothing here takes a step.
 *
 * The commit metadata counts each item once all workers know that it is written. So after an
 * interruption nothing is missed, and whatever is written again is the same. */
#pragma once

#include "src/engine/inspect.h"

/* The rows of history that `meta` holds. */
Status publish_history(Epoch *epoch, CommitMeta *meta, Error *error);

/* The working state, as the snapshot or the spectrum that is scheduled for `time`. */
typedef Status Publisher(Epoch *epoch, RunState *state, double time, Error *error);
Publisher publish_snapshot, publish_spectrum;

/* Brings averages.h5 and spectra.h5 up to the committed `clock`: `at_once`, or else as often as
 * takes little of the run's time. */
Status publish_statistics(Epoch *epoch, const Clock *clock, bool at_once, Error *error);

/* The committed state. With `write_behind`, a large checkpoint is left pending while the disk takes
 * it in. The committed state then has it as still due, so that it is written again after a
 * fault; finish it before the next commit. */
Status publish_checkpoint(Epoch *epoch, RunState *state, bool write_behind, Error *error);
Status publish_finish_checkpoint(Epoch *epoch, RunState *state, Error *error);

/* The working state at the end of the run, which gave `results`: its row of history, its
 * snapshot and its spectrum if the schedule had none there, the averages, and final.h5. */
Status publish_final(Epoch *epoch, RunState *state, const ScanResults *results, Error *error);
