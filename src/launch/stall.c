/* Detects a stalled job by the modification times of the files in its output folder. */
#include "src/launch/stall.h"

#include "io/base/file.h"
#include "kernels/base/box.h"
#include "src/output/names.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

/* In nanoseconds by the file server's clock, or 0. A lease is renewed without any progress. */
static int64_t written_at(int folder, const char *name)
{
    struct stat about;
    if (strncmp(name, LEASE_PREFIX, strlen(LEASE_PREFIX)) == 0 ||
        fstatat(folder, name, &about, 0) != 0 || !S_ISREG(about.st_mode))
        return 0;
    return (int64_t)about.st_mtim.tv_sec * 1000000000 + about.st_mtim.tv_nsec;
}

static int64_t last_write(const char *dir)
{
    static const char *const parts[] = {".", "checkpoints", "snapshots", NULL};
    int64_t last = 0;
    for (const char *const *part = parts; *part; part++) {
        DIR *folder = opendir(path_of("%s/%s", dir, *part).text);
        if (!folder)
            continue;
        for (const struct dirent *entry; (entry = readdir(folder));)
            last = max64(last, written_at(dirfd(folder), entry->d_name));
        closedir(folder);
    }
    return last;
}

StallWatch stall_watch(double timeout)
{
    return (StallWatch){.timeout = timeout};
}

bool stall_seen(StallWatch *watch, const char *dir, double now)
{
    enum { LOOKS = 8 }; /* in a timeout; a folder may hold many thousands of snapshots */
    if (now - watch->looked_at < watch->timeout / LOOKS)
        return false;
    watch->looked_at = now;
    const int64_t last = dir ? last_write(dir) : 0;
    if (last != watch->last_write)
        *watch = (StallWatch){watch->timeout, last, now, now};
    return now - watch->seen_at >= watch->timeout;
}
