/* Drills: faults on purpose, in the real code paths, as the deck's `drills` ask for them. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/state.h"

typedef struct Drills {
    Job *job;
    Epoch *epoch;
    RunState *state;
    ReplicaStore *replicas;
    int *done; /* how often each has struck this rank */
} Drills;

static inline Drills drills_of(Epoch *epoch, RunState *state)
{
    return (Drills){epoch->job, epoch, state, &state->replicas, epoch->job->drilled};
}

/* Local. Refuses a drill that this job cannot carry out. */
Status drills_check(const Drills *drills, Error *error);

/* Injects the faults that are due on this worker in this phase. */
void drill_phase(Drills *drills, DrillPhase phase);

/* The same for a rank that has no shard, and knows the step only when the leader tells it. */
void drill_idle(Drills *drills, DrillPhase phase);

/* Whether a drill needs a commit at the working step. */
bool drill_wants_commit(const Drills *drills);
