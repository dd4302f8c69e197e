/* Builds the paths of numbered files in an output folder, and lists the numbers that exist. */
#include "src/output/names.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *folder, *prefix;
    int digits;
    const char *suffix;
} pattern[SERIES] = {
    [SERIES_CHECKPOINT] = {"checkpoints/", "step_", 12, ".h5"},
    [SERIES_PARTIAL_CHECKPOINT] = {"checkpoints/", "step_", 12, ".h5" PARTIAL_SUFFIX},
    [SERIES_DAMAGED_CHECKPOINT] = {"checkpoints/", "step_", 12, ".h5.damaged"},
    [SERIES_SNAPSHOT] = {"snapshots/", "snapshot_", 6, ".h5"},
    [SERIES_PARTIAL_SNAPSHOT] = {"snapshots/", "snapshot_", 6, ".h5" PARTIAL_SUFFIX},
    [SERIES_OLD_HISTORY] = {"", "history_until_", 12, ".csv"},
    [SERIES_FENCE] = {"", ".fenced-", 1, ""},
    [SERIES_LEASE] = {"", LEASE_PREFIX, 1, ""},
    [SERIES_SUPERSEDED] = {"", ".superseded-", 1, ""}};

Path series_path(const char *dir, Series series, int64_t number)
{
    return path_of("%s%s%s%s%0*" PRId64 "%s", dir ? dir : "", dir ? "/" : "",
                   pattern[series].folder, pattern[series].prefix, pattern[series].digits, number,
                   pattern[series].suffix);
}

Path series_folder(const char *dir, Series series)
{
    return path_of("%s/%s", dir, pattern[series].folder);
}

/* -1 unless `name` is exactly what Curlew would call a file of this series. */
static int64_t number_of(Series series, const char *name)
{
    const size_t prefix = strlen(pattern[series].prefix);
    if (strncmp(name, pattern[series].prefix, prefix) != 0)
        return -1;
    const int64_t number = strtoll(name + prefix, NULL, 10);
    const Path own = series_path(NULL, series, number);
    return strcmp(own.text + strlen(pattern[series].folder), name) == 0 ? number : -1;
}

static int rising(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

Status series_list(const char *dir, Series series, Numbers *numbers, Error *error)
{
    *numbers = (Numbers){0};
    const Path folder = series_folder(dir, series);
    struct dirent **entry = NULL;
    const int entries = scandir(folder.text, &entry, NULL, NULL);
    if (entries < 0)
        return errno == ENOENT ? STATUS_OK : file_failure(folder.text, "list", error);
    numbers->number = allocate((size_t)entries, sizeof *numbers->number, error);
    for (int i = 0; i < entries; i++) {
        const int64_t number = number_of(series, entry[i]->d_name);
        if (number >= 0 && numbers->number)
            numbers->number[numbers->count++] = number;
        free(entry[i]);
    }
    free((void *)entry);
    if (!numbers->number)
        return STATUS_FAILED;
    qsort(numbers->number, (size_t)numbers->count, sizeof *numbers->number, rising);
    return STATUS_OK;
}

void numbers_free(Numbers *numbers)
{
    free(numbers->number);
}
