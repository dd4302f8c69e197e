#include "src/launch/launch.h"

#include "src/launch/process.h"
#include "src/launch/stall.h"
#include "src/launch/stopwatch.h"

#include <string.h>

static const double TICK = 0.1;         /* seconds between looks at the job */
static const double STOP_AGAIN = 1;     /* between requests to stop, for ranks that missed one */
static const double TIME_TO_APPEAR = 3; /* for the last rank of a host, after the first */
static const double TIME_TO_EXIT = 2;   /* for mpirun once the outcome is in; it can hang there */

static volatile sig_atomic_t suspending;

static void note_suspension(int number)
{
    (void)number;
    suspending = 1;
}

/* Ctrl-Z reaches this process alone. */
static void suspend_with_job(Keeper *keeper)
{
    suspending = 0;
    keeper_signal(keeper, SIGTSTP);
    raise(SIGSTOP);
    keeper_signal(keeper, SIGCONT);
}

static void hear(void *context, FILE *stream, char *line)
{
    Launch *launch = context;
    if (status_channel_receive(line, &launch->reporter, &launch->heard))
        return;
    if (launch->display && !strstr(line, ": Forwarding signal "))
        display_line(launch->display, stream, line);
}

/* With ULFM, nothing ends the wait in MPI_Init for a rank that has died. */
static bool lacks_a_rank(const Keeper *keeper, int local_ranks)
{
    const int found = process_count_copies(keeper->pid);
    return found > 0 && found < local_ranks;
}

static void await_outcome(Keeper *keeper, int local_ranks, Launch *launch)
{
    Stopwatch watch = stopwatch_start(TICK);
    StallWatch stall = {.timeout = launch->stall_timeout};
    double stop_due = 0, whole_at = 0;
    while (!launch->heard.ended && !launch->stalled && keeper_listen(keeper, TICK)) {
        const double now = stopwatch_read(&watch);
        launch->stalled = stall_seen(&stall, launch->dir, now);
        if (launch->heard.started || local_ranks == 0 || !lacks_a_rank(keeper, local_ranks))
            whole_at = now;
        if (now - whole_at > TIME_TO_APPEAR)
            return;
        /* Any earlier, the signal would kill a rank that has no handler yet. */
        if (*launch->stop && launch->heard.started && !launch->heard.ended && now >= stop_due) {
            if (stop_due == 0)
                report(&launch->reporter, TONE_NOTE,
                       "stopping at a checkpoint; a second Ctrl-C kills the job");
            keeper_signal(keeper, SIGUSR1);
            stop_due = now + STOP_AGAIN;
        }
        if (suspending)
            suspend_with_job(keeper);
    }
}

Status launch_follow(const Mpirun *mpirun, Launch *launch, Error *error)
{
    Keeper keeper;
    TRY(keeper_start(&mpirun->program, hear, launch, &keeper, error));
    const struct sigaction action = {.sa_handler = note_suspension, .sa_flags = SA_RESTART};
    struct sigaction before;
    sigaction(SIGTSTP, &action, &before);
    await_outcome(&keeper, mpirun->local_ranks, launch);
    sigaction(SIGTSTP, &before, NULL);
    Stopwatch watch = stopwatch_start(TICK);
    while (launch->heard.ended && stopwatch_read(&watch) < TIME_TO_EXIT &&
           keeper_listen(&keeper, TICK)) {
    }
    launch->exit_status = keeper_end(&keeper);
    if (launch->exit_status == CANNOT_EXECUTE && !launch->heard.started)
        return FAIL(error, STATUS_FAILED,
                    "cannot start %s; set CURLEW_MPIRUN to the mpirun of the MPI that Curlew was "
                    "built with",
                    mpirun->program.word[0]);
    return STATUS_OK;
}
