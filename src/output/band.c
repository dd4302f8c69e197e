/* Divides the rows of a band among its members. */
#include "src/output/band.h"

bool band_plan(const Output *output, Box whole, Box mine, int64_t size, Band *band)
{
    const int64_t row_bytes = whole.hi[0] * size;
    const int shards = output->layout->parts[0];
    if (shards == 1 || whole.hi[0] == 1 || row_bytes / shards >= NARROW_BYTES ||
        output->layout->dims == 1)
        return false;
    *band = (Band){mine, output->team->shard - output->team->shard % shards, shards,
                   box_length(mine, 1) * box_length(mine, 2)};
    band->box.lo[0] = 0;
    band->box.hi[0] = whole.hi[0];
    band->slab_rows = max64(1, min64(PIECE_BYTES / row_bytes, (band->rows + shards - 1) / shards));
    return true;
}

int64_t band_slab(const Band *band, int64_t start, int member, int64_t *rows)
{
    const int64_t first = min64(start + member * band->slab_rows, band->rows);
    *rows = min64(band->slab_rows, band->rows - first);
    return first;
}

int64_t box_span(Box box, Box whole, int64_t first)
{
    int64_t span = box_length(box, 0);
    for (int axis = 0; axis < 2 && box_length(box, axis) == box_length(whole, axis); axis++)
        span *= box_length(box, axis + 1);
    return span - first % max64(1, span);
}
