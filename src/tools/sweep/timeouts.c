/* Detects a running case that is stopped by a signal or makes no progress. */
#include "src/tools/sweep/timeouts.h"

#include "src/config/config.h"
#include "src/launch/process.h"

#include <math.h>

Status timeouts_start(const Cases *cases, const Case *item, int workers, double tick,
                      Timeouts *timeouts, Error *error)
{
    Config *config = NULL;
    TRY(config_load(case_path(cases, item, CASE_DECK_NAME).text, 0, NULL, &config, error));
    /* A supervisor watches for stalls itself, and can relaunch. */
    const bool supervised = workers > 0 || config->parallel.standby > 0;
    *timeouts =
        (Timeouts){.watch = stopwatch_start(tick),
                   .hang_timeout = config->parallel.hang_timeout,
                   .stall = stall_watch(supervised ? INFINITY : config->parallel.stall_timeout)};
    config_free(config);
    return STATUS_OK;
}

Status timeouts_check(Timeouts *timeouts, pid_t pid, const char *dir, Error *error)
{
    const double now = stopwatch_read(&timeouts->watch);
    Process process = {0};
    process_read(pid, &process);
    if (process.state != 'T')
        timeouts->running_at = now;
    if (now - timeouts->running_at >= timeouts->hang_timeout)
        return FAIL(error, STATUS_FAILED,
                    "a signal kept it stopped for %g s (parallel.hang_timeout)",
                    timeouts->hang_timeout);
    if (stall_seen(&timeouts->stall, dir, now))
        return FAIL(error, STATUS_FAILED, "it made no progress for %g s (parallel.stall_timeout)",
                    timeouts->stall.timeout);
    return STATUS_OK;
}
