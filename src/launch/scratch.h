/* Temporary folders that last as long as a job. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define SCRATCH_IN_MEMORY "/dev/shm/curlew-job."

/* Makes one on this host, in memory if possible, which is in use until this process ends. Removes
 * those that this user's killed processes have left. */
bool scratch_make(char path[PATH_MAX]);

/* The same with a given path, which starts with SCRATCH_IN_MEMORY and which several processes may
 * share. It is in use while the descriptor that is returned stays open; -1 is a failure. */
int scratch_make_at(const char *path);

/* Removes such a folder, unless another process still uses it. */
void scratch_leave(const char *path);
