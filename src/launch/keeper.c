/* The keeper process, and its owner's side of the pipes to it. */
#include "src/launch/keeper.h"

#include "io/base/file.h"
#include "kernels/base/cpu.h"
#include "src/launch/scratch.h"

#include <errno.h>
#include <fcntl.h>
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

void program_apply_settings(const Program *program, const char *scratch)
{
    for (int i = 0; i < program->settings; i++) {
        const Setting *setting = &program->setting[i];
        const char *value = setting->value ? setting->value : scratch;
        if (value)
            setenv(setting->variable, value, setting->overwrite);
    }
}

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* ---- In the keeper. Each byte on its stdin is a signal to send to the program ---- */

static _Noreturn void become_program(const Program *program, const char *scratch, pid_t keeper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper)
        _exit(CANNOT_EXECUTE);
    program_apply_settings(program, scratch);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    process_become(program->word);
}

/* Reaps every process that has died, and returns whether `child` was among them. */
static bool reap(pid_t child, int *exit_status)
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
static int wait_for_program(pid_t child, double grace)
{
    sigset_t deaths;
    sigemptyset(&deaths);
    sigaddset(&deaths, SIGCHLD);
    struct pollfd events[] = {{STDIN_FILENO, POLLIN}, {signalfd(-1, &deaths, 0), POLLIN}};
    int status = 128 + SIGKILL;
    while (!reap(child, &status)) {
        struct signalfd_siginfo death;
        unsigned char byte = 0;
        if (poll(events, 2, 1000) <= 0)
            continue;
        if (events[1].revents && read(events[1].fd, &death, sizeof death) > 0)
            continue;
        if (read(STDIN_FILENO, &byte, 1) == 1) {
            kill(child, byte);
            continue;
        }
        if (grace > 0) {
            kill(child, SIGTERM);
            kill(child, SIGCONT);
        }
        for (const double end = cpu_seconds() + grace;
             cpu_seconds() < end && !reap(child, &status);)
            usleep(10000);
        break;
    }
    return status;
}

/* Orphans become the keeper's children, so this repeats until none is left. A process stuck in the
 * kernel, as on a lost file server, dies when it comes out, and is not waited for. */
static void kill_descendants(void)
{
    enum { TIMEOUT_SECONDS = 30 };
    const double end = cpu_seconds() + TIMEOUT_SECONDS;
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
    const int status = child > 0 ? wait_for_program(child, program->grace) : CANNOT_EXECUTE;
    kill_descendants();
    if (scratch)
        file_remove_tree(scratch, true);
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

static void take_output(Keeper *keeper, OutputPipe *output, FILE *stream)
{
    const ssize_t got =
        read(output->file, output->text + output->held, KEEPER_LINE - 1 - output->held);
    if (got < 0 && errno == EINTR)
        return;
    char *line = output->text, *end = output->text + output->held + (got > 0 ? got : 0);
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        stop[stop > line && stop[-1] == '\r' ? -1 : 0] = '\0';
        keeper->listener(keeper->context, stream, line);
    }
    output->held = (size_t)(end - line);
    memmove(output->text, line, output->held);
    if (output->held == KEEPER_LINE - 1 || (got <= 0 && output->held > 0)) {
        output->text[output->held] = '\0';
        output->held = 0;
        keeper->listener(keeper->context, stream, output->text);
    }
    if (got <= 0) {
        close(output->file);
        output->file = -1;
    }
}

static bool has_output(const Keeper *keeper)
{
    return keeper->output[0].file >= 0 || keeper->output[1].file >= 0;
}

static bool take_any_output(Keeper *keeper, double seconds)
{
    struct pollfd events[] = {{keeper->output[0].file, POLLIN}, {keeper->output[1].file, POLLIN}};
    if (!has_output(keeper) || poll(events, 2, (int)(seconds * 1000)) <= 0)
        return false;
    for (int i = 0; i < 2; i++)
        if (events[i].revents)
            take_output(keeper, &keeper->output[i], i == 0 ? stdout : stderr);
    return true;
}

/* A stopped keeper would neither pass on signals nor end the program. It does no work of its own,
 * so there is nothing to suspend. */
static void wake_if_stopped(const Keeper *keeper)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)keeper->pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid != 0)
        kill(keeper->pid, SIGCONT);
}

bool keeper_listen(Keeper *keeper, double seconds)
{
    wake_if_stopped(keeper);
    take_any_output(keeper, seconds);
    return has_output(keeper);
}

void keeper_signal(Keeper *keeper, int number)
{
    const unsigned char byte = (unsigned char)number;
    while (write(keeper->signal_pipe, &byte, 1) < 0 && errno == EINTR) {
    }
}

int keeper_end(Keeper *keeper)
{
    close(keeper->signal_pipe);
    int status = 0;
    pid_t ended = 0;
    while (ended == 0 || (ended < 0 && errno == EINTR)) {
        if (!keeper_listen(keeper, 0.1))
            usleep(500);
        ended = waitpid(keeper->pid, &status, WNOHANG);
    }
    while (take_any_output(keeper, 0)) {
    }
    close_ends((const int[]){keeper->output[0].file, keeper->output[1].file, -1});
    return shell_status(status);
}
