/* Temporary folders that last as long as a job. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Makes one on this host, in memory if possible, which is in use until this process ends. Removes
 * those that this user's killed processes have left. */
bool scratch_make(char path[PATH_MAX]);
