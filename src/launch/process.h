/* Other processes of this host, as /proc shows them. */
#pragma once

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

/* How many descendants of `ancestor` were started as this program by some other program. */
int process_count_copies(pid_t ancestor);

/* Closes this process's descriptors from `first` on. */
void process_close_from(int first);
