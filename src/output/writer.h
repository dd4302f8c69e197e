/* The writer of checkpoints and snapshots. All shards write their parts of one file with pwrite,
 * since MPI-IO does not survive the death of a rank. The leader is shard 0.
 *
 *   1. writer_begin   The leader creates a hidden draft at the file's full length.
 *                     The others open it.
 *   2. writer_array   Each shard writes its values at their offsets, and checksums them.
 *   3. writer_flush   The others flush. All agree that nothing failed, and add up the checksums.
 *   4. writer_end     The leader writes the header, whose first block (the seal) holds the
 *                     checksums. It flushes, renames the draft, and flushes the folder.
 *
 * Only the rename makes the file visible, and it takes effect only while this launch holds the
 * folder's lease. So a file under its final name is whole and on disk, and a crash at any earlier
 * point leaves only a draft, which the next launch removes. A shard whose write fails still takes
 * part in the exchanges of step 2, so that nobody waits for it, and reports in step 3. */
#pragma once

#include "io/base/file.h"
#include "io/store/header.h"
#include "src/output/band.h"

typedef struct Writer {
    Output *output;
    DrillPhase phase;
    Path path;
    Header header; /* the caller sets it on the leader; the others get only its seal */
    Path partial;
    int fd;
    Error failure; /* this shard's first */
    bool hook_called;
    double renewed; /* when the lease was last renewed */
} Writer;

/* An array over every `stride`-th cell of the grid, collapsed along the `dropped` axes. */
typedef struct Array {
    int64_t offset; /* in the file */
    int64_t size;   /* of one value: a multiple of 4, up to WIDEST_CELL */
    int stride;
    const void *dense; /* this shard's values, or NULL to get them from `read` */
    /* `run` counts in strides. It is a row of the shard, or as much of one as fits in a piece. */
    void (*read)(void *context, Box run, void *values);
    void *context;
    AxisSet dropped;
} Array;

/* `box` in a grid that keeps every `stride`-th cell. It may be empty. */
Box box_thinned(Box box, int stride);

/* `phase` is passed to the output's fault hook. */
Writer writer_of(Output *output, DrillPhase phase, const char *path);

/* These four are collective. `laid_out` tells whether the leader could set `header`. writer_flush
 * leaves the checksum of the whole body in header.seal. writer_end must follow, whatever the others
 * return; it publishes the file if `status` is STATUS_OK on the leader, and otherwise removes
 * it. */
Status writer_begin(Writer *writer, Status laid_out, Error *error);
Status writer_array(Writer *writer, const Array *array, Error *error);
Status writer_flush(Writer *writer, Error *error);
Status writer_end(Writer *writer, Status status, Error *error);

/* In place of writer_end, after an interruption. It is local, and leaves the draft. */
void writer_abandon(Writer *writer);

/* Collective. Turns each shard's sum into that of the whole body. */
Status writer_add_sums(Team *team, Digest *sum, Error *error);

/* Writes part of the body from this shard alone. */
void writer_put(Writer *writer, const void *data, int64_t bytes, int64_t offset);
