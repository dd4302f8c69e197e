/* The takeover: how the workers of a new epoch get the last committed state after a fault.
 *
 * The coordinator's roster (mpi/recovery/protocol.h) names a version of which every shard has an
 * intact replica, and says which rank now works on which shard. Each shard goes from a rank that
 * holds it to its new worker; for a dead worker that is from its mirror to a standby. If no standby
 * was left, the cells are spread over fewer workers. */
#pragma once

#include "src/engine/fault.h"

/* For every living rank. It does nothing but drop old replicas if the roster names no version.
 * Otherwise the workers end up with the cells, and the leader with what it must broadcast: their
 * metadata, and any replay that is under way. `*damaged` is set if any cells fail their checksum.
 */
Status takeover(Epoch *epoch, RunState *state, Suspicion *suspicion, bool *damaged, Error *error);
