/* Detects from outside that a job has stalled. A running job replaces status.json several times in
 * each timeout, unless it is in a long write; either way, some file in its folder keeps changing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct StallWatch {
    double timeout; /* in seconds */
    int64_t last_write;
    double seen_at, looked_at;
} StallWatch;

StallWatch stall_watch(double timeout);

/* Whether nothing has been written in `dir`, which may be NULL, for the timeout. `now` counts
 * seconds from the start of the job. */
bool stall_seen(StallWatch *watch, const char *dir, double now);
