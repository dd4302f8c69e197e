/* Starts a sweep's cases as child processes, a few at a time, and waits for them. Each is held to
 * the time-outs of its deck, so that one case cannot keep a sweep waiting for ever. */
#include "src/tools/sweep/runner.h"

#include "kernels/base/cpu.h"
#include "src/config/config.h"
#include "src/launch/keeper.h"
#include "src/launch/process.h"
#include "src/launch/stall.h"
#include "src/launch/stopwatch.h"
#include "src/output/lease.h"
#include "src/tools/sweep/table.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const double RENEW_SECONDS = 5, TABLE_SECONDS = 30, TICK = 0.25;

typedef struct Child {
    pid_t pid; /* 0 unless it is running */
    bool killed;
    Stopwatch watch;                 /* does not count while the sweep itself is suspended */
    double hang_timeout, running_at; /* when the process was last seen not to be stopped */
    StallWatch stall;
} Child;

typedef struct Pool {
    const Runner *runner;
    Cases *cases;
    Path program;
    json_t *files; /* for fingerprint_make */
    Child *child;  /* by case */
    int running, ended, due;
    double renewed_at, table_at;
} Pool;

static _Noreturn void exec_case(const Pool *pool, const Case *item, int log, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(CANNOT_EXECUTE);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    /* A request to stop may come before the run has a handler, so it is repeated until the end. */
    signal(SIGUSR1, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* OpenMP would bind the threads of every case to the same first processors. */
    if (pool->runner->at_once > 1)
        setenv("OMP_PROC_BIND", "false", true);
    char workers[16];
    snprintf(workers, sizeof workers, "-n%d", pool->runner->workers);
    const Path deck = case_path(pool->cases, item, CASE_DECK_NAME);
    Program run = {0};
    PROGRAM_ADD(&run, pool->program.text, "run", "--resume",
                pool->runner->workers ? workers : NULL);
    PROGRAM_ADD(&run, "--", deck.text);
    execv(run.word[0], (char *const *)run.word);
    perror(run.word[0]);
    _exit(CANNOT_EXECUTE);
}

static Status start_timeouts(const Pool *pool, const Case *item, Child *child, Error *error)
{
    AUTO_CONFIG Config *config = NULL;
    TRY(config_load(case_path(pool->cases, item, CASE_DECK_NAME).text, 0, NULL, &config, error));
    /* A supervisor watches for stalls itself, and can relaunch. */
    const bool supervised = pool->runner->workers > 0 || config->parallel.standby > 0;
    child->watch = stopwatch_start(TICK);
    child->hang_timeout = config->parallel.hang_timeout;
    child->stall = stall_watch(supervised ? INFINITY : config->parallel.stall_timeout);
    return STATUS_OK;
}

static Status start_case(Pool *pool, int number, Error *error)
{
    Case *item = &pool->cases->at[number];
    TRY(case_check_inputs(item, pool->files, error));
    TRY(case_prepare(pool->cases, item, error));
    TRY(start_timeouts(pool, item, &pool->child[number], error));
    const Path path = case_path(pool->cases, item, CASE_LOG_NAME);
    AUTO_FD int log = open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log < 0)
        return file_failure(path.text, "open", error);
    const pid_t parent = getpid(), child = fork();
    if (child == 0)
        exec_case(pool, item, log, parent);
    if (child < 0)
        return file_failure(pool->program.text, "start", error);
    pool->child[number].pid = child;
    pool->running++;
    case_inspect(pool->cases, item);
    item->state = CASE_RUNNING;
    return STATUS_OK;
}

static void show_ended(Pool *pool, const Case *item)
{
    printf("[%d/%d] ", ++pool->ended, pool->due);
    table_show_case(pool->cases, item);
}

static void start_or_fail(Pool *pool, int number)
{
    Error failure;
    if (start_case(pool, number, &failure) == STATUS_OK)
        return;
    Case *item = &pool->cases->at[number];
    item->state = CASE_FAILED;
    json_decref(item->summary);
    item->summary = json_pack("{so}", "message", json_from_text(failure.message));
    show_ended(pool, item);
}

static Status check_timeouts(Child *child, const char *dir, Error *error)
{
    const double now = stopwatch_read(&child->watch);
    Process process = {0};
    process_read(child->pid, &process);
    if (process.state != 'T')
        child->running_at = now;
    if (now - child->running_at >= child->hang_timeout)
        return FAIL(error, STATUS_FAILED,
                    "a signal kept it stopped for %g s (parallel.hang_timeout)",
                    child->hang_timeout);
    if (stall_seen(&child->stall, dir, now))
        return FAIL(error, STATUS_FAILED, "it made no progress for %g s (parallel.stall_timeout)",
                    child->stall.timeout);
    return STATUS_OK;
}

