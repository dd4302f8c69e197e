/* Sends the surviving copies of the shards to the workers of a new epoch. */
#include "mpi/recovery/redistribute.h"

#include <stdlib.h>
#include <string.h>

/* The cells of `box`, x fastest and bank after bank, being sent or received. */
typedef struct CellBuffer {
    struct CellBuffer *older;
    Box box;
    size_t bytes;
    bool incoming;
    uint64_t checksum;
    char *data; /* in the shard itself if they are contiguous there, else in `packed` */
    char packed[];
} CellBuffer;

/* Several banks are never contiguous, unless the box is the whole shard. */
static CellBuffer *add_buffer(ReplicaStore *replicas, const Shard *shard, Box box, Error *error)
{
    const int64_t first = box_index(shard->box, box.lo[0], box.lo[1], box.lo[2]);
    const int64_t last = box_index(shard->box, box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1);
    const bool contiguous = cells_banks(shard->layout) == 1
                                ? last - first + 1 == box_count(box)
                                : box_count(box) == box_count(shard->box);
    const size_t bytes = (size_t)box_count(box) * (size_t)cells_bytes(shard->layout);
    CellBuffer *buffer = allocate(1, sizeof *buffer + (contiguous ? 0 : bytes), error);
    if (!buffer)
        return NULL;
    *buffer = (CellBuffer){.older = replicas->buffers, .box = box, .bytes = bytes};
    buffer->data = contiguous ? shard_cell(shard, 0, first) : buffer->packed;
    return replicas->buffers = buffer;
}

/* Packs an outgoing buffer or unpacks an incoming one, unless it lies in the shard itself. */
static void copy_rows(const Shard *shard, CellBuffer *buffer)
{
    const Box box = buffer->box;
    char *packed = buffer->packed;
    for (int bank = 0; bank < cells_banks(shard->layout) && buffer->data == buffer->packed;
         bank++) {
        const size_t bytes = (size_t)(box_length(box, 0) * cells_width(shard->layout, bank));
        for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
            for (int64_t j = box.lo[1]; j < box.hi[1]; j++, packed += bytes) {
                char *row = shard_cell(shard, bank, box_index(shard->box, box.lo[0], j, k));
                memcpy(buffer->incoming ? row : packed, buffer->incoming ? packed : row, bytes);
            }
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
        buffer->checksum = checksum_bytes(buffer->data, buffer->bytes, 0);
        const int rank = roster_tables(roster).route[to];
        team_send(all, rank, TAG_RESTORE, &buffer->checksum, sizeof buffer->checksum);
        team_send(all, rank, TAG_RESTORE, buffer->data, buffer->bytes);
    }
    return STATUS_OK;
}

static Status receive_shard(ReplicaStore *replicas, Team *all, const Roster *roster,
                            const Layout *old, Box mine, Error *error)
{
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
        team_receive(all, rank, TAG_RESTORE, buffer->data, buffer->bytes);
    }
    return STATUS_OK;
}

bool keeps_layout(const Roster *roster, const Layout *layout)
{
    return roster->start.version &&
           memcmp(roster->start.parts, layout->parts, sizeof layout->parts) == 0;
}

static Status post_transfers(ReplicaStore *replicas, Team *all, const Roster *roster,
                             const Layout *layout, const CellLayout *cells, Error *error)
{
    Layout old = *layout;
    memcpy(old.parts, roster->start.parts, sizeof old.parts);
    const int *source = roster_tables(roster).source, rank = all->shard;
    const int mine = roster_shard_of(roster, rank);
    const int64_t version = roster->start.version;
    const bool keeps = mine >= 0 && keeps_layout(roster, layout) && source[mine] == rank;
    for (int shard = 0; shard < layout_shards(&old); shard++)
        if (source[shard] == rank && !(keeps && shard == mine))
            TRY(send_copy(replicas, all, roster, layout,
                          &replicas_find(replicas, version, shard)->shard, error));
    if (keeps)
        replicas_make_own(replicas, replicas_find(replicas, version, mine));
    if (mine < 0 || keeps)
        return STATUS_OK;
    const Box box = layout_box(layout, mine);
    TRY(shard_create(&replicas->next.shard, box, roster->start.whole ? cells_whole(cells) : cells,
                     error));
    return receive_shard(replicas, all, roster, &old, box, error);
}

Status redistribute(ReplicaStore *replicas, Team *all, const Roster *roster, const Layout *layout,
                    const CellLayout *cells, bool *damaged, Error *error)
{
    const Status posted = post_transfers(replicas, all, roster, layout, cells, error);
    if (posted != STATUS_OK) {
        team_abandon(all);
        return posted;
    }
    TRY(team_wait(all, error));
    Shard *shard = &replicas->next.shard;
    for (CellBuffer *buffer = replicas->buffers; buffer; buffer = buffer->older)
        if (buffer->incoming) {
            *damaged |= buffer->checksum != checksum_bytes(buffer->data, buffer->bytes, 0);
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
