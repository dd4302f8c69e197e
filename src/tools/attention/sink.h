/* The output of `curlew attend`. The first worker creates OUT.partial, all write their own
 * positions of /out straight into it, and the first renames it to OUT once all have finished. */
#pragma once

#include "io/base/file.h"
#include "src/tools/attention/source.h"

typedef struct Sink {
    Path partial;
    int64_t offset; /* of /out in the file */
    int file;       /* -1 unless it is open */
} Sink;

Sink sink_of(const char *out);

/* Refuses an output that would replace the input, or anything but a file. */
Status sink_check(const char *in, const char *out, Error *error);

/* Sets `offset`. `how` becomes the attribute "attention" of /out. */
Status sink_create(Sink *sink, const Source *source, const char *how, Error *error);

Status sink_open(Sink *sink, Error *error);
Status sink_write(Sink *sink, const Source *source, int64_t entry, const CurlewWaveBlock *block,
                  Error *error);

/* Returns `so_far`, or else a failure to get the writes onto the disk. */
Status sink_close(Sink *sink, Status so_far, Error *error);
