/* Holds the frames of an input field that an embedding program supplies, one for each step. */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/error.h"

/* What a deck gives such a parameter in place of an expression. */
#define FEED_WORD "feed"

/* Largest magnitudes. */
typedef struct FeedSizes {
    double batch, ever; /* of the frames held, and of all so far */
    double change;      /* from a frame to the next, in this batch or on the way to it */
} FeedSizes;

/* Starts as all zeros, and then reads as zeros. */
typedef struct Feed {
    Box box;              /* that a frame covers */
    int64_t first, count; /* the frames held */
    size_t capacity;      /* in bytes */
    void *values;
    bool wide; /* whether they are doubles, and not floats */
    FeedSizes sizes;
} Feed;

/* Replaces the frames with a copy of `count` new ones: doubles if `wide`, or else floats. A failure
 * keeps the old. */
Status feed_put(Feed *feed, Box box, int64_t first, int64_t count, const void *values, bool wide,
                Error *error);
void feed_destroy(Feed *feed);

/* Fills the dense array `values` for part of the box, from the frame held nearest to `frame`. */
void feed_read(const Feed *feed, Box part, int64_t frame, double *values);
