/* Compares every operation of the CUDA back end with the CPU's, bit for bit. */
#include "rig.h"

#include "kernels/base/bits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CPU, GPU, MAX_CELLS = 1 << 15 };

/* Rows that end in mid-quad and mid-warp, several tiles, and a shard too thin for an interior. */
static const Shape shapes[] = {{2, {131, 61, 1}},           {2, {67, 23, 1}, BY_HOST, 0},
                               {2, {6, 29, 1}, BY_NCCL, 1}, {1, {2311, 1, 1}},
                               {1, {13, 1, 1}, WITHIN, 0},  {3, {9, 5, 4}},
                               {3, {13, 3, 3}, BY_HOST, 0}, {3, {5, 3, 19}, WITHIN, 2}};

typedef struct Pair {
    Rig rig[2];
    Box box;
    float values[2][MAX_CELLS];
    PinnCell32 cells[2][MAX_CELLS];
} Pair;

#define ON_BOTH(pair, operation, ...)                                                              \
    for (int side = CPU; side <= GPU; side++)                                                      \
    (pair)->rig[side].backend.ops->operation(&(pair)->rig[side].backend, __VA_ARGS__)

static Status same(const Pair *pair, const void *cpu, const void *gpu, size_t bytes,
                   const char *what, Error *error)
{
    TRY(backend_status(&pair->rig[GPU].backend, error));
    for (size_t word = 0; word < bytes / sizeof(uint32_t); word++) {
        uint32_t a, b;
        memcpy(&a, (const char *)cpu + word * sizeof a, sizeof a);
        memcpy(&b, (const char *)gpu + word * sizeof b, sizeof b);
        if (a != b)
            return FAIL(error, STATUS_FAILED, "%s: word %zu is %08x on the CPU but %08x on the GPU",
                        what, word, a, b);
    }
    return STATUS_OK;
}
#define SAME(pair, both, what)                                                                     \
    TRY(same(pair, &(both)[CPU], &(both)[GPU], sizeof(both)[0], what, error))

static Status compare_arrays(Pair *pair, const char *when, Error *error)
{
    for (int slot = 0; slot < pair->rig[CPU].plan.slots; slot++) {
        if (!pair->rig[CPU].arrays.array[slot])
            continue;
        ON_BOTH(pair, read, slot, pair->box, pair->values[side]);
        if (same(pair, pair->values[CPU], pair->values[GPU], 4 * (size_t)box_count(pair->box), when,
                 error))
            return error_context(error, "slot %d", slot);
    }
    return STATUS_OK;
}

static Status compare_scans(Pair *pair, float limit, Error *error)
{
    const Model *model = pair->rig[CPU].model;
    Scan scan[2];
    ON_BOTH(pair, scan,
            &(Scanner){&pair->rig[side].tiler, model, model->fields[1].name ? 3 : 1, limit, true},
            &scan[side]);
    double diagnostic[2][MAX_DIAGNOSTICS] = {{0}};
    uint32_t magnitude[2][MAX_FIELDS];
    BadValue bad[2];
    for (int side = CPU; side <= GPU; side++) {
        for (int d = 0; d < model->diagnostic_count; d++) {
            const double value =
                scan_diagnostic(&scan[side], model, &pair->rig[side].setup.grid, d);
            diagnostic[side][d] = isnan(value) ? NAN : value;
        }
        memcpy(magnitude[side], scan[side].magnitude, sizeof magnitude[side]);
        bad[side] = scan[side].bad;
    }
    SAME(pair, diagnostic, "diagnostics");
    SAME(pair, magnitude, "magnitudes");
    SAME(pair, bad, "the first bad value");
    return STATUS_OK;
}

static Status compare_readings(Pair *pair, Error *error)
{
    const Rig *rig = &pair->rig[CPU];
    const Box row =
        box_run(pair->box, box_count(pair->box) - box_length(pair->box, 0) + 1, MAX_CELLS);
    for (int derived = 0; derived < rig->model->derived_count; derived++) {
        ON_BOTH(pair, derive, rig->model, derived, row, pair->values[side]);
        TRY(same(pair, pair->values[CPU], pair->values[GPU], 4 * (size_t)box_count(row),
                 "a derived field", error));
    }
    float increment[2][MAX_FIELDS] = {{0}};
    if (rig->plan.increments > 0)
        ON_BOTH(pair, increments, 0.05F, increment[side]);
    SAME(pair, increment, "increments");
    return compare_scans(pair, 0.6F, error);
}

