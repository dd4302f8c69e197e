/* Stores the frames that an embedding program supplies, and tracks their largest values. */
#include "io/import/feed.h"

#include "io/base/widen.h"
#include "kernels/base/reals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static FeedSizes sizes_with(const Feed *feed, int64_t cells, int64_t first, int64_t count,
                            const void *values, bool wide)
{
    const double batch = reals_largest_magnitude(values, wide, count * cells);
    FeedSizes sizes = {batch, fmax(batch, feed->sizes.ever)};
    const int64_t taken = min64(first - feed->first, feed->count);
    for (int64_t i = taken > 0 ? 0 : cells; i < count * cells; i++) {
        const double before = i < cells
                                  ? real_get(feed->values, feed->wide, (taken - 1) * cells + i)
                                  : real_get(values, wide, i - cells);
        const double change = fabs(real_get(values, wide, i) - before);
        sizes.change = change > sizes.change ? change : sizes.change;
    }
    sizes.change = wide ? sizes.change : (float)sizes.change;
    return sizes;
}

Status feed_put(Feed *feed, Box box, int64_t first, int64_t count, const void *values, bool wide,
                Error *error)
{
    const size_t frame_bytes = (size_t)box_count(box) * (wide ? sizeof(double) : sizeof(float));
    const size_t bytes = (size_t)count * frame_bytes;
    const FeedSizes sizes = sizes_with(feed, box_count(box), first, count, values, wide);
    if (bytes > feed->capacity) {
        void *larger = allocate((size_t)count, frame_bytes, error);
        if (!larger)
            return STATUS_FAILED;
        free(feed->values);
        feed->values = larger;
        feed->capacity = bytes;
    }
    feed->box = box;
    feed->first = first;
    feed->count = count;
    feed->wide = wide;
    memcpy(feed->values, values, bytes);
    feed->sizes = sizes;
    return STATUS_OK;
}

void feed_destroy(Feed *feed)
{
    free(feed->values);
    *feed = (Feed){0};
}

void feed_read(const Feed *feed, Box part, int64_t frame, double *values)
{
    const int64_t length = box_length(part, 0);
    if (feed->count == 0) {
        memset(values, 0, (size_t)box_count(part) * sizeof *values);
        return;
    }
    const int64_t nearest = max64(0, min64(frame - feed->first, feed->count - 1));
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++, values += length) {
            const int64_t row =
                nearest * box_count(feed->box) + box_index(feed->box, part.lo[0], j, k);
            if (feed->wide)
                memcpy(values, (const double *)feed->values + row, (size_t)length * sizeof *values);
            else
                widen_floats((const float *)feed->values + row, length, values);
        }
}
