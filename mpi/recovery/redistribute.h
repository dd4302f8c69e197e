/* Moves the version that a roster starts from to its workers. One routine covers a takeover, the
 * repair of a damaged shard and a new layout: each source sends each worker what their boxes share.
 */
#ifndef CURLEW_REDISTRIBUTE_H
#define CURLEW_REDISTRIBUTE_H

#include "mpi/recovery/replicas.h"

/* For every living rank, after replicas_keep, with `all` a team of all ranks in the roster's epoch.
 * A worker ends with its shard of `layout` as replicas_base. */
Status redistribute(ReplicaStore *replicas, Team *all, const Roster *roster, const Layout *layout,
                    bool *damaged, Error *error);

/* Frees its buffers, once no rank can still be reading them. */
void redistribute_release(ReplicaStore *replicas);

#endif
