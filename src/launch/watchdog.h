/* A small process beside each rank that kills it when it has hung, as mpi/comm/heartbeat.h defines
 * that. MPI notices a death but not a hang, and only a process on the same host can turn one into
 * the other. It dies with its rank. */
#ifndef CURLEW_WATCHDOG_H
#define CURLEW_WATCHDOG_H

#include "io/base/file.h"
#include "mpi/comm/heartbeat.h"

#include <sys/types.h>

/* Shared by the two processes. */
typedef struct Watchdog {
    Heartbeat heartbeat;
    atomic_bool placed; /* the paths are known */
    Path lease, mark;
    pid_t pid;
} Watchdog;

/* Forks, so it must come before MPI_Init and before any thread. The rank starts out busy. */
Status watchdog_start(double hang_timeout, Watchdog **watchdog, Error *error);

/* From now on it leaves a mark in the output folder before it kills, if the launch holds that. */
void watchdog_place(Watchdog *watchdog, const char *dir, const char *token, int rank);

void watchdog_end(Watchdog *watchdog); /* accepts NULL */

#endif
