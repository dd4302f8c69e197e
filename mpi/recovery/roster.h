/* The coordinator's tables: the health registry, the routing table and the standby pool, and how it
 * draws up the next ones from what the ranks report. No MPI here. */
#ifndef CURLEW_ROSTER_H
#define CURLEW_ROSTER_H

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum Role { ROLE_STANDBY, ROLE_WORKER, ROLE_COORDINATOR } Role;

typedef enum Channel {
    CHANNEL_PROCESS,   /* it died */
    CHANNEL_HEARTBEAT, /* it hung, and was fenced */
    CHANNEL_VERIFY,    /* its fields failed verification */
    CHANNEL_CHECKSUM,  /* cells that it held failed their checksum */
    CHANNELS
} Channel;

typedef enum Marker { MARK_NOMINAL = 0, MARK_FAULT = -99, MARK_RECOVERED = 1 } Marker;

typedef struct RankState {
    int8_t health[CHANNELS]; /* Markers */
    uint8_t role;            /* a Role; of a dead or retired rank, its last */
    bool dead, retired;
    int mourned; /* the epoch of the first roster drawn up after its death, or 0 */
} RankState;

typedef struct Identity {
    char host[68];
    int pid;
} Identity;

/* Names one copy of one shard. Versions rise with every commit; 0 is no copy. */
typedef struct ReplicaId {
    int64_t version;
    int parts[3]; /* the layout of that version */
    int shard;
} ReplicaId;

enum { MAX_REPLICAS = 4 };

/* What a rank tells the coordinator once it has stopped work. */
typedef struct Report {
    int epoch;   /* of its roster */
    int settled; /* the last epoch in which it saw the workers resume */
    int shard;   /* in that roster, or -1 */
    bool retires;
    ReplicaId held[MAX_REPLICAS]; /* its intact copies, own ones before mirrors */
    Identity identity;
} Report;

/* One block of memory, so that it is also the message that carries it. The tables follow it. */
typedef struct Roster {
    int kind; /* the protocol's */
    int ranks, epoch;
    int settled; /* the last epoch in which any rank saw the workers resume */
    int workers;
    ReplicaId start; /* the version to go on from, and its layout; version 0: the files */
} Roster;

typedef struct Tables {
    RankState *rank_state; /* by rank */
    int *route;            /* shard -> rank */
    int *buddy;            /* shard -> the shard whose worker holds its mirror */
    int *source;           /* shard of the `start` version -> a rank that holds it */
    Identity *identity;    /* by rank; sent to the leader only */
} Tables;

Roster *roster_create(int ranks, Error *error); /* for free() */
Tables roster_tables(const Roster *roster);
size_t roster_bytes(int ranks, bool with_identities);

/* The shard that `rank` works on, or -1. */
int roster_shard_of(const Roster *roster, int rank);

/* The ranks that could still take a shard over. */
int roster_pool(const Roster *roster);

/* The most workers, up to `most`, that the grid can be cut for. */
typedef int Fit(void *context, int most);

/* Turns the roster, whose seats say who is dead, into that of the next epoch. `report` is by rank,
 * and is read for the living. */
Status roster_draw_up(Roster *roster, const Report *report, int wanted, Fit *fit, void *context,
                      Error *error);

#endif
