/* Makes and removes scratch folders. A lock on each shows whether its owner is still alive. */
#include "src/launch/scratch.h"

#include "io/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "curlew-job."
/* A file that is made only once the folder's lock is held: if that is free, its owner has died. */
#define MARK ".locked"

void scratch_remove(const char *dir)
{
    file_remove_tree(dir, true);
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *path)
{
    const int folder = open_folder(path);
    if (folder < 0)
        return;
    struct stat about;
    if (fstat(folder, &about) == 0 && about.st_uid == geteuid() &&
        faccessat(folder, MARK, F_OK, 0) == 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
        scratch_remove(path);
    close(folder);
}

static void remove_abandoned(const char *parent)
{
    DIR *all = opendir(parent);
    if (!all)
        return;
    for (const struct dirent *entry; (entry = readdir(all));) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", parent, entry->d_name);
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0)
            remove_if_abandoned(path);
    }
    closedir(all);
}

/* The descriptor stays open, for the lock to last. */
static void hold(const char *path)
{
    const int folder = open_folder(path);
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) != 0)
        return;
    const int mark = openat(folder, MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (mark >= 0)
        close(mark);
}

bool scratch_make(char path[PATH_MAX])
{
    static const char memory[] = "/dev/shm";
    /* Only there, since other hosts may share TMPDIR without sharing its locks. */
    remove_abandoned(memory);
    const char *const parents[] = {memory, getenv("TMPDIR"), "/tmp"};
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
