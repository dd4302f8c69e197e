/* The rewind mark: a hidden file that says which state the output folder was last taken back to.
 *
 * The copies of a dead rank stay in its host's memory, and a relaunch may find them complete. If
 * the folder has been rewound since, it lacks output that they count as written. So a relaunch
 * trusts only the version that the mark names, and those that were made from then on. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/state.h"

/* Before the folder is rewound to the `committed` state. */
Status rewind_mark_write(Epoch *epoch, const CommitMeta *committed, Error *error);

/* Local. Drops the adopted copies that the mark rules out. */
void rewind_mark_apply(const Job *job, ReplicaStore *replicas);

/* For the leader, once the run has ended. */
void rewind_mark_remove(Epoch *epoch);
