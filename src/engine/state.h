/* The simulation's state on one rank, which outlives faults. There are two versions of it:
 *
 *   committed   the cells in the replica store, which are checksummed, mirrored and checkpointed
 *   working     the stepper's field arrays, which run ahead of the cells until the next commit */
#pragma once

#include "mpi/recovery/replicas.h"
#include "src/config/input_sums.h"
#include "src/output/clock.h"

enum { HISTORY_VALUES = 4096 };

/* What decides which stretches are audited. */
typedef struct AuditCounts {
    double owed;       /* steps by which the audits lag behind their share; one is due from 0 on */
    int64_t steps;     /* that have been audited */
    int64_t alert;     /* stretches that are yet to be audited because of a disagreement */
    int64_t standoffs; /* at the next stretch, that have each retired a rank */
    int64_t warned_of; /* unaudited steps that a warning has counted */
} AuditCounts;

/* All that belongs to a version besides its fields. It is the same on all workers, so any of them
 * can hand it to a standby. */
typedef struct CommitMeta {
    int64_t version;
    Clock clock;
    int64_t first_row;    /* the step of a first row of history that is off the schedule, or -1 */
    int64_t checkpointed; /* the step of the last checkpoint, or -1 */
    double stable_dt;     /* at the first check of this launch, to explain an instability; or 0 */
    bool checkpoint_due, stopping;
    InputSums inputs;
    AuditCounts audit;
    int64_t rows; /* of history that are yet to be written; `value` has them one after another */
    double value[HISTORY_VALUES];
} CommitMeta;

typedef struct RunState {
    ReplicaStore replicas;
    CommitMeta committed, working;
    int64_t verified; /* the last working step that passed verification */
    Digest digest;    /* of the final state */
} RunState;
