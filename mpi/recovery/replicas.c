/* Mirroring, the two phases of a commit, and what a rank keeps across a recovery. */
#include "mpi/recovery/replicas.h"

#include "mpi/recovery/redistribute.h"

/* Mirrors are sent in pieces small enough to be checksummed while they are still in cache. */
enum { PIECE_BYTES = 128 * SHARD_CHUNK * BANK_BYTES };

static void drop(Replica *copy)
{
    shard_destroy(&copy->shard);
    copy->id = (ReplicaId){0};
}

static void swap(Replica *a, Replica *b)
{
    const Replica held = *a;
    *a = *b;
    *b = held;
}

void replicas_destroy(ReplicaStore *replicas)
{
    replicas_keep(replicas, 0);
    drop(&replicas->mirror);
    drop(&replicas->incoming);
}

Shard *replicas_base(ReplicaStore *replicas)
{
    return replicas->next.shard.cells ? &replicas->next.shard : &replicas->own.shard;
}

static ReplicaId id_of(const Commit *commit, const Shard *cells, int shard)
{
    const int *parts = commit->layout->parts;
    return (ReplicaId){
        commit->version, {parts[0], parts[1], parts[2]}, shard, !cells->layout->whole};
}

/* The shard whose mirror this rank holds. */
static int mirrored_shard(const Commit *commit)
{
    int shard = 0;
    while (commit->partner[shard] != commit->team->shard)
        shard++;
    return shard;
}

static bool has_mirrors(const Commit *commit)
{
    return commit->partner && commit->team->size > 1;
}

static Status resize(Replica *copy, Box box, const CellLayout *layout, Error *error)
{
    copy->id = (ReplicaId){0};
    if (copy->shard.layout == layout && box_count(copy->shard.box) == box_count(box)) {
        copy->shard.box = box;
        return STATUS_OK;
    }
    shard_destroy(&copy->shard);
    return shard_create(&copy->shard, box, layout, error);
}

typedef struct Checksums {
    uint64_t before, sent, received;
} Checksums;

static Status exchange_mirrors(ReplicaStore *replicas, const Commit *commit, int bank,
                               Checksums *sum, Error *error)
{
    Team *team = commit->team;
    const Shard *base = replicas_base(replicas), *incoming = &replicas->incoming.shard;
    const int partner = commit->partner[team->shard], mirrored = mirrored_shard(commit);
    char *piece = team_scratch(team, PIECE_BYTES, error);
    if (!piece)
        return error->status;
    const int64_t width = cells_width(base->layout, bank);
    const int64_t most = PIECE_BYTES / width / SHARD_CHUNK * SHARD_CHUNK;
    const int64_t mine = box_count(base->box), theirs = box_count(incoming->box);
    for (int64_t at = 0; at < max64(mine, theirs); at += most) {
        const BankPiece out = {bank, at, max64(0, min64(most, mine - at))};
        const BankPiece in = {bank, at, max64(0, min64(most, theirs - at))};
        char *arriving = shard_cell(incoming, bank, min64(at, theirs));
        team_receive(team, mirrored, TAG_MIRROR, arriving, (size_t)(in.count * width));
        sum->before += commit->backend->ops->preview(commit->backend, base, out, piece);
        sum->sent += shard_hash_piece(base->layout, out, piece);
        team_send(team, partner, TAG_MIRROR, piece, (size_t)(out.count * width));
        if (at == 0 && bank == 0)
            commit->fault_hook(commit->context);
        TRY(team_wait(team, error));
        sum->received += shard_hash_piece(base->layout, in, arriving);
    }
    return STATUS_OK;
}

