/* A team's non-blocking transfers, and the collectives that are built from them. */
#include "mpi/comm/team.h"

#include "kernels/base/cpu.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI counts are ints, so a longer transfer goes in pieces. */
enum { PIECE_BYTES = 1 << 28 };

/* A wait spins at first, then yields the core, and sleeps once the peer is clearly delayed. */
static const double SPIN_SECONDS = 20e-6, YIELD_SECONDS = 2e-3;
static const struct timespec NAP = {.tv_nsec = 100000};

typedef struct Transfer {
    MPI_Request request;
    bool sends, local; /* a local one is with this shard itself, and does not go through MPI */
    int tag;
    void *data;
    size_t bytes;
} Transfer;

typedef enum BufferUse { SCRATCH, COLLECTIVE } BufferUse;

typedef struct Buffer {
    void *data;
    size_t bytes;
} Buffer;

typedef struct Pending {
    Transfer *transfer;
    int count, capacity, done; /* those before `done` are complete */
    bool broken;
    Buffer buffer[2]; /* by BufferUse */
} Pending;

Team team_of(MPI_Comm comm)
{
    return team_for_epoch(comm, 0, NULL, NULL, NULL);
}

Team team_for_epoch(MPI_Comm comm, int epoch, Heartbeat *heartbeat, Interrupted *interrupted,
                    void *context)
{
    Team team = {comm, 1, 0, NULL, epoch, heartbeat, interrupted, context, NULL};
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &team.size);
        MPI_Comm_rank(comm, &team.shard);
    }
    return team;
}

Team team_subset(const Team *all, int size, const int *route)
{
    for (int shard = 0; shard < size; shard++)
        if (route[shard] == all->shard)
            return (Team){all->comm,        size,         shard, route, all->epoch, all->heartbeat,
                          all->interrupted, all->context, NULL};
    return (Team){0};
}

void team_destroy(Team *team)
{
    if (team->pending) {
        free(team->pending->transfer);
        free(team->pending->buffer[SCRATCH].data);
        free(team->pending->buffer[COLLECTIVE].data);
    }
    free(team->pending);
    team->pending = NULL;
}

static Pending *pending_of(Team *team)
{
    if (!team->pending)
        team->pending = calloc(1, sizeof *team->pending);
    return team->pending;
}

static Transfer *add_transfer(Pending *pending)
{
    if (pending->count == pending->capacity) {
        const int capacity = 2 * pending->capacity + 64;
        Transfer *grown = realloc(pending->transfer, (size_t)capacity * sizeof *grown);
        if (!grown)
            return NULL;
        pending->transfer = grown;
        pending->capacity = capacity;
    }
    return &pending->transfer[pending->count++];
}

static int start(const Team *team, int shard, Transfer *t)
{
    const int rank = team->route ? team->route[shard] : shard;
    const int tag = team->epoch * TAGS_PER_EPOCH + t->tag;
    if (t->sends)
        return MPI_Isend(t->data, (int)t->bytes, MPI_BYTE, rank, tag, team->comm, &t->request);
    return MPI_Irecv(t->data, (int)t->bytes, MPI_BYTE, rank, tag, team->comm, &t->request);
}

static void post(Team *team, int shard, int tag, void *data, size_t bytes, bool sends)
{
    Pending *pending = pending_of(team);
    for (size_t at = 0; pending && !pending->broken && at < bytes; at += PIECE_BYTES) {
        Transfer *t = add_transfer(pending);
        if (t) {
            const size_t piece = bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES;
            *t = (Transfer){MPI_REQUEST_NULL,  sends, shard == team->shard, tag,
                            (char *)data + at, piece};
        }
        pending->broken = !t || (!t->local && start(team, shard, t) != MPI_SUCCESS);
    }
}

void team_send(Team *team, int shard, int tag, const void *data, size_t bytes)
{
    post(team, shard, tag, (void *)data, bytes, true);
}

void team_receive(Team *team, int shard, int tag, void *data, size_t bytes)
{
    post(team, shard, tag, data, bytes, false);
}

