/* Sends the surviving copies of the shards to the workers of a new epoch. */
#include "mpi/recovery/redistribute.h"

#include <stdlib.h>
#include <string.h>

/* The cells of `box`, x fastest, being sent or received. */
typedef struct CellBuffer {
    struct CellBuffer *older;
    Box box;
    bool incoming;
    uint64_t checksum;
    char *data; /* in the shard itself if they are contiguous there, else in `packed` */
    char packed[];
} CellBuffer;

static size_t bytes_of(Box box)
{
    return (size_t)box_count(box) * sizeof(PinnCell32);
}

static CellBuffer *add_buffer(ReplicaStore *replicas, const Shard *shard, Box box, Error *error)
{
    const int64_t first = box_index(shard->box, box.lo[0], box.lo[1], box.lo[2]);
    const int64_t last = box_index(shard->box, box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1);
    const bool contiguous = last - first + 1 == box_count(box);
    CellBuffer *buffer = allocate(1, sizeof *buffer + (contiguous ? 0 : bytes_of(box)), error);
    if (!buffer)
        return NULL;
    *buffer = (CellBuffer){.older = replicas->buffers, .box = box};
    buffer->data = contiguous ? (char *)(shard->cells + first) : buffer->packed;
    return replicas->buffers = buffer;
}

/* Packs an outgoing buffer or unpacks an incoming one, unless it lies in the shard itself. */
static void copy_rows(const Shard *shard, CellBuffer *buffer)
{
    const Box box = buffer->box;
    const size_t bytes = (size_t)box_length(box, 0) * sizeof(PinnCell32);
    char *packed = buffer->packed;
    for (int64_t k = box.lo[2]; k < box.hi[2] && buffer->data == buffer->packed; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++, packed += bytes) {
            char *row = (char *)(shard->cells + box_index(shard->box, box.lo[0], j, k));
            memcpy(buffer->incoming ? row : packed, buffer->incoming ? packed : row, bytes);
        }
}

static Status send_copy(ReplicaStore *replicas, Team *all, const Roster *roster,
                        const Layout *layout, const Shard *shard, Error *error)
{
    for (int to = 0; to < roster->workers; to++) {
        const Box box = box_intersect(shard->box, layout_box(layout, to));
        if (box_count(box) == 0)
            continue;
        CellBuffer *buffer = add_buffer(replicas, shard, box, error);
        if (!buffer)
            return error->status;
        copy_rows(shard, buffer);
        buffer->checksum = checksum_bytes(buffer->data, bytes_of(box), 0);
        const int rank = roster_tables(roster).route[to];
        team_send(all, rank, TAG_RESTORE, &buffer->checksum, sizeof buffer->checksum);
        team_send(all, rank, TAG_RESTORE, buffer->data, bytes_of(box));
    }
    return STATUS_OK;
}

static Status receive_shard(ReplicaStore *replicas, Team *all, const Roster *roster,
                            const Layout *old, Box mine, Error *error)
{
    TRY(shard_create(&replicas->next.shard, mine, error));
    for (int from = 0; from < layout_shards(old); from++) {
        const Box box = box_intersect(mine, layout_box(old, from));
        if (box_count(box) == 0)
            continue;
        CellBuffer *buffer = add_buffer(replicas, &replicas->next.shard, box, error);
        if (!buffer)
            return error->status;
        buffer->incoming = true;
        const int rank = roster_tables(roster).source[from];
        team_receive(all, rank, TAG_RESTORE, &buffer->checksum, sizeof buffer->checksum);
        team_receive(all, rank, TAG_RESTORE, buffer->data, bytes_of(box));
    }
    return STATUS_OK;
}

static Status post_transfers(ReplicaStore *replicas, Team *all, const Roster *roster,
                             const Layout *layout, Error *error)
{
    Layout old = *layout;
    memcpy(old.parts, roster->start.parts, sizeof old.parts);
    const int *source = roster_tables(roster).source, rank = all->shard;
    const int mine = roster_shard_of(roster, rank);
    const bool has_own = replicas->own.id.version != 0;
    const bool keeps = has_own && replicas->own.id.shard == mine && source[mine] == rank &&
                       memcmp(old.parts, layout->parts, sizeof old.parts) == 0;
    for (int shard = 0; shard < layout_shards(&old); shard++) {
        const Replica *copy =
            has_own && replicas->own.id.shard == shard ? &replicas->own : &replicas->mirror;
        if (source[shard] == rank && !(keeps && shard == mine))
            TRY(send_copy(replicas, all, roster, layout, &copy->shard, error));
    }
    if (mine < 0 || keeps)
        return STATUS_OK;
    return receive_shard(replicas, all, roster, &old, layout_box(layout, mine), error);
}

Status redistribute(ReplicaStore *replicas, Team *all, const Roster *roster, const Layout *layout,
                    bool *damaged, Error *error)
{
    const Status posted = post_transfers(replicas, all, roster, layout, error);
    if (posted != STATUS_OK) {
        team_abandon(all);
        return posted;
    }
    TRY(team_wait(all, error));
    Shard *shard = &replicas->next.shard;
    for (CellBuffer *buffer = replicas->buffers; buffer; buffer = buffer->older)
        if (buffer->incoming) {
            *damaged |= buffer->checksum != checksum_bytes(buffer->data, bytes_of(buffer->box), 0);
            copy_rows(shard, buffer);
        }
    if (shard->cells)
        shard_set_checksum(shard);
    redistribute_release(replicas);
    return STATUS_OK;
}

void redistribute_release(ReplicaStore *replicas)
{
    while (replicas->buffers) {
        CellBuffer *buffer = replicas->buffers;
        replicas->buffers = buffer->older;
        free(buffer);
    }
}
