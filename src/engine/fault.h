/* Faults other than deaths: bad values, cells that fail their checksum, and failed GPUs.
 *
 * A replay gives the same bits. So a bad value that does not come back was the machine's fault, and
 * one that comes back on other hardware is the simulation's:
 *
 *   failure 1   replay from the last commit, verifying every step after the last good one
 *   failure 2   move the suspect's shard to a standby and replay there, if there is one
 *   failure 3   the simulation is unstable
 *
 * A replay that passes counts as a strike against the suspect. So does a failed checksum, after
 * which the cells are restored from the mirror, or else from the newest checkpoint. So does a
 * run that an audit shows to be wrong. A rank with three strikes, or whose GPU has failed, retires.
 */
#pragma once

#include "src/engine/inspect.h"
#include "src/engine/run_log.h"

/* A failure that has yet to be explained or repaired. It is the same on all workers. */
typedef struct Suspicion {
    int failures; /* 0 if there is none */
    Channel channel;
    int rank;
    int64_t step;  /* at which it was first seen */
    int64_t clean; /* the last step before it that passed verification */
} Suspicion;

typedef struct Faults {
    Job *job;
    Epoch *epoch;
    RunState *state;
    RunLog *log;
    Stepper *shadow; /* of the epoch's audits, or NULL */
    Suspicion suspicion;
    int strikes; /* against this rank */
    bool retires;
} Faults;

static inline Faults faults_of(Epoch *epoch, RunState *state, RunLog *log)
{
    return (Faults){epoch->job, epoch, state, log};
}

/* STATUS_UNSTABLE if the working state has a bad value. Otherwise it counts as verified, which may
 * end a replay. */
Status fault_judge(Faults *faults, const ScanResults *results, Error *error);

/* After STATUS_UNSTABLE. Returns STATUS_OK for a replay on the same workers, STATUS_INTERRUPTED for
 * one on a standby, or the verdict that is in `error`. */
Status fault_allow_replay(Faults *faults, Error *error);

/* True in a replay, which looks for the first step that goes wrong. */
bool fault_verifies_each_step(const Faults *faults);

/* Ends the epoch if any worker's cells are `damaged`, so that the next one restores them. */
Status fault_share_damage(Faults *faults, bool damaged, Error *error);

/* An audit has caught `rank`, or for -1 one that it cannot name. Ends the epoch if the rank has too
 * many strikes, or if it `must_retire`. */
Status fault_blame_for_audit(Faults *faults, int rank, bool must_retire, const char *detail,
                             Error *error);

/* Local. After that, two runs have agreed. */
void fault_settle_audit(Faults *faults, int rank);

/* Local. An epoch has begun, on cells that passed their checksums. */
void fault_begin_epoch(Faults *faults);

/* Local. The epoch has been interrupted. Returns whether this rank retires. */
bool fault_end_epoch(Faults *faults);
