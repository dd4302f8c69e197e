/* Processes of this host: starting them, and finding them in /proc. */
#pragma once

#include "io/base/file.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct Process {
    char state; /* as ps has it: T is stopped, Z has died */
    pid_t parent;
    bool traced; /* by a debugger */
} Process;

/* False if there is no such process. */
bool process_read(pid_t pid, Process *process);

/* Sends SIGKILL to each child of this process. */
void process_kill_children(void);

/* The same for the processes of a session. */
void process_kill_session(pid_t session);

/* Sends a signal to each process whose command line has `prefix` followed by a number, unless that
 * is `spared`. */
void process_signal_numbered(const char *prefix, int spared, int signal);

/* How many descendants of `ancestor` were started as this program by some other program. */
int process_count_copies(pid_t ancestor);

/* Closes this process's descriptors from `first` on. */
void process_close_from(int first);

Path process_hostname(void);

/* Forks a child with that name, in a session of its own and with all signals blocked. */
pid_t process_fork_apart(const char *name);

/* Makes this process deaf to signals, and lets go of its standard streams. */
void process_become_daemon(const char *name);

/* Runs a program in place of this process, with all signals unblocked. If it cannot, it says why
 * and exits with CANNOT_EXECUTE. */
enum { CANNOT_EXECUTE = 127 };
_Noreturn void process_become(const char *const *words);
