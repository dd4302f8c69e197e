/* A stretch is the stepping from one commit to the next. Its first run votes on when to end, and
 * notes what it did, so that an audit can repeat it with the same stops. */
#pragma once

#include "src/engine/run.h"

#include <stdlib.h>

typedef struct Stretch {
    int64_t pause_at;
    bool audited;
    /* A side step takes the committed state to `time`, if it is not there, and is never committed.
     * One that `ends` the run samples the receivers and the averages too. */
    bool aside, ends;
    double time;
    /* Noted by the first run: the most steps between two stops, the steps that a replay took one by
     * one, and the last step. */
    int64_t stride, careful_from, careful_until, end;
    /* Of the state that the last run reached. */
    ScanResults results;
    char *samples;
} Stretch;

static inline void stretch_destroy(Stretch *stretch)
{
    free(stretch->samples);
}

/* Leaves a verified working state. */
Status stretch_run(Run *run, Stretch *stretch, Error *error);

/* Takes the same steps from the same state. It ends early if the schedule demands a commit, or at a
 * bad value, which it leaves in `results` for the caller to judge. */
Status stretch_repeat(Run *run, Stretch *stretch, Error *error);
