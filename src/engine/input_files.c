/* Detects input files that change during a run.
 *
 * Each epoch compares their checksums with the run's, from the commit metadata or the folder's
 * deck.yaml. Only a user's --resume may go on with a changed file, and warns. A time series is
 * read as the run goes on, so it is also checked at each verification, before any commit or
 * output.
 *
 * The workers share the reading, and repeat it only if the file's stamp, a hash of its metadata,
 * has changed. So `touch` stops nothing. */
#include "src/engine/input_files.h"

#include "io/base/file_sum.h"
#include "src/output/folder.h"
#include "src/output/names.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether this job has been at work before, in an earlier epoch or launch. */
static bool is_under_way(const InputFiles *files)
{
    return files->job->owns_folder || files->job->roster->start.version ||
           files->job->options->launch > 0;
}

typedef struct Share {
    uint64_t sum;
    uint64_t flags;
} Share;

static void merge_shares(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Share *all = into;
    const Share *one = from;
    *all = (Share){all->sum + one->sum, all->flags | one->flags};
}

/* The flags that any worker has set. */
static Status gather(InputFiles *files, uint64_t *flags, Error *error)
{
    Share share = {0, *flags};
    TRY(team_reduce(&files->epoch->team, &share, sizeof share, merge_shares, error));
    *flags = share.flags;
    return STATUS_OK;
}

/* It is 0 unless every worker could read its share. */
static Status take_checksum(InputFiles *files, int input, uint64_t *checksum, Error *error)
{
    Share share = {0};
    share.flags = !files->open[input] || !file_sum(files->fd[input], files->epoch->team.shard,
                                                   files->epoch->team.size, &share.sum);
    TRY(team_reduce(&files->epoch->team, &share, sizeof share, merge_shares, error));
    *checksum = share.flags ? 0 : share.sum;
    return STATUS_OK;
}

static void close_files(InputFiles *files, bool streamed_too)
{
    for (int i = 0; i < INPUT_FILES; i++)
        if (files->open[i] && (streamed_too || !files->streamed[i])) {
            close(files->fd[i]);
            files->open[i] = false;
        }
}

void input_files_close(InputFiles *files)
{
    close_files(files, true);
}

Status input_files_open(InputFiles *files, Epoch *epoch, RunState *state, Error *error)
{
    *files = (InputFiles){epoch->job, epoch, state};
    Status status = STATUS_OK;
    for (int i = 0; i < INPUT_FILES; i++) {
        const char *path = input_file(files->job->config, i);
        files->fd[i] = path ? file_open_regular(path) : -1;
        if (files->fd[i] >= 0) {
            files->open[i] = true;
            files->own.stamp[i] = file_stamp_of_open(files->fd[i]);
        } else if (path && !input_is_initial(i) && is_under_way(files)) {
            status = input_refuse_change(files->job->config, i, error);
        }
    }
    return team_agree(&files->epoch->team, status, error);
}

static void find_streamed(InputFiles *files)
{
    const Plan *plan = &files->job->config->plan;
    for (int slot = 0; slot < plan->slots; slot++)
        if (slots_have(files->epoch->stepper.inputs.changing, slot) &&
            input_file(files->job->config, plan->slot[slot].parameter))
            files->streamed[plan->slot[slot].parameter] = true;
}

static bool folder_has(const InputFiles *files, const char *name)
{
    return file_exists(path_of("%s/%s", files->job->config->output.dir, name).text);
}

/* What the results so far were computed with. */
typedef struct Record {
    InputSums sums;
    bool finished; /* there is a final.h5, but no checkpoint that leads to it */
} Record;

/* deck.yaml is written before the history, and without one may be an earlier job's. */
static Status recall(InputFiles *files, Record *record, Error *error)
{
    *record = (Record){files->state->committed.inputs};
    if (files->job->roster->start.version ||
        !(files->job->options->resume || files->job->owns_folder))
        return STATUS_OK;
    char *deck = epoch_leads(files->epoch) && folder_has(files, HISTORY_NAME)
                     ? folder_read_deck(files->job->config->output.dir)
                     : NULL;
    if (deck)
        *record =
            (Record){input_sums_parse(files->job->config, deck),
                     files->state->committed.checkpointed < 0 && folder_has(files, FINAL_NAME)};
    free(deck);
    return team_broadcast(&files->epoch->team, record, sizeof *record, error);
}

