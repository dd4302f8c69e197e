/* The watchdog process: polls a rank's heartbeat, and kills the rank when it has hung. */
#include "src/launch/watchdog.h"

#include "src/launch/process.h"
#include "src/launch/stopwatch.h"
#include "src/output/lease.h"
#include "src/output/names.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns when the rank has hung, or is stopped and has lost the launcher that could end it. */
static void watch(Watchdog *watchdog, pid_t rank, pid_t launcher, double hang_timeout)
{
    const double tick = fmin(hang_timeout / 20, 0.5);
    /* The last beat may have come a tick before it was seen, and the verdict comes on a tick. */
    const double limit = hang_timeout - 3 * tick;
    unsigned seen = 0;
    for (Stopwatch silence = stopwatch_start(tick); stopwatch_read(&silence) < limit;) {
        usleep((useconds_t)(tick * 1e6));
        Process process = {0};
        process_read(rank, &process);
        if (process.state == 'T' && process.parent != launcher)
            return;
        const bool busy = watchdog->heartbeat.busy && process.state != 'T';
        const unsigned beats = watchdog->heartbeat.beats;
        if (beats != seen || busy || process.traced)
            silence = stopwatch_start(tick);
        seen = beats;
    }
}

static _Noreturn void become_watchdog(Watchdog *watchdog, pid_t rank, pid_t launcher,
                                      double hang_timeout)
{
    /* Launchers signal a rank's whole process group, and wait for its pipes to close. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    process_close_from(0);
    prctl(PR_SET_NAME, "curlew-watchdog");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != rank)
        _exit(0);
    watch(watchdog, rank, launcher, hang_timeout);
    if (watchdog->has_paths && file_exists(watchdog->lease.text))
        close(open(watchdog->fence_file.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    kill(rank, SIGKILL);
    _exit(0);
}

Status watchdog_start(double hang_timeout, Watchdog **watchdog, Error *error)
{
    Watchdog *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return FAIL(error, STATUS_FAILED, "cannot share memory with a watchdog: %s",
                    strerror(errno));
    heartbeat_mark(&shared->heartbeat, true);
    const pid_t rank = getpid(), launcher = getppid(), pid = fork();
    if (pid == 0)
        become_watchdog(shared, rank, launcher, hang_timeout);
    if (pid < 0) {
        error_set(error, STATUS_FAILED, "cannot start a watchdog: %s", strerror(errno));
        munmap(shared, sizeof *shared);
        return STATUS_FAILED;
    }
    shared->pid = pid;
    *watchdog = shared;
    return STATUS_OK;
}

void watchdog_set_folder(Watchdog *watchdog, const char *dir, const char *token, int rank)
{
    watchdog->lease = lease_path((Lease){dir, token});
    watchdog->fence_file = series_path(dir, SERIES_FENCE, rank);
    watchdog->has_paths = true;
}

void watchdog_end(Watchdog *watchdog)
{
    if (!watchdog)
        return;
    kill(watchdog->pid, SIGKILL);
    waitpid(watchdog->pid, NULL, 0);
    munmap(watchdog, sizeof *watchdog);
}
