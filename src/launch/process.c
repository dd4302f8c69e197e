/* Starts processes, and reads /proc to inspect, count and kill them. */
#include "src/launch/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *value_of(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? line + strlen(label) : "0";
}

bool process_read(pid_t pid, Process *process)
{
    char text[1024];
    AUTO_FD const int file = open(path_of("/proc/%d/status", (int)pid).text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const ssize_t length = read(file, text, sizeof text - 1);
    if (length <= 0)
        return false;
    text[length] = '\0';
    *process = (Process){.state = *value_of(text, "\nState:\t"),
                         .parent = (pid_t)strtol(value_of(text, "\nPPid:\t"), NULL, 10),
                         .traced = *value_of(text, "\nTracerPid:\t") != '0'};
    return true;
}

/* The next process in /proc, or 0. */
static pid_t next_process(DIR *all, Process *process)
{
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && process_read(pid, process))
            return pid;
    }
    return 0;
}

void process_kill_children(void)
{
    DIR *all = opendir("/proc");
    Process process;
    for (pid_t pid; (pid = next_process(all, &process));)
        if (process.parent == getpid())
            kill(pid, SIGKILL);
    if (all)
        closedir(all);
}

void process_kill_session(pid_t session)
{
    DIR *all = opendir("/proc");
    Process process;
    for (pid_t pid; (pid = next_process(all, &process));)
        if (getsid(pid) == session)
            kill(pid, SIGKILL);
    if (all)
        closedir(all);
}

void process_signal_numbered(const char *prefix, int spared, int signal)
{
    static char line[1 << 17];
    DIR *all = opendir("/proc");
    Process process;
    for (pid_t pid; (pid = next_process(all, &process));) {
        AUTO_FD const int file = open(path_of("/proc/%d/cmdline", (int)pid).text, O_RDONLY);
        const ssize_t length = file < 0 ? 0 : read(file, line, sizeof line - 1);
        const char *found =
            length > 0 ? memmem(line, (size_t)length, prefix, strlen(prefix)) : NULL;
        if (!found)
            continue;
        line[length] = '\0';
        const long number = strtol(found + strlen(prefix), NULL, 10);
        if (number > 0 && number != spared)
            kill(pid, signal);
    }
    if (all)
        closedir(all);
}

static bool runs_this_program(pid_t pid)
{
    return file_is_same(path_of("/proc/%d/exe", (int)pid).text, "/proc/self/exe");
}

static bool descends_from(Process process, pid_t ancestor)
{
    while (process.parent != ancestor)
        if (!process_read(process.parent, &process))
            return false;
    return true;
}

int process_count_copies(pid_t ancestor)
{
    DIR *all = opendir("/proc");
    Process process;
    int copies = 0;
    for (pid_t pid; (pid = next_process(all, &process));)
        copies += runs_this_program(pid) && !runs_this_program(process.parent) &&
                  descends_from(process, ancestor);
    if (all)
        closedir(all);
    return copies;
}

void process_close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    enum { HIGHEST_IN_PRACTICE = 65536 };
    for (int file = first; file < HIGHEST_IN_PRACTICE; file++)
        close(file);
}

Path process_hostname(void)
{
    Path name = {""};
    gethostname(name.text, HOST_NAME_MAX + 1);
    return name;
}

static void block_signals(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, before);
}

pid_t process_fork_apart(const char *name)
{
    sigset_t before;
    block_signals(&before);
    const pid_t pid = fork();
    if (pid != 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return pid;
    }
    setsid();
    prctl(PR_SET_NAME, name);
    return 0;
}

void process_become_daemon(const char *name)
{
    block_signals(NULL);
    prctl(PR_SET_NAME, name);
    AUTO_FD const int nowhere = open("/dev/null", O_RDWR);
    for (int file = STDIN_FILENO; nowhere >= 0 && file <= STDERR_FILENO; file++)
        dup2(nowhere, file);
}

void process_become(const char *const *words)
{
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(words[0], (char *const *)words);
    dprintf(STDERR_FILENO, "%s: %s\n", words[0], strerror(errno));
    _exit(CANNOT_EXECUTE);
}
