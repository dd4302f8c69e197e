/* How the grid is cut into shards: parts[0] x parts[1] x parts[2] boxes, numbered x fastest, whose
 * lengths along an axis differ by one cell at most. */
#ifndef CURLEW_LAYOUT_H
#define CURLEW_LAYOUT_H

#include "kernels/grid/arrays.h"

typedef struct Layout {
    int dims;
    int64_t cells[3];
    bool periodic[3];
    int parts[3];
} Layout;

/* One shard that covers the grid. */
Layout layout_whole(const CurlewSetup *setup);

int layout_shards(const Layout *layout);
Box layout_box(const Layout *layout, int shard);
Patch layout_patch(const Layout *layout, int shard);

/* The shard one place away in `direction` (each entry -1, 0 or 1), or -1 beyond a wall. */
int layout_neighbour(const Layout *layout, int shard, const int direction[3]);

/* The length of the shortest shard along `axis`. */
int64_t layout_thinnest(const Layout *layout, int axis);

/* Steps through the ways to cut the grid into `shards` boxes no thinner than `radius`. Start with
 * parts[0] = 0; returns false after the last. */
bool layout_next(Layout *layout, int shards, int radius);

#endif
