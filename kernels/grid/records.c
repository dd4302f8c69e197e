/* Copies values between the banks of a shard and records. */
#include "kernels/grid/records.h"

#include <string.h>

void records_from_shard(const Shard *shard, int64_t at, int64_t count, int64_t index, void *records)
{
    enum { AT_ONCE = 128 }; /* few enough to stay in cache for all of their values */
    const CellLayout *layout = shard->layout;
    const int64_t bytes = cells_record_bytes(layout), size = cells_real_bytes(layout);
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        const int64_t some = min64(AT_ONCE, count - done);
        char *first = (char *)records + done * bytes;
        for (int64_t i = 0; layout->whole && i < some; i++) {
            const uint32_t word[CURLEW_WORDS] = {[CURLEW_COORDINATE_ID] =
                                                     (uint32_t)(index + done + i)};
            memcpy(first + i * sizeof word, word, sizeof word);
        }
        for (int value = 0; value < layout->values; value++)
            reals_copy(first + layout->value[value].word * size, bytes,
                       shard_value(shard, value, at + done), shard_value_stride(shard, value),
                       layout->wide, some);
    }
}

void records_to_shard(const RecordMap *map, const void *records, int64_t at, int64_t count,
                      Shard *shard)
{
    const bool wide = shard->layout->wide;
    for (int value = 0; value < shard->layout->values; value++) {
        char *to = shard_value(shard, value, at);
        const int stride = shard_value_stride(shard, value), word = map->word[value];
        if (word >= 0 && map->wide == wide) {
            reals_copy(to, stride, real_at(records, wide, word), map->bytes, wide, count);
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            real_set(to + i * stride, wide, 0,
                     word < 0 ? 0
                              : real_get((const char *)records + i * map->bytes, map->wide, word));
    }
}

void records_number(Shard *shard, const Grid *grid)
{
    const int64_t length = box_length(shard->box, 0);
    if (!shard->layout->pinn || shard->layout->whole)
        return;
    for (int64_t at = 0; at < box_count(shard->box); at += length) {
        const Box row = box_run(shard->box, at, length);
        const int64_t first = box_index(grid_box(grid), row.lo[0], row.lo[1], row.lo[2]);
        for (int64_t i = 0; i < length; i++)
            ((PinnCell32 *)shard->cells)[at + i].coordinate_id = (uint32_t)(first + i);
    }
}
