/* A team: the ranks that work together, and the messages and collectives between them.
 *
 * Members are addressed by shard, and a routing table turns a shard into an MPI rank. When a
 * standby takes over from a dead rank, the job starts a new epoch, with a new team and table on the
 * same communicator. Tags include the epoch, so stale messages never match.
 *
 * Everything is built on point-to-point messages, since MPI's collectives can return wrong values
 * after a rank has died. Any wait can end in STATUS_INTERRUPTED. The team is then finished, but
 * other ranks may still be reading what was sent: memory given to team_send must stay allocated
 * until the next epoch starts. Keep it in an object that lives that long, or use team_scratch. */
#pragma once

#include "kernels/base/error.h"
#include "mpi/comm/heartbeat.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Messages between two shards with the same tag arrive in order. Halos use the tags below these. */
enum { TAG_REDUCE = 32, TAG_MIRROR, TAG_RESTORE, TAG_OUTPUT, TAG_SOLVER, TAGS_PER_EPOCH = 64 };

/* Polled during every wait; true ends the wait with STATUS_INTERRUPTED. */
typedef bool Interrupted(void *context);

typedef struct Team {
    MPI_Comm comm;    /* every rank of the job; MPI_COMM_NULL when running alone, without MPI */
    int size, shard;  /* shard 0 is the leader */
    const int *route; /* shard -> rank in `comm`; NULL if they are the same */
    int epoch;
    Heartbeat *heartbeat;
    Interrupted *interrupted; /* NULL in a job that is not protected */
    void *context;
    struct Pending *pending; /* private */
} Team;

/* All ranks of `comm`, or this process alone for MPI_COMM_NULL. No constructor communicates. */
Team team_of(MPI_Comm comm);

/* The same for one epoch of a job. `heartbeat` and `interrupted` may be NULL. */
Team team_for_epoch(MPI_Comm comm, int epoch, Heartbeat *heartbeat, Interrupted *interrupted,
                    void *context);

/* The `size` ranks of `all` that `route` lists by shard; `route` must outlive the team. A rank that
 * is not listed gets a team of all zeros, which can only be destroyed. */
Team team_subset(const Team *all, int size, const int *route);
void team_destroy(Team *team);

/* Start a transfer of any size, which may be with this shard itself. The sizes at the two ends
 * must be equal. A failure to start is reported by team_wait. */
void team_send(Team *team, int shard, int tag, const void *data, size_t bytes);
void team_receive(Team *team, int shard, int tag, void *data, size_t bytes);

/* Makes MPI progress on the started transfers, without waiting. */
void team_progress(Team *team);

/* Completes all started transfers. However it ends, no receive buffer is written afterwards. */
Status team_wait(Team *team, Error *error);

/* Gives up the started transfers and finishes the team, as an interruption does. */
void team_abandon(Team *team);

/* Memory that stays allocated until the next call or team_destroy. Its content is undefined. */
void *team_scratch(Team *team, size_t bytes, Error *error);

/* The rest are collective, and keep their own copies of what they send. */

/* Folds every shard's `data` into one value and gives it to all. `combine` must be associative;
 * `into` comes from lower shards than `from`. */
typedef void Combine(void *into, const void *from, size_t bytes);
Status team_reduce(Team *team, void *data, size_t bytes, Combine *combine, Error *error);

Combine team_bitwise_or, team_keep_largest /* of doubles */;

/* Gives the leader's `data` to all. */
Status team_broadcast(Team *team, void *data, size_t bytes, Error *error);

/* Gives every shard all shards' `bytes`, joined in order, in memory for free(). */
Status team_gather_all(Team *team, const void *mine, size_t bytes, void **all, size_t *total,
                       Error *error);

/* Agrees on an outcome: if any shard failed, all get the status and message of the lowest such
 * shard. STATUS_INTERRUPTED is returned at once, without communication. */
Status team_agree(Team *team, Status mine, Error *error);

/* As allocate, but if any shard is out of memory, all get NULL and the same `error`. */
void *team_allocate(Team *team, size_t count, size_t size, Error *error);
