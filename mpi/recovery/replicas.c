/* The steps of a commit, mirroring, and what a rank keeps across a recovery or a relaunch. */
#include "mpi/recovery/replicas.h"

#include <string.h>

static_assert((int)MAX_REPLICAS <= (int)MAX_SEGMENTS, "each copy has a segment");

/* In the order of a rank's report. */
static Replica *copy_at(ReplicaStore *replicas, int place)
{
    Replica *const copies[MAX_REPLICAS] = {&replicas->own, &replicas->older_own, &replicas->mirror,
                                           &replicas->older_mirror};
    return copies[place];
}

static void swap(Replica *a, Replica *b)
{
    const Replica held = *a;
    *a = *b;
    *b = held;
}

void replicas_destroy(ReplicaStore *replicas)
{
    team_destroy(&replicas->transfers);
    replica_close(&replicas->next);
    for (int place = 0; place < MAX_REPLICAS; place++)
        replica_close(copy_at(replicas, place));
    segment_folder_leave(&replicas->folder);
}

static bool is_mirror(const Replica *copy)
{
    return copy->id.version && replica_label(copy).worker != copy->id.shard;
}

/* Own copies come first and mirrors last, with the empty places between them. */
static int order_of(const Replica *copy)
{
    return is_mirror(copy) ? 2 : copy->id.version == 0;
}

int replicas_open(ReplicaStore *replicas, const char *root, bool adopt, const CellLayout *cells,
                  size_t meta_bytes)
{
    replicas->folder = segment_folder_take(root);
    int64_t newest = 0;
    int worker = -1;
    for (int place = 0; place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        copy->segment.number = place;
        if (!adopt || !replica_adopt(copy, &replicas->folder, cells, meta_bytes))
            segment_remove(&copy->segment, &replicas->folder);
        if (copy->id.version > newest) {
            newest = copy->id.version;
            worker = replica_label(copy).worker;
        }
        for (int at = place;
             at > 0 && order_of(copy_at(replicas, at - 1)) > order_of(copy_at(replicas, at)); at--)
            swap(copy_at(replicas, at - 1), copy_at(replicas, at));
    }
    return worker;
}

Shard *replicas_base(ReplicaStore *replicas)
{
    return replicas->next.shard.cells ? &replicas->next.shard : &replicas->own.shard;
}

Replica *replicas_find(ReplicaStore *replicas, int64_t version, int shard)
{
    for (int place = 0; version && place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        if (copy->id.version == version && (shard < 0 || copy->id.shard == shard))
            return copy;
    }
    return NULL;
}

void replicas_make_own(ReplicaStore *replicas, Replica *copy)
{
    swap(&replicas->own, copy);
}

bool replicas_are_lasting(ReplicaStore *replicas)
{
    bool lasting = true;
    for (int place = 0; place < MAX_REPLICAS; place++) {
        const Segment *segment = &copy_at(replicas, place)->segment;
        lasting &= segment->lasting || !segment->memory;
    }
    return lasting;
}

/* ---- Commits ---- */

static bool write_working(Shard *shard, const Working *working)
{
    shard_set_sums(shard, working->sums);
    return working->backend->ops->commit(working->backend, shard);
}

bool replicas_commit_in_place(ReplicaStore *replicas, const Working *working)
{
    if (replicas->next.shard.cells)
        swap(&replicas->own, &replicas->next);
    replica_close(&replicas->next);
    return write_working(&replicas->own.shard, working);
}

static void name_copy(Replica *copy, const Commit *commit, int shard)
{
    const int *parts = commit->layout->parts;
    copy->id = (ReplicaId){
        commit->version, {parts[0], parts[1], parts[2]}, shard, !copy->shard.layout->whole};
    replica_stamp(copy, (Label){commit->team->shard, commit->meta, commit->meta_bytes});
}

Status replicas_wait(ReplicaStore *replicas, Error *error)
{
    return replicas->transfers.size > 1 ? team_wait(&replicas->transfers, error) : STATUS_OK;
}

/* The field arrays lack the words of a cell that never change, so a commit needs cells that have
 * them. Any version of the same cells does. */
