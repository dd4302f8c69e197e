/* Reads /proc to inspect, count and kill processes. */
#include "src/launch/process.h"

#include "io/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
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
