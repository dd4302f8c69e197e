/* A job's store: a folder in a host's memory that outlives the job's launches. The ranks keep their
 * replicas there. It has the same path on every host. */
#pragma once

#include "io/base/file.h"

#include <sys/types.h>

Path store_folder(const char *token);

/* Within the store: where MPI keeps the files of one launch. */
Path store_launch_folder(const char *token, int launch);

/* It is in use until this process and its forks have ended. A later job then removes it. */
Status store_make(const char *token, Error *error);

/* For the supervisor's host, which may have no agent. Makes the store, and starts a process that
 * removes it if this one is killed. Returns that process for store_close, or 0 if there is no
 * store. Neither removes a store that an agent still uses. */
pid_t store_open(const char *token);
void store_close(const char *token, pid_t guard);
