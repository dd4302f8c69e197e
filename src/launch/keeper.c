#include "src/launch/keeper.h"

#include "kernels/base/cpu.h"
#include "src/launch/process.h"
#include "src/launch/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

void program_add(Program *program, const char *const *words)
{
    for (; *words && program->words < MAX_WORDS; words++)
        program->word[program->words++] = *words;
}

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* ---- In the keeper, whose stdin is the pipe of orders: each byte is a signal to pass on ---- */

static _Noreturn void become_program(const Program *program, const char *scratch, pid_t keeper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper)
        _exit(CANNOT_EXECUTE);
    for (int i = 0; i < program->settings; i++) {
        const Setting *setting = &program->setting[i];
        const char *value = setting->value ? setting->value : scratch;
        if (value)
            setenv(setting->variable, value, setting->insist);
    }
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(program->word[0], (char *const *)program->word);
    dprintf(STDERR_FILENO, "%s: %s\n", program->word[0], strerror(errno));
    _exit(CANNOT_EXECUTE);
}

/* Buries whoever has died, and tells whether `child` was among them. */
static bool bury(pid_t child, int *exit_status)
{
    int status = 0;
    for (pid_t dead; (dead = waitpid(-1, &status, WNOHANG)) > 0;)
        if (dead == child) {
            *exit_status = shell_status(status);
            return true;
        }
    return false;
}

/* Returns the child's exit status when it has ended, or as soon as it is time to kill it. */
static int attend(pid_t child, double grace)
{
    sigset_t deaths;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    struct pollfd news[] = {{STDIN_FILENO, POLLIN}, {signalfd(-1, &deaths, 0), POLLIN}};
    int status = 128 + SIGKILL;
    while (!bury(child, &status)) {
        struct signalfd_siginfo death;
        unsigned char order = 0;
        if (poll(news, 2, 1000) <= 0)
            continue;
        if (news[1].revents && read(news[1].fd, &death, sizeof death) > 0)
            continue;
        if (read(STDIN_FILENO, &order, 1) == 1) {
            kill(child, order);
            continue;
        }
        if (grace > 0) {
            kill(child, SIGTERM);
            kill(child, SIGCONT);
        }
        for (const double end = cpu_seconds() + grace;
             cpu_seconds() < end && !bury(child, &status);)
            usleep(10000);
        break;
    }
    return status;
}

/* The children of those that die become the keeper's own. A process that is stuck in the kernel,
 * on a file server that has gone, dies when it comes out, and is not waited for. */
static void kill_descendants(void)
{
    enum { PATIENCE = 30 };
    const double end = cpu_seconds() + PATIENCE;
    for (pid_t dead; (dead = waitpid(-1, NULL, WNOHANG)) >= 0 && cpu_seconds() < end;)
        if (dead == 0) {
            process_kill_children();
            usleep(2000);
        }
}

static _Noreturn void become_keeper(const Program *program, const int ends[3])
{
    setpgid(0, 0);
    prctl(PR_SET_NAME, "curlew-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* see wake_if_stopped */
    signal(SIGCHLD, SIG_DFL);
    for (int file = 0; file < 3; file++)
        dup2(ends[file], file);
    process_close_from(3);
    char path[PATH_MAX];
    const char *scratch = scratch_make(path) ? path : NULL;
    const pid_t keeper = getpid(), child = fork();
    if (child == 0)
        become_program(program, scratch, keeper);
    if (child < 0)
        dprintf(STDERR_FILENO, "%s: %s\n", program->word[0], strerror(errno));
    const int status = child > 0 ? attend(child, program->grace) : CANNOT_EXECUTE;
    kill_descendants();
    if (scratch)
        scratch_remove(scratch);
    _exit(status);
}

/* ---- In the owner ---- */

static pid_t fork_keeper(const Program *program, const int ends[3])
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0)
        become_keeper(program, ends);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

/* Were a standard stream closed, a pipe would take its number. */
static void fill_standard_streams(void)
{
    int file = 0;
    while (file >= 0 && file <= STDERR_FILENO)
        file = open("/dev/null", O_RDWR);
    if (file >= 0)
        close(file);
}

