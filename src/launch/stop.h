/* Turns signals into a request to stop at a checkpoint. */
#pragma once

#include <signal.h>

/* Gives a flag that SIGUSR1, SIGINT, SIGTERM and, except under nohup, SIGHUP will set. A second
 * SIGINT ends the process. A reader of the output that goes away no longer does. */
const volatile sig_atomic_t *stop_on_signals(void);
