/* The copies of shards that one rank holds, and how a commit moves them on.
 *
 * A commit has two phases. To prepare, each worker sends its buddy what its cells are about to
 * become, into a second buffer, and the buddy checks the checksum. Once all have agreed that this
 * went well, each applies the commit: the planes go into the cells, and the second buffer becomes
 * the mirror. So at any moment the old version or the new one has two copies of every shard. */
#ifndef CURLEW_REPLICAS_H
#define CURLEW_REPLICAS_H

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "mpi/recovery/roster.h"

typedef struct Replica {
    ReplicaId name; /* version 0 while the cells are absent or not yet whole */
    Shard shard;
} Replica;

typedef struct Parcel Parcel;

/* Starts as all zeros. */
typedef struct ReplicaStore {
    Replica own;
    Replica next; /* cells that the next commit puts in the place of `own`; usually none */
    Replica mirror, incoming;
    ReplicaId prepared; /* what the planes stand for between the two phases */
    uint64_t prepared_checksum;
    Parcel *parcels; /* buffers of the last redistribution */
} ReplicaStore;

void replicas_destroy(ReplicaStore *replicas);

/* The cells that the planes are checked out from. */
Shard *replicas_base(ReplicaStore *replicas);

/* One commit, as all workers of an epoch make it. */
typedef struct Commit {
    Team *team;
    const Layout *layout;
    Backend *backend;
    const int *buddy; /* see Tables; NULL for no mirrors */
    int64_t version;
    void (*fault_hook)(void *context); /* called while mirrors are in flight */
    void *context;
} Commit;

/* Both set `*damaged` if any cells that this rank holds or has received fail their checksum. */
Status replicas_prepare(ReplicaStore *replicas, const Commit *commit, bool *damaged, Error *error);
void replicas_apply(ReplicaStore *replicas, const Commit *commit, bool *damaged);

/* After an interruption: turns prepared planes into a copy, and lists the copies that are intact.
 */
void replicas_list(ReplicaStore *replicas, Backend *backend, ReplicaId held[MAX_REPLICAS]);

/* At the start of an epoch: keeps only the copies of `version`. */
void replicas_keep(ReplicaStore *replicas, int64_t version);

#endif
