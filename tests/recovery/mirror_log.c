/* Preloaded into a job, this prints a line for each mirror that a rank sends. */
#include "mpi/comm/team.h"

#include <stdio.h>

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag % TAGS_PER_EPOCH == TAG_MIRROR && count > (int)sizeof(uint64_t))
        fprintf(stderr, "mirror in epoch %d to rank %d\n", tag / TAGS_PER_EPOCH, dest);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
