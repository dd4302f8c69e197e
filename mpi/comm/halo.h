/* The halo exchange: fills the ghost cells around a shard with its neighbours' values.
 *
 * A shard trades one message each way with each of up to 26 neighbours (faces, edges and corners),
 * so one round is enough. A message holds its send time and then a layer of cells from every field
 * array that needs one. An exchange overlaps with computation:
 *
 *     halo_start      packs the layers just inside the shard and starts the messages
 *     (the caller)    updates the interior; it may change the shard's cells, but not use the team
 *     halo_finish     waits, and unpacks into the layers just outside the shard
 *
 * With a GPU, the data moves only in halo_finish, while the device is updating the interior. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "mpi/comm/trail.h"

typedef struct HaloLink {
    int shard, tag, direction[3];
    size_t at, bytes; /* its message: offset in the halo buffer, and length or 0 for none */
} HaloLink;

typedef enum HaloRoute {
    ROUTE_HOST,   /* by MPI, through the halo buffer on the host */
    ROUTE_WITHIN, /* a single GPU is its own periodic neighbour, and needs no message */
    ROUTE_DIRECT  /* GPU to GPU by NCCL, once an MPI message shows the neighbour is alive */
} HaloRoute;

/* For drills: the next exchange applies this to one value that it has received, chosen by `place`,
 * before it unpacks. */
typedef struct HaloDamage {
    void (*apply)(const void *context, void *value, bool wide);
    const void *context;
    uint64_t place;
} HaloDamage;

typedef struct Halo {
    Team *team;
    Backend *backend;
    size_t half; /* bytes; the halo buffer's first half sends and its second receives */
    HaloRoute route;
    Timeout timeout;
    int links;
    HaloLink link[26];
    int pieces; /* of the exchange in flight */
    HaloPiece *outgoing, *incoming;
    double delay;
    Trail *trail; /* unless it is NULL, each exchange adds what it sends */
    HaloDamage damage;
} Halo;

/* `layers` is the capacity: the most that the depths of one exchange may add up to. `delay` is 0,
 * or for experiments on one host, the least number of seconds that a message takes. */
Status halo_create(Halo *halo, Team *team, const Layout *layout, Backend *backend, int layers,
                   double delay, Error *error);
void halo_destroy(Halo *halo);

/* Collective. Switches to ROUTE_DIRECT if every shard has a GPU of its own and can load NCCL. The
 * GPUs then wait for each other for `seconds` at most. */
Status halo_connect(Halo *halo, double seconds, Error *error);

/* Closes the NCCL connection, if any. Call it once the team has been interrupted. */
void halo_abandon(Halo *halo);

/* `depth` gives the cells to exchange for each slot: 0 for none, at most the arrays' depth. With
 * `without_x`, which is for the CPU, nothing is exchanged across the faces at the ends of rows. */
void halo_start(Halo *halo, const int *depth, bool without_x);

/* Also applies the boundary conditions where the received layers meet a wall. */
Status halo_finish(Halo *halo, Error *error);
