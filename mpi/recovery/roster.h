/* The roster of an epoch: each rank's role and health, which rank works on each shard, who holds
 * its mirror, and from which committed version the workers go on.
 *
 * The coordinator builds each roster from the ranks' reports alone, so the same rules serve the
 * first start, a takeover in place, and a relaunch whose ranks have adopted copies. It picks a
 * version that has an intact copy of every shard, leaves each shard with the rank that holds it,
 * gives each vacant shard to a standby (or uses fewer workers), and chooses partners (partners.h).
 * There is no MPI here. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum Role { ROLE_STANDBY, ROLE_WORKER, ROLE_COORDINATOR } Role;

/* The ways in which a rank's fault can be detected. */
typedef enum Channel {
    CHANNEL_PROCESS,   /* it died */
    CHANNEL_HEARTBEAT, /* it hung, and its watchdog killed it */
    CHANNEL_VERIFY,    /* its fields failed verification */
    CHANNEL_CHECKSUM,  /* cells that it held failed their checksum */
    CHANNELS
} Channel;

typedef enum Marker { MARK_NOMINAL = 0, MARK_FAULT = -99, MARK_RECOVERED = 1 } Marker;

typedef struct RankState {
    int8_t health[CHANNELS]; /* Markers */
    uint8_t role;            /* a Role; of a dead or retired rank, its last */
    bool dead, retired;
    int death_epoch; /* the first epoch that began after its death, or 0 */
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
    int whole; /* its cells have all the words of PinnCell32, and not only those in use */
} ReplicaId;

/* A rank lists the newest and the older copy of its own shard, and then those of its mirror. */
enum { FIRST_MIRROR = 2, MAX_REPLICAS = 4 };

/* What a rank tells the coordinator once it has stopped work. */
typedef struct RankReport {
    int epoch;         /* the newest that it knows of */
    int resumed_epoch; /* the last in which it saw the workers resume */
    int shard;         /* that it claims, or -1 */
    bool retires;
    ReplicaId held[MAX_REPLICAS]; /* its intact copies, own ones before mirrors */
    Identity identity;
} RankReport;

/* One block of memory, so that it is also the message that carries it. The tables follow it. */
typedef struct Roster {
    int kind; /* of message, set by the protocol */
    int ranks, epoch;
    int resumed_epoch; /* the last in which any rank saw the workers resume */
    int coordinator;   /* the rank that built it */
    int workers;
    int living;      /* ranks, when it was built */
    ReplicaId start; /* the version to go on from; version 0: load from files */
} Roster;

typedef struct RosterTables {
    RankState *rank_state; /* by rank */
    int *route;            /* shard -> rank; after the workers come the other living ranks */
    int *partner;          /* shard -> the shard whose worker holds its mirror */
    int *source;           /* shard of the `start` version -> a rank that holds it */
    int *mirrored;         /* shard -> whether its partner holds its mirror of `start` already */
    Identity *identity;    /* by rank; sent to the leader only */
} RosterTables;

Roster *roster_create(int ranks, Error *error); /* for free() */
RosterTables roster_tables(const Roster *roster);
size_t roster_bytes(int ranks, bool with_identities);

/* The shard that `rank` works on, or -1. */
int roster_shard_of(const Roster *roster, int rank);

/* The place of `rank` in the `route` table, or -1 if it was dead when the roster was built. */
int roster_place_of(const Roster *roster, int rank);

/* How many standbys could still take a shard over. */
int roster_standbys(const Roster *roster);

/* The most workers, up to `most`, that the grid can be decomposed for. */
typedef int WorkerLimit(void *context, int most);

/* Turns the roster, whose rank states say who is dead, into that of the next epoch. `report` is
 * indexed by rank, and only those of living ranks are read. */
Status roster_advance(Roster *roster, const RankReport *report, int wanted, WorkerLimit *fit,
                      void *context, Error *error);