/* Requests are tested one by one, with their status: MPI_Waitall and MPI_Testall have been seen to
 * report success for a buffer that was never filled. */
static bool test_transfer(Transfer *t, bool *broken)
{
    if (t->request == MPI_REQUEST_NULL)
        return true;
    int flag = 0, received = 0;
    MPI_Status status;
    if (MPI_Test(&t->request, &flag, &status) != MPI_SUCCESS) {
        *broken = true;
        t->request = MPI_REQUEST_NULL;
        return true;
    }
    if (flag && !t->sends) {
        MPI_Get_count(&status, MPI_BYTE, &received);
        *broken |= (size_t)received != t->bytes;
    }
    return flag;
}

void team_progress(Team *team)
{
    Pending *pending = team->pending;
    heartbeat_beat(team->heartbeat);
    while (pending && pending->done < pending->count &&
           test_transfer(&pending->transfer[pending->done], &pending->broken))
        pending->done++;
}

static void copy_local(Pending *pending)
{
    for (int i = 0; i < pending->count; i++) {
        Transfer *to = &pending->transfer[i];
        for (int j = 0; to->local && !to->sends && j < pending->count; j++) {
            Transfer *from = &pending->transfer[j];
            if (from->local && from->sends && from->tag == to->tag && from->bytes == to->bytes) {
                memcpy(to->data, from->data, to->bytes);
                from->local = to->local = false;
            }
        }
    }
}

/* A receive that has been matched cannot be cancelled, but it ends soon: its sender is either still
 * making MPI progress, or dead. A send is freed without waiting for it. */
void team_abandon(Team *team)
{
    Pending *pending = team->pending;
    if (!pending)
        return;
    pending->broken = true;
    for (int i = 0; i < pending->count; i++) {
        Transfer *t = &pending->transfer[i];
        if (t->request != MPI_REQUEST_NULL && t->sends)
            MPI_Request_free(&t->request);
        else if (t->request != MPI_REQUEST_NULL)
            MPI_Cancel(&t->request);
    }
    for (team_progress(team); pending->done < pending->count; team_progress(team))
        nanosleep(&NAP, NULL);
    pending->count = pending->done = 0;
}

Status team_wait(Team *team, Error *error)
{
    Pending *pending = pending_of(team);
    if (!pending)
        return FAIL(error, STATUS_FAILED, "out of memory for messages");
    copy_local(pending);
    const double began = cpu_seconds();
    for (;;) {
        team_progress(team);
        pending->broken |= team->interrupted && team->interrupted(team->context);
        if (pending->broken || pending->done == pending->count)
            break;
        const double waited = cpu_seconds() - began;
        if (waited > YIELD_SECONDS)
            nanosleep(&NAP, NULL);
        else if (waited > SPIN_SECONDS)
            sched_yield();
    }
    if (!pending->broken) {
        pending->count = pending->done = 0;
        return STATUS_OK;
    }
    team_abandon(team);
    return FAIL(error, team->interrupted ? STATUS_INTERRUPTED : STATUS_FAILED,
                "shard %d lost contact with the other workers", team->shard);
}

/* Waits first, and fails for a broken team: other ranks may still be reading the old buffer. */
static void *reserve(Team *team, BufferUse use, size_t bytes, Error *error)
{
    if (team_wait(team, error) != STATUS_OK)
        return NULL;
    Buffer *buffer = &team->pending->buffer[use];
    if (buffer->bytes < bytes || !buffer->data) {
        free(buffer->data);
        buffer->data = allocate(bytes, 1, error);
        buffer->bytes = bytes;
    }
    return buffer->data;
}

void *team_scratch(Team *team, size_t bytes, Error *error)
{
    return reserve(team, SCRATCH, bytes, error);
}

/* Reductions and broadcasts use a binomial tree: a shard's parent is its number with the lowest set
 * bit cleared, and its children lie at the powers of two below that bit. */
