/* The copies of shards that one rank holds in memory, and the two-phase commit that updates them.
 *
 * A worker holds the committed cells of its own shard, and a mirror of one other shard. Its partner
 * is the worker that holds the mirror of its own shard.
 *
 * 1. Prepare. Each worker sends its partner the cells that its field arrays are about to become.
 *    The partner receives them into a second buffer and verifies their checksum.
 * 2. Apply, once all workers have agreed that this went well. The field arrays are copied into the
 *    worker's own cells, and the second buffer becomes the mirror.
 *
 * So whenever a rank dies, the old version or the new one has two copies of every shard. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "mpi/recovery/roster.h"

typedef struct Replica {
    ReplicaId id; /* version 0 while the cells are absent or incomplete */
    Shard shard;
} Replica;

/* Starts as all zeros. */
typedef struct ReplicaStore {
    Replica own;
    Replica next; /* loaded or received cells that the next commit makes `own`; usually none */
    Replica mirror, incoming;
    ReplicaId prepared; /* the version in the field arrays, between the two phases */
    uint64_t prepared_checksum;
    struct CellBuffer *buffers; /* of the last redistribution */
} ReplicaStore;

void replicas_destroy(ReplicaStore *replicas);

/* The cells that the field arrays are loaded from: `next` if there is one, or else `own`. */
Shard *replicas_base(ReplicaStore *replicas);

/* One commit, as all workers of an epoch make it. */
typedef struct Commit {
    Team *team;
    const Layout *layout;
    Backend *backend;
    const int *partner; /* the roster's table; NULL for no mirrors */
    int64_t version;
    void (*fault_hook)(void *context); /* called while mirrors are in flight */
    void *context;
} Commit;

/* The two phases. Both set `*damaged` if cells that this rank holds or receives fail a checksum. */
Status replicas_prepare(ReplicaStore *replicas, const Commit *commit, bool *damaged, Error *error);
void replicas_apply(ReplicaStore *replicas, const Commit *commit, bool *damaged);

/* After an interruption: saves a prepared version as `next`, and lists the intact copies. */
void replicas_list(ReplicaStore *replicas, Backend *backend, ReplicaId held[MAX_REPLICAS]);

/* At the start of an epoch: keeps only the copies of `version`. */
void replicas_keep(ReplicaStore *replicas, int64_t version);
