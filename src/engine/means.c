/* Sums a slot's values on each shard, and merges the sums. */
#include "src/engine/means.h"

enum { RUN = 512 };

/* A value on a low wall belongs to the shard of the cell next to it. */
static Box cells_of(const FieldArrays *arrays, const Stage *stage, Box box)
{
    if (stage->face == CURLEW_EVERYWHERE)
        return box;
    const int axis = stage->face / 2, is_high = stage->face % 2;
    Box layer = box;
    layer.lo[axis] = is_high ? arrays->setup->grid.cells[axis] - 1 : 0;
    layer.hi[axis] = layer.lo[axis] + 1;
    layer = box_intersect(layer, box);
    const int beyond = !is_high && arrays->plan->slot[stage->in->slot].staggered >> axis & 1;
    layer.lo[axis] -= beyond;
    layer.hi[axis] -= beyond;
    return layer;
}

static void add_run(const FieldArrays *arrays, const Stage *stage, Box run, WideSum *sum)
{
    const Grid *grid = &arrays->setup->grid;
    const int last = grid->dims - 1;
    const bool weighs = grid->edges && (stage->face < 0 || stage->face / 2 != last);
    const bool on_faces = arrays->plan->slot[stage->in->slot].staggered >> last & 1;
    const void *values = arrays_corner(arrays, stage->in->slot, run);
    const int64_t count = box_length(run, 0);
    double terms[RUN], share = 1;
    for (int64_t i = 0; i < count; i++) {
        if (weighs && (i == 0 || last == 0))
            share = (on_faces ? grid_distance : grid_width)(grid, last, run.lo[last] + i) /
                    grid->spacing[last];
        terms[i] = share * real_get(values, arrays->wide, i);
    }
    wide_sum_add(sum, terms, count);
}

Status means_take(Backend *backend, Team *team, const Stage *stage, double *mean, Error *error)
{
    const FieldArrays *arrays = backend->arrays;
    if (backend->ops->device)
        backend->ops->device->arrays_to_host(backend, stage->reads);
    const Box box = cells_of(arrays, stage, arrays->patch.box);
    const int parts = stage->face < 0 ? backend->tiler->threads : 1;
    WideSum all = {0};
#pragma omp parallel for num_threads(parts) if (parts > 1)
    for (int part = 0; part < parts; part++) {
        WideSum sum = {0};
        const int64_t end = box_count(box) * (part + 1) / parts;
        for (int64_t at = box_count(box) * part / parts; at < end;) {
            const Box run = box_run(box, at, min64(RUN, end - at));
            add_run(arrays, stage, run, &sum);
            at += box_length(run, 0);
        }
#pragma omp critical(curlew_means)
        wide_sum_merge(&all, &sum);
    }
    heartbeat_beat(team->heartbeat);
    TRY(team_reduce(team, &all, sizeof all, wide_sums_merge, error));
    *mean = wide_sum_value(&all) /
            (double)box_count(cells_of(arrays, stage, grid_box(&arrays->setup->grid)));
    return STATUS_OK;
}
