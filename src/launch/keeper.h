/* The keeper: runs a program so that none of its processes or temporary files stay behind.
 *
 * The program is the child of a keeper process, in a process group that the terminal's signals do
 * not reach. The keeper adopts every orphan among its descendants. When the program ends, or the
 * pipe from the keeper's owner closes (as it does when the owner is killed), the keeper kills them
 * all, removes the scratch folder and exits. */
#pragma once

#include "kernels/base/error.h"
#include "src/launch/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum { MAX_WORDS = 512, MAX_SETTINGS = 32, KEEPER_LINE = 8192 };

typedef struct Setting {
    const char *variable;
    const char *value; /* NULL stands for the scratch folder */
    bool overwrite;    /* a value that the user has set */
} Setting;

/* It owns none of its strings. */
typedef struct Program {
    int words, settings;
    const char *word[MAX_WORDS + 1];
    Setting setting[MAX_SETTINGS];
    double grace; /* seconds between SIGTERM and SIGKILL, for it to end what it runs elsewhere */
} Program;

/* The list ends in NULL. */
void program_add(Program *program, const char *const *words);
#define PROGRAM_ADD(program, ...) program_add((program), (const char *const[]){__VA_ARGS__, NULL})

/* Puts the settings into this process's environment. `scratch` may be NULL. */
void program_apply_settings(const Program *program, const char *scratch);

/* Given each line of the program's output, and stdout or stderr for where it was written. */
typedef void Listener(void *context, FILE *stream, char *line);

typedef struct OutputPipe {
    int file; /* -1 once it has closed */
    size_t held;
    char text[KEEPER_LINE];
} OutputPipe;

typedef struct Keeper {
    pid_t pid;
    int signal_pipe;
    OutputPipe output[2];
    Listener *listener;
    void *context;
} Keeper;

/* The caller must ignore SIGPIPE. */
Status keeper_start(const Program *program, Listener *listener, void *context, Keeper *keeper,
                    Error *error);

/* Waits up to `seconds` for output. False once the program has ended and all its output is read. */
bool keeper_listen(Keeper *keeper, double seconds);

void keeper_signal(Keeper *keeper, int number);

/* Ends whatever still runs and waits for that. Gives the program's exit status as a shell would. */
int keeper_end(Keeper *keeper);
