/* A rank's heartbeat, which its watchdog process reads through shared memory.
 *
 * A rank beats at least a few times a second while it steps or waits for another rank. In work that
 * may block for long and cannot beat, such as writing a file, it is marked as busy. It has hung if
 * it does not beat for the timeout, and is either not busy or stopped by a signal.
 *
 * Every function accepts NULL, for a rank that has no watchdog. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Heartbeat {
    atomic_uint beats;
    atomic_bool busy;
} Heartbeat;

/* Any thread may beat. Only the main thread changes the mark. */
static inline void heartbeat_beat(Heartbeat *heartbeat)
{
    if (heartbeat)
        atomic_fetch_add_explicit(&heartbeat->beats, 1, memory_order_relaxed);
}

typedef struct BusyMark {
    Heartbeat *heartbeat;
    bool busy;
} BusyMark;

/* Returns the mark that it replaces. */
static inline BusyMark heartbeat_mark(Heartbeat *heartbeat, bool busy)
{
    heartbeat_beat(heartbeat);
    return (BusyMark){heartbeat, heartbeat && atomic_exchange(&heartbeat->busy, busy)};
}

static inline void heartbeat_restore(const BusyMark *mark)
{
    heartbeat_mark(mark->heartbeat, mark->busy);
}

/* Each sets the mark until the enclosing block is left, in whatever way. The innermost counts. */
#define BUSY_IN_SCOPE(heartbeat) MARK_IN_SCOPE(heartbeat, true)
#define WATCHED_IN_SCOPE(heartbeat) MARK_IN_SCOPE(heartbeat, false)
#define MARK_IN_SCOPE(heartbeat, busy)                                                             \
    const BusyMark outer_mark __attribute__((cleanup(heartbeat_restore), unused)) =                \
        heartbeat_mark(heartbeat, busy)
