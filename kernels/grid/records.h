/* Converts between a shard's banks and records, the form in which cells are hashed and stored. */
#pragma once

#include "kernels/grid/shard.h"

/* Gives the records of `count` cells from position `at`, the first of which has global index
 * `index` and the rest those after it. */
void records_from_shard(const Shard *shard, int64_t at, int64_t count, int64_t index,
                        void *records);

/* Where a layout's values are in the records of a file, which may be of another precision. */
typedef struct RecordMap {
    int bytes;
    bool wide;
    short word[MAX_CELL_VALUES]; /* -1 for a value that starts as 0 */
} RecordMap;

void records_to_shard(const RecordMap *map, const void *records, int64_t at, int64_t count,
                      Shard *shard);

/* Sets each cell's coordinate_id, if the layout keeps that word. */
void records_number(Shard *shard, const Grid *grid);
