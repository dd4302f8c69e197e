/* Reads, writes and replaces files with system calls, and reports their failures. */
#include "io/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

Path path_of(const char *format, ...)
{
    Path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

void file_close_variable(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

void stream_close_variable(FILE *const *stream)
{
    if (*stream)
        fclose(*stream);
}

Status file_failure(const char *path, const char *action, Error *error)
{
    const bool full = errno == ENOSPC || errno == EDQUOT;
    return FAIL(
        error, STATUS_FAILED, "%s: could not %s: %s%s", path, action, strerror(errno),
        full
            ? ". The disk is full, but earlier files are intact. Make room; a run can then --resume"
            : "");
}

Status file_write_at(int fd, const char *path, const void *data, int64_t bytes, int64_t offset,
                     Error *error)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t moved =
            pwrite(fd, (const char *)data + done, (size_t)(bytes - done), offset + done);
        if (moved < 0 && errno != EINTR)
            return file_failure(path, "write", error);
        done += moved > 0 ? moved : 0;
    }
    return STATUS_OK;
}

Status file_read_at(int fd, const char *path, void *data, int64_t bytes, int64_t offset,
                    Error *error)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t moved = pread(fd, (char *)data + done, (size_t)(bytes - done), offset + done);
        if (moved < 0 && errno != EINTR)
            return file_failure(path, "read", error);
        if (moved == 0)
            return FAIL(error, STATUS_BAD_INPUT, "%s: truncated", path);
        done += moved > 0 ? moved : 0;
    }
    return STATUS_OK;
}

Status file_append(const char *path, const char *text, size_t bytes, Error *error)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return fd < 0 ? file_failure(path, "open", error)
                  : file_append_to(fd, path, text, bytes, error);
}

Status file_append_to(int fd, const char *path, const char *text, size_t bytes, Error *error)
{
    const off_t end = lseek(fd, 0, SEEK_END);
    Status status = file_write_at(fd, path, text, (int64_t)bytes, end, error);
    if (status != STATUS_OK && ftruncate(fd, end) != 0)
        error_context(error, "the last line is torn");
    if (close(fd) != 0 && status == STATUS_OK)
        status = file_failure(path, "write", error);
    return status;
}

Status file_set_length(int fd, const char *name, int64_t bytes, Error *error)
{
    /* A reservation that is too large would fill the disk for all its users before failing. */
    struct statvfs disk;
    const bool may_fit =
        fstatvfs(fd, &disk) != 0 || (double)bytes <= (double)disk.f_bavail * (double)disk.f_frsize;
    const bool no_space = may_fit && fallocate(fd, 0, 0, bytes) != 0 &&
                          (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    return no_space || ftruncate(fd, bytes) != 0 ? file_failure(name, "write", error) : STATUS_OK;
}

Status file_open_shared(const char *path, const char *name, int *fd, Error *error)
{
    /* An NFS client remembers what a name stood for, or that it was absent. Opening the folder
     * makes it ask the server whether that has changed. */
    const int folder = open(file_folder(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        close(folder);
    *fd = open(path, O_WRONLY | O_CLOEXEC);
    return *fd < 0 ? file_failure(name, "open it from every worker", error) : STATUS_OK;
}

bool file_read_line(const char *path, char *line, int size)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (stream && !fgets(line, size, stream))
        line[0] = '\0';
    return stream != NULL;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

Status file_remove(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT ? STATUS_OK : file_failure(path, "remove", error);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *position)
{
    (void)about, (void)type, (void)position;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path, bool one_device)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | (one_device ? FTW_MOUNT : 0));
}

Status file_rename(const char *from, const char *to, Error *error)
{
    return rename(from, to) == 0 ? STATUS_OK : file_failure(to, "replace", error);
}

Status file_sync(const char *path, Error *error)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(path, "open", error);
    /* Some network file systems have no way to flush a folder, and say so with EINVAL. */
    return fsync(fd) == 0 || errno == EINVAL ? STATUS_OK : file_failure(path, "flush", error);
}

Path file_folder(const char *path)
{
    Path copy = path_of("%s", path);
    return path_of("%s", dirname(copy.text));
}

Status file_make_folder(const char *path, Error *error)
{
    const size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        const Path above = path_of("%.*s", (int)end, path);
        struct stat about;
        if (stat(above.text, &about) == 0 && !S_ISDIR(about.st_mode))
            return FAIL(error, STATUS_BAD_INPUT, "%s: is a file, where a folder is needed",
                        above.text);
        if (!file_exists(above.text) && mkdir(above.text, 0777) != 0 && errno != EEXIST)
            return file_failure(above.text, "create the folder", error);
    }
    return STATUS_OK;
}

static Status lock(const char *path, const char *partial, int *fd, Error *error)
{
    *fd = open(partial, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return file_failure(path, "create", error);
    if (flock(*fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return STATUS_OK;
    close(*fd);
    return FAIL(error, STATUS_BAD_INPUT, "%s: another command is writing it", path);
}

Status file_reserve(const char *path, int *reservation, Error *error)
{
    const char *slash = strrchr(path, '/');
    if (slash)
        TRY(file_make_folder(path_of("%.*s", (int)(slash - path), path).text, error));
    const Path partial = path_of("%s" PARTIAL_SUFFIX, path);
    TRY(lock(path, partial.text, reservation, error));
    if (lseek(*reservation, 0, SEEK_END) == 0)
        return STATUS_OK;
    /* An earlier command left it, and a rank of that one may still have it open. */
    const Status removed = file_remove(partial.text, error);
    close(*reservation);
    return removed == STATUS_OK ? lock(path, partial.text, reservation, error) : removed;
}

Status draft_open(Draft *draft, const char *path, Error *error)
{
    return draft_open_as(draft, path, path_of("%s" PARTIAL_SUFFIX, path).text, error);
}

Status draft_open_as(Draft *draft, const char *path, const char *partial, Error *error)
{
    draft->path = path_of("%s", path);
    draft->partial = path_of("%s", partial);
    draft->stream = fopen(draft->partial.text, "we");
    return draft->stream ? STATUS_OK : file_failure(path, "create", error);
}

Status draft_publish(Draft *draft, bool durable, Error *error)
{
    Status status = STATUS_OK;
    if (fflush(draft->stream) != 0 || ferror(draft->stream) ||
        (durable && fsync(fileno(draft->stream)) != 0))
        status = file_failure(draft->path.text, "write", error);
    if (fclose(draft->stream) != 0 && status == STATUS_OK)
        status = file_failure(draft->path.text, "write", error);
    if (status == STATUS_OK)
        status = file_rename(draft->partial.text, draft->path.text, error);
    if (status != STATUS_OK)
        unlink(draft->partial.text);
    return status;
}

Status draft_publish_copy(Draft *draft, const char *from, Error *error)
{
    FILE *stream = fopen(from, "re");
    char block[1 << 16];
    while (stream && !feof(stream) && !ferror(stream))
        fwrite(block, 1, fread(block, 1, sizeof block, stream), draft->stream);
    const Status status = stream && !ferror(stream) ? STATUS_OK : file_failure(from, "read", error);
    if (stream) /* before the rename, which may replace it: NFS would keep it under another name */
        fclose(stream);
    if (status == STATUS_OK)
        return draft_publish(draft, true, error);
    draft_discard(draft);
    return status;
}

void draft_discard(Draft *draft)
{
    fclose(draft->stream);
    unlink(draft->partial.text);
}
