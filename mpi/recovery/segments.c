/* Locks a rank's subfolder, and reserves and maps the files in it. */
#include "mpi/recovery/segments.h"

#include "kernels/base/cpu.h"
#include "kernels/base/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

/* A process that has been killed keeps its lock until its memory is unmapped. */
static const double DYING_SECONDS = 2;
static const struct timespec NAP = {.tv_nsec = 1000000};

/* MPI's own files share the file system and grow as they are used, so they are left this much of
 * it, or half if that is less. */
static const double HEADROOM_BYTES = 1e9;

static const char *const FILE_NAME[MAX_SEGMENTS] = {"a", "b", "c", "d"};

/* -1 if the launcher does not say. */
static int local_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return (int)strtol(value, NULL, 10);
    }
    return -1;
}

static int open_subfolder(const char *root, int number, bool create)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", root, number);
    if (create)
        mkdir(path, 0700);
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Returns 0 or an errno. */
static int lock_within(int fd, double seconds)
{
    for (const double end = cpu_seconds() + seconds; flock(fd, LOCK_EX | LOCK_NB) != 0;) {
        const int cause = errno;
        if (cause != EWOULDBLOCK || cpu_seconds() >= end)
            return cause;
        nanosleep(&NAP, NULL);
    }
    return 0;
}

SegmentFolder segment_folder_take(const char *root)
{
    const int mine = local_rank();
    int cause = root ? EWOULDBLOCK : ENOENT;
    for (int number = mine > 0 ? mine : 0; cause == EWOULDBLOCK; number++) {
        const int fd = open_subfolder(root, number, true);
        if (fd < 0)
            break;
        cause = lock_within(fd, number == mine ? DYING_SECONDS : 0);
        if (cause == 0)
            return (SegmentFolder){root, fd};
        close(fd);
    }
    return (SegmentFolder){0};
}

void segment_folder_leave(SegmentFolder *folder)
{
    if (folder->root)
        close(folder->fd);
    *folder = (SegmentFolder){0};
}

void segment_folder_clear_orphans(const SegmentFolder *folder)
{
    for (int number = 0; folder->root; number++) {
        const int fd = open_subfolder(folder->root, number, false);
        if (fd < 0)
            return;
        const bool orphan = lock_within(fd, 0) == 0;
        for (int i = 0; orphan && i < MAX_SEGMENTS; i++)
            unlinkat(fd, FILE_NAME[i], 0);
        close(fd);
    }
}

static bool map_file(Segment *segment, int fd, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (memory != MAP_FAILED)
        *segment = (Segment){segment->number, memory, bytes, true};
    return memory != MAP_FAILED;
}

bool segment_adopt(Segment *segment, const SegmentFolder *folder)
{
    const int fd =
        folder->root ? openat(folder->fd, FILE_NAME[segment->number], O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    struct stat about;
    const bool mapped = fstat(fd, &about) == 0 && map_file(segment, fd, (size_t)about.st_size);
    close(fd);
    return mapped;
}

static bool has_room(int fd, size_t bytes)
{
    struct statvfs about;
    if (fstatvfs(fd, &about) != 0)
        return false;
    const double block = (double)about.f_frsize, size = block * (double)about.f_blocks;
    return size == 0 /* it has no limit */ ||
           block * (double)about.f_bavail - (double)bytes >= fmin(size / 2, HEADROOM_BYTES);
}

/* Without the reservation, a full file system would end the process with SIGBUS. The room is
 * checked again after it, because the host's other ranks reserve at the same time. */
static bool create_file(Segment *segment, int folder, size_t bytes)
{
    const int fd =
        openat(folder, FILE_NAME[segment->number], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    int cause = has_room(fd, bytes) ? EINTR : ENOSPC;
    while (cause == EINTR)
        cause = posix_fallocate(fd, 0, (off_t)bytes);
    const bool mapped = cause == 0 && has_room(fd, 0) && map_file(segment, fd, bytes);
    close(fd);
    return mapped;
}

Status segment_create(Segment *segment, const SegmentFolder *folder, size_t bytes, Error *error)
{
    segment_remove(segment, folder);
    if (folder->root && create_file(segment, folder->fd, bytes))
        return STATUS_OK;
    segment_remove(segment, folder);
    segment->memory = pages_allocate(bytes, error);
    segment->bytes = segment->memory ? bytes : 0;
    return segment->memory ? STATUS_OK : error->status;
}

void segment_unmap(Segment *segment)
{
    pages_free(segment->memory, segment->bytes);
    *segment = (Segment){segment->number};
}

void segment_remove(Segment *segment, const SegmentFolder *folder)
{
    segment_unmap(segment);
    if (folder->root)
        unlinkat(folder->fd, FILE_NAME[segment->number], 0);
}
