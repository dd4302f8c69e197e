/* The data movement of a takeover. At the start of an epoch, the roster names a rank that holds
 * each shard of the last good version. Each such source sends each worker the cells that their
 * boxes share, with a checksum. The same routine serves a standby that takes over, the repair of a
 * damaged shard, and a new decomposition for fewer workers. */
#pragma once

#include "mpi/recovery/replicas.h"

/* Whether the roster starts from a version in memory that has the shards of `layout`. */
bool keeps_layout(const Roster *roster, const Layout *layout);

/* Every living rank calls this after replicas_keep, with `all` the team of all ranks in the
 * roster's epoch. A worker then has its shard of `layout` as replicas_base, with the plan's
 * `cells`. Sets `*damaged` if received cells fail their checksum. */
Status redistribute(ReplicaStore *replicas, Team *all, const Roster *roster, const Layout *layout,
                    const CellLayout *cells, bool *damaged, Error *error);

/* Frees the buffers of an interrupted call. No rank may still be reading them. */
void redistribute_release(ReplicaStore *replicas);
