/* Stores the frames that an embedding program supplies, and tracks their largest values. */
#include "io/import/feed.h"

#include "kernels/base/bits.h"

#include <stdlib.h>
#include <string.h>

static FeedSizes sizes_with(const Feed *feed, int64_t cells, int64_t first, int64_t count,
                            const float *values)
{
    const float batch = float_of(bits_largest_magnitude(values, count * cells));
    FeedSizes sizes = {batch, fmaxf(batch, feed->sizes.ever)};
    const int64_t taken = min64(first - feed->first, feed->count);
    for (int64_t i = taken > 0 ? 0 : cells; i < count * cells; i++) {
        const float before = i < cells ? feed->values[(taken - 1) * cells + i] : values[i - cells];
        const float change = fabsf(values[i] - before);
        sizes.change = change > sizes.change ? change : sizes.change;
    }
    return sizes;
}

Status feed_put(Feed *feed, Box box, int64_t first, int64_t count, const float *values,
                Error *error)
{
    const size_t frame_bytes = (size_t)box_count(box) * sizeof *values;
    const FeedSizes sizes = sizes_with(feed, box_count(box), first, count, values);
    if (count > feed->capacity) {
        float *larger = allocate((size_t)count, frame_bytes, error);
        if (!larger)
            return STATUS_FAILED;
        free(feed->values);
        feed->values = larger;
        feed->capacity = count;
    }
    feed->box = box;
    feed->first = first;
    feed->count = count;
    memcpy(feed->values, values, (size_t)count * frame_bytes);
    feed->sizes = sizes;
    return STATUS_OK;
}

void feed_destroy(Feed *feed)
{
    free(feed->values);
    *feed = (Feed){0};
}

void feed_read(const Feed *feed, Box part, int64_t frame, float *values)
{
    const int64_t length = box_length(part, 0);
    if (feed->count == 0) {
        memset(values, 0, (size_t)box_count(part) * sizeof *values);
        return;
    }
    const int64_t nearest = max64(0, min64(frame - feed->first, feed->count - 1));
    const float *held = feed->values + nearest * box_count(feed->box);
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++, values += length)
            memcpy(values, held + box_index(feed->box, part.lo[0], j, k),
                   (size_t)length * sizeof *values);
}
