/* Claims and reads terms. Only the same program reads them, so they are stored as in memory. */
#include "src/launch/hosts/term.h"

#include "src/output/names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERM_PREFIX "term-"

void term_free(JobTerm *term)
{
    hosts_free(&term->hosts);
}

Path term_folder(const char *dir, const char *token)
{
    return path_of("%s/" JOB_FOLDER_PREFIX "%s", dir, token);
}

/* It lists the folder, since an NFS client may answer a question about one name from its cache. */
int term_newest(const char *folder)
{
    DIR *all = opendir(folder);
    if (!all)
        return errno == ENOENT || errno == ESTALE ? -1 : 0;
    long newest = 0;
    for (const struct dirent *entry; (entry = readdir(all));)
        if (strncmp(entry->d_name, TERM_PREFIX, strlen(TERM_PREFIX)) == 0)
            newest = (long)max64(newest, strtol(entry->d_name + strlen(TERM_PREFIX), NULL, 10));
    closedir(all);
    return (int)newest;
}

bool term_read(const char *folder, int number, JobTerm *term)
{
    AUTO_STREAM FILE *file = fopen(path_of("%s/" TERM_PREFIX "%d/term", folder, number).text, "re");
    JobTerm found;
    if (!file || fread(&found, sizeof found, 1, file) != 1 || found.number != number)
        return false;
    const size_t count = (size_t)found.hosts.count;
    found.hosts.host = count <= MAX_HOSTS ? calloc(count, sizeof(Host)) : NULL;
    const bool whole = found.hosts.host &&
                       fread(found.hosts.host, sizeof(Host), count, file) == count &&
                       getc(file) == EOF;
    term_free(whole ? term : &found);
    if (whole)
        *term = found;
    return whole;
}

/* For a call in a claim that has just failed. */
static Status refusal(const char *folder, Error *error)
{
    if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOENT || errno == ESTALE)
        return FAIL(error, STATUS_INTERRUPTED, "the job is over, or has another supervisor");
    return file_failure(folder, "write", error);
}

/* A term is a folder, since renaming a folder fails if one with content has that name already. */
Status term_claim(const char *folder, JobTerm *term, Error *error)
{
    JobTerm next = *term;
    next.number++;
    Path draft = path_of("%s/draft.XXXXXX", folder);
    Draft file;
    if (!mkdtemp(draft.text))
        return refusal(folder, error);
    TRY(draft_open(&file, path_of("%s/term", draft.text).text, error));
    fwrite(&next, sizeof next, 1, file.stream);
    fwrite(next.hosts.host, sizeof(Host), (size_t)next.hosts.count, file.stream);
    TRY(draft_publish(&file, true, error));
    if (rename(draft.text, path_of("%s/" TERM_PREFIX "%d", folder, next.number).text) != 0)
        return refusal(folder, error);
    term->number = next.number;
    return STATUS_OK;
}

/* The rename ends the job at one stroke, so that nobody can claim a term that was just removed. */
void term_end_job(const char *folder)
{
    const Path aside = path_of("%s~", folder);
    file_remove_tree(rename(folder, aside.text) == 0 ? aside.text : folder, true);
    rmdir(file_folder(folder).text);
}

void term_renew(const char *folder)
{
    utimensat(AT_FDCWD, folder, NULL, 0);
}

time_t term_renewed_at(const char *folder)
{
    struct stat about;
    return stat(folder, &about) == 0 ? about.st_mtime : 0;
}

bool term_find_live(const char *dir, JobTerm *term)
{
    enum { STALE_SECONDS = 60 };
    bool found = false;
    DIR *all = opendir(dir);
    for (const struct dirent *entry; all && !found && (entry = readdir(all));) {
        const Path folder = path_of("%s/%s", dir, entry->d_name);
        found = strncmp(entry->d_name, JOB_FOLDER_PREFIX, strlen(JOB_FOLDER_PREFIX)) == 0 &&
                time(NULL) - term_renewed_at(folder.text) < STALE_SECONDS &&
                term_read(folder.text, term_newest(folder.text), term);
    }
    if (all)
        closedir(all);
    return found;
}
