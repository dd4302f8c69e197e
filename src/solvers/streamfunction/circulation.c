/* Sums a flow's state over its islands, and takes moments across a channel. */
#include "src/solvers/streamfunction/circulation.h"

#include "kernels/base/bits.h"
#include "kernels/reduce/real_sum.h"

#include <stdlib.h>
#include <string.h>

enum { MOMENTS = 2 };

/* A maze has thousands of islands, so a sum of floats does not take the room of a RealSum. */
static size_t sum_bytes(const Circulation *sums)
{
    return sums->arrays->wide ? sizeof(WideSum) : sizeof(ExactSum);
}

static RealSum *sum_at(const Circulation *sums, int64_t index)
{
    return (RealSum *)((char *)sums->exact + (size_t)index * sum_bytes(sums));
}

static void merge_narrow(void *into, const void *from, size_t bytes)
{
    for (size_t s = 0; s < bytes / sizeof(ExactSum); s++)
        exact_sum_merge((ExactSum *)into + s, (const ExactSum *)from + s);
}

Status circulation_create(Circulation *sums, const SolidMask *mask, const FieldArrays *arrays,
                          Error *error)
{
    const size_t count = (size_t)mask->islands + MOMENTS;
    *sums = (Circulation){mask, arrays};
    sums->exact = allocate(count, sum_bytes(sums), error);
    sums->row = allocate((size_t)box_length(arrays->patch.box, 0), sizeof(double), error);
    sums->island_sum = allocate(count, sizeof(double), error);
    if (!sums->exact || !sums->row || !sums->island_sum)
        return error->status;
    sums->moment = sums->island_sum + mask->islands;
    return STATUS_OK;
}

void circulation_destroy(Circulation *sums)
{
    free(sums->exact);
    free(sums->row);
    free(sums->island_sum);
    *sums = (Circulation){0};
}

/* The weight of value i is `first` + `step` i, which is exact in either precision. */
VECTORISED static void weigh(void *terms, const void *values, bool wide, int count, float first,
                             float step)
{
    for (int i = 0; wide && i < count; i++)
        ((double *)terms)[i] = ((const double *)values)[i] * (first + step * (float)i);
    for (int i = 0; !wide && i < count; i++)
        ((float *)terms)[i] = ((const float *)values)[i] * (first + step * (float)i);
}

/* The values lie `offset` cells above their nodes. */
static void add_moment(const Circulation *sums, const void *array, double offset, RealSum *moment)
{
    const FieldArrays *arrays = sums->arrays;
    const Box box = arrays->patch.box;
    const int across = sums->mask->periodic[0], count = (int)box_length(box, 0);
    for (int64_t j = box.lo[1]; array && j < box.hi[1]; j++) {
        const double distance = (double)(sums->mask->cells[across] - (across ? j : box.lo[0]));
        weigh(sums->row, real_at(array, arrays->wide, arrays_offset(arrays, box.lo[0], j, 0)),
              arrays->wide, count, (float)(distance - offset), across ? 0 : -1);
        real_sum_add(moment, arrays->wide, sums->row, count);
    }
}

Status circulation_sum(Circulation *sums, Team *team, const void *state, const void *on_nodes,
                       const void *in_cells, Error *error)
{
    const SolidMask *mask = sums->mask;
    const bool wide = sums->arrays->wide;
    const size_t bytes = (size_t)(mask->islands + MOMENTS) * sum_bytes(sums);
    if (mask->islands == 0)
        return STATUS_OK;
    memset(sums->exact, 0, bytes);
    for (SolidSpan span = {0}; solid_mask_next_span(mask, sums->arrays, &span);)
        if (span.run->body != MAIN_BODY && span.count > 0)
            real_sum_add(sum_at(sums, span.run->body), wide, real_at(state, wide, span.at),
                         span.count);
    add_moment(sums, on_nodes, 0, sum_at(sums, mask->islands));
    add_moment(sums, in_cells, 0.5, sum_at(sums, mask->islands + 1));
    TRY(team_reduce(team, sums->exact, bytes, wide ? wide_sums_merge : merge_narrow, error));
    for (int64_t index = 0; index < mask->islands + MOMENTS; index++)
        sums->island_sum[index] = real_sum_value(sum_at(sums, index), wide);
    for (int n = 0; n < MOMENTS; n++)
        sums->moment[n] /= (double)mask->cells[!mask->periodic[0]];
    return STATUS_OK;
}
