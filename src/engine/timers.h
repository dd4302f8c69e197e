/* Where a rank's time went, and how much work it did, over all epochs. */
#pragma once

#include "kernels/base/cpu.h"
#include "src/output/record.h"

/* An activity that summary.json leaves out. */
enum { SPENT_SETUP = ACTIVITIES };

typedef struct Timers {
    double seconds[ACTIVITIES + 1];
    double cell_updates;
    int64_t solves, solver_iterations;
    int scopes; /* of TIMED_AS, that are open */
} Timers;

/* Adds the time since `*mark` to an activity, and moves the mark to now. */
static inline void timers_add(Timers *timers, int activity, double *mark)
{
    const double now = cpu_seconds();
    if (timers->scopes == 0)
        timers->seconds[activity] += now - *mark;
    *mark = now;
}

typedef struct TimedScope {
    Timers *timers;
    int activity;
    double began;
} TimedScope;

static inline TimedScope timers_open_scope(Timers *timers, int activity)
{
    timers->scopes++;
    return (TimedScope){timers, activity, cpu_seconds()};
}

static inline void timers_close_scope(TimedScope *scope)
{
    scope->timers->scopes--;
    timers_add(scope->timers, scope->activity, &scope->began);
}

/* All time until the enclosing block is left counts as `activity`, and steps that are taken
 * meanwhile do not count as work. The outermost scope decides. */
#define TIMED_AS(timers, activity)                                                                 \
    TimedScope timed_scope __attribute__((cleanup(timers_close_scope), unused)) =                  \
        timers_open_scope(timers, activity)
