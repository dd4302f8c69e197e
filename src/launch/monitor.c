/* Monitors one launch: passes its output on, forwards signals, and watches for a stall. */
#include "src/launch/monitor.h"

#include "src/launch/process.h"
#include "src/launch/stall.h"
#include "src/launch/stopwatch.h"

#include <string.h>

static const double TICK = 0.1;         /* seconds between checks of the job */
static const double STOP_AGAIN = 1;     /* between requests to stop, for ranks that missed one */
static const double TIME_TO_APPEAR = 3; /* for the last rank of a host, after the first */
static const double TIME_TO_EXIT = 2;   /* for mpirun once the outcome is in; it can hang there */

static volatile sig_atomic_t suspending;

static void note_suspension(int number)
{
    (void)number;
    suspending = 1;
}

/* Ctrl-Z reaches only this process, so it suspends the job too, and later resumes it. */
static void suspend_with_job(Keeper *keeper)
{
    suspending = 0;
    keeper_signal(keeper, SIGTSTP);
    raise(SIGSTOP);
    keeper_signal(keeper, SIGCONT);
}

typedef struct Launch {
    const Monitor *monitor;
    JobState *job;
} Launch;

static void on_line(void *context, FILE *stream, char *line)
{
    const Launch *launch = context;
    const Monitor *monitor = launch->monitor;
    if (status_channel_receive(line, &monitor->reporter, launch->job))
        return;
    if (monitor->display && !strstr(line, ": Forwarding signal "))
        display_line(monitor->display, stream, line);
}

/* With ULFM, nothing ends the wait in MPI_Init for a rank that has died. */
static bool lacks_a_rank(const Keeper *keeper, int local_ranks)
{
    const int found = process_count_copies(keeper->pid);
    return found > 0 && found < local_ranks;
}

static void await_outcome(const Monitor *monitor, Keeper *keeper, int local_ranks, JobState *job)
{
    Stopwatch watch = stopwatch_start(TICK);
    StallWatch stall = stall_watch(monitor->stall_timeout);
    double stop_due = 0, complete_at = 0;
    while (!job->ended && !job->stalled && keeper_listen(keeper, TICK)) {
        const double now = stopwatch_read(&watch);
        if (monitor->must_end && monitor->must_end(monitor->context))
            return;
        job->stalled = stall_seen(&stall, monitor->dir, now);
        if (job->started || local_ranks == 0 || !lacks_a_rank(keeper, local_ranks))
            complete_at = now;
        if (now - complete_at > TIME_TO_APPEAR)
            return;
        /* Any earlier, the signal would kill a rank that has no handler yet. */
        if (*monitor->stop && job->started && !job->ended && now >= stop_due) {
            if (stop_due == 0)
                report(&monitor->reporter, TONE_NOTE,
                       "stopping at a checkpoint; a second Ctrl-C kills the job");
            keeper_signal(keeper, SIGUSR1);
            stop_due = now + STOP_AGAIN;
        }
        if (suspending)
            suspend_with_job(keeper);
    }
}

Status monitor_launch(const Monitor *monitor, const Mpirun *mpirun, JobState *job, Error *error)
{
    *job = (JobState){0};
    Launch launch = {monitor, job};
    Keeper keeper;
    TRY(keeper_start(&mpirun->program, on_line, &launch, &keeper, error));
    const struct sigaction action = {.sa_handler = note_suspension, .sa_flags = SA_RESTART};
    struct sigaction before;
    sigaction(SIGTSTP, &action, &before);
    await_outcome(monitor, &keeper, mpirun->local_ranks, job);
    sigaction(SIGTSTP, &before, NULL);
    Stopwatch watch = stopwatch_start(TICK);
    while (job->ended && stopwatch_read(&watch) < TIME_TO_EXIT && keeper_listen(&keeper, TICK)) {
    }
    if (keeper_end(&keeper) == CANNOT_EXECUTE && !job->started)
        return FAIL(error, STATUS_FAILED,
                    "cannot start %s; set CURLEW_MPIRUN to the mpirun of the MPI that Curlew was "
                    "built with",
                    mpirun->program.word[0]);
    return STATUS_OK;
}