static int lowest_bit(const Team *team)
{
    int bit = 1;
    while (bit < team->size && !(team->shard & bit))
        bit <<= 1;
    return bit;
}

Status team_broadcast(Team *team, void *data, size_t bytes, Error *error)
{
    if (team->size == 1)
        return STATUS_OK;
    char *copy = reserve(team, COLLECTIVE, bytes, error);
    if (!copy)
        return error->status;
    WATCHED_IN_SCOPE(team->heartbeat);
    if (team->shard == 0)
        memcpy(copy, data, bytes);
    else
        team_receive(team, team->shard - lowest_bit(team), TAG_REDUCE, copy, bytes);
    TRY(team_wait(team, error));
    for (int bit = lowest_bit(team) >> 1; bit > 0; bit >>= 1)
        if (team->shard + bit < team->size)
            team_send(team, team->shard + bit, TAG_REDUCE, copy, bytes);
    TRY(team_wait(team, error));
    memcpy(data, copy, bytes);
    return STATUS_OK;
}

Status team_reduce(Team *team, void *data, size_t bytes, Combine *combine, Error *error)
{
    if (team->size == 1)
        return STATUS_OK;
    char *copy = reserve(team, COLLECTIVE, bytes, error);
    if (!copy)
        return error->status;
    WATCHED_IN_SCOPE(team->heartbeat);
    for (int bit = 1; bit < lowest_bit(team) && team->shard + bit < team->size; bit <<= 1) {
        team_receive(team, team->shard + bit, TAG_REDUCE, copy, bytes);
        TRY(team_wait(team, error));
        combine(data, copy, bytes);
    }
    if (team->shard != 0) {
        memcpy(copy, data, bytes);
        team_send(team, team->shard - lowest_bit(team), TAG_REDUCE, copy, bytes);
        TRY(team_wait(team, error));
    }
    return team_broadcast(team, data, bytes, error);
}

void team_keep_largest(void *into, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        ((double *)into)[i] = fmax(((double *)into)[i], ((const double *)from)[i]);
}

static void keep_first_failure(void *into, const void *from, size_t bytes)
{
    if (((Error *)into)->status == STATUS_OK)
        memcpy(into, from, bytes);
}

Status team_agree(Team *team, Status mine, Error *error)
{
    if (mine == STATUS_INTERRUPTED)
        return mine;
    Error outcome = {0};
    if (mine != STATUS_OK)
        error_set(&outcome, mine, "%s", error->message);
    TRY(team_reduce(team, &outcome, sizeof outcome, keep_first_failure, error));
    if (outcome.status != STATUS_OK)
        *error = outcome;
    return outcome.status;
}

void *team_allocate(Team *team, size_t count, size_t size, Error *error)
{
    void *memory = allocate(count, size, error);
    if (team_agree(team, memory ? STATUS_OK : error->status, error) == STATUS_OK)
        return memory;
    free(memory);
    return NULL;
}

void team_bitwise_or(void *into, const void *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        ((unsigned char *)into)[at] |= ((const unsigned char *)from)[at];
}

/* Each shard fills its own part of an array of zeros, and the arrays are merged: first for the
 * sizes, and then for the data. */
Status team_gather_all(Team *team, const void *mine, size_t bytes, void **all, size_t *total,
                       Error *error)
{
    *all = NULL;
    *total = 0;
    AUTO_FREE size_t *sizes = team_allocate(team, (size_t)team->size, sizeof *sizes, error);
    if (!sizes)
        return error->status;
    sizes[team->shard] = bytes;
    TRY(team_reduce(team, sizes, (size_t)team->size * sizeof *sizes, team_bitwise_or, error));
    size_t before = 0;
    for (int shard = 0; shard < team->size; shard++) {
        before = shard == team->shard ? *total : before;
        *total += sizes[shard];
    }
    *all = team_allocate(team, *total, 1, error);
    if (!*all)
        return error->status;
    if (bytes)
        memcpy((char *)*all + before, mine, bytes);
    return team_reduce(team, *all, *total, team_bitwise_or, error);
}
