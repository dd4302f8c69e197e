/* A subcommand of the program. src/cli/commands/NAME.c defines `command_NAME`, and the build lists
 * it. Code that commands share is in src/cli/. */
#pragma once

#include "kernels/base/error.h"

typedef struct Command {
    const char *name;
    const char *usage;   /* what follows "curlew NAME" */
    const char *summary; /* one line */
    const char *help;    /* options and examples, for --help */
    /* argv[0] is the command's name. The status is the exit status; main prints the message of a
     * failure unless it is empty. */
    Status (*run)(int argc, char **argv, Error *error);
} Command;
