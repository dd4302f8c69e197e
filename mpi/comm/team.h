/* The workers of one epoch, addressed by shard through the routing table.
 *
 * Everything here is built on point-to-point messages, since collectives can return wrong values
 * after a rank has died. Any wait can end in STATUS_INTERRUPTED. The team is then finished, but
 * other ranks may still be reading what was sent: memory given to team_send must stay allocated
 * until the next epoch starts. Keep it in an object that lives that long, or use team_scratch. */
#ifndef CURLEW_TEAM_H
#define CURLEW_TEAM_H

#include "kernels/base/error.h"
#include "mpi/comm/heartbeat.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Messages between two shards with the same tag arrive in order. Halos use the tags below these. */
enum { TAG_REDUCE = 32, TAG_MIRROR, TAG_RESTORE, TAG_OUTPUT, TAG_SOLVER, TAGS_PER_EPOCH = 64 };

typedef struct Posted Posted;

typedef struct Team {
    MPI_Comm comm;    /* every rank of the job; MPI_COMM_NULL when running alone, without MPI */
    int size, shard;  /* shard 0 is the leader */
    const int *route; /* shard -> rank in `comm`; NULL if they are the same */
    int epoch;
    Heartbeat *heartbeat;
    /* Asked during waits; true ends them. NULL in a job that is not protected. */
    bool (*interrupted)(void *context);
    void *context;
    Posted *posted; /* private; starts as NULL */
} Team;

/* A team of all ranks of `comm`, or of this process alone. */
Team team_of(MPI_Comm comm);
void team_destroy(Team *team);

/* Start a transfer of any size, which may be with this shard itself. The sizes at the two ends
 * must be equal. A failure to start is reported by team_wait. */
void team_send(Team *team, int shard, int tag, const void *data, size_t bytes);
void team_receive(Team *team, int shard, int tag, void *data, size_t bytes);

/* Lets the started transfers move on, without waiting. */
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

/* For an array of floats. */
Combine team_keep_largest_floats;

/* Gives the leader's `data` to all. */
Status team_broadcast(Team *team, void *data, size_t bytes, Error *error);

/* Turns a local outcome into a common one: if any shard failed, all get the status and message of
 * the lowest such shard. STATUS_INTERRUPTED is returned at once. */
Status team_agree(Team *team, Status mine, Error *error);

#endif
