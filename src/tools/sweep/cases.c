/* Reads and writes a sweep's list of cases, and inspects and prepares the folder of each case. */
#include "src/tools/sweep/cases.h"

#include "src/launch/request.h"
#include "src/output/folder.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/tools/sweep/axes.h"
#include "src/tools/sweep/fingerprint.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define STAMP "# A case of a sweep, with the fingerprint "

const char *const case_state_names[CASE_STATES] = {
    "complete", "running", "pending", "short", "changed", "stopped", "lost", "unstable", "failed"};

static const char *recorded(const Case *item, const char *key)
{
    return json_text_at(item->record, key, NULL);
}

const char *case_name(const Case *item)
{
    return recorded(item, "name");
}

json_t *case_parameters(const Case *item)
{
    return json_object_get(item->record, "parameters");
}

Path case_outcome(const Case *item, const char *key)
{
    return json_display_at(item->summary, key, "");
}

Path case_path(const Cases *cases, const Case *item, const char *file)
{
    return path_of("%s/%s%s%s", cases->dir.text, case_name(item), *file ? "/" : "", file);
}

/* ---- The list ---- */

bool cases_exist(const char *dir)
{
    return file_exists(path_of("%s/" CASES_NAME, dir).text);
}

Status cases_write(const Cases *cases, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path_of("%s/" CASES_NAME, cases->dir.text).text, error));
    for (int i = 0; i < cases->count; i++) {
        if (!json_write(draft.stream, cases->at[i].record)) {
            draft_discard(&draft);
            return FAIL(error, STATUS_FAILED, "out of memory for " CASES_NAME);
        }
        fputc('\n', draft.stream);
    }
    return draft_publish(&draft, true, error);
}

static bool add_line(Cases *cases, const char *line)
{
    if (cases->count == MAX_CASES)
        return false;
    Case *item = &cases->at[cases->count++];
    item->state = CASE_PENDING;
    item->record = json_parse(line);
    const char *name = case_name(item);
    return name && strchr(name, '=') && !strchr(name, '/') && recorded(item, "fingerprint") &&
           recorded(item, "deck") && json_is_object(case_parameters(item));
}

Status cases_read(const char *dir, Cases *cases, Error *error)
{
    *cases = (Cases){path_of("%s", dir), allocate(MAX_CASES, sizeof(Case), error)};
    if (!cases->at)
        return error->status;
    const Path path = path_of("%s/" CASES_NAME, dir);
    if (!file_exists(path.text))
        return FAIL(error, STATUS_BAD_INPUT, "%s: has no " CASES_NAME "; give a sweep's output.dir",
                    dir);
    AUTO_STREAM FILE *stream = fopen(path.text, "re");
    if (!stream)
        return file_failure(path.text, "open", error);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool good = true;
    while (good && getline(&line, &capacity, stream) > 0)
        good = add_line(cases, line);
    if (!good || cases->count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%d: is not a case; `curlew sweep DECK` writes the list again", path.text,
                    cases->count);
    return STATUS_OK;
}

static void free_results(Case *item)
{
    json_decref(item->summary);
    deck_free(item->last);
    item->summary = NULL;
    item->last = NULL;
}

void cases_free(Cases *cases)
{
    for (int i = 0; i < cases->count; i++) {
        free_results(&cases->at[i]);
        json_decref(cases->at[i].record);
    }
    free(cases->at);
}

/* ---- One case's folder ---- */

/* Compares the fingerprint in the folder's case.yaml with the case's. If they are equal this gives
 * CASE_LOST, which holds until a lease or a summary shows otherwise. */
static CaseState read_stamp(const char *dir, const Case *item)
{
    char line[sizeof STAMP + FINGERPRINT_TEXT] = "";
    if (!file_read_line(path_of("%s/" CASE_DECK_NAME, dir).text, line, sizeof line))
        return CASE_PENDING;
    const bool stamped = strncmp(line, STAMP, strlen(STAMP)) == 0;
    line[strcspn(line, "\n")] = '\0';
    const char *found = stamped ? line + strlen(STAMP) : "", *own = recorded(item, "fingerprint");
    if (strcmp(found, own) == 0)
        return CASE_LOST;
    return fingerprint_extends(own, found) ? CASE_SHORT : CASE_CHANGED;
}

