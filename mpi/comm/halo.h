/* Halo exchange: one message each way with each of up to 26 neighbours, so corners are included.
 * Between start and finish the shard's own cells may change, and the team must not be used. */
#ifndef CURLEW_HALO_H
#define CURLEW_HALO_H

#include "kernels/backend.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"

typedef struct HaloLink {
    int shard, tag, direction[3];
    size_t at, floats; /* of the message in flight, which starts with the time of its sending */
} HaloLink;

typedef enum HaloRoute {
    ROUTE_HOST,   /* by MPI, from the host's room */
    ROUTE_WITHIN, /* one device is its own neighbour, and unpacks what it packed */
    ROUTE_DIRECT  /* from device to device, once MPI has told that the neighbours are ready */
} HaloRoute;

typedef struct Halo {
    Team *team;
    Backend *backend;
    size_t half; /* of the back end's room: messages leave from one and arrive in the other */
    HaloRoute route;
    Timeout timeout;
    int links;
    HaloLink link[26];
    int pieces; /* of the exchange in flight */
    HaloPiece *leaving, *arriving;
    double delay; /* for experiments on one host: a message takes at least this many seconds */
} Halo;

/* Has room for `layers` cells of depth, summed over the slots of one exchange. */
Status halo_create(Halo *halo, Team *team, const Layout *layout, Backend *backend, int layers,
                   Error *error);
void halo_destroy(Halo *halo);

/* Collective. Lets the devices exchange halos directly, if all can and no two shards share one.
 * They wait for each other for `seconds` at most. */
Status halo_connect(Halo *halo, double seconds, Error *error);

/* Lets go of the other devices. Call it once the team has been interrupted. */
void halo_abandon(Halo *halo);

/* `depth` has an entry for each slot, no greater than that of the planes. */
void halo_start(Halo *halo, const int depth[CURLEW_MAX_SLOTS]);

/* Also fills the ghosts of what has arrived. */
Status halo_finish(Halo *halo, Error *error);

#endif
