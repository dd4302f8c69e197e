#include "io/feed.h"

#include "kernels/bits.h"

#include <stdlib.h>
#include <string.h>

Status feed_put(Feed *feed, Box box, int64_t first, int64_t count, const float *values,
                Error *error)
{
    const size_t frame_bytes = (size_t)box_count(box) * sizeof *values;
    if (count > feed->capacity) {
        float *room = allocate((size_t)count, frame_bytes, error);
        if (!room)
            return STATUS_FAILED;
        free(feed->values);
        feed->values = room;
        feed->capacity = count;
    }
    feed->box = box;
    feed->first = first;
    feed->count = count;
    memcpy(feed->values, values, (size_t)count * frame_bytes);
    feed->magnitude = float_of(bits_largest_magnitude(values, count * box_count(box)));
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
