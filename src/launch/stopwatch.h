/* Measures only the time for which this process was awake, so that a job which was suspended as a
 * whole is not taken to have hung. */
#pragma once

#include "kernels/base/cpu.h"

typedef struct Stopwatch {
    double tick;    /* the owner reads it at least this often while it is awake */
    double read_at; /* by cpu_seconds */
    double seconds;
} Stopwatch;

static inline Stopwatch stopwatch_start(double tick)
{
    return (Stopwatch){.tick = tick, .read_at = cpu_seconds()};
}

static inline double stopwatch_read(Stopwatch *watch)
{
    const double now = cpu_seconds(), gap = now - watch->read_at;
    watch->seconds += gap > 2 * watch->tick ? 2 * watch->tick : gap;
    watch->read_at = now;
    return watch->seconds;
}
