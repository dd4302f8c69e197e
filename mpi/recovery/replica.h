/* One copy of one shard, in a segment that says what it holds.
 *
 * The segment begins with a stamp: which version of which shard this is, the caller's metadata for
 * that version, and a hash of these. The stamp is written locally. Beside it is the seal, which is
 * the shard's checksums mixed with its version and number, and which travels with the cells. A copy
 * is intact only if both hold. So one that is stale or half written is never trusted, and the order
 * of the writes does not matter. */
#pragma once

#include "kernels/grid/shard.h"
#include "mpi/recovery/roster.h"
#include "mpi/recovery/segments.h"

typedef struct Replica {
    ReplicaId id; /* version 0 if there is no copy */
    Shard shard;
    Segment segment; /* if this has no memory, the shard owns its cells, and there is no stamp */
} Replica;

/* What a stamp holds besides the copy's name. */
typedef struct Label {
    int worker; /* the shard that the holder of the copy works on */
    const void *meta;
    size_t meta_bytes;
} Label;

/* Forgets the copy, and makes room for one of `box`. The cells' values are undefined. */
Status replica_reserve(Replica *copy, const SegmentFolder *folder, Box box,
                       const CellLayout *layout, size_t meta_bytes, Error *error);

/* Forgets the copy, also for later launches, and keeps its memory. */
void replica_forget(Replica *copy);

/* Releases the memory. A later launch can still adopt the copy. */
void replica_close(Replica *copy);

/* Writes the stamp for the copy's id, and reads it. */
void replica_stamp(Replica *copy, Label label);
Label replica_label(const Replica *copy);

/* Seals the cells and the sums with their checksums. A mirror receives its seal instead. */
enum { SEAL_WORDS = 2 };
void replica_seal(Replica *copy);
uint64_t *replica_seal_address(const Replica *copy);

/* Takes the shard's checksum from the seal, and returns whether the stamp and the cells hold. */
bool replica_verify(Replica *copy);

/* Takes over the copy that an earlier launch has left in this segment, if its stamp holds. `cells`
 * is the plan's layout. The cells are yet to be verified. */
bool replica_adopt(Replica *copy, const SegmentFolder *folder, const CellLayout *cells,
                   size_t meta_bytes);