Status replicas_reserve_own(ReplicaStore *replicas, const Commit *commit, Error *error)
{
    Replica *older = &replicas->older_own;
    const Shard *base = replicas_base(replicas);
    const bool alike = older->id.version && base == &replicas->own.shard &&
                       older->shard.layout == base->layout &&
                       memcmp(&older->shard.box, &base->box, sizeof(Box)) == 0;
    replica_forget(older);
    if (alike)
        return STATUS_OK;
    TRY(replica_reserve(older, &replicas->folder, base->box, base->layout, commit->meta_bytes,
                        error));
    memcpy(older->shard.cells, base->cells, shard_all_bytes(base));
    older->shard.checksum = base->checksum;
    older->shard.sums_checksum = base->sums_checksum;
    replica_close(&replicas->next);
    return STATUS_OK;
}

bool replicas_write_own(ReplicaStore *replicas, const Commit *commit, const Working *working)
{
    Replica *own = &replicas->own;
    replicas_make_own(replicas, &replicas->older_own);
    const bool intact = !working || write_working(&own->shard, working);
    name_copy(own, commit, commit->team->shard);
    replica_seal(own);
    return intact;
}

/* The shard whose mirror this rank holds. */
static int mirrored_shard(const Commit *commit)
{
    int shard = 0;
    while (commit->partner[shard] != commit->team->shard)
        shard++;
    return shard;
}

static bool lacks_mirror(const Commit *commit, int shard)
{
    return commit->team->size > 1 && !(commit->mirrored && commit->mirrored[shard]);
}

Status replicas_reserve_mirror(ReplicaStore *replicas, const Commit *commit, Error *error)
{
    const int shard = mirrored_shard(commit);
    if (!lacks_mirror(commit, shard))
        return STATUS_OK;
    return replica_reserve(&replicas->older_mirror, &replicas->folder,
                           layout_box(commit->layout, shard), replicas_base(replicas)->layout,
                           commit->meta_bytes, error);
}

void replicas_start_mirror(ReplicaStore *replicas, const Commit *commit)
{
    Team *team = &replicas->transfers;
    Replica *own = &replicas->own, *mirror = &replicas->mirror;
    if (team->size == 0) {
        *team = *commit->team;
        team->pending = NULL;
    }
    const int shard = mirrored_shard(commit), partner = commit->partner[team->shard];
    if (lacks_mirror(commit, shard)) {
        swap(mirror, &replicas->older_mirror);
        name_copy(mirror, commit, shard);
        team_receive(team, shard, TAG_MIRROR, replica_seal_address(mirror),
                     SEAL_WORDS * sizeof(uint64_t));
        team_receive(team, shard, TAG_MIRROR, mirror->shard.cells, shard_all_bytes(&mirror->shard));
    } else if (team->size > 1) {
        swap(mirror, replicas_find(replicas, commit->version, shard));
    }
    if (lacks_mirror(commit, team->shard)) {
        team_send(team, partner, TAG_MIRROR, replica_seal_address(own),
                  SEAL_WORDS * sizeof(uint64_t));
        team_send(team, partner, TAG_MIRROR, own->shard.cells, shard_all_bytes(&own->shard));
    }
}

void replicas_restamp(ReplicaStore *replicas, int64_t version, const void *meta)
{
    for (int place = 0; version && place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        if (copy->id.version != version)
            continue;
        Label label = replica_label(copy);
        label.meta = meta;
        replica_stamp(copy, label);
    }
}

/* ---- Recoveries ---- */

void replicas_forget_before(ReplicaStore *replicas, int64_t first, int64_t spared)
{
    for (int place = 0; place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        if (copy->id.version < first && copy->id.version != spared)
            replica_forget(copy);
    }
}

void replicas_list(ReplicaStore *replicas, ReplicaId held[MAX_REPLICAS])
{
    team_abandon(&replicas->transfers);
    for (int place = 0; place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        if (copy->id.version && !replica_verify(copy))
            replica_forget(copy);
        held[place] = copy->id;
    }
}

void replicas_keep(ReplicaStore *replicas, int64_t version, bool works)
{
    team_destroy(&replicas->transfers);
    replicas->transfers = (Team){0};
    replica_close(&replicas->next);
    for (int place = 0; place < MAX_REPLICAS; place++) {
        Replica *copy = copy_at(replicas, place);
        if (version && copy->id.version == version)
            continue;
        replica_forget(copy);
        if (works && copy->segment.memory)
            continue;
        replica_close(copy);
        segment_remove(&copy->segment, &replicas->folder);
    }
    /* The older places are the ones that get overwritten. */
    if (!replicas->own.id.version)
        swap(&replicas->own, &replicas->older_own);
    if (!replicas->mirror.id.version)
        swap(&replicas->mirror, &replicas->older_mirror);
    segment_folder_clear_orphans(&replicas->folder);
}
