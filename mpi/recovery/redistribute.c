#include "mpi/recovery/redistribute.h"

#include <stdlib.h>
#include <string.h>

/* The cells of `box`, in order, on their way out or in. */
struct Parcel {
    Parcel *older;
    Box box;
    bool arrives;
    uint64_t checksum;
    char *data; /* in the shard itself if they are contiguous there, else in `packed` */
    char packed[];
};

static size_t bytes_of(Box box)
{
    return (size_t)box_count(box) * sizeof(PinnCell32);
}

static Parcel *add_parcel(ReplicaStore *replicas, const Shard *shard, Box box, Error *error)
{
    const int64_t first = box_index(shard->box, box.lo[0], box.lo[1], box.lo[2]);
    const int64_t last = box_index(shard->box, box.hi[0] - 1, box.hi[1] - 1, box.hi[2] - 1);
    const bool contiguous = last - first + 1 == box_count(box);
    Parcel *parcel = allocate(1, sizeof *parcel + (contiguous ? 0 : bytes_of(box)), error);
    if (!parcel)
        return NULL;
    *parcel = (Parcel){.older = replicas->parcels, .box = box};
    parcel->data = contiguous ? (char *)(shard->cells + first) : parcel->packed;
    return replicas->parcels = parcel;
}

/* Packs or unpacks. */
static void copy_rows(const Shard *shard, Parcel *parcel)
{
    const Box box = parcel->box;
    const size_t bytes = (size_t)box_length(box, 0) * sizeof(PinnCell32);
    char *packed = parcel->packed;
    for (int64_t k = box.lo[2]; k < box.hi[2] && parcel->data == parcel->packed; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++, packed += bytes) {
            char *row = (char *)(shard->cells + box_index(shard->box, box.lo[0], j, k));
            memcpy(parcel->arrives ? row : packed, parcel->arrives ? packed : row, bytes);
        }
}

static Status send_copy(ReplicaStore *replicas, Team *all, const Roster *roster,
                        const Layout *layout, const Shard *shard, Error *error)
{
    for (int to = 0; to < roster->workers; to++) {
        const Box box = box_intersect(shard->box, layout_box(layout, to));
        if (box_count(box) == 0)
            continue;
        Parcel *parcel = add_parcel(replicas, shard, box, error);
        if (!parcel)
            return error->status;
        copy_rows(shard, parcel);
        parcel->checksum = checksum_bytes(parcel->data, bytes_of(box), 0);
        const int rank = roster_tables(roster).route[to];
        team_send(all, rank, TAG_RESTORE, &parcel->checksum, sizeof parcel->checksum);
        team_send(all, rank, TAG_RESTORE, parcel->data, bytes_of(box));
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
        Parcel *parcel = add_parcel(replicas, &replicas->next.shard, box, error);
        if (!parcel)
            return error->status;
        parcel->arrives = true;
        const int rank = roster_tables(roster).source[from];
        team_receive(all, rank, TAG_RESTORE, &parcel->checksum, sizeof parcel->checksum);
        team_receive(all, rank, TAG_RESTORE, parcel->data, bytes_of(box));
    }
    return STATUS_OK;
}

static Status post_parcels(ReplicaStore *replicas, Team *all, const Roster *roster,
                           const Layout *layout, Error *error)
{
    Layout old = *layout;
    memcpy(old.parts, roster->start.parts, sizeof old.parts);
    const int *source = roster_tables(roster).source, rank = all->shard;
    const int mine = roster_shard_of(roster, rank);
    const bool has_own = replicas->own.name.version != 0;
    const bool keeps = has_own && replicas->own.name.shard == mine && source[mine] == rank &&
                       memcmp(old.parts, layout->parts, sizeof old.parts) == 0;
    for (int shard = 0; shard < layout_shards(&old); shard++) {
        const Replica *copy =
            has_own && replicas->own.name.shard == shard ? &replicas->own : &replicas->mirror;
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
    const Status posted = post_parcels(replicas, all, roster, layout, error);
    if (posted != STATUS_OK) {
        team_abandon(all);
        return posted;
    }
    TRY(team_wait(all, error));
    Shard *shard = &replicas->next.shard;
    for (Parcel *parcel = replicas->parcels; parcel; parcel = parcel->older)
        if (parcel->arrives) {
            *damaged |= parcel->checksum != checksum_bytes(parcel->data, bytes_of(parcel->box), 0);
            copy_rows(shard, parcel);
        }
    if (shard->cells)
        shard_set_checksum(shard);
    redistribute_release(replicas);
    return STATUS_OK;
}

void redistribute_release(ReplicaStore *replicas)
{
    while (replicas->parcels) {
        Parcel *parcel = replicas->parcels;
        replicas->parcels = parcel->older;
        free(parcel);
    }
}
