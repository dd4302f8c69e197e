/* Runs mpirun once and monitors the job from outside, until it has ended, been lost or stalled. */
#pragma once

#include "src/launch/display.h"
#include "src/launch/mpirun.h"
#include "src/launch/status_channel.h"

#include <signal.h>

typedef struct Monitor {
    const char *dir; /* the job has stalled if it writes nothing there in time; may be NULL */
    double stall_timeout;
    const volatile sig_atomic_t *stop; /* passed on to the ranks */
    Reporter reporter;
    Display *display;                /* for output that is not Curlew's own; NULL drops it */
    bool (*must_end)(void *context); /* asked often, to end the launch early; may be NULL */
    void *context;
} Monitor;

/* Sets `job` to what was learnt. No process of the launch is left when it returns. */
Status monitor_launch(const Monitor *monitor, const Mpirun *mpirun, JobState *job, Error *error);
