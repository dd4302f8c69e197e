/* One file, written by all shards without MPI-IO, which does not survive the death of a rank.
 *
 *   1. The leader lays out the header, creates a draft at its full length, and says so.
 *   2. Each shard writes its values at their offsets, sums them for the seal, and flushes.
 *   3. All agree that this went well, and add up their sums.
 *   4. The leader writes the sealed header, flushes, renames the file and flushes the folder.
 *
 * A shard whose write fails goes on with the exchanges of step 2, so that nobody waits for it, and
 * speaks up in step 3. Only step 4 makes anything visible, and fencing.h says who may take it. */
#ifndef CURLEW_WRITER_H
#define CURLEW_WRITER_H

#include "io/base/file.h"
#include "io/store/header.h"
#include "src/output/output.h"

/* Large enough for any disk, and small enough to be summed before it leaves the cache. */
enum { PIECE_BYTES = 4 << 20 };

typedef struct Writer {
    Output *output;
    DrillPhase phase;
    Path path;
    Header header; /* the leader's; the others have only its seal */
    /* The rest starts as zero, and is private. */
    Path partial;
    int fd;
    Error failure; /* this shard's first */
    bool hook_called;
    double renewed; /* when the claim last was */
} Writer;

/* An array over every `stride`-th cell of the grid. */
typedef struct Array {
    int64_t offset; /* in the file */
    int64_t size;   /* of one value */
    int stride;
    const void *dense; /* this shard's values, or NULL to get them from `read` */
    void (*read)(void *context, Box run, void *values); /* `run` counts in strides */
    void *context;
} Array;

/* `box` in a grid that keeps every `stride`-th cell. It may be empty. */
Box box_thinned(Box box, int stride);

/* How many values from position `first` of a dense `box` also follow each other in `whole`. */
int64_t box_span(Box box, Box whole, int64_t first);

/* These four are collective. writer_end must follow, whatever the others return; it publishes the
 * file if `status` is STATUS_OK on the leader, and otherwise removes it. writer_flush leaves the
 * sum of the whole body in header.seal. */
Status writer_begin(Writer *writer, Status laid_out, Error *error);
Status writer_array(Writer *writer, const Array *array, Error *error);
Status writer_flush(Writer *writer, Error *error);
Status writer_end(Writer *writer, Status status, Error *error);

/* Collective. Turns each shard's sum into that of the whole body. */
Status writer_add_sums(Team *team, Digest *sum, Error *error);

/* Writes part of the body from this shard alone. */
void writer_put(Writer *writer, const void *data, int64_t bytes, int64_t offset);

#endif
