/* Preloaded into a run, it strikes at one of the calls that change a folder, counted from 1:
 *
 *   DISK_FAULT_DIR=PATH   the folder, from the root
 *   DISK_FAULT_RANK=R     in an Open MPI job, the rank whose calls count
 *   DISK_FAULT_KILL=N     the process is killed just before call N, or halfway through a write
 *   DISK_FAULT_FULL=N     call N fails with ENOSPC; calls that need no space do not count
 *   DISK_FAULT_STOP=N     the process stops just before call N, and makes it when continued
 *   DISK_FAULT_SLOW=TEXT  the first call on a path that contains TEXT takes 3 s
 *   DISK_FAULT_READ=N     pread N of the folder, counted apart, fails with EIO
 *   DISK_FAULT_NO_LOCKS=1 no file can be locked
 *
 * It says so on standard error, so that a test knows when N has gone past the last call. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long setting(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : -1;
}

/* How often status.json is replaced depends on the clock, which would shift the count. */
static bool is_due(const char *name, const char *path)
{
    static long calls, slept;
    const char *dir = getenv("DISK_FAULT_DIR");
    if (!dir || strncmp(path, dir, strlen(dir)) != 0 || strstr(path, "status.json") ||
        setting("DISK_FAULT_RANK") != setting("OMPI_COMM_WORLD_RANK"))
        return false;
    const char *slow = getenv("DISK_FAULT_SLOW");
    if (slow && strstr(path, slow) && !slept++) {
        fprintf(stderr, "slow %s of %s\n", name, path);
        sleep(3);
    }
    if (++calls == setting("DISK_FAULT_STOP"))
        raise(SIGSTOP);
    if (calls != setting("DISK_FAULT_KILL") && calls != setting("DISK_FAULT_FULL"))
        return false;
    fprintf(stderr, "disk fault at %s of %s\n", name, path);
    return true;
}

static bool find_path(int fd, char target[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, target, PATH_MAX - 1) > 0;
}

static bool is_due_at(const char *name, int fd)
{
    char target[PATH_MAX] = "";
    return find_path(fd, target) && is_due(name, target);
}

static bool kills(void)
{
    return setting("DISK_FAULT_KILL") > 0;
}

static bool fills(void)
{
    return setting("DISK_FAULT_FULL") > 0;
}

static int strike(void)
{
    if (kills())
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
ssize_t pread64(int fd, void *data, size_t bytes, off64_t offset)
{
    static long reads;
    char target[PATH_MAX] = "";
    const char *dir = getenv("DISK_FAULT_DIR");
    if (!dir || !find_path(fd, target) || strncmp(target, dir, strlen(dir)) != 0 ||
        setting("DISK_FAULT_RANK") != setting("OMPI_COMM_WORLD_RANK") ||
        ++reads != setting("DISK_FAULT_READ"))
        return REAL(pread64)(fd, data, bytes, offset);
    errno = EIO;
    return -1;
}

ssize_t pread(int fd, void *data, size_t bytes, off_t offset)
{
    return pread64(fd, data, bytes, offset);
}

ssize_t pwrite64(int fd, const void *data, size_t bytes, off64_t offset)
{
    const bool due = is_due_at("pwrite", fd);
    const ssize_t written = REAL(pwrite64)(fd, data, due ? bytes / 2 : bytes, offset);
    return due ? strike() : written;
}

ssize_t pwrite(int fd, const void *data, size_t bytes, off_t offset)
{
    return pwrite64(fd, data, bytes, offset);
}

int fsync(int fd)
{
    return is_due_at("fsync", fd) ? strike() : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return is_due_at("fdatasync", fd) ? strike() : REAL(fdatasync)(fd);
}

int close(int fd)
{
    const bool wrote = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY && lseek(fd, 0, SEEK_END) > 0;
    const bool due = wrote && is_due_at("close", fd);
    const int result = REAL(close)(fd);
    return due ? strike() : result;
}

int flock(int fd, int operation)
{
    errno = ENOLCK;
    return setting("DISK_FAULT_NO_LOCKS") > 0 ? -1 : REAL(flock)(fd, operation);
}

int rename(const char *from, const char *to)
{
    return is_due("rename", to) ? strike() : REAL(rename)(from, to);
}

int mkdir(const char *path, mode_t mode)
{
    return is_due("mkdir", path) ? strike() : REAL(mkdir)(path, mode);
}

int unlink(const char *path)
{
    const bool due = !fills() && access(path, F_OK) == 0 && is_due("unlink", path);
    return due ? strike() : REAL(unlink)(path);
}

int ftruncate64(int fd, off64_t bytes)
{
    return !fills() && is_due_at("ftruncate", fd) ? strike() : REAL(ftruncate64)(fd, bytes);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
