/* Makes scratch folders and removes old ones. A lock on each shows whether its owner is still
 * alive. */
#include "src/launch/scratch.h"

#include "io/base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_MEMORY "/dev/shm"
#define PREFIX "curlew-job."
/* A file that is made only once the folder's lock is held: if that is free, its owner has died. */
#define MARK ".locked"

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_unused(const char *path, bool needs_mark)
{
    AUTO_FD const int folder = open_folder(path);
    struct stat about;
    if (folder >= 0 && fstat(folder, &about) == 0 && about.st_uid == geteuid() &&
        (!needs_mark || faccessat(folder, MARK, F_OK, 0) == 0) &&
        flock(folder, LOCK_EX | LOCK_NB) == 0)
        file_remove_tree(path, true);
}

void scratch_leave(const char *path)
{
    remove_if_unused(path, false);
}

/* The lock lasts for as long as the descriptor that it returns is open. */
static int hold(const char *path)
{
    const int folder = open_folder(path);
    if (folder < 0 || flock(folder, LOCK_SH) != 0)
        return folder;
    const int mark = openat(folder, MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (mark >= 0)
        close(mark);
    return folder;
}

/* Only in memory, since other hosts may share TMPDIR without sharing its locks. */
static void remove_abandoned(void)
{
    AUTO(globfree) glob_t earlier = {0};
    glob(SCRATCH_IN_MEMORY "*", GLOB_NOSORT, NULL, &earlier);
    for (size_t i = 0; i < earlier.gl_pathc; i++)
        remove_if_unused(earlier.gl_pathv[i], true);
}

int scratch_make_at(const char *path)
{
    remove_abandoned();
    struct stat about;
    if (mkdir(path, 0700) != 0 &&
        (lstat(path, &about) != 0 || !S_ISDIR(about.st_mode) || about.st_uid != geteuid()))
        return -1;
    return hold(path);
}

bool scratch_make(char path[PATH_MAX])
{
    remove_abandoned();
    const char *const parents[] = {IN_MEMORY, getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        if (!parents[i])
            continue;
        snprintf(path, PATH_MAX, "%s/" PREFIX "XXXXXX", parents[i]);
        if (mkdtemp(path)) {
            hold(path);
            return true;
        }
    }
    return false;
}
