/* A band is the shards that share the grid's rows, which is those along x. Where their parts of a
 * row are short, they exchange them, so that each member reads or writes a file in slabs of whole
 * rows. That goes in rounds, in which each member has the next slab. */
#pragma once

#include "src/output/output.h"

/* Large enough for any disk, and small enough to be summed before it leaves the cache. */
enum { PIECE_BYTES = 4 << 20 };

/* A part of a row that is shorter than this is not worth a call to the file system. */
enum { NARROW_BYTES = 256 << 10 };

typedef struct Band {
    Box box;
    int first_shard, shards;
    int64_t rows, slab_rows;
} Band;

/* Whether the band of the shard `mine` exchanges its values of `size` bytes; every shard decides
 * alike. */
bool band_plan(const Output *output, Box whole, Box mine, int64_t size, Band *band);

/* The first row of a member's slab, and how many it has, in the round that starts at row `start`.
 */
int64_t band_slab(const Band *band, int64_t start, int member, int64_t *rows);

/* How many values from position `first` of a dense `box` also follow each other in `whole`. */
int64_t box_span(Box box, Box whole, int64_t first);
