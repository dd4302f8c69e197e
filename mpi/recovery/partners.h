/* Chooses each shard's partner, the worker that holds its mirror.
 *
 * Each worker holds exactly one mirror, and not that of its own shard unless it is alone. Every
 * mirror is on another host than its shard, unless one host has over half of the workers; then as
 * many as possible are. Within those rules, a worker keeps the mirror that it holds already. */
#pragma once

#include "kernels/base/error.h"

typedef struct Placement {
    int host;   /* the same number for all workers of a host */
    int mirror; /* the shard whose mirror the worker holds already, or -1 */
} Placement;

/* Both arrays are indexed by shard. */
Status partners_choose(int workers, const Placement *placement, int *partner, Error *error);
