/* The copies of shards that one rank holds in memory, and the commit that updates them.
 *
 * A worker of a protected job holds the committed cells of its own shard, and a mirror of one other
 * shard. Its partner is the worker that holds the mirror of its own shard. It has both in the
 * newest version and in the one before. A commit goes as follows.
 *
 * 1. The workers wait for the mirrors of the last commit, verify all copies of it, and agree.
 * 2. Each overwrites its older own copy with its field arrays, which makes that the newest.
 * 3. Each starts to send this to its partner's older mirror, and goes back to stepping.
 *
 * So at any moment, the newest version or the one before has two copies of every shard. The copies
 * outlive the launch (segments.h), and a relaunch lists them as it would after any other fault.
 *
 * A worker of an unprotected job has only `own`, and commits in place. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "mpi/recovery/replica.h"

/* Starts as all zeros, which serves an unprotected job. */
typedef struct ReplicaStore {
    Replica own, older_own, mirror, older_mirror;
    Replica next; /* loaded or received cells that are yet to become `own`; usually none */
    SegmentFolder folder;
    Team transfers; /* of the mirrors, so that a wait for halos does not wait for them */
    struct CellBuffer *buffers; /* of the last redistribution */
} ReplicaStore;

/* For a protected job, whose copies will be kept under `root`, or for NULL in private memory. With
 * `adopt` it takes over those of an earlier launch, and otherwise deletes them. `cells` is the
 * plan's layout. Returns the shard that their last holder worked on, or -1. */
int replicas_open(ReplicaStore *replicas, const char *root, bool adopt, const CellLayout *cells,
                  size_t meta_bytes);
void replicas_destroy(ReplicaStore *replicas);

/* The cells that the field arrays are loaded from: `next` if there is one, or else `own`. */
Shard *replicas_base(ReplicaStore *replicas);

/* This rank's copy of that version of `shard`, or of any shard for -1. NULL if it has none. */
Replica *replicas_find(ReplicaStore *replicas, int64_t version, int shard);

/* Swaps one of this rank's copies with `own`. */
void replicas_make_own(ReplicaStore *replicas, Replica *copy);

/* Whether all copies would outlive the launch. */
bool replicas_are_lasting(ReplicaStore *replicas);

/* What a commit takes: the field arrays of a back end, and the running sums of averages. */
typedef struct Working {
    Backend *backend;
    const double *sums;
} Working;

/* The whole commit of an unprotected job. Returns whether the cells were intact. */
bool replicas_commit_in_place(ReplicaStore *replicas, const Working *working);

/* One version, as all workers of an epoch make it. */
typedef struct Commit {
    const Team *team;
    const Layout *layout;
    const int *partner; /* the roster's table */
    /* The roster's table, if this is the version that the epoch starts from; otherwise NULL. */
    const int *mirrored;
    int64_t version;
    const void *meta; /* the same on all workers; it is stamped on each copy */
    size_t meta_bytes;
} Commit;

/* The steps of a commit, in order; all are local. Each needs the workers to agree that the one
 * before went well. */

/* Waits for the mirrors that are in flight from and to this rank. */
Status replicas_wait(ReplicaStore *replicas, Error *error);

/* Gives up the older own copy, and makes it ready to be written. */
Status replicas_reserve_own(ReplicaStore *replicas, const Commit *commit, Error *error);

/* Makes it `own`: from the working state, or for NULL as replicas_base is now.
 * Returns whether the cells were intact. */
bool replicas_write_own(ReplicaStore *replicas, const Commit *commit, const Working *working);

/* The same two for the mirrors that are not in place yet. The second only starts the transfers,
 * which move on with each call of team_progress on `transfers`. */
Status replicas_reserve_mirror(ReplicaStore *replicas, const Commit *commit, Error *error);
void replicas_start_mirror(ReplicaStore *replicas, const Commit *commit);

/* Stamps the copies of `version` with metadata that has changed. */
void replicas_restamp(ReplicaStore *replicas, int64_t version, const void *meta);

/* Forgets the copies of versions below `first`, except those of `spared`. */
void replicas_forget_before(ReplicaStore *replicas, int64_t first, int64_t spared);

/* After an interruption: gives up the transfers, and lists the intact copies. */
void replicas_list(ReplicaStore *replicas, ReplicaId held[MAX_REPLICAS]);

/* At the start of an epoch: keeps only the copies of `version`. A rank that `works` keeps the
 * memory of the others too, for its next commits. */
void replicas_keep(ReplicaStore *replicas, int64_t version, bool works);
