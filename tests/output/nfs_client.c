/* Preloaded into a job, it gives each process the view of an NFS 3 client of its own on the files
 * under NFS_CLIENT_DIR:
 *
 *   - There is no fallocate, and no lock.
 *   - A file has the length that it had when it was opened, until this process changes that. A page
 *     past that end is known to be zeros, so a write into it is sent from the page's start.
 *   - Writes reach the server when the file is flushed or closed. With NFS_CLIENT_FULL=TEXT, that
 *     finds the disk full if TEXT is in the file's path.
 *   - A name that was looked for in vain stays absent until a folder is opened, or it is created.
 *
 * NFS_CLIENT_LOG names a file that gets a line for each flush, to show that this was at work. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum { PAGE = 4096, DESCRIPTORS = 256 };

typedef struct Write {
    struct Write *next;
    off64_t at;
    size_t bytes;
    char data[];
} Write;

typedef struct Cached {
    char *path; /* NULL for a file that is not on the server */
    off64_t length;
    Write *first, **last;
} Cached;

static Cached cache[DESCRIPTORS];
static char absent[PATH_MAX];

static bool is_served(const char *path)
{
    const char *dir = getenv("NFS_CLIENT_DIR");
    return dir && strncmp(path, dir, strlen(dir)) == 0;
}

static Cached *cached(int fd)
{
    return fd >= 0 && fd < DESCRIPTORS && cache[fd].path ? &cache[fd] : NULL;
}

static int fail(int cause)
{
    errno = cause;
    return -1;
}

static void log_flush(const char *path)
{
    const char *name = getenv("NFS_CLIENT_LOG");
    FILE *log = name ? fopen(name, "ae") : NULL;
    if (log) {
        fprintf(log, "%d %s\n", getpid(), path);
        fclose(log);
    }
}

static int send_writes(int fd)
{
    Cached *file = cached(fd);
    if (!file || !file->first)
        return 0;
    log_flush(file->path);
    const char *full = getenv("NFS_CLIENT_FULL");
    bool sent = !full || !strstr(file->path, full);
    for (Write *write; (write = file->first); free(write)) {
        sent = sent && REAL(pwrite64)(fd, write->data, write->bytes, write->at) >= 0;
        file->first = write->next;
    }
    file->last = &file->first;
    return sent ? 0 : fail(ENOSPC);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
int stat64(const char *path, struct stat64 *about)
{
    const int result = REAL(stat64)(path, about);
    if (result != 0 && is_served(path))
        snprintf(absent, sizeof absent, "%s", path);
    return result;
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (is_served(path) && flags & (O_DIRECTORY | O_CREAT))
        absent[0] = '\0';
    if (strcmp(path, absent) == 0)
        return fail(ENOENT);
    const int fd = REAL(open64)(path, flags, mode);
    struct stat about;
    if (fd >= 0 && fd < DESCRIPTORS && is_served(path) && flags & O_WRONLY && !fstat(fd, &about))
        cache[fd] = (Cached){strdup(path), about.st_size, NULL, &cache[fd].first};
    return fd;
}

ssize_t pwrite64(int fd, const void *data, size_t bytes, off64_t at)
{
    Cached *file = cached(fd);
    if (!file)
        return REAL(pwrite64)(fd, data, bytes, at);
    const size_t zeros = at - at % PAGE >= file->length ? (size_t)(at % PAGE) : 0;
    Write *write = calloc(1, sizeof *write + zeros + bytes);
    if (!write)
        return -1;
    write->at = at - (off64_t)zeros;
    write->bytes = zeros + bytes;
    memcpy(write->data + zeros, data, bytes);
    *file->last = write;
    file->last = &write->next;
    if (at + (off64_t)bytes > file->length)
        file->length = at + (off64_t)bytes;
    return (ssize_t)bytes;
}

int ftruncate64(int fd, off64_t bytes)
{
    if (cached(fd))
        cache[fd].length = bytes;
    return send_writes(fd) ? -1 : REAL(ftruncate64)(fd, bytes);
}

int fallocate64(int fd, int mode, off64_t at, off64_t bytes)
{
    return cached(fd) ? fail(EOPNOTSUPP) : REAL(fallocate64)(fd, mode, at, bytes);
}

int flock(int fd, int operation)
{
    return cached(fd) ? fail(ENOLCK) : REAL(flock)(fd, operation);
}

int fsync(int fd)
{
    return cached(fd) ? send_writes(fd) : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return fsync(fd);
}

int close(int fd)
{
    const int sent = send_writes(fd);
    if (cached(fd)) {
        free(cache[fd].path);
        cache[fd].path = NULL;
    }
    return REAL(close)(fd) != 0 || sent != 0 ? -1 : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
