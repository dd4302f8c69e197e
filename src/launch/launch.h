/* One launch of a job, followed from outside until it has ended, been lost or stalled. */
#ifndef CURLEW_LAUNCH_H
#define CURLEW_LAUNCH_H

#include "src/launch/display.h"
#include "src/launch/mpirun.h"
#include "src/launch/status_channel.h"

#include <signal.h>

typedef struct Launch {
    const char *dir; /* the job has stalled if it writes nothing there in time; may be NULL */
    double stall_timeout;
    const volatile sig_atomic_t *stop; /* passed on to the ranks */
    Reporter reporter;
    Display *display; /* for output that is not Curlew's own; NULL drops it */

    Heard heard;
    bool stalled;
    int exit_status; /* mpirun's, which proves nothing */
} Launch;

/* Fills in the second part. No process of the launch is left when it returns. */
Status launch_follow(const Mpirun *mpirun, Launch *launch, Error *error);

#endif