static void close_ends(const int ends[3])
{
    for (int i = 0; i < 3; i++)
        if (ends[i] >= 0)
            close(ends[i]);
}

Status keeper_start(const Program *program, Listener *listener, void *context, Keeper *keeper,
                    Error *error)
{
    fill_standard_streams();
    int in[2] = {-1, -1}, out[2] = {-1, -1}, err[2] = {-1, -1};
    const bool piped = pipe(in) == 0 && pipe(out) == 0 && pipe(err) == 0;
    const int theirs[] = {in[0], out[1], err[1]}, ours[] = {in[1], out[0], err[0]};
    const pid_t pid = piped ? fork_keeper(program, theirs) : -1;
    const int cause = errno;
    close_ends(theirs);
    if (pid < 0) {
        close_ends(ours);
        return FAIL(error, STATUS_FAILED, "cannot start %s: %s", program->word[0], strerror(cause));
    }
    *keeper = (Keeper){pid, ours[0], {{ours[1]}, {ours[2]}}, listener, context};
    return STATUS_OK;
}

static void take_output(Keeper *keeper, Outlet *outlet, FILE *stream)
{
    const ssize_t got =
        read(outlet->file, outlet->text + outlet->held, KEEPER_LINE - 1 - outlet->held);
    if (got < 0 && errno == EINTR)
        return;
    char *line = outlet->text, *end = outlet->text + outlet->held + (got > 0 ? got : 0);
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        stop[stop > line && stop[-1] == '\r' ? -1 : 0] = '\0';
        keeper->listener(keeper->context, stream, line);
    }
    outlet->held = (size_t)(end - line);
    memmove(outlet->text, line, outlet->held);
    if (outlet->held == KEEPER_LINE - 1 || (got <= 0 && outlet->held > 0)) {
        outlet->text[outlet->held] = '\0';
        outlet->held = 0;
        keeper->listener(keeper->context, stream, outlet->text);
    }
    if (got <= 0) {
        close(outlet->file);
        outlet->file = -1;
    }
}

static bool has_outlet(const Keeper *keeper)
{
    return keeper->outlet[0].file >= 0 || keeper->outlet[1].file >= 0;
}

static bool take_any_output(Keeper *keeper, double seconds)
{
    struct pollfd news[] = {{keeper->outlet[0].file, POLLIN}, {keeper->outlet[1].file, POLLIN}};
    if (!has_outlet(keeper) || poll(news, 2, (int)(seconds * 1000)) <= 0)
        return false;
    for (int i = 0; i < 2; i++)
        if (news[i].revents)
            take_output(keeper, &keeper->outlet[i], i == 0 ? stdout : stderr);
    return true;
}

/* A stopped keeper would neither pass on signals nor end the program. It does no work of its own,
 * so there is nothing to suspend. */
static void wake_if_stopped(const Keeper *keeper)
{
    siginfo_t news = {0};
    if (waitid(P_PID, (id_t)keeper->pid, &news, WSTOPPED | WNOHANG) == 0 && news.si_pid != 0)
        kill(keeper->pid, SIGCONT);
}

bool keeper_listen(Keeper *keeper, double seconds)
{
    wake_if_stopped(keeper);
    take_any_output(keeper, seconds);
    return has_outlet(keeper);
}

void keeper_signal(Keeper *keeper, int number)
{
    const unsigned char order = (unsigned char)number;
    while (write(keeper->orders, &order, 1) < 0 && errno == EINTR) {
    }
}

int keeper_end(Keeper *keeper)
{
    close(keeper->orders);
    int status = 0;
    pid_t ended = 0;
    while (ended == 0 || (ended < 0 && errno == EINTR)) {
        if (!keeper_listen(keeper, 0.1))
            usleep(500);
        ended = waitpid(keeper->pid, &status, WNOHANG);
    }
    while (take_any_output(keeper, 0)) {
    }
    close_ends((const int[]){keeper->outlet[0].file, keeper->outlet[1].file, -1});
    return shell_status(status);
}