Status replicas_prepare(ReplicaStore *replicas, const Commit *commit, bool *damaged, Error *error)
{
    Team *team = commit->team;
    if (!has_mirrors(commit))
        return STATUS_OK;
    Replica *incoming = &replicas->incoming;
    const int mirrored = mirrored_shard(commit);
    const Shard *base = replicas_base(replicas);
    TRY(team_agree(
        team, resize(incoming, layout_box(commit->layout, mirrored), base->layout, error), error));
    Checksums sum = {0};
    for (int bank = 0; bank < cells_banks(base->layout); bank++)
        TRY(exchange_mirrors(replicas, commit, bank, &sum, error));

    /* Cells that were damaged already must not get a good checksum. The complement is sent instead,
     * which tells the partner that the transfer itself was sound. */
    const bool intact = sum.before == base->checksum;
    replicas->prepared = intact ? id_of(commit, base, team->shard) : (ReplicaId){0};
    replicas->prepared_checksum = intact ? sum.sent : ~sum.sent;
    team_receive(team, mirrored, TAG_MIRROR, &incoming->shard.checksum, sizeof(uint64_t));
    team_send(team, commit->partner[team->shard], TAG_MIRROR, &replicas->prepared_checksum,
              sizeof(uint64_t));
    TRY(team_wait(team, error));
    if (sum.received == incoming->shard.checksum)
        incoming->id = id_of(commit, base, mirrored);
    const bool arrived = incoming->id.version || sum.received == ~incoming->shard.checksum;
    *damaged |= !intact || !arrived ||
                (replicas->mirror.id.version && !shard_is_intact(&replicas->mirror.shard));
    return STATUS_OK;
}

void replicas_apply(ReplicaStore *replicas, const Commit *commit, bool *damaged)
{
    if (replicas->next.shard.cells)
        swap(&replicas->own, &replicas->next);
    drop(&replicas->next);
    *damaged |= !commit->backend->ops->commit(commit->backend, &replicas->own.shard);
    replicas->own.id = id_of(commit, &replicas->own.shard, commit->team->shard);
    replicas->prepared = (ReplicaId){0};
    swap(&replicas->mirror, &replicas->incoming);
    replicas->incoming.id = (ReplicaId){0};
}

void replicas_list(ReplicaStore *replicas, Backend *backend, ReplicaId held[MAX_REPLICAS])
{
    /* Cells already in `next` were mirrored as they are. Otherwise the prepared version exists only
     * in the field arrays. */
    Replica *next = &replicas->next;
    const Shard *own = &replicas->own.shard;
    Error ignored;
    if (replicas->prepared.version && !next->shard.cells &&
        shard_create(&next->shard, own->box, own->layout, &ignored) == STATUS_OK)
        for (int bank = 0; bank < cells_banks(own->layout); bank++)
            backend->ops->preview(backend, own, (BankPiece){bank, 0, box_count(own->box)},
                                  shard_cell(&next->shard, bank, 0));
    if (replicas->prepared.version && next->shard.cells) {
        next->id = replicas->prepared;
        next->shard.checksum = replicas->prepared_checksum;
    }
    replicas->prepared = (ReplicaId){0};
    Replica *const copies[MAX_REPLICAS] = {&replicas->own, next, &replicas->mirror,
                                           &replicas->incoming};
    for (int i = 0; i < MAX_REPLICAS; i++) {
        if (copies[i]->id.version && !shard_is_intact(&copies[i]->shard))
            copies[i]->id = (ReplicaId){0};
        held[i] = copies[i]->id;
    }
}

/* The mirrors' memory is kept for the next commit. */
void replicas_keep(ReplicaStore *replicas, int64_t version)
{
    if (version && replicas->next.id.version == version)
        swap(&replicas->own, &replicas->next);
    if (version && replicas->incoming.id.version == version)
        swap(&replicas->mirror, &replicas->incoming);
    drop(&replicas->next);
    replicas->incoming.id = replicas->prepared = (ReplicaId){0};
    if (!version || replicas->own.id.version != version)
        drop(&replicas->own);
    if (replicas->mirror.id.version != version)
        replicas->mirror.id = (ReplicaId){0};
    redistribute_release(replicas);
}
