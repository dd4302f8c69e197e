/* The decisions that follow the time of day: when to commit, to checkpoint by checkpoint.minutes,
 * and to stop for a signal or time.wall_minutes. The workers' clocks differ, so they vote on these
 * about once a second. No outcome changes a result. */
#pragma once

#include "src/engine/epoch.h"

typedef struct Pace {
    Epoch *epoch;
    int64_t stride;        /* the most steps between two votes; the same on all workers */
    double commit_seconds; /* that the last commit held the steps up */
    double stepping_since, checkpointed_at;
} Pace;

/* Each is true if it is for any worker. */
typedef struct Vote {
    double step_seconds;
    bool commit, checkpoint, stop;
    bool finish_checkpoint; /* the disk has had time to take a pending checkpoint in */
} Vote;

Pace pace_of(Epoch *epoch);
void pace_begin_epoch(Pace *pace);

/* `step_seconds` is what a step has just taken on this worker. Sets the next stride too. */
Status pace_vote(Pace *pace, double step_seconds, Vote *vote, Error *error);
