/* What is done in the same way on every back end: hashing uncommitted fields, and showing them. */
#include "kernels/backend.h"

#include "kernels/base/bits.h"
#include "kernels/grid/records.h"

static void add_records(const Shard *shard, const Shard *piece, int64_t first, Box grid,
                        Digest *digest)
{
    alignas(PinnCell32) char records[1 << 15];
    const int bytes = cells_record_bytes(shard->layout);
    const int64_t count = min64(box_count(piece->box), box_count(shard->box) - first);
    for (int64_t at = 0, length; at < count; at += length) {
        const Box run =
            box_run(shard->box, first + at, min64(count - at, (int64_t)sizeof records / bytes));
        const int64_t index = box_index(grid, run.lo[0], run.lo[1], run.lo[2]);
        length = box_length(run, 0);
        records_from_shard(piece, at, length, index, records);
        digest_add(digest, records, bytes, index, length);
    }
}

Status backend_digest(Backend *backend, const Shard *shard, Digest *digest, Error *error)
{
    const int64_t total = box_count(shard->box), most = min64(total, 64 * (int64_t)SHARD_CHUNK);
    AUTO(shard_destroy) Shard piece = {0};
    TRY(shard_create(&piece, (Box){{0}, {most, 1, 1}}, shard->layout, error));
    *digest = (Digest){0};
    for (int64_t first = 0; first < total; first += most) {
        for (int bank = 0; bank < cells_banks(shard->layout); bank++)
            backend->ops->preview(backend, shard,
                                  (BankPiece){bank, first, min64(most, total - first)},
                                  shard_cell(&piece, bank, 0));
        add_records(shard, &piece, first, grid_box(&backend->arrays->setup->grid), digest);
    }
    return STATUS_OK;
}

/* `row` has the 1, 2 or 4 rows around the centres, and `next` leads to the value after a centre. */
static inline __attribute__((always_inline)) void take_means(const void *const *row, int rows,
                                                             int64_t next, bool wide, int64_t count,
                                                             void *restrict values)
{
    for (int64_t i = 0; i < count; i++) {
        double sum = 0;
        for (int n = 0; n < rows; n++)
            sum += real_get(row[n], wide, i) + real_get(row[n], wide, i + next);
        real_set(values, wide, i, sum * (0.5 / rows));
    }
}

/* The mean over the faces, edges or corners around each centre. */
WIDE static void show_staggered(Backend *backend, int slot, Box run, void *values)
{
    enum { RUN = 1024 };
    const AxisSet axes = backend->arrays->plan->slot[slot].staggered;
    const bool wide = backend->arrays->wide;
    for (int64_t at = 0; at < box_length(run, 0); at += RUN) {
        const int64_t count = min64(RUN, box_length(run, 0) - at), next = axes & 1;
        Box around = box_run(run, at, RUN);
        for (int axis = 0; axis < 3; axis++)
            around.lo[axis] -= axes >> axis & 1;
        double copy[4 * (RUN + 1)];
        if (backend->ops->device)
            backend->ops->read(backend, slot, around, copy);
        const void *row[4] = {0};
        int rows = 0;
        for (int64_t k = around.lo[2]; k <= run.lo[2]; k++)
            for (int64_t j = around.lo[1]; j <= run.lo[1]; j++, rows++)
                row[rows] = backend->ops->device
                                ? real_at(copy, wide, rows * (count + next))
                                : arrays_corner(backend->arrays, slot, (Box){{around.lo[0], j, k}});
        if (!backend->ops->device) /* the row that is likely to be next */
            prefetch(real_at(row[rows - 1], wide, backend->arrays->stride[1]),
                     (size_t)count * real_bytes(wide));
        void *to = real_at(values, wide, at);
        if (rows == 1) /* with a constant number of rows, the loop vectorises */
            take_means(row, 1, next, wide, count, to);
        else if (rows == 2)
            take_means(row, 2, next, wide, count, to);
        else if (rows == 4)
            take_means(row, 4, next, wide, count, to);
    }
}

void backend_show(Backend *backend, int field, Box run, void *values)
{
    const Plan *plan = backend->arrays->plan;
    if (field >= plan->model->field_count)
        backend->ops->derive(backend, field - plan->model->field_count, run, values);
    else if (plan->model->fields[field].staggered)
        show_staggered(backend, field, run, values);
    else
        backend->ops->read(backend, plan->slot[field].shown, run, values);
}
