/* A stand-in for NCCL, for tests without a GPU. A message is a file, which its receiver removes. It
 * allows only what can recover from a dead rank: non-blocking communicators, and grouped transfers.
 */
#include "standin.h"

#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_RANKS = 16, MAX_TRANSFERS = 64, PATH = 400 };

typedef struct Transfer {
    void *memory;
    size_t bytes;
    int from, to, number;
    bool sends, begun;
} Transfer;

typedef struct Group {
    ncclComm_t comm;
    CUstream stream;
    int count;
    Transfer transfer[MAX_TRANSFERS];
} Group;

struct ncclComm {
    ncclUniqueId id;
    int rank, ranks, sent[MAX_RANKS], received[MAX_RANKS];
    bool joined, aborted;
    ncclResult_t error;
    Group unqueued; /* a group reaches its stream only once its end has been polled for */
    ncclComm_t next;
};

static Group open_group;
static bool grouping;
static ncclComm_t all_comms; /* kept, since their work may still be on a stream */

static const char *path_of(const struct ncclComm *comm, char path[PATH], const char *kind, int from,
                           int to, int number)
{
    snprintf(path, PATH, "%.200s/%.40s.%s.%d.%d.%d", getenv("STANDIN_MESSAGES"), comm->id.internal,
             kind, from, to, number);
    return path;
}

static void write_file(const char *path, const void *data, size_t bytes)
{
    char draft[PATH + 10];
    snprintf(draft, sizeof draft, "%s.draft", path);
    FILE *file = fopen(draft, "w");
    REQUIRE(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0 &&
                rename(draft, path) == 0,
            "cannot write %s", path);
}

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclInvalidUsage ? "invalid usage" : "stand-in error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    static int made;
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "%d-%d", (int)getpid(), made++);
    return getenv("STANDIN_MESSAGES") ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    REQUIRE(config->size == sizeof *config && config->blocking == 0, "a blocking communicator");
    REQUIRE(nranks <= MAX_RANKS && rank >= 0 && rank < nranks, "rank %d of %d", rank, nranks);
    REQUIRE(!all_comms || all_comms->aborted, "the last communicator was never aborted");
    *comm = calloc(1, sizeof **comm);
    REQUIRE(*comm, "out of memory");
    **comm = (struct ncclComm){commId, rank, nranks, .next = all_comms};
    all_comms = *comm;
    char path[PATH];
    REQUIRE(mkdir(path_of(*comm, path, "gpu", standin_device(), 0, 0), 0700) == 0,
            "two ranks on one GPU");
    write_file(path_of(*comm, path, "rank", rank, 0, 0), "", 0);
    return ncclInProgress;
}

static bool progress(ncclComm_t comm, Transfer *transfer)
{
    char path[PATH];
    path_of(comm, path, "message", transfer->from, transfer->to, transfer->number);
    if (transfer->sends && !transfer->begun)
        write_file(path, transfer->memory, transfer->bytes);
    FILE *file = transfer->sends || transfer->begun ? NULL : fopen(path, "r");
    if (file) {
        if (fread(transfer->memory, 1, transfer->bytes, file) != transfer->bytes ||
            fgetc(file) != EOF)
            comm->error = ncclInvalidUsage;
        fclose(file);
        unlink(path);
    }
    transfer->begun |= transfer->sends || file;
    return transfer->begun && access(path, F_OK) != 0;
}

static bool do_group(void *data)
{
    Group *group = data;
    bool finished = true;
    for (int i = 0; i < group->count && !group->comm->aborted; i++)
        finished &= progress(group->comm, &group->transfer[i]);
    return group->comm->aborted || (finished && group->comm->error == ncclSuccess);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    char path[PATH];
    REQUIRE(!comm->aborted, "use of an aborted communicator");
    int present = 0;
    for (int rank = 0; !comm->joined && rank < comm->ranks; rank++)
        present += access(path_of(comm, path, "rank", rank, 0, 0), F_OK) == 0;
    comm->joined |= present == comm->ranks;
    Group *group = &comm->unqueued;
    if (group->count > 0 &&
        standin_queue(group->stream, do_group, group, sizeof *group) != CUDA_SUCCESS)
        comm->error = ncclUnhandledCudaError;
    group->count = 0;
    *asyncError = comm->joined ? comm->error : ncclInProgress;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    REQUIRE(!comm->aborted, "a communicator is aborted twice");
    standin_device();
    comm->aborted = true;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
    REQUIRE(!grouping, "a group within a group");
    grouping = true;
    open_group.count = 0;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    REQUIRE(grouping && open_group.count > 0, "the end of a group with nothing in it");
    standin_device();
    grouping = false;
    open_group.comm->unqueued = open_group;
    return ncclInProgress;
}

static ncclResult_t add(Transfer transfer, ncclDataType_t type, int peer, ncclComm_t comm,
                        CUstream stream)
{
    REQUIRE(grouping && open_group.count < MAX_TRANSFERS, "a transfer outside a group");
    REQUIRE(comm->joined && !comm->aborted && comm->unqueued.count == 0,
            "the communicator is not ready");
    REQUIRE(type == ncclChar && peer >= 0 && peer < comm->ranks, "a bad type or peer");
    standin_require_device(transfer.memory, transfer.bytes);
    transfer.from = transfer.sends ? comm->rank : peer;
    transfer.to = transfer.sends ? peer : comm->rank;
    transfer.number = transfer.sends ? comm->sent[peer]++ : comm->received[peer]++;
    open_group.comm = comm;
    open_group.stream = stream;
    open_group.transfer[open_group.count++] = transfer;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return add((Transfer){(void *)sendbuff, count, .sends = true}, datatype, peer, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return add((Transfer){recvbuff, count}, datatype, peer, comm, stream);
}
