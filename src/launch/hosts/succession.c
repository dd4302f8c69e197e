/* Saves a supervisor's command, and runs it again on another host. */
#include "src/launch/hosts/succession.h"

#include "io/base/file.h"
#include "src/launch/process.h"
#include "src/output/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These describe a host, so each keeps its own. */
static const char *const LOCAL_VARIABLES[] = {"HOSTNAME", "SLURMD_NODENAME", "SSH_AUTH_SOCK"};
enum { LOCALS = sizeof LOCAL_VARIABLES / sizeof *LOCAL_VARIABLES };

/* Each word of a list is stored with the zero byte that ends it. */
static Status write_list(const char *folder, const char *name, const char *first,
                         const char *const *words, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path_of("%s/%s", folder, name).text, error));
    fprintf(draft.stream, "%s%c", first, '\0');
    for (; *words; words++)
        fprintf(draft.stream, "%s%c", *words, '\0');
    return draft_publish(&draft, true, error);
}

/* The words are never freed. */
static char *next_word(FILE *list)
{
    char *word = NULL;
    size_t capacity = 0;
    if (list && getdelim(&word, &capacity, '\0', list) > 0)
        return word;
    free(word);
    return NULL;
}

Status succession_prepare(const char *folder, Request request, const Config *config, Error *error)
{
    const Path deck = path_of("%s/" DECK_NAME, folder), workers = path_of("%d", request.workers);
    if (!request.workload) {
        TRY(file_append(deck.text, config->text, strlen(config->text), error));
        TRY(file_sync(deck.text, error));
        request.deck = deck.text;
        request.overrides = 0;
    }
    Program command = {0};
    RequestWords words;
    request_add_words(&request, &words, &command);
    PROGRAM_ADD(&command, "-n", workers.text);
    Path here, self;
    if (!getcwd(here.text, sizeof here.text) || !realpath("/proc/self/exe", self.text))
        return file_failure("the working folder and this program", "find", error);
    TRY(write_list(folder, "environment", here.text, (const char *const *)environ, error));
    return write_list(folder, "command", self.text, command.word, error);
}

static void restore_environment(const char *folder)
{
    const char *local[LOCALS];
    for (int i = 0; i < LOCALS; i++)
        local[i] = getenv(LOCAL_VARIABLES[i]);
    AUTO_STREAM FILE *list = fopen(path_of("%s/environment", folder).text, "re");
    AUTO_FREE char *here = next_word(list);
    if (!here || chdir(here) != 0)
        perror("curlew: the job's working folder");
    environ = NULL;
    for (char *setting; (setting = next_word(list));)
        putenv(setting);
    for (int i = 0; i < LOCALS; i++)
        if (local[i])
            setenv(LOCAL_VARIABLES[i], local[i], true);
        else
            unsetenv(LOCAL_VARIABLES[i]);
}

pid_t succession_start(const char *folder, int term)
{
    const pid_t pid = process_fork_apart("curlew");
    if (pid != 0)
        return pid;
    const Path log = path_of("%s/" TAKEOVER_LOG_NAME, file_folder(folder).text);
    process_close_from(0);
    open("/dev/null", O_RDONLY);
    open(log.text, O_WRONLY | O_CREAT | O_APPEND, 0666);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    restore_environment(folder);
    Program program = {0};
    PROGRAM_ADD(&program, getenv("CURLEW_TAKEOVER"));
    FILE *list = fopen(path_of("%s/command", folder).text, "re");
    for (const char *word; (word = next_word(list));)
        PROGRAM_ADD(&program, word);
    const Path number = path_of("%d", term);
    PROGRAM_ADD(&program, "--job-takeover", folder, "--job-term", number.text);
    process_become(program.word);
}