void case_inspect(const Cases *cases, Case *item)
{
    free_results(item);
    item->state = read_stamp(case_path(cases, item, "").text, item);
    if (item->state != CASE_LOST)
        return;
    /* First, since a run writes its summary and then releases the lease. */
    if (lease_any_live(case_path(cases, item, "").text)) {
        item->state = CASE_RUNNING;
        return;
    }
    Error ignored;
    (void)json_read(case_path(cases, item, SUMMARY_NAME).text, &item->summary, &ignored);
    for (CaseState state = 0; state < CASE_STATES; state++)
        if (strcmp(case_outcome(item, "status").text, case_state_names[state]) == 0)
            item->state = state;
}

void cases_inspect(Cases *cases)
{
    for (int i = 0; i < cases->count; i++)
        case_inspect(cases, &cases->at[i]);
}

bool case_is_due(const Case *item)
{
    return item->state != CASE_COMPLETE && item->state != CASE_UNSTABLE;
}

int cases_due(const Cases *cases)
{
    int due = 0;
    for (int i = 0; i < cases->count; i++)
        due += case_is_due(&cases->at[i]);
    return due;
}

static Status write_deck(const Cases *cases, const Case *item, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, case_path(cases, item, CASE_DECK_NAME).text, error));
    fprintf(draft.stream, STAMP "%s\n%s", recorded(item, "fingerprint"), recorded(item, "deck"));
    return draft_publish(&draft, true, error);
}

static Status move_aside(const char *dir, const char *archive, Error *error)
{
    int number = 1;
    while (file_exists(path_of("%s/%d", archive, number).text))
        number++;
    const Path aside = path_of("%s/%d", archive, number);
    char token[TOKEN_TEXT];
    token_make(token);
    bool again = false;
    TRY(file_make_folder(archive, error));
    TRY(lease_take((Lease){dir, token}, &again, error));
    const Status status = file_rename(dir, aside.text, error);
    lease_release((Lease){status == STATUS_OK ? aside.text : dir, token});
    if (status == STATUS_OK)
        printf("the results of another deck are kept in %s\n", aside.text);
    return status;
}

/* Moves this case's results back from earlier/, so that undoing an edit needs no new run. */
static Status restore(const char *dir, const char *archive, const Case *item, Error *error)
{
    DIR *list = opendir(archive);
    if (!list)
        return file_failure(archive, "list", error);
    Path found = {""};
    for (const struct dirent *entry; (entry = readdir(list));) {
        const Path path = path_of("%s/%s", archive, entry->d_name);
        const CaseState stamp = read_stamp(path.text, item);
        if (stamp == CASE_LOST || (stamp == CASE_SHORT && !found.text[0]))
            found = path;
    }
    closedir(list);
    if (!found.text[0])
        return STATUS_OK;
    printf("taking back the results in %s\n", found.text);
    return file_rename(found.text, dir, error);
}

Status case_check_inputs(const Case *item, json_t *files, Error *error)
{
    const char *planned = recorded(item, "inputs"); /* lists of version 0.1 have none */
    char now[FINGERPRINT_TEXT];
    if (planned)
        TRY(fingerprint_make(recorded(item, "deck"), false, files, now, error));
    if (!planned || strcmp(now, planned) == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED, "an input file has changed since the sweep began");
}

Status case_prepare(const Cases *cases, const Case *item, Error *error)
{
    const Path dir = case_path(cases, item, "");
    if (read_stamp(dir.text, item) == CASE_CHANGED) {
        const Path archive = path_of("%s/earlier/%s", cases->dir.text, case_name(item));
        TRY(move_aside(dir.text, archive.text, error));
        TRY(restore(dir.text, archive.text, item, error));
    }
    const FolderMode mode = read_stamp(dir.text, item) == CASE_PENDING ? FOLDER_NEW : FOLDER_RESUME;
    char token[TOKEN_TEXT];
    token_make(token);
    TRY(folder_take(dir.text, mode, token, NULL, error));
    /* Should this attempt die early, the last one's outcome must not pass for its own. */
    Status status = file_remove(case_path(cases, item, SUMMARY_NAME).text, error);
    if (status == STATUS_OK)
        status = write_deck(cases, item, error);
    lease_release((Lease){dir.text, token});
    return status;
}

Status case_clear(const Cases *cases, Case *item, Error *error)
{
    const Path dir = case_path(cases, item, "");
    if (!file_exists(dir.text))
        return STATUS_OK;
    char token[TOKEN_TEXT];
    token_make(token);
    TRY(folder_take(dir.text, FOLDER_FORCE, token, NULL, error));
    lease_release((Lease){dir.text, token});
    return file_remove(case_path(cases, item, CASE_DECK_NAME).text, error);
}
