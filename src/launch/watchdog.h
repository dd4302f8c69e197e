/* The watchdog: a small process beside each rank that kills ("fences") the rank when its heartbeat
 * stops. MPI notices a death but not a hang, and only a process on the same host can turn one into
 * the other. The watchdog dies with its rank. */
#pragma once

#include "io/base/file.h"
#include "mpi/comm/heartbeat.h"

#include <sys/types.h>

/* Shared by the two processes. */
typedef struct Watchdog {
    Heartbeat heartbeat;
    atomic_bool has_paths;
    Path lease, fence_file;
    pid_t pid;
} Watchdog;

/* Forks, so it must come before MPI_Init and before any thread. The rank starts out busy. */
Status watchdog_start(double hang_timeout, Watchdog **watchdog, Error *error);

/* From now on it leaves a file in the output folder before it kills, if this launch has the
 * folder's lease. The file tells the other ranks that this death was a hang. */
void watchdog_set_folder(Watchdog *watchdog, const char *dir, const char *token, int rank);

void watchdog_end(Watchdog *watchdog); /* accepts NULL */
