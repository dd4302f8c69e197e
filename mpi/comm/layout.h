/* The domain decomposition: which cells belong to which shard, and who its neighbours are.
 *
 * The grid is divided into parts[0] x parts[1] x parts[2] boxes, the shards, numbered with x
 * fastest. Where an axis does not divide evenly, the first shards along it are one cell longer.
 * Every rank computes all of this for itself, without communication. */
#pragma once

#include "kernels/grid/arrays.h"

typedef struct Layout {
    int dims;
    int64_t cells[3];
    bool periodic[3];
    int parts[3];
} Layout;

/* One shard that covers the grid. */
Layout layout_whole(const Setup *setup);

int layout_shards(const Layout *layout);
Box layout_box(const Layout *layout, int shard);     /* in global cell indices */
Patch layout_patch(const Layout *layout, int shard); /* the box, and which sides have neighbours */
Box layout_padded_box(const Layout *layout, int shard); /* with a cell more on every side */

/* The shard one place away in `direction` (each entry -1, 0 or 1), or -1 beyond a wall. */
int layout_neighbour(const Layout *layout, int shard, const int direction[3]);

/* The length of the shortest shard along `axis`. */
int64_t layout_thinnest(const Layout *layout, int axis);

/* Sets `parts` to the next decomposition into `shards` boxes no thinner than `radius`. To get the
 * first, set parts[0] = 0. Returns false after the last. */
bool layout_next(Layout *layout, int shards, int radius);
