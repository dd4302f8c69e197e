/* Takes an output folder for a job: decides which files in it are results, which are the user's
 * own, and which may be deleted. */
#include "src/output/folder.h"

#include "src/config/input_sums.h"
#include "src/output/names.h"
#include "src/output/record.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef Status Visit(const char *path, void *context, Error *error);

/* Checkpoints come first, so that a deletion that is cut short cannot be resumed from. deck.yaml is
 * not here: the job may be running it, and will replace it. */
static Status visit_results(const char *dir, Visit *visit, void *context, Error *error)
{
    static const char *const names[] = {FIT_STATE_NAME, FITTED_NAME,  MISFIT_NAME,
                                        RESIDUALS_NAME, FINAL_NAME,   INDEX_NAME,
                                        HISTORY_NAME,   TRACES_NAME,  TRACE_ROWS_NAME,
                                        AVERAGES_NAME,  SPECTRA_NAME, SPECTRUM_ROWS_NAME};
    for (Series series = 0; series <= SERIES_OLD_HISTORY; series++) {
        AUTO(numbers_free) Numbers numbers = {0};
        TRY(series_list(dir, series, &numbers, error));
        for (int64_t i = 0; i < numbers.count; i++)
            TRY(visit(series_path(dir, series, numbers.number[i]).text, context, error));
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Path path = path_of("%s/%s", dir, names[i]);
        if (file_exists(path.text))
            TRY(visit(path.text, context, error));
    }
    return STATUS_OK;
}

static Status refuse_result(const char *path, void *dir, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: holds an earlier run's results, such as %s. Use --resume to go on with that "
                "run, --force to replace it, or another output.dir",
                (const char *)dir, path + strlen(dir) + 1);
}

static Status refuse_kept(const char *path, void *real_path, Error *error)
{
    Path real;
    if (!realpath(path, real.text) || strcmp(real.text, real_path) != 0)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: this run reads it, and would delete it. Copy it out of the output "
                "folder, or choose another output.dir",
                path);
}

static Status spare(const char *dir, const char *input, Error *error)
{
    Path real;
    return input && realpath(input, real.text) ? visit_results(dir, refuse_kept, real.text, error)
                                               : STATUS_OK;
}

Status folder_spare_inputs(const Config *config, Error *error)
{
    for (int input = 0; input < INPUT_FILES; input++)
        TRY(spare(config->output.dir, input_file(config, input), error));
    return STATUS_OK;
}

bool folder_has_results(const char *dir)
{
    Error ignored;
    return visit_results(dir, refuse_result, (void *)dir, &ignored) != STATUS_OK;
}

static Status remove_result(const char *path, void *lease, Error *error)
{
    return fenced_remove(*(const Lease *)lease, path, error);
}

/* The records alone are not results: a run that failed before its first step leaves them. */
static Status visit_all(const char *dir, Visit *visit, void *context, Error *error)
{
    static const char *const records[] = {SUMMARY_NAME, STATUS_NAME, EVENTS_NAME};
    for (size_t i = 0; i < sizeof records / sizeof *records; i++)
        TRY(visit(path_of("%s/%s", dir, records[i]).text, context, error));
    return visit_results(dir, visit, context, error);
}

/* Whether the file exists, and does not have `mark` near its start. A crash can leave one of
 * Curlew's empty, or with zeros for what had not reached the disk. */
static bool lacks(const char *path, const char *mark)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    char start[8192];
    start[fread(start, 1, sizeof start - 1, stream)] = '\0';
    return !strstr(start, mark) && strncmp(start, mark, strlen(start)) != 0;
}

static Status refuse_foreign(const char *path, void *context, Error *error)
{
    (void)context;
    static const char *const marks[][2] = {{MISFIT_NAME, "iteration,method,"},
                                           {RESIDUALS_NAME, "line,field,"},
                                           {FITTED_NAME, "# Fitted by Curlew"},
                                           {".csv", "step,time"},
                                           {".xdmf", "snapshots/snapshot_"},
                                           {".json", "\"cell_updates_per_second\": "},
                                           {".jsonl", "{\"event\": "},
                                           {".h5", "Curlew "},
                                           {".rows", "Curlew "}};
    const char *mark = NULL;
    for (size_t i = 0; !mark && i < sizeof marks / sizeof *marks; i++)
        if (strcmp(strrchr(path, '/') + 1, marks[i][0]) == 0 ||
            strcmp(strrchr(path, '.'), marks[i][0]) == 0)
            mark = marks[i][1];
    if (!mark || !lacks(path, mark))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: Curlew did not write this, and would replace it. Rename it, or choose "
                "another output.dir",
                path);
}

