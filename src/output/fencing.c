/* File changes that a later launch of the job can revoke, to shut out stale processes. */
#include "src/output/fencing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HANDLE_PREFIX ".launch-"

/* This launch's own file called `name`, in the folder of `path`. */
static Path handle_beside(Lease lease, const char *path, const char *name)
{
    const Path file = lease_path(lease);
    return path_of("%.*s" HANDLE_PREFIX "%s.%s", (int)(basename(path) - path), path,
                   strrchr(file.text, '-') + 1, name);
}

Path fenced_draft_path(Lease lease, const char *path)
{
    const Path plain = path_of("%s" PARTIAL_SUFFIX, path);
    return lease.token ? handle_beside(lease, path, basename(plain.text)) : plain;
}

Status fenced_draft(Lease lease, const char *path, Draft *draft, Error *error)
{
    TRY(draft_open_as(draft, path, fenced_draft_path(lease, path).text, error));
    const Status status = lease_renew(lease, error);
    if (status != STATUS_OK)
        draft_discard(draft);
    return status;
}

Status fenced_open(Lease lease, const char *path, int *fd, Error *error)
{
    if (!file_exists(path)) {
        Draft empty;
        TRY(fenced_draft(lease, path, &empty, error));
        TRY(draft_publish(&empty, false, error));
    }
    *fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (*fd < 0)
        return file_failure(path, "open", error);
    const Status status = lease_check(lease, error);
    if (status != STATUS_OK)
        close(*fd);
    return status;
}

Status fenced_copy(Lease lease, const char *from, const char *to, Error *error)
{
    if (!file_exists(from))
        return STATUS_OK;
    Draft draft;
    TRY(fenced_draft(lease, to, &draft, error));
    return draft_publish_copy(&draft, from, error);
}

Status fenced_make_bin(Lease lease, const char *path, Error *error)
{
    if (!lease.token || mkdir(handle_beside(lease, path, "bin").text, 0777) == 0 || errno == EEXIST)
        return STATUS_OK;
    return file_failure(file_folder(path).text, "write", error);
}

/* NFS keeps a deleted file that is open on this host, as .nfsXXXX. The bin then stays. */
void fenced_drop_bin(Lease lease, const char *path)
{
    if (lease.token)
        rmdir(handle_beside(lease, path, "bin").text);
}

/* `to` is NULL to delete the file. */
static Status pass_through(const char *bin, const char *from, const char *to, Error *error)
{
    const Path inside = path_of("%s/%s", bin, basename(from));
    if (rename(from, inside.text) != 0)
        return file_failure(from, "remove", error);
    return to ? file_rename(inside.text, to, error) : file_remove(inside.text, error);
}

Status fenced_rename(Lease lease, const char *from, const char *to, Error *error)
{
    if (!lease.token)
        return to ? file_rename(from, to, error) : file_remove(from, error);
    TRY(fenced_make_bin(lease, from, error));
    Status status = lease_renew(lease, error);
    if (status == STATUS_OK)
        status = pass_through(handle_beside(lease, from, "bin").text, from, to, error);
    fenced_drop_bin(lease, from);
    return status;
}

Status fenced_remove(Lease lease, const char *path, Error *error)
{
    struct stat about;
    if (lstat(path, &about) != 0)
        return errno == ENOENT ? STATUS_OK : file_failure(path, "remove", error);
    if (S_ISDIR(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: is a folder, where a file is needed", path);
    return fenced_rename(lease, path, NULL, error);
}

Status fenced_remove_series(Lease lease, Series series, int64_t first, Error *error)
{
    AUTO(numbers_free) Numbers numbers = {0};
    TRY(series_list(lease.dir, series, &numbers, error));
    int64_t left = numbers.count;
    for (; left > 0 && numbers.number[left - 1] >= first; left--)
        TRY(fenced_remove(lease, series_path(lease.dir, series, numbers.number[left - 1]).text,
                          error));
    return left < numbers.count ? file_sync(series_folder(lease.dir, series).text, error)
                                : STATUS_OK;
}

static int is_handle(const struct dirent *entry)
{
    int length = 0;
    sscanf(entry->d_name, HANDLE_PREFIX "%*[0-9].%n", &length);
    return length > 0 &&
           (strstr(entry->d_name, PARTIAL_SUFFIX) || !strncmp(entry->d_name + length, "bin", 3));
}

/* A bin that cannot be emptied gets another name, and a later launch tries again. */
static Status revoke_handle(const char *folder, const char *name, bool keep, Error *error)
{
    const Path path = path_of("%s%s", folder, name);
    const Path aside =
        keep ? path_of("%s%s", folder, strchr(name + 1, '.') + 1) : path_of("%s~", path.text);
    if (!keep)
        file_remove_tree(path.text, false);
    if (rename(path.text, aside.text) == 0 || errno == ENOENT || errno == ESTALE)
        return STATUS_OK;
    return file_failure(path.text, "remove", error);
}

static Status clear_folder(Lease lease, Series beside, Error *error)
{
    const Path folder = series_folder(lease.dir, beside);
    struct dirent **entry = NULL;
    const int entries = scandir(folder.text, &entry, is_handle, NULL);
    if (entries < 0)
        return errno == ENOENT ? STATUS_OK : file_failure(folder.text, "list", error);
    Status status = entries > 0 ? lease_check(lease, error) : STATUS_OK;
    for (int i = 0; i < entries; i++) {
        const char *name = entry[i]->d_name;
        const bool keep = beside == SERIES_CHECKPOINT && strstr(name, PARTIAL_SUFFIX);
        if (status == STATUS_OK)
            status = revoke_handle(folder.text, name, keep, error);
        free(entry[i]);
    }
    free((void *)entry);
    return status;
}

Status fencing_clear(Lease lease, Error *error)
{
    TRY(clear_folder(lease, SERIES_CHECKPOINT, error));
    TRY(clear_folder(lease, SERIES_SNAPSHOT, error));
    return clear_folder(lease, SERIES_LEASE, error);
}

Status fencing_detach(Lease lease, Error *error)
{
    static const char *const names[] = {HISTORY_NAME, TRACE_ROWS_NAME, SPECTRUM_ROWS_NAME,
                                        EVENTS_NAME};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Path path = path_of("%s/%s", lease.dir, names[i]);
        TRY(fenced_copy(lease, path.text, path.text, error));
    }
    return STATUS_OK;
}
