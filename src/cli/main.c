/* The `curlew` program: finds the subcommand, shows help, and prints the error that it returns. */
#include "io/base/text.h"
#include "src/cli/commands/command.h"
#include "src/config/compile.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define ENTRY(name) extern const Command command_##name;
#include "command_list.h"
#undef ENTRY

static const Command *const commands[] = {
#define ENTRY(name) &command_##name,
#include "command_list.h"
#undef ENTRY
    NULL};

static void show_overview(FILE *stream)
{
    fputs("Curlew runs structured-grid simulations over MPI. A run survives the loss of ranks,\n"
          "and gives the same bits on any number of them.\n\n"
          "usage: curlew COMMAND [ARGUMENTS]\n\nCommands:\n",
          stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`curlew help COMMAND` explains one, and `curlew --version` gives the version.\n\n"
          "Exit status: 0 done, 1 failed, 2 bad usage or input, 3 the simulation went unstable,\n"
          "75 stopped at a checkpoint and can resume.\n",
          stream);
}

static bool is_help_flag(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static Status find_command(const char *word, const Command **found, Error *error)
{
    const char *names[sizeof commands / sizeof(void *)] = {0};
    int count = 0;
    for (; commands[count]; count++) {
        *found = commands[count];
        names[count] = commands[count]->name;
        if (strcmp(names[count], word) == 0)
            return STATUS_OK;
    }
    const int nearest = text_nearest(word, names, count);
    if (nearest >= 0)
        return FAIL(error, STATUS_BAD_INPUT, "unknown command '%s'; did you mean '%s'?", word,
                    names[nearest]);
    if (strstr(word, ".yaml") || strstr(word, ".yml"))
        return FAIL(error, STATUS_BAD_INPUT, "unknown command; did you mean `curlew run %s`?",
                    word);
    return FAIL(error, STATUS_BAD_INPUT, "unknown command '%s'; `curlew help` lists them", word);
}

static Status dispatch(int argc, char **argv, Error *error)
{
    if (argc == 0) {
        show_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("curlew " CURLEW_VERSION);
        return STATUS_OK;
    }
    bool help = strcmp(argv[0], "help") == 0 || is_help_flag(argv[0]);
    if (help && (argc == 1 || strcmp(argv[1], "help") == 0 || is_help_flag(argv[1]))) {
        show_overview(stdout);
        return STATUS_OK;
    }
    const Command *command = NULL;
    TRY(find_command(argv[help ? 1 : 0], &command, error));
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        help |= is_help_flag(argv[i]);
    if (!help)
        return command->run(argc, argv, error);
    printf("usage: curlew %s%s%s\n\n%s", command->name, *command->usage ? " " : "", command->usage,
           command->help);
    return STATUS_OK;
}

/* On stderr, since the output of some commands is a deck. */
static void announce_compilation(const char *name)
{
    fprintf(stderr, "curlew: compiling %s; later runs reuse the result\n", name);
}

int main(int argc, char **argv)
{
    compile_announce_with(announce_compilation);
    Error error = {0};
    const Status status = dispatch(argc - 1, argv + 1, &error);
    fflush(stdout);
    if (status != STATUS_OK && error.message[0])
        fprintf(stderr, "curlew: %s\n", error.message);
    return (int)status;
}
