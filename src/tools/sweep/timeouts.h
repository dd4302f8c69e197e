/* Holds a running case to the time-outs of its deck, so that one case cannot keep a sweep waiting
 * for ever. Time does not count while the sweep itself is suspended. */
#pragma once

#include "src/launch/stall.h"
#include "src/launch/stopwatch.h"
#include "src/tools/sweep/cases.h"

#include <sys/types.h>

typedef struct Timeouts {
    Stopwatch watch;
    double hang_timeout, running_at; /* when the process was last seen not to be stopped */
    StallWatch stall;
} Timeouts;

/* For a prepared case that is about to start. `tick` is the time between checks, in seconds. */
Status timeouts_start(const Cases *cases, const Case *item, int workers, double tick,
                      Timeouts *timeouts, Error *error);

/* Fails, with the cause, once a time-out has run out for the process `pid` and its folder `dir`. */
Status timeouts_check(Timeouts *timeouts, pid_t pid, const char *dir, Error *error);
