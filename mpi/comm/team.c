#include "mpi/comm/team.h"

#include "kernels/base/cpu.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI counts are ints, so a longer transfer goes in pieces. */
enum { PIECE_BYTES = 1 << 28 };

/* A wait spins at first, then gives the core away, and naps once the peer is plainly delayed. */
static const double SPIN_SECONDS = 20e-6, YIELD_SECONDS = 2e-3;
static const struct timespec NAP = {.tv_nsec = 100000};

typedef struct Transfer {
    MPI_Request request;
    bool sends, local; /* a local one is with this shard itself, and does not go through MPI */
    int tag;
    void *data;
    size_t bytes;
} Transfer;

typedef struct Buffer {
    void *data;
    size_t bytes;
} Buffer;

struct Posted {
    Transfer *transfer;
    int count, capacity, done; /* those before `done` are complete */
    bool broken;
    Buffer scratch, collective;
};

Team team_of(MPI_Comm comm)
{
    Team team = {.comm = comm, .size = 1};
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &team.size);
        MPI_Comm_rank(comm, &team.shard);
    }
    return team;
}

void team_destroy(Team *team)
{
    if (team->posted) {
        free(team->posted->transfer);
        free(team->posted->scratch.data);
        free(team->posted->collective.data);
    }
    free(team->posted);
    team->posted = NULL;
}

static Posted *posted_of(Team *team)
{
    if (!team->posted)
        team->posted = calloc(1, sizeof *team->posted);
    return team->posted;
}

static Transfer *add_transfer(Posted *posted)
{
    if (posted->count == posted->capacity) {
        const int capacity = 2 * posted->capacity + 64;
        Transfer *grown = realloc(posted->transfer, (size_t)capacity * sizeof *grown);
        if (!grown)
            return NULL;
        posted->transfer = grown;
        posted->capacity = capacity;
    }
    return &posted->transfer[posted->count++];
}

static int start(const Team *team, int shard, Transfer *t)
{
    const int rank = team->route ? team->route[shard] : shard;
    /* The epoch in the tag keeps what an interrupted team left behind from ever matching. */
    const int tag = team->epoch * TAGS_PER_EPOCH + t->tag;
    if (t->sends)
        return MPI_Isend(t->data, (int)t->bytes, MPI_BYTE, rank, tag, team->comm, &t->request);
    return MPI_Irecv(t->data, (int)t->bytes, MPI_BYTE, rank, tag, team->comm, &t->request);
}

static void post(Team *team, int shard, int tag, void *data, size_t bytes, bool sends)
{
    Posted *posted = posted_of(team);
    for (size_t at = 0; posted && !posted->broken && at < bytes; at += PIECE_BYTES) {
        Transfer *t = add_transfer(posted);
        if (t) {
            const size_t piece = bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES;
            *t = (Transfer){MPI_REQUEST_NULL,  sends, shard == team->shard, tag,
                            (char *)data + at, piece};
        }
        posted->broken = !t || (!t->local && start(team, shard, t) != MPI_SUCCESS);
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
static bool completes(Transfer *t, bool *broken)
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
    Posted *posted = team->posted;
    heartbeat_beat(team->heartbeat);
    while (posted && posted->done < posted->count &&
           completes(&posted->transfer[posted->done], &posted->broken))
        posted->done++;
}

static void copy_local(Posted *posted)
{
    for (int i = 0; i < posted->count; i++) {
        Transfer *to = &posted->transfer[i];
        for (int j = 0; to->local && !to->sends && j < posted->count; j++) {
            Transfer *from = &posted->transfer[j];
            if (from->local && from->sends && from->tag == to->tag && from->bytes == to->bytes) {
                memcpy(to->data, from->data, to->bytes);
                from->local = to->local = false;
            }
        }
    }
}

/* A receive that has been matched cannot be cancelled, but it ends soon: its sender is either
 * still making MPI progress, or dead. A send is left to its fate. */
void team_abandon(Team *team)
{
    Posted *posted = team->posted;
    if (!posted)
        return;
    posted->broken = true;
    for (int i = 0; i < posted->count; i++) {
        Transfer *t = &posted->transfer[i];
        if (t->request != MPI_REQUEST_NULL && t->sends)
            MPI_Request_free(&t->request);
        else if (t->request != MPI_REQUEST_NULL)
            MPI_Cancel(&t->request);
    }
    for (team_progress(team); posted->done < posted->count; team_progress(team))
        nanosleep(&NAP, NULL);
    posted->count = posted->done = 0;
}

Status team_wait(Team *team, Error *error)
{
    Posted *posted = posted_of(team);
    if (!posted)
        return FAIL(error, STATUS_FAILED, "out of memory for messages");
    copy_local(posted);
    const double began = cpu_seconds();
    for (;;) {
        team_progress(team);
        posted->broken |= team->interrupted && team->interrupted(team->context);
        if (posted->broken || posted->done == posted->count)
            break;
        const double waited = cpu_seconds() - began;
        if (waited > YIELD_SECONDS)
            nanosleep(&NAP, NULL);
        else if (waited > SPIN_SECONDS)
            sched_yield();
    }
    if (!posted->broken) {
        posted->count = posted->done = 0;
        return STATUS_OK;
    }
    team_abandon(team);
    return FAIL(error, team->interrupted ? STATUS_INTERRUPTED : STATUS_FAILED,
                "shard %d lost contact with the other workers", team->shard);
}

static void *reserve(Buffer *buffer, size_t bytes, Error *error)
{
    if (buffer->bytes < bytes || !buffer->data) {
        free(buffer->data);
        buffer->data = allocate(bytes, 1, error);
        buffer->bytes = bytes;
    }
    return buffer->data;
}

/* A broken team's buffers may still be read, so they must not be replaced. */
void *team_scratch(Team *team, size_t bytes, Error *error)
{
    if (team_wait(team, error) != STATUS_OK)
        return NULL;
    return reserve(&team->posted->scratch, bytes, error);
}

static char *collective_buffer(Team *team, size_t bytes, Error *error)
{
    if (team_wait(team, error) != STATUS_OK)
        return NULL;
    return reserve(&team->posted->collective, bytes, error);
}

/* Both directions use a binomial tree, in which a shard's parent is itself without its lowest
 * set bit. This gives that bit, which bounds the distances to its children. */
static int reach(const Team *team)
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
    char *copy = collective_buffer(team, bytes, error);
    if (!copy)
        return error->status;
    WATCHED_IN_SCOPE(team->heartbeat);
    if (team->shard == 0)
        memcpy(copy, data, bytes);
    else
        team_receive(team, team->shard - reach(team), TAG_REDUCE, copy, bytes);
    TRY(team_wait(team, error));
    for (int bit = reach(team) >> 1; bit > 0; bit >>= 1)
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
    char *copy = collective_buffer(team, bytes, error);
    if (!copy)
        return error->status;
    WATCHED_IN_SCOPE(team->heartbeat);
    for (int bit = 1; bit < reach(team) && team->shard + bit < team->size; bit <<= 1) {
        team_receive(team, team->shard + bit, TAG_REDUCE, copy, bytes);
        TRY(team_wait(team, error));
        combine(data, copy, bytes);
    }
    if (team->shard != 0) {
        memcpy(copy, data, bytes);
        team_send(team, team->shard - reach(team), TAG_REDUCE, copy, bytes);
        TRY(team_wait(team, error));
    }
    return team_broadcast(team, data, bytes, error);
}

void team_keep_largest_floats(void *into, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        ((float *)into)[i] = fmaxf(((float *)into)[i], ((const float *)from)[i]);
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