static Status judge_change(InputFiles *files, int input, const Record *record, Error *error)
{
    if (is_under_way(files))
        return input_refuse_change(files->job->config, input, error);
    const Path change = input_describe_change(files->job->config, input);
    if (record->finished)
        return FAIL(error, STATUS_BAD_INPUT, "%s; use --force to replace them", change.text);
    report(&files->epoch->reporter, TONE_WARNING, "%s", change.text);
    Error ignored;
    const Event event = {"warning", NULL, -1, files->state->working.clock.step, -1, change.text};
    if (epoch_leads(files->epoch))
        (void)record_event(output_lease(&files->epoch->output), &event, &ignored);
    return STATUS_OK;
}

/* `used` tells whether this epoch has read the file. If not, the record stays as it is. */
static Status compare(InputFiles *files, int input, bool used, Record *record, Error *error)
{
    InputSums *own = &files->own;
    uint64_t *recorded = &record->sums.checksum[input];
    uint64_t restamped = own->stamp[input] != record->sums.stamp[input] || !own->stamp[input];
    TRY(gather(files, &restamped, error));
    own->checksum[input] = *recorded;
    if (restamped)
        TRY(take_checksum(files, input, &own->checksum[input], error));
    uint64_t changed_while_read =
        used && files->open[input] &&
        file_stamp(input_file(files->job->config, input)) != own->stamp[input];
    TRY(gather(files, &changed_while_read, error));
    if (changed_while_read)
        return input_refuse_change(files->job->config, input, error);
    if (*recorded && (used || own->checksum[input]) && own->checksum[input] != *recorded)
        TRY(judge_change(files, input, record, error));
    if (used) {
        *recorded = own->checksum[input];
        record->sums.stamp[input] = own->stamp[input];
    }
    return STATUS_OK;
}

Status input_files_compare(InputFiles *files, Error *error)
{
    const bool from_initial = !files->job->roster->start.version &&
                              files->state->committed.checkpointed < 0 &&
                              !files->job->options->restart;
    Record record;
    TRY(recall(files, &record, error));
    find_streamed(files);
    for (int i = 0; i < INPUT_FILES; i++) {
        const bool used = !input_is_initial(i) || from_initial;
        const bool matters = files->job->options->no_folder
                                 ? files->streamed[i]
                                 : used || (record.sums.checksum[i] && !is_under_way(files));
        if (input_file(files->job->config, i) && matters)
            TRY(compare(files, i, used, &record, error));
    }
    close_files(files, false);
    files->state->working.inputs = record.sums;
    return STATUS_OK;
}

/* By the open file, which stays the run's own if its name is removed or given to another. */
Status input_files_check(InputFiles *files, Error *error)
{
    BUSY_IN_SCOPE(files->epoch->team.heartbeat);
    static_assert(MAX_PARAMETERS <= 64, "only parameters are streamed, and each has a bit");
    if (!memchr(files->streamed, true, sizeof files->streamed))
        return STATUS_OK;
    uint64_t restamped = 0;
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (files->open[i]) {
            const uint64_t stamp = file_stamp_of_open(files->fd[i]);
            restamped |= (uint64_t)(stamp != files->own.stamp[i]) << i;
            files->own.stamp[i] = stamp;
        }
    TRY(gather(files, &restamped, error));
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        uint64_t checksum = files->own.checksum[i];
        if (restamped >> i & 1)
            TRY(take_checksum(files, i, &checksum, error));
        if (checksum != files->own.checksum[i]) {
            files->own.stamp[i] = 0; /* so that a caller who goes on is refused again */
            return input_refuse_change(files->job->config, i, error);
        }
    }
    return STATUS_OK;
}
