/* Preloaded into a job, this prints a line for each mirror that is sent and each file flushed. */
#include "mpi/comm/team.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SEAL_BYTES = 16 }; /* of the message that goes ahead of a mirror */

int fsync(int fd)
{
    char path[32], target[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (readlink(path, target, sizeof target - 1) > 0 && target[0] == '/')
        fprintf(stderr, "flushed %s\n", strrchr(target, '/') + 1);
    return (int)syscall(SYS_fsync, fd);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag % TAGS_PER_EPOCH == TAG_MIRROR && count > SEAL_BYTES)
        fprintf(stderr, "mirror in epoch %d to rank %d\n", tag / TAGS_PER_EPOCH, dest);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