static Status compare_cells(Pair *pair, Error *error)
{
    const int64_t count = box_count(pair->box);
    const size_t bytes = (size_t)count * sizeof(PinnCell32);
    uint64_t sum[2][3];
    for (int side = CPU; side <= GPU; side++) {
        Rig *rig = &pair->rig[side];
        sum[side][0] =
            rig->backend.ops->preview(&rig->backend, &rig->shard, 0, count, pair->cells[side]);
        sum[side][1] = rig->backend.ops->commit(&rig->backend, &rig->shard);
        sum[side][2] = rig->shard.checksum;
    }
    TRY(same(pair, pair->cells[CPU], pair->cells[GPU], bytes, "previewed cells", error));
    TRY(same(pair, pair->rig[CPU].shard.cells, pair->rig[GPU].shard.cells, bytes, "committed cells",
             error));
    SAME(pair, sum, "checksums");
    return STATUS_OK;
}

/* Values of every size and sign go through the gate, if there is one, and into the sums. */
static Status compare_extremes(Pair *pair, Error *error)
{
    static const float odd[] = {-99, -99.0005F, -98.998F, 1e6F, 1.1e6F, -0.0F, -INFINITY, NAN};
    const Box layer = {{0, 0, 0}, {pair->box.hi[0], pair->box.hi[1], 1}};
    for (int64_t specials = 6; specials <= 8; specials++) {
        uint64_t loaded[2][2];
        for (int side = CPU; side <= GPU; side++) {
            uint32_t seed = 7;
            for (int64_t i = 0; i < box_count(layer); i++) {
                const float value = rig_noise(&seed) - 0.5F;
                pair->values[side][i] =
                    i < specials ? odd[i] : ldexpf(value, (int)(seed % 200) - 149);
            }
            Backend *backend = &pair->rig[side].backend;
            const LoadResult found =
                backend->ops->load(backend, 0, layer, pair->values[side], specials > 6);
            loaded[side][0] = (uint64_t)found.rejected;
            loaded[side][1] = found.largest;
        }
        SAME(pair, loaded, "the gate's counts");
        TRY(compare_arrays(pair, "after the gate", error));
        TRY(compare_scans(pair, INFINITY, error));
    }
    return STATUS_OK;
}

static Status compare_runs(Pair *pair, bool extremes, Error *error)
{
    for (int64_t most = 1; most <= 100; most += 99) {
        for (Rig *rig = pair->rig; rig <= &pair->rig[GPU]; rig++) {
            const int64_t stages = rig->plan.step.count, steps = most == 1 ? 1 : 1 + 10 / stages;
            rig_run(rig, &rig->plan.start, rig->plan.start.count, 1);
            rig_run(rig, &rig->plan.step, steps * stages, most);
            rig_run(rig, &rig->plan.observe, rig->plan.observe.count, 1);
        }
        TRY(compare_arrays(pair, most == 1 ? "after single stages" : "after long time blocks",
                           error));
    }
    TRY(compare_readings(pair, error));
    TRY(compare_cells(pair, error));
    return extremes ? compare_extremes(pair, error) : STATUS_OK;
}

static Status compare_one(Pair *pair, const Case *test, const Shape *shape, Error *error)
{
    memset(pair->rig, 0, sizeof pair->rig);
    Status status = rig_create(&pair->rig[CPU], test, *shape, -1, error);
    status = status ? status : rig_create(&pair->rig[GPU], test, *shape, 0, error);
    pair->box = pair->rig[CPU].arrays.patch.box;
    status = status
                 ? status
                 : compare_runs(pair, shape == &shapes[1] && !pair->rig[CPU].model->walls, error);
    /* Between them, two cases on three shapes meet every choice of walls. */
    const int walls = (int)((shape - shapes) + (test - cases)) % 4;
    if (status == STATUS_OK && pair->rig[CPU].model->walls)
        status = check_solve(&pair->rig[GPU], walls, (float *[]){pair->values[0], pair->values[1]},
                             error);
    rig_destroy(&pair->rig[CPU]);
    rig_destroy(&pair->rig[GPU]);
    if (status == STATUS_STOPPED)
        printf("not checked: %s\n", error->message);
    if (status == STATUS_OK || status == STATUS_STOPPED)
        return STATUS_OK;
    return error_context(error, "%s on %" PRId64 " x %" PRId64 " x %" PRId64 " cells", test->name,
                         shape->cells[0], shape->cells[1], shape->cells[2]);
}

Status compare_all(const char *only, Error *error)
{
    static Pair pair;
    int compared = 0;
    for (const Case *test = cases; test->name; test++) {
        const Model *model = model_named(test->model);
        if (only && strcmp(only, test->name) != 0)
            continue;
        for (const Shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes; shape++)
            if (shape->dims >= model->min_dims && shape->dims <= model->max_dims)
                TRY(compare_one(&pair, test, shape, error));
        printf("same bits as the CPU: %s\n", test->name);
        compared++;
    }
    return compared ? STATUS_OK : FAIL(error, STATUS_BAD_INPUT, "there is no case '%s'", only);
}
