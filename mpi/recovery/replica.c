/* The layout of a copy in its segment, and its stamp and seal. */
#include "mpi/recovery/replica.h"

#include <string.h>

enum { PAGE_BYTES = 4096 };

/* The cells follow, on a page of their own. */
typedef struct Stamp {
    uint64_t seal[SEAL_WORDS];
    uint64_t hash; /* of all from `id` to the end of `meta` */
    ReplicaId id;
    Box box;
    int64_t worker;
    size_t meta_bytes;
    char meta[];
} Stamp;

static size_t cells_offset(size_t meta_bytes)
{
    return (sizeof(Stamp) + meta_bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static Stamp *stamp_of(const Replica *copy)
{
    return copy->segment.memory;
}

static uint64_t hash_of(const Stamp *stamp)
{
    const size_t from = offsetof(Stamp, id);
    return checksum_bytes((const char *)stamp + from, sizeof *stamp - from + stamp->meta_bytes, 0);
}

static bool stamp_holds(const Replica *copy)
{
    const Stamp *stamp = stamp_of(copy);
    return copy->segment.bytes >= sizeof *stamp &&
           stamp->meta_bytes <= copy->segment.bytes - sizeof *stamp && stamp->id.version > 0 &&
           stamp->hash == hash_of(stamp);
}

static uint64_t salt_of(ReplicaId id)
{
    return checksum_bytes(&id.version, sizeof id.version, (uint64_t)id.shard);
}

Status replica_reserve(Replica *copy, const SegmentFolder *folder, Box box,
                       const CellLayout *layout, size_t meta_bytes, Error *error)
{
    replica_forget(copy);
    copy->shard = (Shard){box, layout};
    const size_t offset = cells_offset(meta_bytes), bytes = offset + shard_all_bytes(&copy->shard);
    if (copy->segment.bytes != bytes)
        TRY(segment_create(&copy->segment, folder, bytes, error));
    copy->shard.cells = (char *)copy->segment.memory + offset;
    return STATUS_OK;
}

void replica_forget(Replica *copy)
{
    copy->id = (ReplicaId){0};
    if (stamp_of(copy))
        stamp_of(copy)->id.version = 0;
}

void replica_close(Replica *copy)
{
    if (!copy->segment.memory)
        shard_destroy(&copy->shard);
    segment_unmap(&copy->segment);
    *copy = (Replica){.segment = copy->segment};
}

/* A stamp that is right already is left alone, so that a kill cannot catch it half written. */
void replica_stamp(Replica *copy, Label label)
{
    Stamp *stamp = stamp_of(copy);
    if (stamp->id.version == copy->id.version && stamp->worker == label.worker &&
        memcmp(stamp->meta, label.meta, label.meta_bytes) == 0)
        return;
    stamp->id = copy->id;
    stamp->box = copy->shard.box;
    stamp->worker = label.worker;
    stamp->meta_bytes = label.meta_bytes;
    memcpy(stamp->meta, label.meta, label.meta_bytes);
    stamp->hash = hash_of(stamp);
}

Label replica_label(const Replica *copy)
{
    const Stamp *stamp = stamp_of(copy);
    return (Label){(int)stamp->worker, stamp->meta, stamp->meta_bytes};
}

void replica_seal(Replica *copy)
{
    stamp_of(copy)->seal[0] = copy->shard.checksum ^ salt_of(copy->id);
    stamp_of(copy)->seal[1] = copy->shard.sums_checksum ^ salt_of(copy->id);
}

uint64_t *replica_seal_address(const Replica *copy)
{
    return stamp_of(copy)->seal;
}

bool replica_verify(Replica *copy)
{
    copy->shard.checksum = stamp_of(copy)->seal[0] ^ salt_of(copy->id);
    copy->shard.sums_checksum = stamp_of(copy)->seal[1] ^ salt_of(copy->id);
    return stamp_holds(copy) && shard_is_intact(&copy->shard) &&
           shard_sums_are_intact(&copy->shard);
}

bool replica_adopt(Replica *copy, const SegmentFolder *folder, const CellLayout *cells,
                   size_t meta_bytes)
{
    if (!segment_adopt(&copy->segment, folder) || !stamp_holds(copy))
        return false;
    const Stamp *stamp = stamp_of(copy);
    const size_t offset = cells_offset(meta_bytes);
    Shard shard = {stamp->box, stamp->id.whole ? cells_whole(cells) : cells};
    if (stamp->meta_bytes != meta_bytes || copy->segment.bytes != offset + shard_all_bytes(&shard))
        return false;
    shard.cells = (char *)copy->segment.memory + offset;
    copy->id = stamp->id;
    copy->shard = shard;
    return true;
}