static void enforce_timeouts(const Cases *cases, const Case *item, Child *child)
{
    Error cause, ignored;
    if (child->killed ||
        check_timeouts(child, case_path(cases, item, "").text, &cause) == STATUS_OK)
        return;
    kill(child->pid, SIGKILL);
    child->killed = true;
    const Path line =
        path_of("curlew: warning: killed the case %s: %s\n", case_name(item), cause.message);
    fputs(line.text, stderr);
    (void)file_append(case_path(cases, item, CASE_LOG_NAME).text, line.text, strlen(line.text),
                      &ignored);
}

/* Waits a little for cases to end. SIGCHLD is blocked, so that none goes unnoticed. */
static void reap_cases(Pool *pool, const sigset_t *sigchld)
{
    sigtimedwait(sigchld, NULL, &(struct timespec){.tv_nsec = (long)(TICK * 1e9)});
    for (int i = 0; i < pool->cases->count; i++) {
        Child *child = &pool->child[i];
        Case *item = &pool->cases->at[i];
        int ending = 0;
        if (!child->pid)
            continue;
        if (waitpid(child->pid, &ending, WNOHANG) == 0) {
            if (*pool->runner->stop)
                kill(child->pid, SIGUSR1);
            enforce_timeouts(pool->cases, item, child);
            continue;
        }
        child->pid = 0;
        pool->running--;
        case_inspect(pool->cases, item);
        /* The ranks of a killed supervisor hold the folder for a moment longer. */
        if (WIFSIGNALED(ending) && item->state == CASE_RUNNING)
            item->state = CASE_LOST;
        show_ended(pool, item);
    }
}

static Status renew_and_tabulate(Pool *pool, Error *error)
{
    const double now = cpu_seconds();
    if (!pool->runner->token || now - pool->renewed_at < RENEW_SECONDS)
        return STATUS_OK;
    pool->renewed_at = now;
    TRY(lease_renew((Lease){pool->cases->dir.text, pool->runner->token}, error));
    if (now - pool->table_at < TABLE_SECONDS)
        return STATUS_OK;
    pool->table_at = now;
    return table_write(pool->cases, error);
}

/* If the lease or the table fails, no more cases start, but those under way may finish. */
static Status run_all(Pool *pool, const sigset_t *sigchld, Error *error)
{
    const Runner *runner = pool->runner;
    Status status = STATUS_OK;
    for (int next = runner->first;;) {
        const bool more = next < pool->cases->count && !*runner->stop && status == STATUS_OK;
        if (more && pool->running < runner->at_once) {
            if (case_is_due(&pool->cases->at[next]))
                start_or_fail(pool, next);
            next += runner->stride;
        } else if (pool->running > 0) {
            reap_cases(pool, sigchld);
        } else {
            return status;
        }
        if (status == STATUS_OK)
            status = renew_and_tabulate(pool, error);
    }
}

static Status overall_status(const Runner *runner, const Cases *cases, Error *error)
{
    int count[CASE_STATES] = {0}, due = 0;
    for (int i = runner->first; i < cases->count; i += runner->stride) {
        count[cases->at[i].state]++;
        due += case_is_due(&cases->at[i]);
    }
    const int failed = count[CASE_FAILED] + count[CASE_LOST], unstable = count[CASE_UNSTABLE];
    if (count[CASE_STOPPED] > 0 || (*runner->stop && due > 0))
        return FAIL(error, STATUS_STOPPED, "stopped with %d case%s to go; the same command goes on",
                    due, due == 1 ? "" : "s");
    if (failed > 0)
        return FAIL(error, STATUS_FAILED, "%d case%s failed; the same command tries again", failed,
                    failed == 1 ? "" : "s");
    if (unstable > 0)
        return FAIL(error, STATUS_UNSTABLE, "%d case%s went unstable", unstable,
                    unstable == 1 ? "" : "s");
    return STATUS_OK;
}

Status runner_run(const Runner *runner, Cases *cases, Error *error)
{
    Pool pool = {runner, cases, .renewed_at = cpu_seconds(), .table_at = cpu_seconds()};
    if (!realpath("/proc/self/exe", pool.program.text))
        return file_failure("/proc/self/exe", "follow", error);
    pool.child = allocate((size_t)cases->count, sizeof *pool.child, error);
    if (!pool.child)
        return error->status;
    for (int i = runner->first; i < cases->count; i += runner->stride)
        pool.due += case_is_due(&cases->at[i]);
    sigset_t sigchld, before;
    sigemptyset(&sigchld);
    sigaddset(&sigchld, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &sigchld, &before);
    pool.files = json_object();
    const Status status = run_all(&pool, &sigchld, error);
    json_decref(pool.files);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(pool.child);
    TRY(status);
    if (runner->token) {
        TRY(table_write(cases, error));
        table_show_counts(cases);
        table_warn_of_end_times(cases);
    }
    return overall_status(runner, cases, error);
}
