/* Saves 0.4 s at the start of every command that is not a rank of an MPI job.
 *
 * An MPI that is linked with UCX loads it with the program, and UCX spends that long patching the
 * memory functions unless UCX_MEM_EVENTS=no. Only code in .preinit_array runs earlier, and setenv
 * does not work yet. So that setting takes the place of PATH while the libraries start, and PATH is
 * put back before main; no child inherits the setting. */
#include <stddef.h>
#include <string.h>
#include <unistd.h>

static char **replaced, *original;

static char **entry(char **environment, const char *prefix)
{
    for (; *environment; environment++)
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            return environment;
    return NULL;
}

static void replace_entry(int argc, char **argv, char **environment)
{
    (void)argc;
    (void)argv;
    if (entry(environment, "UCX_MEM_EVENTS=") || entry(environment, "PMIX_RANK=") ||
        entry(environment, "PMI_") || entry(environment, "PALS_RANKID="))
        return;
    replaced = entry(environment, "PATH=");
    if (!replaced)
        return;
    original = *replaced;
    *replaced = "UCX_MEM_EVENTS=no";
}

__attribute__((used,
               section(".preinit_array"))) static void (*const first)(int, char **,
                                                                      char **) = replace_entry;

/* A library that called setenv meanwhile has moved the list, so the entry is looked up again. */
__attribute__((constructor)) static void restore_entry(void)
{
    char **now = replaced ? entry(environ, "UCX_MEM_EVENTS=") : NULL;
    if (now)
        *replaced = *now = original;
}
