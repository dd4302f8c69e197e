/* Reads the memory limits of the host, the control group and the process. */
#include "src/engine/memory.h"

#include "io/base/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* No limit is written as "max", or as a huge number. */
static double limit_in(const char *path)
{
    char line[32];
    const long long bytes = file_read_line(path, line, sizeof line) ? strtoll(line, NULL, 10) : 0;
    return bytes > 0 ? (double)bytes : INFINITY;
}

/* The limits of the groups above hold too. */
static double least_from(const char *root, char *group, const char *file)
{
    for (double least = INFINITY;;) {
        least = fmin(least, limit_in(path_of("%s%s/%s", root, group, file).text));
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

static double group_limit(void)
{
    FILE *stream = fopen("/proc/self/cgroup", "re");
    if (!stream)
        return INFINITY;
    double least = INFINITY;
    for (char line[PATH_MAX]; fgets(line, sizeof line, stream);) {
        line[strcspn(line, "\n")] = '\0';
        char *version_1 = strstr(line, ":memory:");
        if (version_1)
            least = fmin(least, least_from("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"),
                                           "memory.limit_in_bytes"));
        else if (strncmp(line, "0::", 3) == 0)
            least = fmin(least, least_from("/sys/fs/cgroup", line + 3, "memory.max"));
    }
    fclose(stream);
    return least;
}

static double own_limit(int resource)
{
    struct rlimit limit;
    const bool set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return set ? (double)limit.rlim_cur : INFINITY;
}

Memory memory_allowed(int workers)
{
    const Memory limits[] = {
        {(double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), "which has"},
        {group_limit(), "where its job or container is limited to"},
        {workers * fmin(own_limit(RLIMIT_AS), own_limit(RLIMIT_DATA)), "where ulimit allows it"}};
    Memory least = limits[0];
    for (size_t i = 1; i < sizeof limits / sizeof *limits; i++)
        least = limits[i].bytes < least.bytes ? limits[i] : least;
    return least;
}
