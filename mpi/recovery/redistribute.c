/* Sends the surviving copies of the shards to the workers of a new epoch. */
#include "mpi/recovery/redistribute.h"

#include <stdlib.h>
#include <string.h>

/* The cells of `box`, x fastest and bank after bank, and then its sums, being sent or received. */
typedef struct CellBuffer {
    struct CellBuffer *older;
    Box box;
    size_t bytes;
    bool incoming;
    uint64_t checksum;
    char *data; /* in the shard itself if they are contiguous there, else in `packed` */
    char packed[];
} CellBuffer;

/* Several banks, or sums, are never contiguous, unless the box is the whole shard. */
static CellBuffer *add_buffer(ReplicaStore *replicas, const Shard *shard, Box box, Error *error)
{
    const int64_t first = box_index(shard->box, box.lo[0], box.lo[1], box.lo[2]);
    const int64_t last = box_index(shard->box, box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1);
    const bool contiguous = cells_banks(shard->layout) == 1 && shard->layout->sums == 0
                                ? last - first + 1 == box_count(box)
                                : box_count(box) == box_count(shard->box);
    const Shard part = {box, shard->layout};
    const size_t bytes = shard->layout->sums > 0 ? shard_all_bytes(&part) : shard_bytes(&part);
    CellBuffer *buffer = allocate(1, sizeof *buffer + (contiguous ? 0 : bytes), error);
    if (!buffer)
        return NULL;
    *buffer = (CellBuffer){.older = replicas->buffers, .box = box, .bytes = bytes};
    buffer->data = contiguous ? shard_cell(shard, 0, first) : buffer->packed;
    return replicas->buffers = buffer;
}

/* Copies `part` of a dense array that holds `whole` to or from `packed`. */
static void copy_part(char *array, Box whole, Box part, int64_t width, char *packed, bool unpacks)
{
    const size_t bytes = (size_t)(box_length(part, 0) * width);
    for (int64_t at = 0; at < box_count(part); at += box_length(part, 0), packed += bytes) {
        const Box run = box_run(part, at, 1);
        char *row = array + box_index(whole, run.lo[0], run.lo[1], run.lo[2]) * width;
        memcpy(unpacks ? row : packed, unpacks ? packed : row, bytes);
    }
}

/* Packs an outgoing buffer or unpacks an incoming one, unless it lies in the shard itself. */
static void copy_rows(const Shard *shard, CellBuffer *buffer)
{
    if (buffer->data != buffer->packed)
        return;
    const Shard part = {buffer->box, shard->layout, buffer->packed};
    for (int bank = 0; bank < cells_banks(shard->layout); bank++)
        copy_part(shard_cell(shard, bank, 0), shard->box, part.box,
                  cells_width(shard->layout, bank), shard_cell(&part, bank, 0), buffer->incoming);
    const Box all = shard_sums_box(shard), some = shard_sums_box(&part);
    for (int sum = 0; sum < shard->layout->sums; sum++)
        copy_part((char *)(shard_sums(shard) + sum * box_count(all)), all, some, sizeof(double),
                  (char *)(shard_sums(&part) + sum * box_count(some)), buffer->incoming);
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
    if (shard->cells) {
        shard_set_checksum(shard);
        shard_set_sums(shard, NULL);
    }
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