/* Names such as summary.json are common, so a name is proof only beside a resolved deck. */
static Status spare_users_files(const char *dir, Error *error)
{
    const Path deck = path_of("%s/" DECK_NAME, dir);
    const bool unmarked = lacks(deck.text, DECK_MARK);
    /* Beside a history, it is a resolved deck that has been edited. */
    if (unmarked && !file_exists(path_of("%s/" HISTORY_NAME, dir).text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: Curlew did not write this, and would replace it with the resolved deck. "
                    "Rename it, or choose another output.dir",
                    deck.text);
    return unmarked || !file_exists(deck.text) ? visit_all(dir, refuse_foreign, NULL, error)
                                               : STATUS_OK;
}

static Status refuse_target(const char *result, void *target, Error *error)
{
    if (!file_is_same(result, target))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: is a result of a run, and would be replaced; choose another name",
                (const char *)target);
}

Status folder_spare_result(const char *path, Error *error)
{
    Path dir;
    if (!realpath(path, dir.text))
        return STATUS_OK;
    for (int up = 0; up < 2; up++) {
        dir = file_folder(dir.text);
        const Path deck = path_of("%s/" DECK_NAME, dir.text);
        if (file_exists(deck.text) && !lacks(deck.text, DECK_MARK)) {
            TRY(refuse_target(deck.text, (void *)path, error));
            TRY(visit_all(dir.text, refuse_target, (void *)path, error));
        }
    }
    return STATUS_OK;
}

static Status prepare(Lease lease, FolderMode mode, const char *keep, Error *error)
{
    const char *dir = lease.dir;
    TRY(spare_users_files(dir, error));
    if (mode == FOLDER_NEW)
        TRY(visit_results(dir, refuse_result, (void *)dir, error));
    if (mode == FOLDER_FORCE)
        TRY(spare(dir, keep, error));
    if (mode != FOLDER_RESUME)
        TRY(visit_all(dir, remove_result, &lease, error));
    struct stat events;
    const bool kept_events = stat(path_of("%s/" EVENTS_NAME, dir).text, &events) == 0;
    return lease_set_events_start(lease, kept_events ? events.st_size : 0, error);
}

/* An earlier job may have lost all its hosts. Any agent of it that is left ends with its folder. */
static void remove_other_job_folders(Lease lease)
{
    const Path own = path_of(JOB_FOLDER_PREFIX "%s", lease_job(lease.token).text);
    DIR *all = opendir(lease.dir);
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        int length = 0;
        sscanf(entry->d_name, JOB_FOLDER_PREFIX "%*32[0-9a-f]%n", &length);
        if (length == (int)strlen(own.text) &&
            strncmp(entry->d_name, own.text, strlen(own.text)) != 0)
            file_remove_tree(path_of("%s/%s", lease.dir, entry->d_name).text, true);
    }
    if (all)
        closedir(all);
}

Status folder_take(const char *dir, FolderMode mode, const char *token, const char *keep,
                   Error *error)
{
    if (file_exists(path_of("%s/" SWEEP_TABLE_NAME, dir).text))
        return FAIL(error, STATUS_BAD_INPUT, "%s holds a sweep; give the run another output.dir",
                    dir);
    if (strlen(dir) > PATH_MAX - NAME_MAX)
        return FAIL(error, STATUS_BAD_INPUT, "output.dir may have %d bytes at most",
                    PATH_MAX - NAME_MAX);
    TRY(file_make_folder(dir, error));
    bool again = false;
    const Lease lease = {dir, token};
    TRY(lease_take(lease, &again, error));
    remove_other_job_folders(lease);
    Status status = fencing_clear(lease, error);
    if (status == STATUS_OK && !again)
        status = prepare(lease, mode, keep, error);
    if (status == STATUS_OK)
        status = fencing_detach(lease, error);
    if (status == STATUS_OK)
        status = fenced_remove_series(lease, SERIES_FENCE, 0, error);
    /* A lease on a folder that was ready stays, to show the next launch whose results these are. */
    if (status != STATUS_OK && !again)
        lease_release(lease);
    return status;
}

bool folder_is_taken_by(const char *dir, const char *token)
{
    Error outcome;
    return lease_events_start((Lease){dir, token}) >= 0 ||
           record_read_outcome(dir, token, &outcome);
}

bool folder_was_fenced(const char *dir, int rank)
{
    return file_exists(series_path(dir, SERIES_FENCE, rank).text);
}
