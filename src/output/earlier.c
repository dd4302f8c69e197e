/* For --resume with no checkpoint: checks that starting again would reproduce the results that
 * are already in the output folder. */
#include "src/output/folder.h"
#include "src/output/names.h"

#include <stdlib.h>
#include <string.h>

char *folder_read_deck(const char *dir)
{
    AUTO_STREAM FILE *stream = fopen(path_of("%s/" DECK_NAME, dir).text, "re");
    char *text = NULL;
    size_t capacity = 0;
    if (stream && getdelim(&text, &capacity, '\0', stream) > 0)
        return text;
    free(text);
    return NULL;
}

/* The deck does not say whether its run began from another's checkpoint, but the history does. */
static bool began_at_a_later_step(const char *dir)
{
    AUTO_STREAM FILE *stream = fopen(path_of("%s/" HISTORY_NAME, dir).text, "re");
    char step[32] = "0";
    return stream && fscanf(stream, "%*[^\n] %31[0-9]", step) == 1 && strcmp(step, "0") != 0;
}

static Status check_repeat(const Config *config, bool restarts, Error *error)
{
    const char *dir = config->output.dir;
    if (!restarts && began_at_a_later_step(dir))
        return FAIL(error, STATUS_BAD_INPUT, "its " HISTORY_NAME " does not begin at step 0");
    AUTO_FREE char *deck = folder_read_deck(dir);
    const bool finished = file_exists(path_of("%s/" FINAL_NAME, dir).text);
    return deck ? config_check_repeat(config, deck, finished, error)
                : FAIL(error, STATUS_BAD_INPUT, "it has no " DECK_NAME);
}

Status folder_check_repeat(const Config *config, bool restarts, Error *error)
{
    Error cause;
    if (!folder_has_results(config->output.dir) ||
        check_repeat(config, restarts, &cause) == STATUS_OK)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: has no checkpoint to resume from, and holds results that this run would not "
                "give again (%s). Use --force to replace them, or another output.dir",
                config->output.dir, cause.message);
}
