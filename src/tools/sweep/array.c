/* Submits a sweep to Slurm through jobs/submit, and asks squeue whether it is still there. */
#include "src/tools/sweep/array.h"

#include "src/launch/keeper.h"
#include "src/tools/sweep/axes.h"

#include <stdlib.h>
#include <string.h>

static Status run_program(const Program *program, Listener *listener, void *context,
                          int *exit_status, Error *error)
{
    Keeper keeper;
    TRY(keeper_start(program, listener, context, &keeper, error));
    while (keeper_listen(&keeper, 1)) {
    }
    *exit_status = keeper_end(&keeper);
    return STATUS_OK;
}

static void pass_on(void *context, FILE *stream, char *line)
{
    (void)context;
    fprintf(stream, "%s\n", line);
}

/* A build folder has the same layout as an installation. */
static Status find_script(const char *program, Path *script, Error *error)
{
    const char *jobs = getenv("CURLEW_JOBS");
    *script = jobs && *jobs ? path_of("%s/submit", jobs)
                            : path_of("%.*s/../share/curlew/jobs/submit",
                                      (int)(strrchr(program, '/') - program), program);
    if (!file_exists(script->text))
        return FAIL(error, STATUS_FAILED,
                    "%s: is missing; set CURLEW_JOBS to the folder of Curlew's job scripts",
                    script->text);
    return STATUS_OK;
}

Status array_submit(const Cases *cases, int workers, int at_once, Error *error)
{
    Path self, script;
    if (!realpath("/proc/self/exe", self.text))
        return file_failure("/proc/self/exe", "follow", error);
    TRY(find_script(self.text, &script, error));
    char due[MAX_CASES * sizeof "9999" + 1] = "", ranks[16], threads[16], most[16], count[16];
    _Static_assert(MAX_CASES <= 10000, "a case's number has four digits");
    for (int i = 0, used = 0; i < cases->count; i++)
        if (case_is_due(&cases->at[i]))
            used += snprintf(due + used, sizeof due - (size_t)used, "%d ", i);
    snprintf(ranks, sizeof ranks, "%d", cases->ranks);
    snprintf(threads, sizeof threads, "%d", cases->threads);
    snprintf(most, sizeof most, "%d", at_once);
    snprintf(count, sizeof count, "-n%d", workers);
    Program program = {.settings = 1, .setting = {{"CURLEW_PROGRAM", self.text, true}}};
    PROGRAM_ADD(&program, script.text, "sweep", cases->dir.text, due, ranks, threads, most,
                workers ? count : NULL);
    int exit_status = 0;
    TRY(run_program(&program, pass_on, NULL, &exit_status, error));
    return exit_status == 0 ? STATUS_OK
                            : FAIL(error, STATUS_FAILED, "the sweep could not be submitted");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a Listener */
static void note_listed(void *listed, FILE *stream, char *line)
{
    *(bool *)listed |= stream == stdout && *line;
}

long array_in_queue(const char *dir)
{
    char line[32] = "", option[48];
    file_read_line(path_of("%s/.slurm-job", dir).text, line, sizeof line);
    const long job = strtol(line, NULL, 10);
    snprintf(option, sizeof option, "--jobs=%ld", job);
    Program program = {0};
    PROGRAM_ADD(&program, "squeue", "--noheader", "--name=curlew-sweep", "--format=%i", option);
    bool listed = false;
    int exit_status = 0;
    Error ignored;
    if (job > 0)
        run_program(&program, note_listed, &listed, &exit_status, &ignored);
    return listed ? job : 0;
}
